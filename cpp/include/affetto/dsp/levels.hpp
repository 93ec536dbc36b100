// The two passes that every decoded sample goes through: mixing to mono, and measuring its power.
#pragma once

#include <tuple>

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

// A block's frames follow one another in memory, with no space between them.

/// The weighted sum of the rows of `block` (channels, frames).
inline Column<float> mix(const TableView<float>& block, const ColumnView<float>& weights) {
    if (block.rows() == 1) return Column<float>::Map(block.data(), block.cols()) * weights[0];
    if (block.rows() != 2) return block.matrix().transpose() * weights.matrix();
    Column<float> mono(block.cols());
    const float *const in = block.data(), left = weights[0], right = weights[1];
    for (Index t = 0; t < mono.size(); ++t) mono[t] = in[2 * t] * left + in[2 * t + 1] * right;
    return mono;
}

/// Sums of squares: of all of `block` (channels, frames), which overflows if a sample is absurd; then, in every
/// `step`-th frame and with each channel less its mean, of the channels' sum and of the channels.
inline std::tuple<float, double, double> energies(const TableView<float>& block, Index step) {
    Table<double> probe = Table<float>::Map(block.data(), block.rows(), (block.cols() + step - 1) / step,
                                            Eigen::OuterStride<>(step * block.rows()))
                              .cast<double>();
    probe.colwise() -= probe.rowwise().mean().eval();
    const float all = Column<float>::Map(block.data(), block.size()).square().sum();
    return {all, probe.colwise().sum().square().sum(), probe.square().sum()};
}

/// The variance in each whole run of `hop` samples.
inline Column<float> hop_powers(const ColumnView<float>& samples, Index hop) {
    Column<float> powers(samples.size() / hop);
    for (Index i = 0; i < powers.size(); ++i) {
        const auto run = samples.segment(i * hop, hop);
        powers[i] = (run - mean_of(run)).square().mean();
    }
    return powers;
}

}  // namespace affetto::dsp
