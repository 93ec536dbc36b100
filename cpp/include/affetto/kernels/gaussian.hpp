// Kernels between Gaussians. Each gives the part of log k that couples the two tracks,
//     −½ log|S + S'| − (q/2) dᵀ(S + S')⁻¹d,   d = m − m';
// the rest of the formula is one offset a track.
#pragma once

#include "affetto/kernels/kernel.hpp"

namespace affetto {

/// The coupling as `exp(exponent) * sqrt(factor)`, with `factor` in [2, 4): mixtures sum it without
/// taking a logarithm. It is NaN unless S + S' is positive definite.
template <class Lanes>
struct Coupling {
    Lanes exponent, factor;

    /// `inverse` is the product of the inverse pivots.
    AFFETTO_INLINE Coupling(Product<Lanes>& inverse, const Lanes& distance, double q) {
        inverse.normalize();
        exponent = inverse.exponent * (0.5 * kLn2) - distance * (0.5 * q);
        factor = inverse.mantissa;
    }
    AFFETTO_INLINE Lanes logarithm() const { return exponent + log(factor) * 0.5; }
};

/// Diagonal covariances. Record: D means, D variances.
template <class Layout_>
struct DiagonalGaussian {
    AFFETTO_KERNEL_TYPES(Layout_);
    Index dimension;
    double q;
    int run;  // see Product

    constexpr Index record_size() const { return 2 * dimension; }
    constexpr Index scratch_size() const { return 0; }
    constexpr double work() const { return 5.0 * dimension; }
    constexpr bool is_mean(Index entry) const { return entry < dimension; }

    AFFETTO_INLINE Coupling<Lanes> couple(const Real* a, const Lanes* b, Lanes*) const {
        Product<Lanes> determinant;  // of the inverse
        Lanes distance = 0.0;
        for (Index begin = 0; begin < dimension; begin += run) {
            // Σ d²/s as one fraction: a division costs as much as nine multiplications.
            const Lanes first = a[begin] - b[begin];
            Lanes numerator = first * first, denominator = a[dimension + begin] + b[dimension + begin];
            for (Index i = begin + 1, end = std::min<Index>(begin + run, dimension); i < end; ++i) {
                const Lanes d = a[i] - b[i], s = a[dimension + i] + b[dimension + i];
                numerator = multiply_add(numerator, s, d * d * denominator);
                denominator *= s;
            }
            const Lanes inverse = 1.0 / denominator;
            distance += numerator * inverse;
            determinant *= inverse;
        }
        return {determinant, distance, q};
    }
    AFFETTO_INLINE Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        return couple(a, b, scratch).logarithm();
    }
};

/// D independent scalar autoregressions. Record: for each dimension, its mean and autocovariances 0..P.
///
/// A sum of Toeplitz matrices is Toeplitz. The Schur recursion gives its pivots E_k and reflection
/// coefficients κ_k in O(P²), and 1ᵀT⁻¹1 = Σ_k Π_{i≤k} (1 − κ_i)² / E_k.
template <class Layout_>
struct DiagonalAutoregression {
    AFFETTO_KERNEL_TYPES(Layout_);
    Index dimension, order;
    double q;
    int run;

    constexpr Index record_size() const { return dimension * (order + 2); }
    constexpr Index scratch_size() const { return 3 * (order + 1); }
    constexpr double work() const { return dimension * (order + 1.0) * (order + 10); }
    constexpr bool is_mean(Index entry) const { return entry % (order + 2) == 0; }

    AFFETTO_FLATTEN Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        const Index p = order;
        Lanes *const u = scratch, *const reflection = u + p + 1, *const inverse = reflection + p + 1;
        Product<Lanes> determinant(run);  // of the inverse pivots
        Lanes distance = 0.0, least = Format<Real>::kHuge;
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
    AFFETTO_INLINE void schur(Lanes pivot, Lanes* __restrict u, Lanes* __restrict v, Lanes* __restrict inverse) const {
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

}  // namespace affetto
