// The kernel between histograms, Σ_v (p_v p'_v)^q: a matrix product.
#pragma once

#include <array>

#include "affetto/lanes.hpp"

namespace affetto {

/// Record: the V probabilities, raised to q.
struct Histogram {
    using Lanes = Wide<3>;
    static constexpr int kRows = 4;
    Index symbols;

    Index record_size() const { return symbols; }
    Index scratch_size() const { return 0; }

    std::array<Lanes, kRows> operator()(std::array<const double*, kRows> a, const Lanes* b, Lanes*) const {
        Lanes sum[kRows];
        for (int r = 0; r < kRows; ++r) sum[r] = 0.0;
        for (Index v = 0; v < symbols; ++v) {
            const Lanes right = b[v];
            for (int r = 0; r < kRows; ++r) sum[r] += a[r][v] * right;
        }
        std::array<Lanes, kRows> result;
        for (int r = 0; r < kRows; ++r) result[r] = log(sum[r]);
        return result;
    }
};

}  // namespace affetto
