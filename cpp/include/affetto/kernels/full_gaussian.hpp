// The kernel between Gaussians with full covariances; see gaussian.hpp.
#pragma once

#include <vector>

#include "affetto/kernels/gaussian.hpp"
#include "affetto/multiply.hpp"

namespace affetto {

/// Full covariances over P + 1 stacked frames; P = 0 is the plain Gaussian.
/// Record: D means, then the D × D autocovariances at lags 0..P.
///
/// One left-looking Cholesky factorisation of S + S', a panel of columns at a time. The mean difference rides along as
/// a last row, whose squared length is then the distance.
template <class Layout_>
struct FullGaussian {
    AFFETTO_KERNEL_TYPES(Layout_);
    Index dimension, order;
    double q;
    int run;

    FullGaussian(Index dimension, Index order, double q, int run) : dimension(dimension), order(order), q(q), run(run) {
        for (Index i = 0; i < size(); ++i)
            for (Index j = 0; j <= i; ++j)
                source_.push_back(dimension * (1 + i - j / dimension * dimension) + j % dimension);
        for (Index j = 0; j < size(); ++j) source_.push_back(j % dimension);
    }

    constexpr Index record_size() const { return dimension * (1 + size()); }
    constexpr Index scratch_size() const { return row_start(size() + 1); }
    constexpr double work() const { return size() * size() * (3 + size() / 6.0); }
    constexpr bool is_mean(Index entry) const { return entry < dimension; }

    AFFETTO_FLATTEN Coupling<Lanes> couple(const Real* a, const Lanes* b, Lanes* factor) const {
        const Index n = size(), *const source = source_.data();
        const auto sum = [=](Index entry) { return a[source[entry]] + b[source[entry]]; };
        const auto difference = [=](Index entry) { return a[source[entry]] - b[source[entry]]; };
        Product<Lanes> determinant(run);  // of the inverse
        in_blocks<kPanelColumns>(0, n, [&](Index j, auto width) {
            Panel<width()> panel;
            panel.factorize(factor, j, sum, determinant);
            in_blocks<kPanelRows>(j + width, n,
                                  [&](Index i, auto height) { panel.template solve<height()>(factor, i, j, sum); });
            panel.template solve<1>(factor, n, j, difference);
        });
        Lanes distance = 0.0;
        for (const Lanes* x = factor + row_start(n); x != factor + row_start(n) + n; ++x) distance += *x * *x;
        return {determinant, distance, q};
    }
    AFFETTO_INLINE Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        return couple(a, b, scratch).logarithm();
    }

private:
    /// The entries of the factor that are computed together: as many as the registers hold.
    static constexpr int kPanelRows = kRegisters == 32 ? 4 : 3, kPanelColumns = kRegisters == 32 ? 5 : 4;

    constexpr Index size() const { return dimension * (order + 1); }
    /// Where row `i` starts in a packed lower triangle.
    static constexpr Index row_start(Index i) { return i * (i + 1) >> 1; }

    /// The factor's columns j..j+Width-1. `entry(e)` gives the matrix's entry at the packed position e.
    template <int Width>
    struct Panel {
        Index start[Width];  // of the rows j..j+Width-1
        // The diagonal tile as U diag(scale⁻²) Uᵀ, with U unit lower triangular.
        Lanes unit[Width][Width], scale[Width];

        /// The diagonal tile, in LDLᵀ form to keep square roots off the critical path.
        template <class Entry>
        AFFETTO_INLINE void factorize(const Lanes* factor, Index j, Entry entry, Product<Lanes>& determinant) {
            Lanes t[Width][Width], inverses[Width];
            AFFETTO_TILE_FOR (int r = 0; r < Width; ++r) {
                start[r] = row_start(j + r);
                AFFETTO_TILE_FOR (int c = 0; c <= r; ++c) t[r][c] = entry(start[r] + j + c);
            }
            for (Index k = 0; k < j; ++k)
                AFFETTO_TILE_FOR (int r = 0; r < Width; ++r)
                    AFFETTO_TILE_FOR (int c = 0; c <= r; ++c) t[r][c] -= factor[start[r] + k] * factor[start[c] + k];
            AFFETTO_TILE_FOR (int c = 0; c < Width; ++c) {
                inverses[c] = 1.0 / t[c][c];
                scale[c] = sqrt(inverses[c]);
                AFFETTO_TILE_FOR (int r = c + 1; r < Width; ++r) {
                    unit[r][c] = t[r][c] * inverses[c];
                    AFFETTO_TILE_FOR (int s = c + 1; s <= r; ++s) t[r][s] -= unit[r][c] * t[s][c];
                }
            }
            AFFETTO_TILE_FOR (int c = 0; c < Width; ++c) determinant *= inverses[c];
        }

        /// The rows i..i+Height-1, below the diagonal tile.
        template <int Height, class Entry>
        AFFETTO_INLINE void solve(Lanes* factor, Index i, Index j, Entry entry) const {
            Lanes t[Height][Width];
            Lanes* row[Height];
            AFFETTO_TILE_FOR (int r = 0; r < Height; ++r) {
                row[r] = factor + row_start(i + r);
                AFFETTO_TILE_FOR (int c = 0; c < Width; ++c) t[r][c] = entry(row_start(i + r) + j + c);
            }
            for (Index k = 0; k < j; ++k)
                add_products<-1>(t, [&](int r) { return row[r][k]; }, [&](int c) { return factor[start[c] + k]; });
            AFFETTO_TILE_FOR (int c = 0; c < Width; ++c) {
                AFFETTO_TILE_FOR (int r = 0; r < Height; ++r) {
                    AFFETTO_TILE_FOR (int s = c + 1; s < Width; ++s) t[r][s] -= t[r][c] * unit[s][c];
                    row[r][j + c] = t[r][c] * scale[c];
                }
            }
        }
    };

    std::vector<Index> source_;  // for each entry of the bordered triangle, its place in a record
};

}  // namespace affetto
