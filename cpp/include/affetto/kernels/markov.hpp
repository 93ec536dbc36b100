// The kernel between Markov chains: xᵀ Mⁿ 1, with x = (π∘π')^q, M = (A∘A')^q and n steps.
#pragma once

#include "affetto/kernels/kernel.hpp"
#include "affetto/multiply.hpp"

namespace affetto {

/// Record: the V start probabilities and the V × V transition probabilities, raised to q. The transitions lie in the
/// order that they are read: in bands of `kBand` rows, the last perhaps of fewer, and each band column by column.
///
/// The product is taken from both ends at once, so that each entry of M serves two steps. M is not stored: every pair
/// has its own, and reading it back from the outer caches is slower than multiplying A and A' again, whose loads
/// several pairs share. Only a long power stores M, to shorten it by squaring.
template <class Layout_>
struct MarkovChain {
    AFFETTO_KERNEL_TYPES(Layout_);
    static constexpr int kRows = 3, kBand = 4;
    static constexpr bool kMultiplies = true;
    Index symbols, steps;

    constexpr Index record_size() const { return symbols * (symbols + 1); }
    constexpr Index scratch_size() const { return symbols * (4 * kRows + (worth_squaring(steps) ? 2 * symbols : 0)); }
    constexpr double work() const { return 1.5 * record_size() * (steps + 1); }

    void operator()(std::span<const Real* const> a, const Lanes* b, Lanes* scratch, Lanes* values) const {
        Walk walks[kRows];
        const Index count = std::ssize(a);
        for (Index t = 0; t < count; ++t) walks[t].start(a[t], b, scratch + 4 * t * symbols, symbols);
        if (worth_squaring(steps)) {
            for (Index t = 0; t < count; ++t) by_squaring(walks[t], b, scratch + 4 * kRows * symbols);
        } else {
            if (steps > 0) advance<true>({walks, a.size()}, steps > 1, b);
            for (Index left = steps - 2; left > 0; left -= 2) advance({walks, a.size()}, left > 1, b);
        }
        // In a reducible chain, states that the start never reaches can swamp the rescaled vector from the far end.
        constexpr Real kSwamped = kIsDouble<Real> ? 1e-200 : 1e-25;
        for (Index t = 0; t < count; ++t) {
            values[t] = walks[t].logarithm();
            if (!(walks[t].least.smallest() < kSwamped)) continue;
            Walk forward;
            forward.start(a[t], b, scratch + 4 * t * symbols, symbols);
            for (Index step = 0; step < steps; ++step) advance({&forward, 1}, false, b);
            values[t] = where_less(walks[t].least, kSwamped, forward.logarithm(), values[t]);
        }
    }

private:
    constexpr bool worth_squaring(Index remaining) const { return 2 * remaining > 3 * symbols + 16; }

    /// One row track's product so far: x from the start and y from the far end. Each is multiplied by its `inverse`,
    /// which makes its sum 1, when it is next used.
    struct Walk {
        const Real* transition;
        Index size;
        Lanes *x, *y, *next_x, *next_y;
        Lanes x_inverse, y_inverse = 1.0;
        Product<Lanes> scale;
        Lanes log_taken = 0.0;  ///< of the factors taken out of M's powers
        Lanes least = 1.0;      ///< the smallest sum met

        void start(const Real* a, const Lanes* b, Lanes* memory, Index n) {
            transition = a + n, size = n;
            x = memory, y = x + n, next_x = y + n, next_y = next_x + n;
            for (Index j = 0; j < n; ++j) x[j] = a[j] * b[j], y[j] = 1.0;
            x_inverse = take_out(total(x, n));
        }

        /// Move `sum` into the scale, and return its inverse.
        AFFETTO_INLINE Lanes take_out(const Lanes& sum) {
            scale *= sum;
            return inverse(sum);
        }
        AFFETTO_INLINE Lanes inverse(const Lanes& sum) {
            least = min(least, sum);
            return 1.0 / max(sum, Lanes(Format<Real>::kTiny));
        }

        AFFETTO_FLATTEN Lanes logarithm() {
            Lanes meeting = 0.0;
            for (Index i = 0; i < size; ++i) meeting += (x[i] * x_inverse) * (y[i] * y_inverse);
            take_out(meeting);
            return scale.logarithm() + log_taken;
        }
    };

    void by_squaring(Walk& walk, const Lanes* b, Lanes* m) const {
        const Index n = symbols;
        Lanes* const rows = m + n * n;  // M, row by row
        Lanes log_power = 0.0;          // of the factor taken out of M
        const auto place = [=](Index i, Index j) {
            const Index top = i / kBand * kBand;
            return top * n + j * std::min<Index>(kBand, n - top) + i - top;
        };
        for (Index e = 0; e < n * n; ++e) m[e] = walk.transition[e] * b[n + e];
        for (Index left = steps; left > 0;) {
            if (left % 2 == 0 && worth_squaring(left)) {
                for (Index i = 0; i < n; ++i)
                    for (Index j = 0; j < n; ++j) rows[i * n + j] = m[place(i, j)];
                multiply<Lanes>(n, n, n, Strided(rows, n), Strided(rows, n),
                                [=](Index i, Index j, Lanes value) { m[place(i, j)] = value; });
                const Lanes sum = total(m, n * n), inverse = walk.inverse(sum);
                for (Index e = 0; e < n * n; ++e) m[e] *= inverse;
                log_power = log_power * 2.0 + log(sum);
                left /= 2;
            } else {
                const int made = 2 - left % 2;
                sweep({&walk, 1}, made == 2, [=](const Real*, Index e) { return loaded_once(m[e]); });
                walk.log_taken += log_power * made;
                left -= made;
            }
        }
    }

    template <bool First = false>
    void advance(std::span<Walk> walks, bool both_ends, const Lanes* b) const {
        sweep<First>(walks, both_ends, [other = b + symbols](const Real* own, Index e) { return own[e] * other[e]; });
    }

    /// x ← Mᵀ x and, with `both_ends`, y ← M y, in one pass over M, whose entry e is `entry(transition, e)`.
    /// In the `First` pass y is all ones.
    template <bool First = false, class Entry>
    AFFETTO_FLATTEN void sweep(std::span<Walk> walks, bool both_ends, Entry entry) const {
        const Index n = symbols;
        for (const Walk& walk : walks) std::fill_n(walk.next_x, n, 0.0);
        in_blocks<kBand>(0, n, [&](Index i, auto height) {
            for (const Walk& walk : walks) {
                const Real* const transition = walk.transition;
                Lanes *const y = walk.y, *const next_x = walk.next_x;
                Lanes from[height()], sum[height()];
                for (int r = 0; r < height; ++r) from[r] = walk.x[i + r] * walk.x_inverse, sum[r] = 0.0;
                for (Index j = 0; j < n; ++j) {
                    const Lanes to = y[j];
                    Lanes column = next_x[j];
                    for (int r = 0; r < height; ++r) {
                        const Lanes value = entry(transition, i * n + j * height + r);
                        column = multiply_add(from[r], value, column);
                        sum[r] = First ? sum[r] + value : multiply_add(value, to, sum[r]);
                    }
                    next_x[j] = column;
                }
                for (int r = 0; r < height; ++r) walk.next_y[i + r] = sum[r] * walk.y_inverse;
            }
        });
        for (Walk& walk : walks) {
            std::swap(walk.x, walk.next_x);
            walk.x_inverse = walk.take_out(total(walk.x, n));
            if (!both_ends) continue;
            std::swap(walk.y, walk.next_y);
            const Lanes sum = total(walk.y, n);
            walk.least = min(walk.least, sum / walk.y_inverse);  // its size before it was rescaled
            walk.y_inverse = walk.take_out(sum);
        }
    }
};

}  // namespace affetto
