// The kernel between Markov chains: xᵀ Mⁿ 1, with x = (π∘π')^q, M = (A∘A')^q and n steps.
#pragma once

#include <utility>

#include "affetto/multiply.hpp"

namespace affetto {

/// Record: the V start probabilities and the V × V transition probabilities, raised to q.
///
/// The product is taken from both ends at once, so that each load of M serves two steps, and a long power
/// is first shortened by squaring M. Vectors are rescaled at every step.
struct MarkovChain {
    using Lanes = Vector;
    Index symbols, steps;

    Index record_size() const { return symbols * (symbols + 1); }
    Index scratch_size() const { return symbols * (symbols * (worth_squaring(steps) ? 2 : 1) + 4); }

    Lanes operator()(const double* a, const Lanes* b, Lanes* scratch) const {
        Lanes least;
        Lanes value = evaluate<true>(a, b, scratch, least);
        // In a reducible chain, states that the start never reaches can swamp the rescaled powers of M.
        constexpr double kSwamped = 1e-200;
        if (least.smallest() < kSwamped) {
            Lanes unused;
            const Lanes careful = evaluate<false>(a, b, scratch, unused);
            for (int lane = 0; lane < Lanes::kSize; ++lane)
                if (least.data()[lane] < kSwamped) value.data()[lane] = careful.data()[lane];
        }
        return value;
    }

private:
    bool worth_squaring(Index remaining) const { return remaining > 2 * symbols + 16; }

    /// The log kernel; without `Fast`, by forward steps alone. `least` gets the smallest scale factor met.
    template <bool Fast>
    AFFETTO_FLATTEN Lanes evaluate(const double* a, const Lanes* b, Lanes* scratch, Lanes& least) const {
        const Index n = symbols;
        Lanes *x = scratch, *y = x + n, *next_x = y + n, *next_y = next_x + n, *m = next_y + n, *square = m + n * n;
        Product<Lanes> scale;
        Lanes log_power = 0.0;  // of the factor taken out of M
        Lanes log_taken = 0.0;  // of those factors, over the steps made
        bool upward = true;
        least = 1.0;
        const auto rescale = [&](Lanes* v, Index count) {
            Lanes sum = 0.0;
            for (Index i = 0; i < count; ++i) sum += v[i];
            const Lanes inverse = 1.0 / max(sum, Lanes(kTiny));
            for (Index i = 0; i < count; ++i) v[i] *= inverse;
            least = min(least, sum);
            return sum;
        };
        const auto advance = [&](bool both_ends) {
            sweep(m, upward = !upward, x, y, next_x, next_y);
            std::swap(x, next_x);
            scale *= rescale(x, n);
            log_taken += log_power;
            if (!both_ends) return;
            std::swap(y, next_y);
            scale *= rescale(y, n);
            log_taken += log_power;
        };

        for (Index i = 0; i < n; ++i) x[i] = a[i] * b[i], y[i] = 1.0;
        scale *= rescale(x, n);
        Index remaining = steps;
        for (Index e = 0; e < n * n; ++e) m[e] = a[n + e] * b[n + e];
        while (remaining > 0) {
            if (!Fast || remaining % 2) {
                advance(false);
                remaining -= 1;
            } else if (worth_squaring(remaining)) {
                multiply<Lanes>(n, n, n, {m, n}, {m, n}, [=](Index i, Index j, Lanes v) { square[i * n + j] = v; });
                std::swap(m, square);
                log_power = log_power * 2.0 + log(rescale(m, n * n));
                remaining /= 2;
            } else {
                advance(true);
                remaining -= 2;
            }
        }
        Lanes meeting = 0.0;
        for (Index i = 0; i < n; ++i) meeting += x[i] * y[i];
        least = min(least, meeting);
        scale *= meeting;
        return scale.logarithm() + log_taken;
    }

    /// next_x = Mᵀ x and next_y = M y, in one pass over the entries of M. Passes go down and up in turn, so
    /// that each starts in the rows that are still in cache.
    void sweep(const Lanes* m, bool upward, const Lanes* x, const Lanes* y, Lanes* next_x, Lanes* next_y) const {
        const Index n = symbols;
        for (Index j = 0; j < n; ++j) next_x[j] = 0.0;
        in_blocks<4>(0, n, [&](Index done, auto height) {
            const Index i = upward ? n - done - height : done;
            Lanes from[height()], sum[height()];
            for (int r = 0; r < height; ++r) from[r] = x[i + r], sum[r] = 0.0;
            for (Index j = 0; j < n; ++j) {
                const Lanes to = y[j];
                Lanes column = next_x[j];
                for (int r = 0; r < height; ++r) {
                    const Lanes value = loaded_once(m[(i + r) * n + j]);
                    column += from[r] * value;
                    sum[r] += value * to;
                }
                next_x[j] = column;
            }
            for (int r = 0; r < height; ++r) next_y[i + r] = sum[r];
        });
    }
};

}  // namespace affetto
