// The mean and deviation of a series over ranges of its frames.
#pragma once

#include <utility>

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

/// Both (D, ranges): of the frames of `x` (D, T) from each `first` up to its `last`, from running sums. The deviation
/// divides by n − 1. The mean of no frames is 0, and so is the deviation of fewer than two.
inline std::pair<Table<double>, Table<double>> range_moments(const TableView<double>& x, const ColumnView<Index>& first,
                                                             const ColumnView<Index>& last) {
    Table<double> means(x.rows(), first.size()), deviations(x.rows(), first.size());
    std::vector<double> sums(x.cols() + 1), squares(x.cols() + 1);
    for (Index d = 0; d < x.rows(); ++d) {
        double offset = 0;  // keeps the squares from cancelling
        for (Index t = 0; t < x.cols(); ++t) offset += x(d, t);
        offset /= static_cast<double>(std::max<Index>(x.cols(), 1));
        for (Index t = 0; t < x.cols(); ++t) {
            const double value = x(d, t) - offset;
            sums[t + 1] = sums[t] + value, squares[t + 1] = squares[t] + value * value;
        }
        for (Index i = 0; i < first.size(); ++i) {
            const double count = static_cast<double>(last[i] - first[i]), total = sums[last[i]] - sums[first[i]];
            const double mean = total / std::max(count, 1.0),
                         scatter = squares[last[i]] - squares[first[i]] - total * mean;
            means(d, i) = count > 0 ? mean + offset : 0;
            deviations(d, i) = count > 1 ? std::sqrt(std::max(scatter, 0.0) / (count - 1)) : 0;
        }
    }
    return {std::move(means), std::move(deviations)};
}

}  // namespace affetto::dsp
