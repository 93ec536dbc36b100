// The kernel between histograms, Σ_v (p_v p'_v)^q: a matrix product.
#pragma once

#include "affetto/kernels/kernel.hpp"

namespace affetto {

/// Record: the V probabilities, raised to q.
template <class Layout_>
struct Histogram {
    AFFETTO_KERNEL_TYPES(Layout_);
    static constexpr int kRows = 4;
    Index symbols;

    constexpr Index record_size() const { return symbols; }
    constexpr Index scratch_size() const { return 0; }
    constexpr double work() const { return symbols; }

    AFFETTO_INLINE void operator()(std::span<const Real* const> rows, const Lanes* b, Lanes*, Lanes* values) const {
        const Real* a[kRows];
        for (int r = 0; r < kRows; ++r) a[r] = rows[std::min<Index>(r, std::ssize(rows) - 1)];
        Lanes sum[kRows];
        for (int r = 0; r < kRows; ++r) sum[r] = 0.0;
        for (Index v = 0; v < symbols; ++v) {
            const Lanes right = b[v];
            for (int r = 0; r < kRows; ++r) sum[r] += a[r][v] * right;
        }
        for (int r = 0; r < kRows; ++r) values[r] = log(sum[r]);
    }
};

}  // namespace affetto
