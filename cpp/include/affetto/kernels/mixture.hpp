// The kernel between Gaussian mixtures: Σ_ij (w_i w'_j)^q k(N_i, N'_j).
#pragma once

#include "affetto/kernels/full_gaussian.hpp"

namespace affetto {

/// Record: the number of components in use; then for each of `capacity` components, q log w plus the
/// component's own offset, and its record. Padding is a valid Gaussian with −∞ for that first term.
template <class Component>
struct Mixture {
    AFFETTO_KERNEL_TYPES(typename Component::Layout);
    static constexpr bool kCounted = true;
    static constexpr int kHeld = 64;  ///< terms that are summed together
    Index capacity;
    Component component;

    constexpr Mixture(Index capacity, auto... arguments) : capacity(capacity), component{arguments...} {}

    constexpr Index record_size() const { return 1 + capacity * (1 + component.record_size()); }
    constexpr Index scratch_size() const { return component.scratch_size(); }
    constexpr double work() const { return capacity * capacity * component.work(); }

    /// Call `visit(i, j, exponent, factor)` for each term, which is exp(exponent) · factor with a factor from √2 to 2.
    template <class Visit>
    AFFETTO_INLINE void each_term(const Real* a, const Lanes* b, Lanes* scratch, Visit visit) const {
        const Index stride = 1 + component.record_size();
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        for (Index j = 0; j < columns; ++j) {
            for (Index i = 0; i < rows; ++i) {
                const Real* left = a + 1 + i * stride;
                const Lanes* right = b + 1 + j * stride;
                const auto coupling = component.couple(left + 1, right + 1, scratch);
                // The root is taken here, where the divider has nothing else to do.
                visit(i, j, coupling.exponent + (left[0] + right[0]), sqrt(coupling.factor));
            }
        }
    }

    AFFETTO_INLINE Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        Lanes peak = -Format<Real>::kHuge, sum = 0.0;  // of the terms so far, each divided by exp(peak)
        Lanes exponent[kHeld], factor[kHeld];
        int held = 0;
        const auto add_held = [&]() {
            const Lanes earlier = peak;
            for (int t = 0; t < held; ++t) peak = max(peak, exponent[t]);
            if (rows * columns > kHeld) sum *= exp_term(earlier - peak);
            for (int t = 0; t < held; ++t) sum += exp_term(exponent[t] - peak) * factor[t];
            held = 0;
        };
        each_term(a, b, scratch, [&](Index, Index, const Lanes& power, const Lanes& root) {
            exponent[held] = power, factor[held] = root;
            if (++held == kHeld) add_held();
        });
        if (held) add_held();
        return peak + log(sum);
    }
};

template <class Layout>
using DiagonalMixture = Mixture<DiagonalGaussian<Layout>>;
template <class Layout>
using FullMixture = Mixture<FullGaussian<Layout>>;

}  // namespace affetto
