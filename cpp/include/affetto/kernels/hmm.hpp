// The kernels between hidden Markov models. Each finds Ψ, the kernel between the emissions of each two states, and
// sums it over the pairs of state paths; see paths.hpp.
#pragma once

#include "affetto/kernels/mixture.hpp"
#include "affetto/kernels/paths.hpp"

namespace affetto {

/// States that emit codewords: Ψ = B Bᵀ'.
/// Record: the number of states in use; then π (S), A (S × S) and B (S × V), raised to q and padded with
/// zeros to S = `capacity`.
template <class Layout_>
struct HiddenMarkovModel {
    AFFETTO_KERNEL_TYPES(Layout_);
    static constexpr bool kCounted = true;
    Index capacity, symbols, steps;
    Paths<Lanes> paths{capacity, steps};

    constexpr Index record_size() const { return 1 + paths.chain_size() + capacity * symbols; }
    constexpr Index scratch_size() const { return paths.scratch_size(); }
    constexpr double work() const { return paths.work() + capacity * capacity * symbols; }

    Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        const Index emission = 1 + paths.chain_size();
        paths.in_tiles([&]<int... Tile>() {
            multiply<Lanes, Tile...>(rows, symbols, columns, Strided(a + emission, symbols),
                                     Strided(b + emission, 1, symbols),
                                     [=](Index i, Index j, Lanes value) { scratch[i * columns + j] = value; });
        });
        return paths(rows, columns, a + 1, b + 1, scratch);
    }
};

/// States that emit Gaussians: Ψ holds the terms of the kernel between two mixtures whose weights are all 1. One type
/// serves both kinds of covariance, so that the sum over paths is compiled once.
///
/// Record: that of the mixture; the logarithms of the chain's least probability and of its largest sum of a row, the
/// second at least 0; the chain; and the chain's logarithms. All probabilities are raised to q.
template <class Layout_>
struct GaussianHiddenMarkovModel {
    AFFETTO_KERNEL_TYPES(Layout_);
    static constexpr bool kCounted = true;
    Index capacity;
    bool diagonal;
    DiagonalMixture<Layout> if_diagonal;
    FullMixture<Layout> if_full;
    Paths<Lanes> paths;

    GaussianHiddenMarkovModel(Index capacity, Index dimension, bool diagonal, Index steps, double q, int run)
        : capacity(capacity),
          diagonal(diagonal),
          if_diagonal(capacity, dimension, q, run),
          if_full(capacity, diagonal ? 0 : dimension, Index{0}, q, run),
          paths{capacity, steps} {}

    constexpr Index record_size() const { return emission_size() + 2 + 2 * paths.chain_size(); }
    constexpr Index scratch_size() const {
        return paths.scratch_size() + 2 * capacity * capacity + if_full.scratch_size();
    }
    constexpr double work() const { return paths.work() + (diagonal ? if_diagonal.work() : if_full.work()); }

    Lanes operator()(const Real* a, const Lanes* b, Lanes* scratch) const {
        const auto rows = static_cast<Index>(a[0]), columns = static_cast<Index>(b[0].largest());
        const Index size = rows * columns, least = emission_size(), growth = least + 1, chain = least + 2;
        Lanes *const exponent = scratch + paths.scratch_size(), *const factor = exponent + size;

        // Ψ is divided by exp(peak), which leaves its largest entry between 0.7 and 1.
        Lanes peak = -Format<Real>::kHuge;
        const auto keep = [&](Index i, Index j, const Lanes& power, const Lanes& root) {
            exponent[i * columns + j] = power, factor[i * columns + j] = root * 0.5;
            peak = max(peak, power);
        };
        diagonal ? if_diagonal.each_term(a, b, factor + size, keep) : if_full.each_term(a, b, factor + size, keep);
        for (Index t = 0; t < size; ++t) scratch[t] = exp_term(exponent[t] - peak) * factor[t];
        Lanes value = paths(rows, columns, a + chain, b + chain, scratch);

        // exp_term has lifted the least entries of Ψ to its floor, and the least paths may have underflowed. What that
        // changes must be a negligible share of the sum. Either of two bounds shows it: in chains with no rare move,
        // any path soon leads to the best states; and no path can gain more than `growth` in a step.
        const auto draws = static_cast<double>(paths.steps + 1);
        const Lanes room = max((a[least] + b[least]) * 2.0, value - (a[growth] + b[growth]) * draws);
        const Lanes needed = kIsDouble<Real> ? -250 : -20;
        value = where_less(needed, room, value, std::numeric_limits<Real>::quiet_NaN());
        if constexpr (kIsDouble<Real>) {  // the driver hands single precision's NaNs to double
            if (std::isnan(value.total())) {
                for (Index t = 0; t < size; ++t) scratch[t] = exponent[t] - peak + log(factor[t]);
                const Index logs = chain + paths.chain_size();
                value =
                    where_less(needed, room, value, paths.by_logarithms(rows, columns, a + logs, b + logs, scratch));
            }
        }
        return value + (peak + kLn2) * draws;
    }

private:
    constexpr Index emission_size() const { return diagonal ? if_diagonal.record_size() : if_full.record_size(); }
};

}  // namespace affetto
