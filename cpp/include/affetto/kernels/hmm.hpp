// The kernel between discrete hidden Markov models, summed over pairs of state paths:
//     Ψ = B Bᵀ',   F = (π πᵀ') ∘ Ψ,   then F ← (Aᵀ F A') ∘ Ψ for each step,   k = Σ F,
// with every probability raised to q.
#pragma once

#include "affetto/kernels/kernel.hpp"
#include "affetto/multiply.hpp"

namespace affetto {

/// Record: the number of states in use; then π (S), A (S × S) and B (S × V), raised to q and padded with
/// zeros to S = `capacity`.
template <class Layout_>
struct HiddenMarkovModel {
    AFFETTO_KERNEL_TYPES(Layout_);
    static constexpr bool kCounted = true;
    Index capacity, symbols, steps;

    constexpr Index record_size() const { return 1 + capacity * (1 + capacity + symbols); }
    constexpr Index scratch_size() const { return 3 * capacity * capacity; }

    Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        // With 16 registers the usual tile is 3 wide, which cuts small models badly.
        if constexpr (kRegisters < 32)
            if (capacity <= 8) return in_tiles<2, 4>(a, b, scratch);
        return in_tiles(a, b, scratch);
    }

private:
    template <int... Tile>
    AFFETTO_FLATTEN Lanes in_tiles(const Real* a, const Lanes* b, Lanes* scratch) const {
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        const Index start = 1, transition = start + capacity, emission = transition + capacity * capacity;
        Lanes *const overlap = scratch, *const f = overlap + rows * columns, *const half = f + rows * columns;

        multiply<Lanes, Tile...>(rows, symbols, columns, Strided(a + emission, symbols),
                                 Strided(b + emission, 1, symbols), [&](Index i, Index j, Lanes value) {
                                     overlap[i * columns + j] = value;
                                     f[i * columns + j] = value * (a[start + i] * b[start + j]);
                                 });
        Product<Lanes> scale;
        for (Index step = 0;; ++step) {
            const Lanes sum = total(f, rows, columns);
            scale *= sum;
            if (step == steps) return scale.logarithm();
            const Lanes inverse = 1.0 / max(sum, Lanes(Format<Real>::kTiny));
            multiply<Lanes, Tile...>(rows, columns, columns, Strided(f, columns), Strided(b + transition, capacity),
                                     [&](Index i, Index j, Lanes value) { half[i * columns + j] = value * inverse; });
            multiply<Lanes, Tile...>(
                rows, rows, columns, Strided(a + transition, 1, capacity), Strided(half, columns),
                [&](Index i, Index j, Lanes value) { f[i * columns + j] = value * overlap[i * columns + j]; });
        }
    }
};

}  // namespace affetto
