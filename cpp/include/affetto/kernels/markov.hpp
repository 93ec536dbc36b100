// The kernel between Markov chains: xᵀ Mⁿ 1, with x = (π∘π')^q, M = (A∘A')^q and n steps.
#pragma once

#include <utility>

#include "affetto/multiply.hpp"

namespace affetto {

/// Record: the V start probabilities and the V × V transition probabilities, raised to q.
///
/// The product is taken from both ends at once, so that each load of M serves two steps, and a long power
/// is first shortened by squaring M. Vectors are rescaled at every step.
///
/// With `Lanes` = Vector there is a pair in each lane, as in the other kernels. With Single the lanes hold
/// neighbouring codewords of one pair, which keeps a large M in cache.
template <class Lanes_>
struct MarkovChain {
    using Lanes = Lanes_;
    Index symbols, steps;

    Index record_size() const { return symbols * (symbols + 1); }
    Index scratch_size() const { return width() * (symbols * (worth_squaring(steps) ? 2 : 1) + 4); }

    Lanes operator()(const double* a, const Lanes* b, Vector* scratch) const {
        // In a reducible chain, states that the start never reaches can swamp the rescaled powers of M.
        constexpr double kSwamped = 1e-200;
        Vector least, unused;
        const Vector fast = evaluate(true, a, b, scratch, least);
        const Vector careful = least.smallest() < kSwamped ? evaluate(false, a, b, scratch, unused) : fast;
        Lanes value;
        for (int lane = 0; lane < Lanes::kSize; ++lane)
            value.data()[lane] = (least.data()[lane] < kSwamped ? careful : fast).data()[lane];
        return value;
    }

private:
    static constexpr bool kOnePair = Lanes::kSize == 1;
    using Entry = std::conditional_t<kOnePair, double, Vector>;  // one entry of a vector or of M

    /// Vectors in a row of V entries.
    Index width() const { return kOnePair ? vectors_for(symbols) : symbols; }
    bool worth_squaring(Index remaining) const { return remaining > 2 * symbols + 16; }
    static Entry* entries(Vector* row) { return reinterpret_cast<Entry*>(row); }

    /// Finish a sum along a row.
    static AFFETTO_INLINE Entry gather(const Vector& sum) {
        if constexpr (kOnePair) {
            return sum.total();
        } else {
            return sum;
        }
    }

    /// The log kernel; unless `fast`, by forward steps alone. `least` gets the smallest scale factor met.
    AFFETTO_FLATTEN Vector evaluate(bool fast, const double* a, const Lanes* b, Vector* scratch, Vector& least) const {
        const Index n = symbols, w = width();
        Vector *x = scratch, *y = x + w, *next_x = y + w, *next_y = next_x + w, *m = next_y + w, *square = m + n * w;
        Product<Vector> scale;
        Vector log_power = 0.0;  // of the factor taken out of M
        Vector log_taken = 0.0;  // of those factors, over the steps made
        bool upward = true;
        least = 1.0;
        const auto rescale = [&](Vector* v, Index count) {
            Vector parts = 0.0;
            for (Index i = 0; i < count; ++i) parts += v[i];
            const Vector sum = gather(parts), inverse = 1.0 / max(sum, Vector(kTiny));
            for (Index i = 0; i < count; ++i) v[i] *= inverse;
            least = min(least, sum);
            return sum;
        };
        const auto advance = [&](bool both_ends) {
            sweep(m, upward = !upward, x, y, next_x, next_y);
            std::swap(x, next_x);
            scale *= rescale(x, w);
            log_taken += log_power;
            if (!both_ends) return;
            std::swap(y, next_y);
            scale *= rescale(y, w);
            log_taken += log_power;
        };
        const auto form = [&](Vector* row, Index first) {
            if constexpr (kOnePair) row[w - 1] = 0.0;
            Entry* __restrict out = entries(row);
            for (Index j = 0; j < n; ++j) out[j] = a[first + j] * reinterpret_cast<const Entry*>(b)[first + j];
        };

        y[w - 1] = next_y[w - 1] = 0.0;
        std::fill_n(entries(y), n, 1.0);
        form(x, 0);
        for (Index i = 0; i < n; ++i) form(m + i * w, (i + 1) * n);
        scale *= rescale(x, w);
        for (Index remaining = steps; remaining > 0;) {
            const bool even = fast && remaining % 2 == 0;
            if (even && worth_squaring(remaining)) {
                multiply<Entry>(n, n, w, {entries(m), kOnePair ? w * kPacketSize : w}, {m, w},
                                [=](Index i, Index j, Vector v) { square[i * w + j] = v; });
                std::swap(m, square);
                log_power = log_power * 2.0 + log(rescale(m, n * w));
                remaining /= 2;
            } else {
                advance(even);
                remaining -= even ? 2 : 1;
            }
        }
        Vector parts = 0.0;
        for (Index i = 0; i < w; ++i) parts += x[i] * y[i];
        const Vector meeting = gather(parts);
        least = min(least, meeting);
        scale *= meeting;
        return scale.logarithm() + log_taken;
    }

    /// next_x = Mᵀ x and next_y = M y, in one pass over the entries of M. Passes go down and up in turn, so
    /// that each starts in the rows that are still in cache.
    void sweep(const Vector* m, bool upward, Vector* x, const Vector* y, Vector* next_x, Vector* next_y) const {
        const Index n = symbols, w = width();
        for (Index j = 0; j < w; ++j) next_x[j] = 0.0;
        in_blocks<4>(0, n, [&](Index done, auto height) {
            const Index i = upward ? n - done - height : done;
            Vector from[height()], sum[height()];
            for (int r = 0; r < height; ++r) from[r] = entries(x)[i + r], sum[r] = 0.0;
            for (Index j = 0; j < w; ++j) {
                const Vector to = y[j];
                Vector column = next_x[j];
                for (int r = 0; r < height; ++r) {
                    const Vector value = loaded_once(m[(i + r) * w + j]);
                    column += from[r] * value;
                    sum[r] += value * to;
                }
                next_x[j] = column;
            }
            for (int r = 0; r < height; ++r) entries(next_y)[i + r] = gather(sum[r]);
        });
    }
};

}  // namespace affetto
