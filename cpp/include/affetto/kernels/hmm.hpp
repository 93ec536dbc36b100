// The kernel between discrete hidden Markov models, summed over pairs of state paths:
//     Ψ = B Bᵀ',   F = (π πᵀ') ∘ Ψ,   then F ← (Aᵀ F A') ∘ Ψ for each step,   k = Σ F,
// with every probability raised to q.
#pragma once

#include "affetto/multiply.hpp"

namespace affetto {

/// Record: the number of states in use; then π (S), A (S × S) and B (S × V), raised to q and padded with
/// zeros to S = `capacity`.
struct HiddenMarkovModel {
    using Lanes = Vector;
    static constexpr bool kCounted = true;
    Index capacity, symbols, steps;

    Index record_size() const { return 1 + capacity * (1 + capacity + symbols); }
    Index scratch_size() const { return 3 * capacity * capacity; }

    AFFETTO_FLATTEN Lanes operator()(const double* a, const Lanes* b, Lanes* scratch) const {
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        const Index start = 1, transition = start + capacity, emission = transition + capacity * capacity;
        Lanes *const overlap = scratch, *const f = overlap + rows * columns, *const half = f + rows * columns;

        multiply<double>(rows, symbols, columns, {a + emission, symbols}, {b + emission, 1, symbols},
                         [=](Index i, Index j, Lanes value) {
                             overlap[i * columns + j] = value;
                             f[i * columns + j] = value * a[start + i] * b[start + j];
                         });
        Product<Lanes> scale;
        for (Index step = 0;; ++step) {
            Lanes sum = 0.0;
            for (Index i = 0; i < rows; ++i) {
                Lanes row = 0.0;
                for (Index j = 0; j < columns; ++j) row += f[i * columns + j];
                sum += row;
            }
            scale *= sum;
            if (step == steps) return scale.logarithm();
            const Lanes inverse = 1.0 / max(sum, Lanes(kTiny));
            multiply<Lanes>(rows, columns, columns, {f, columns}, {b + transition, capacity},
                            [=](Index i, Index j, Lanes value) { half[i * columns + j] = value * inverse; });
            multiply<double>(
                rows, rows, columns, {a + transition, 1, capacity}, {half, columns},
                [=](Index i, Index j, Lanes value) { f[i * columns + j] = value * overlap[i * columns + j]; });
        }
    }
};

}  // namespace affetto
