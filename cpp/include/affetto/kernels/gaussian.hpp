// Kernels between Gaussians. Each gives the part of log k that couples the two tracks,
//     −½ log|S + S'| − (q/2) dᵀ(S + S')⁻¹d,   d = m − m';
// the rest of the formula is one offset a track.
#pragma once

#include <vector>

#include "affetto/lanes.hpp"

namespace affetto {

/// The coupling as `exp(exponent) / sqrt(divisor)`, with `divisor` in [2, 4): mixtures sum it without
/// taking a logarithm. It is NaN unless S + S' is positive definite.
template <class Lanes>
struct Coupling {
    Lanes exponent, divisor;

    AFFETTO_INLINE Coupling(Product<Lanes>& determinant, const Lanes& distance, double q) {
        determinant.normalize();
        exponent = determinant.exponent * (-0.5 * std::numbers::ln2) - distance * (0.5 * q);
        divisor = determinant.mantissa;
    }
    AFFETTO_INLINE Lanes logarithm() const { return exponent - log(divisor) * 0.5; }
};

/// Diagonal covariances. Record: D means, D variances.
struct DiagonalGaussian {
    using Lanes = Wide<3>;
    Index dimension;
    double q;
    int run;  // see Product

    Index record_size() const { return 2 * dimension; }
    Index scratch_size() const { return 0; }

    AFFETTO_INLINE Coupling<Lanes> couple(const double* a, const Lanes* b, Lanes*) const {
        Product<Lanes> determinant;
        Lanes distance = 0.0;
        for (Index begin = 0; begin < dimension; begin += run) {
            // Σ d²/s as one fraction: a division costs as much as nine multiplications.
            Lanes numerator = 0.0, denominator = 1.0;
            for (Index i = begin, end = std::min(begin + run, dimension); i < end; ++i) {
                const Lanes d = a[i] - b[i], s = a[dimension + i] + b[dimension + i];
                numerator = numerator * s + d * d * denominator;
                denominator *= s;
            }
            distance += numerator / denominator;
            determinant *= denominator;
        }
        return {determinant, distance, q};
    }
    Lanes operator()(const double* a, const Lanes* b, Lanes* scratch) const {
        return couple(a, b, scratch).logarithm();
    }
};

/// D independent scalar autoregressions. Record: for each dimension, its mean and autocovariances 0..P.
///
/// A sum of Toeplitz matrices is Toeplitz. The Schur recursion gives its pivots E_k and reflection
/// coefficients κ_k in O(P²), and 1ᵀT⁻¹1 = Σ_k Π_{i≤k} (1 − κ_i)² / E_k.
struct DiagonalAutoregression {
    using Lanes = Wide<3>;
    Index dimension, order;
    double q;
    int run;

    Index record_size() const { return dimension * (order + 2); }
    Index scratch_size() const { return 3 * (order + 1); }

    AFFETTO_FLATTEN Lanes operator()(const double* a, const Lanes* b, Lanes* scratch) const {
        const Index p = order;
        Lanes *const u = scratch, *const reflection = u + p + 1, *const inverse = reflection + p + 1;
        Product<Lanes> determinant(run);  // of the inverse pivots
        Lanes distance = 0.0, least = kInfinity;
        for (Index i = 0; i < dimension; ++i, a += p + 2, b += p + 2) {
            for (Index k = 1; k <= p; ++k) u[k] = reflection[k] = a[k + 1] + b[k + 1];
            schur(a[1] + b[1], u, reflection, inverse);
            Lanes gain = 1.0, ones = inverse[0];
            for (Index k = 1; k <= p; ++k) {
                gain -= gain * reflection[k];
                ones += gain * gain * inverse[k];
            }
            for (Index k = 0; k <= p; ++k) {
                determinant *= inverse[k];
                least = min(least, inverse[k]);
            }
            const Lanes d = a[0] - b[0];
            distance += d * d * ones;
        }
        // The root turns a negative pivot into NaN.
        return (determinant.logarithm() - distance * q) * 0.5 + sqrt(least) * 0.0;
    }

private:
    /// From the lags 1..P in both `u` and `v`, leave κ_k in `v[k]` and 1 / E_k in `inverse[k]`.
    /// Stores are the bottleneck, so each pass over the generators makes two steps.
    void schur(Lanes pivot, Lanes* __restrict u, Lanes* __restrict v, Lanes* __restrict inverse) const {
        const Index p = order;
        Lanes reciprocal = inverse[0] = 1.0 / pivot;
        const auto reflect = [&](Index k, Lanes lead) {
            const Lanes reflection = v[k] = lead * reciprocal;
            pivot -= reflection * lead;
            inverse[k] = reciprocal = 1.0 / pivot;
            return reflection;
        };
        for (Index k = 1; k <= p; k += 2) {
            const Lanes first = reflect(k, v[k]);
            if (k == p) break;
            Lanes carried = u[1] - first * v[k + 1];
            const Lanes second = reflect(k + 1, v[k + 1] - first * u[1]);
            for (Index j = 2; j <= p - k; ++j) {
                const Lanes backward = v[j + k] - first * u[j], forward = u[j] - first * v[j + k];
                u[j - 1] = carried - second * backward;
                v[j + k] = backward - second * carried;
                carried = forward;
            }
        }
    }
};

/// Full covariances over P + 1 stacked frames; P = 0 is the plain Gaussian.
/// Record: D means, then the D × D autocovariances at lags 0..P.
///
/// One left-looking Cholesky factorisation a lane, in register tiles of 3 rows by 4 columns. The mean
/// difference rides along as a last row, whose squared length is then the distance.
class FullGaussian {
public:
    using Lanes = Vector;

    FullGaussian(Index dimension, Index order, double q, int run)
        : dimension_(dimension), size_(dimension * (order + 1)), q_(q), run_(run) {
        source_.reserve(row_start(size_ + 1));
        for (Index i = 0; i < size_; ++i) {
            for (Index j = 0; j <= i; ++j) {
                const Index lag = i / dimension - j / dimension;
                source_.push_back(dimension * (1 + lag * dimension + i % dimension) + j % dimension);
            }
        }
        for (Index j = 0; j < size_; ++j) source_.push_back(j % dimension);
    }

    Index record_size() const { return dimension_ * (1 + size_); }
    Index scratch_size() const { return row_start(size_ + 1); }

    AFFETTO_FLATTEN Coupling<Lanes> couple(const double* a, const Lanes* b, Lanes* factor) const {
        const Index n = size_;
        const Index* const source = source_.data();
        const auto sum = [=](Index entry) { return a[source[entry]] + b[source[entry]]; };
        const auto difference = [=](Index entry) { return a[source[entry]] - b[source[entry]]; };
        Product<Lanes> determinant(run_);
        in_blocks<4>(0, n, [&](Index j, auto width) {
            Panel<width()> panel(factor, j);
            panel.factorize(sum, determinant);
            in_blocks<3>(j + width, n, [&](Index i, auto height) { panel.template solve<height()>(i, sum); });
            panel.template solve<1>(n, difference);
        });
        Lanes distance = 0.0;
        for (const Lanes* x = factor + row_start(n); x != factor + row_start(n) + n; ++x) distance += *x * *x;
        return {determinant, distance, q_};
    }
    Lanes operator()(const double* a, const Lanes* b, Lanes* scratch) const {
        return couple(a, b, scratch).logarithm();
    }

private:
    /// Where row `i` starts in a packed lower triangle.
    static constexpr Index row_start(Index i) { return i * (i + 1) >> 1; }

    /// The factor's columns j..j+Width-1. `entry(e)` gives the matrix's entry at the packed position e.
    template <int Width>
    struct Panel {
        Lanes* factor;
        Index j, start[Width];
        Lanes unit[Width][Width], scale[Width];  // the diagonal tile as unit · diag(scale⁻²) · unitᵀ

        Panel(Lanes* factor, Index j) : factor(factor), j(j) {
            for (int c = 0; c < Width; ++c) start[c] = row_start(j + c);
        }

        /// The diagonal tile, in LDLᵀ form to keep square roots off the critical path.
        template <class Entry>
        void factorize(Entry entry, Product<Lanes>& determinant) {
            Lanes t[Width][Width];
            for (int r = 0; r < Width; ++r)
                for (int c = 0; c <= r; ++c) t[r][c] = entry(start[r] + j + c);
            for (Index k = 0; k < j; ++k)
                for (int r = 0; r < Width; ++r)
                    for (int c = 0; c <= r; ++c) t[r][c] -= factor[start[r] + k] * factor[start[c] + k];
            for (int c = 0; c < Width; ++c) {
                const Lanes inverse = 1.0 / t[c][c];
                scale[c] = sqrt(inverse);
                for (int r = c + 1; r < Width; ++r) {
                    unit[r][c] = t[r][c] * inverse;
                    for (int s = c + 1; s <= r; ++s) t[r][s] -= unit[r][c] * t[s][c];
                }
            }
            for (int c = 0; c < Width; ++c) determinant *= t[c][c];
        }

        /// The rows i..i+Height-1, below the diagonal tile.
        template <int Height, class Entry>
        void solve(Index i, Entry entry) const {
            Lanes t[Height][Width];
            Lanes* row[Height];
            for (int r = 0; r < Height; ++r) {
                const Index first = row_start(i + r);
                row[r] = factor + first;
                for (int c = 0; c < Width; ++c) t[r][c] = entry(first + j + c);
            }
            for (Index k = 0; k < j; ++k) {
                Lanes left[Height];
                for (int r = 0; r < Height; ++r) left[r] = row[r][k];
                for (int c = 0; c < Width; ++c) {
                    const Lanes right = factor[start[c] + k];
                    for (int r = 0; r < Height; ++r) t[r][c] -= left[r] * right;
                }
            }
            for (int c = 0; c < Width; ++c) {
                for (int r = 0; r < Height; ++r) {
                    for (int s = c + 1; s < Width; ++s) t[r][s] -= t[r][c] * unit[s][c];
                    row[r][j + c] = t[r][c] * scale[c];
                }
            }
        }
    };

    Index dimension_, size_;
    double q_;
    int run_;
    std::vector<Index> source_;  // for each entry of the bordered triangle, its place in a record
};

}  // namespace affetto
