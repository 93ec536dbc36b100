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
    constexpr Index scratch_size() const { return 3 * cells(capacity) * cells(capacity); }

    AFFETTO_FLATTEN Lanes operator()(const Real* a, const Column* b, Cell* scratch) const {
        // A GPU goes through the padding too, since registers cannot be indexed.
        const Index rows = cells(kOnGpu ? capacity : static_cast<Index>(a[0]));
        const Index columns = cells(kOnGpu ? capacity : static_cast<Index>(Lanes(b[0]).largest()));
        const Index start = 1, transition = start + capacity, emission = transition + capacity * capacity;
        Cell *const overlap = scratch, *const f = overlap + rows * columns, *const half = f + rows * columns;
        const auto matrix = [this](auto entry, Index width) {
            return [=, this](Index i, Index j) { return Layout::cell(i, j, capacity, width, entry); };
        };
        const auto emits = matrix(Strided(a + emission, symbols), symbols);
        const auto other_emits = matrix(Strided(b + emission, symbols), symbols);
        const auto enters = matrix(Strided(a + transition, 1, capacity), capacity);
        const auto other_enters = matrix(Strided(b + transition, 1, capacity), capacity);
        const auto starts = matrix([=](Index i, Index j) { return a[start + i] * b[start + j]; }, capacity);

        multiply<Layout>(
            rows, cells(symbols), columns, emits, [=](Index v, Index j) { return other_emits(j, v); },
            [=](Index i, Index j, Cell value) {
                overlap[i * columns + j] = value;
                f[i * columns + j] = value * starts(i, j);
            });
        Product<Lanes> scale;
        AFFETTO_ROLLED
        for (Index step = 0;; ++step) {
            Cell parts = 0.0;
            AFFETTO_UNROLL
            for (Index i = 0; i < rows; ++i) {
                Cell row = f[i * columns];
                AFFETTO_UNROLL
                for (Index j = 1; j < columns; ++j) row += f[i * columns + j];
                parts += row;
            }
            const Lanes sum = Layout::total(parts);
            scale *= sum;
            if (step == steps) return scale.logarithm();
            const Cell inverse = 1.0 / max(sum, Lanes(Format<Real>::kTiny));
            // `half` is (F A')ᵀ, so that no cell need be transposed.
            multiply<Layout>(columns, columns, rows, other_enters, Strided(f, 1, columns),
                             [=](Index j, Index i, Cell value) { half[j * rows + i] = value * inverse; });
            multiply<Layout>(rows, rows, columns, enters, Strided(half, 1, rows), [=](Index i, Index j, Cell value) {
                f[i * columns + j] = value * overlap[i * columns + j];
            });
        }
    }

private:
    static constexpr Index cells(Index entries) { return cells_for<Layout::kHeight>(entries); }
};

}  // namespace affetto
