// The kernel between Gaussian mixtures: Σ_ij (w_i w'_j)^q k(N_i, N'_j).
#pragma once

#include "affetto/kernels/gaussian.hpp"

namespace affetto {

/// Record: the number of components in use; then for each of `capacity` components, q log w plus the
/// component's own offset, and its record. Padding is a valid Gaussian with −∞ for that first term.
template <class Component>
struct Mixture {
    using Lanes = typename Component::Lanes;
    static constexpr bool kCounted = true;
    Component component;
    Index capacity;

    Index record_size() const { return 1 + capacity * (1 + component.record_size()); }
    Index scratch_size() const { return 2 * capacity * capacity + component.scratch_size(); }

    Lanes operator()(const double* a, const Lanes* b, Lanes* scratch) const {
        const Index stride = 1 + component.record_size();
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        Lanes* const exponent = scratch;
        Lanes* const factor = exponent + capacity * capacity;
        Lanes peak = -std::numeric_limits<double>::max();
        Index terms = 0;
        for (Index j = 0; j < columns; ++j) {
            const Lanes* right = b + 1 + j * stride;
            for (Index i = 0; i < rows; ++i, ++terms) {
                const double* left = a + 1 + i * stride;
                const auto coupling = component.couple(left + 1, right + 1, factor + capacity * capacity);
                exponent[terms] = coupling.exponent + (left[0] + right[0]);
                factor[terms] = coupling.divisor;
                peak = max(peak, exponent[terms]);
            }
        }
        Lanes sum = 0.0;
        for (Index t = 0; t < terms; ++t) sum += exp_term(exponent[t] - peak) / sqrt(factor[t]);
        return peak + log(sum);
    }
};

}  // namespace affetto
