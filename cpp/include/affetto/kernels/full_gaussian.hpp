// The kernel between Gaussians with full covariances; see gaussian.hpp.
#pragma once

#include "affetto/kernels/gaussian.hpp"

namespace affetto {

/// Full covariances over P + 1 stacked frames; P = 0 is the plain Gaussian.
/// Record: D means, then the D × D autocovariances at lags 0..P.
///
/// One left-looking Cholesky factorisation of S + S', a panel of cells at a time. The mean difference rides along as a
/// last row with 0 on the diagonal, where the elimination then leaves minus the distance.
template <class Layout_>
struct FullGaussian {
    AFFETTO_KERNEL_TYPES(Layout_);
    Index dimension, order;
    double q;
    int run;

    constexpr Index record_size() const { return dimension * (1 + size()); }
    constexpr Index scratch_size() const { return row_start(size() / kSide + 1); }

    AFFETTO_FLATTEN Coupling<Lanes> couple(const Real* a, const Column* b, Cell* factor) const {
        const Index n = size(), last = n / kSide;
        const Matrix matrix{a, b, dimension, n};
        Product<Lanes> determinant(run);
        in_blocks<Layout::kPanelColumns>(0, last, [&](Index j, auto width) AFFETTO_INLINED {
            Panel<width()> panel;
            Place places[width()];
            for (int c = 0; c < width; ++c) places[c] = matrix.place(j + c);
            const auto sum = [&](Index i, int c)
                                 AFFETTO_INLINED { return matrix.template cell<false>(i, j + c, places[c]); };
            panel.factorize(factor, j, sum, determinant);
            in_blocks<Layout::kPanelRows>(j + width, last, [&](Index i, auto height) AFFETTO_INLINED {
                panel.template solve<height()>(factor, i, j, sum);
            });
            panel.template solve<1>(factor, last, j, [&](Index i, int c) AFFETTO_INLINED {
                return matrix.template cell<true>(i, j + c, places[c]);
            });
        });
        Cell corner = kSide == 1 ? Cell(0.0) : matrix.template cell<true>(last, last, {});
        const Cell* const row = factor + row_start(last);
        AFFETTO_UNROLL
        for (Index k = 0; k < last; ++k) corner = Layout::template plus_product<-1>(corner, row[k], row[k]);
        const typename Layout::Elimination rest(corner, n % kSide + 1);
        AFFETTO_UNROLL_ALWAYS
        for (int p = 0; p < n % kSide; ++p) determinant *= rest.pivot[p];
        return {determinant, 0.0 - rest.pivot[n % kSide], q};
    }
    AFFETTO_INLINE Lanes operator()(const Real* a, const Column* b, Cell* scratch) const {
        return couple(a, b, scratch).logarithm();
    }

private:
    static constexpr int kSide = Layout::kHeight;

    constexpr Index size() const { return dimension * (order + 1); }
    /// Where row `i` starts in a packed lower triangle.
    static constexpr Index row_start(Index i) { return i * (i + 1) >> 1; }

    /// Where a record holds a column of the matrix: its mean, and its entry in row r at `start` + D r.
    struct Place {
        Index mean, start;
    };

    /// The bordered matrix. Only its last row of cells is `Bordered`, so the others need no test.
    struct Matrix {
        const Real* a;
        const Column* b;
        Index d, n;

        AFFETTO_INLINE Place place(Index column) const {
            const Index within = d == n ? column : static_cast<unsigned>(column) % static_cast<unsigned>(d);
            return {within, d * (1 + within - column) + within};
        }

        /// The cell (i, j), on or under the diagonal. If cells are entries, `known` is `place(j)`.
        template <bool Bordered>
        AFFETTO_INLINE Cell cell(Index i, Index j, Place known) const {
            return Layout::cell(i, j, n + 1, n + 1, [&](Index r, Index c) AFFETTO_INLINED -> Lanes {
                const bool above = kSide > 1 && i == j && r < c;
                const Index row = above ? c : r, column = above ? r : c;
                const auto [mean, start] = kSide == 1 ? known : place(column);
                if (!Bordered || (kSide > 1 && row < n)) return a[start + d * row] + b[start + d * row];
                return kSide == 1 || column < n ? a[mean] - b[mean] : Lanes(0.0);
            });
        }
    };

    /// The factor's columns j..j+Width-1. `entry(i, c)` gives the matrix's cell (i, j + c).
    template <int Width>
    struct Panel {
        // The diagonal tile as U diag(scale⁻²) Uᵀ: U's cells under the diagonal, and those on it.
        Cell unit[Width][Width], scale[Width];
        typename Layout::Elimination diagonal[Width];

        static AFFETTO_INLINE void subtract(Cell& x, const Cell& left, const Cell& right) {
            x = Layout::template plus_product<-1>(x, left, right);
        }

        /// The diagonal tile, in LDLᵀ form to keep square roots off the critical path.
        template <class Entry>
        AFFETTO_INLINE void factorize(const Cell* factor, Index j, Entry entry, Product<Lanes>& determinant) {
            Cell t[Width][Width];
            for (int r = 0; r < Width; ++r)
                for (int c = 0; c < Width; ++c) t[r][c] = c <= r ? entry(j + r, c) : Cell(0.0);
            AFFETTO_UNROLL
            for (Index k = 0; k < j; ++k)
                for (int r = 0; r < Width; ++r)
                    for (int c = 0; c <= r; ++c)
                        subtract(t[r][c], factor[row_start(j + r) + k], factor[row_start(j + c) + k]);
            AFFETTO_UNROLL_ALWAYS
            for (int c = 0; c < Width; ++c) {
                diagonal[c] = {t[c][c], kSide};
                if (c + 1 < Width) diagonal[c].apply(t, c);
                const Cell inverse = Cell(1.0) / diagonal[c].pivots();
                scale[c] = sqrt(inverse);
                for (int r = c + 1; r < Width; ++r) {
                    unit[r][c] = t[r][c] * inverse;
                    for (int s = c + 1; s <= r; ++s) subtract(t[r][s], unit[r][c], t[s][c]);
                }
            }
            for (int c = 0; c < Width; ++c) AFFETTO_UNROLL_ALWAYS
            for (int p = 0; p < kSide; ++p) determinant *= diagonal[c].pivot[p];
        }

        /// The rows i..i+Height-1, below the diagonal tile.
        template <int Height, class Entry>
        AFFETTO_INLINE void solve(Cell* factor, Index i, Index j, Entry entry) const {
            i = not_counted(i);
            Cell t[Height][Width];
            Cell* row[Height];
            AFFETTO_UNROLL_ALWAYS
            for (int r = 0; r < Height; ++r) {
                row[r] = factor + row_start(i + r);
                for (int c = 0; c < Width; ++c) t[r][c] = entry(i + r, c);
            }
            AFFETTO_UNROLL
            for (Index k = 0; k < j; ++k)
                Layout::template add_products<-1>(
                    t, [&](int r) { return row[r][k]; }, [&](int c) { return factor[row_start(j + c) + k]; });
            AFFETTO_UNROLL_ALWAYS
            for (int c = 0; c < Width; ++c) {
                diagonal[c].apply(t, c);
                for (int r = 0; r < Height; ++r) {
                    for (int s = c + 1; s < Width; ++s) subtract(t[r][s], t[r][c], unit[s][c]);
                    row[r][j + c] = t[r][c] * scale[c];
                }
            }
        }
    };
};

}  // namespace affetto
