// The steps from a track's windows to its curve that go window by window, or step by step.
#pragma once

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

/// The mean squared difference between column `i` of `a` and column `j` of `b`.
AFFETTO_NOINLINE inline double squared_distance(const TableView<double>& a, Index i, const TableView<double>& b,
                                                Index j) {
    return (a.col(i) - b.col(j)).square().mean();
}

/// The mean of the `values` (dimensions, W) round each window, over those that sound like it.
///
/// The weights over time are Gaussian, with the deviation `reach`, in the units of the rising `centres` (W,). A window
/// soon stops counting once the root mean square distance of its `summaries` (F, W) passes `alike`.
inline Table<double> smoothed_levels(const TableView<double>& values, const ColumnView<Index>& centres,
                                     const TableView<double>& summaries, Index reach, double alike) {
    Table<double> out = Table<double>::Zero(values.rows(), values.cols());
    for (Index i = 0, first = 0; i < centres.size(); ++i) {
        while (centres[first] < centres[i] - 4 * reach) ++first;
        double total = 0;
        for (Index j = first; j < centres.size() && centres[j] < centres[i] + 4 * reach; ++j) {
            const double apart = static_cast<double>(centres[j] - centres[i]) / static_cast<double>(reach);
            const double unlike = std::pow(squared_distance(summaries, i, summaries, j) / (alike * alike), 4);
            const double weight = std::exp(-0.5 * apart * apart - unlike);
            for (Index d = 0; d < values.rows(); ++d) out(d, i) += weight * values(d, j);
            total += weight;
        }
        for (Index d = 0; d < values.rows(); ++d) out(d, i) /= total;
    }
    return out;
}

/// A level for each step of the `features` (F, T), from the `levels` (dimensions, W) at the windows' rising `centres`.
///
/// The level passes from one window's to the next's at the step where the features turn from what is `typical` (F, W)
/// of the one to what is typical of the other. Where no step stands out, it glides.
inline Table<double> between_windows(const TableView<double>& levels, const ColumnView<Index>& centres,
                                     const TableView<double>& features, const TableView<double>& typical) {
    Table<double> out(levels.rows(), features.cols());
    const auto put = [&](Index t, Index from, Index to, double share) {
        for (Index d = 0; d < levels.rows(); ++d)
            out(d, t) = levels(d, from) + share * (levels(d, to) - levels(d, from));
    };
    const Index last = centres.size() - 1;
    for (Index t = 0; t < centres[0]; ++t) put(t, 0, 0, 0);
    for (Index t = centres[last]; t < features.cols(); ++t) put(t, last, last, 0);
    for (Index i = 0; i < last; ++i) {
        std::vector<double> chances{0};  // of a change just before each step; at first their logarithms
        for (Index t = centres[i]; t < centres[i + 1]; ++t)
            chances.push_back(chances.back() + squared_distance(features, t, typical, i + 1) -
                              squared_distance(features, t, typical, i));
        const double most = std::ranges::max(chances);
        double total = 0;
        for (double& chance : chances) chance = total += std::exp(chance - most);
        for (Index t = centres[i]; t < centres[i + 1]; ++t) put(t, i, i + 1, chances[t - centres[i]] / total);
    }
    return out;
}

/// A first-order causal low-pass of `values` (F, N), which starts afresh at each step whose `position` is not positive.
/// Each step keeps the share `retention` of the one before.
template <class Real>
Table<Real> low_pass(const TableView<Real>& values, const ColumnView<Index>& position, Real retention) {
    Table<Real> out = values;
    for (Index t = 1; t < out.cols(); ++t)
        if (position[t] > 0) out.col(t) = out.col(t) * (1 - retention) + out.col(t - 1) * retention;
    return out;
}

}  // namespace affetto::dsp
