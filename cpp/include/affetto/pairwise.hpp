// The kernel between comparisons (Madsen et al. 2014, equation 8).
#pragma once

#include <span>
#include <vector>

#include "affetto/multiply.hpp"
#include "affetto/parallel.hpp"

namespace affetto {

struct Pair {
    Index first, second;
};

/// Fill `out`, (rows.size(), columns.size()), with k(u,r) − k(u,s) − k(v,r) + k(v,s) for the pairs (u,v) of
/// `rows` and (r,s) of `columns`. `k` has `width` columns.
template <class T>
void pairwise_kernel(Strided<T> k, Index width, std::span<const Pair> rows, std::span<const Pair> columns, double* out,
                     const Execution& execution) {
    constexpr Index kRowsPerTask = 64;
    parallel((std::ssize(rows) + kRowsPerTask - 1) / kRowsPerTask, execution, [&](Tasks& tasks) {
        // With enough columns it pays to subtract the two rows of `k` first.
        std::vector<double> ready(width <= 4 * std::ssize(columns) ? width : 0);
        for (Index task; tasks.next(task);) {
            for (Index m = task * kRowsPerTask; m < std::min<Index>((task + 1) * kRowsPerTask, rows.size()); ++m) {
                const auto difference = [k, pair = rows[m]](Index j) {
                    return double{k(pair.first, j)} - k(pair.second, j);
                };
                const auto fill = [&](auto at) {
                    double* cell = out + m * std::ssize(columns);
                    for (const auto [r, s] : columns) *cell++ = at(r) - at(s);
                };
                for (Index j = 0; j < std::ssize(ready); ++j) ready[j] = difference(j);
                ready.empty() ? fill(difference) : fill([values = ready.data()](Index j) { return values[j]; });
            }
        }
    });
}

}  // namespace affetto
