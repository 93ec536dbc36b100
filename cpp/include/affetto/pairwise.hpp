// The kernel between comparisons (Madsen et al. 2014, equation 8).
#pragma once

#include <span>

#include "affetto/multiply.hpp"
#include "affetto/parallel.hpp"

namespace affetto {

struct Pair {
    Index first, second;
};

/// Fill `out`, (rows.size(), columns.size()), with k(u,r) − k(u,s) − k(v,r) + k(v,s) for the pairs (u,v) of
/// `rows` and (r,s) of `columns`. The terms are grouped so that a symmetric `k` gives a symmetric result.
template <class T>
void pairwise_kernel(Strided<T> k, std::span<const Pair> rows, std::span<const Pair> columns, double* out,
                     const Execution& execution) {
    constexpr Index kRowsPerTask = 64;
    parallel((std::ssize(rows) + kRowsPerTask - 1) / kRowsPerTask, execution, [&](Tasks& tasks) {
        for (Index task; tasks.next(task);) {
            for (Index m = task * kRowsPerTask; m < std::min<Index>((task + 1) * kRowsPerTask, rows.size()); ++m) {
                const auto [u, v] = rows[m];
                double* cell = out + m * std::ssize(columns);
                for (const auto [r, s] : columns) *cell++ = (double{k(u, r)} + k(v, s)) - (double{k(u, s)} + k(v, r));
            }
        }
    });
}

}  // namespace affetto
