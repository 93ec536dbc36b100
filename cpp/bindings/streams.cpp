// The steps of the feature streams.
#include "affetto/dsp/streams.hpp"

#include <pybind11/eigen.h>

#include "affetto/dsp/periodicity.hpp"
#include "affetto/dsp/pitch.hpp"
#include "affetto/dsp/tonality.hpp"
#include "bindings.hpp"

namespace affetto::bindings {
namespace {

using namespace dsp;
using Floats = const TableView<float>&;

/// A result of `spectra` without its spare rows. It is not contiguous, so pybind11 would copy it to make `Floats`.
using Spectrum = const py::EigenDRef<const Table<float>>&;

TableView<float> columns(Spectrum x) {
    if (x.innerStride() != 1) return TableView<float>(x);  // a copy
    return Table<float>::Map(x.data(), x.rows(), x.cols(), Eigen::OuterStride<>(x.outerStride()));
}

auto checked_mean_spread_skew(Floats frames) {
    require(frames.rows() > 0, "need frames");
    return mean_spread_skew(frames);
}

auto checked_clarity(Floats correlation, const std::vector<Index>& edges) {
    require(!edges.empty() && edges.front() >= 0 && edges.back() <= correlation.rows() &&
                std::ranges::adjacent_find(edges, std::greater_equal()) == edges.end(),
            "the edges must rise, within the lags");
    return clarity(correlation, edges);
}

auto checked_band_textures(Spectrum magnitudes, float scale, float floor, Floats bank, bool all) {
    require(magnitudes.rows() > 8 && bank.rows() == magnitudes.cols(), "need nine frames, and a weight for each bin");
    return (all ? band_textures<4> : band_textures<1>)(columns(magnitudes), scale, floor, bank);
}

auto checked_changes(Floats frames, const std::vector<Index>& lags, float floor) {
    require(frames.rows() > 0 && !lags.empty() && std::ranges::min(lags) >= 0, "need frames, and lags from 0 up");
    return changes(frames, lags, floor);
}

auto checked_block_peaks(const ColumnView<float>& samples, Index size) {
    require(size > 0, "the size must be positive");
    return block_peaks(samples, size);
}

auto checked_unit(Table<float> x, float floor) {
    require(x.rows() > 0, "need values");
    return unit(std::move(x), floor);
}

auto checked_softmax(Table<float> x, float sharpness) {
    require(x.rows() > 0, "need scores");
    return softmax(std::move(x), sharpness);
}

void require_neighbours(Spectrum magnitudes) {
    require(magnitudes.rows() > 0 && magnitudes.cols() > Prominence::kNeighbours + 1, "too few frames or bins");
}

auto checked_band_partials(Spectrum magnitudes, float scale, float floor, Floats bank, const PartialLags& lags) {
    require_neighbours(magnitudes);
    require(bank.rows() == magnitudes.cols(), "need a weight for each bin");
    require(std::ranges::min(lags) >= 0 && std::ranges::max(lags) < magnitudes.rows(), "a lag is out of range");
    return band_partials(columns(magnitudes), scale, floor, bank, lags);
}

auto checked_fine_pitch(Spectrum magnitudes, float scale, float floor, Index first, Index last, float spacing,
                        float lowest, float steps, Index width) {
    require_neighbours(magnitudes);
    require(0 < first && first < last && last < magnitudes.cols(), "a peak needs a bin on each side");
    require(width >= 0, "the width must not be negative");
    return fine_pitch(columns(magnitudes), scale, floor, first, last, spacing, lowest, steps, width);
}

auto checked_together(Floats x, const std::vector<Index>& gaps) {
    require(x.size() > 0 && !gaps.empty() && gaps[0] >= 0 && std::ranges::is_sorted(gaps),
            "need frames, and gaps that rise from 0 up");
    return together(x, gaps);
}

auto checked_degrees(Floats notes, Floats neighbours, Floats folding, Floats triads, Floats scales) {
    const auto is = [](Floats x, Index rows, Index columns) { return x.rows() == rows && x.cols() == columns; };
    const Index n = notes.cols();
    require(notes.rows() > 2 && n > 0, "need notes in three frames");
    require(is(neighbours, n, n) && is(folding, n, kRanges * kClasses) && is(triads, kClasses, 2 * kClasses) &&
                is(scales, kClasses, kClasses),
            "a bank has the wrong shape");
    return degrees(notes, neighbours, folding, triads, scales);
}

auto checked_intonation(Floats fine, Floats ranges) {
    require(fine.rows() > 0 && fine.cols() == 3 * ranges.rows(), "need frames, with three steps for each note");
    return intonation(fine, ranges);
}

auto checked_leading_pitch(Spectrum magnitudes, float floor, const ColumnView<float>& weights, Index size,
                           const ColumnView<Index>& periods, float sharpness) {
    require(size > 0 && size % 4 == 0 && weights.size() <= std::min(magnitudes.cols(), size / 2), "too many weights");
    require(periods.size() > 0 && (periods >= 0 && periods <= size / 2).all(), "a period is out of range");
    return leading_pitch(columns(magnitudes), floor, weights, size, periods, sharpness);
}

auto checked_autocorrelation(Floats power, Index lags) {
    require(power.cols() > 1 && 0 <= lags && lags <= power.cols(), "need two rates, and no more lags than rates");
    return autocorrelation(power, lags);
}

auto checked_local_pulse(Spectrum magnitudes, Index signals) {
    require(magnitudes.cols() == 257 && 0 < signals && signals <= magnitudes.rows(), "need 257 rates of each signal");
    return local_pulse(columns(magnitudes), signals);
}

auto checked_rises(Floats x, Floats bank) {
    require(x.rows() > 2 && bank.rows() == x.cols(), "need three frames, and a weight for each column");
    return rises(x, bank);
}

auto checked_standardised(Table<float> x, float floor) {
    require(x.rows() > 0, "need frames");
    return standardised(std::move(x), floor);
}

auto checked_moves(Floats x, const std::array<Index, 4>& lags, const std::vector<Index>& steps) {
    require(x.size() > 0 && !steps.empty() && std::ranges::min(lags) >= 0 && std::ranges::min(steps) >= 0,
            "need frames, and lags and steps from 0 up");
    return moves(x, lags, steps);
}

}  // namespace

void bind_streams(py::module_& module) {
    // These are over before another thread could take the GIL.
    module.def("mean_spread_skew", &checked_mean_spread_skew);
    module.def("clarity", &checked_clarity);
    module.def("standardised", &checked_standardised);
    module.def("unit", &checked_unit);
    module.def("softmax", &checked_softmax);
    module.def("block_peaks", &checked_block_peaks, Unlocked());
    module.def("together", &checked_together, Unlocked());
    module.def("band_textures", &checked_band_textures, Unlocked());
    module.def("changes", &checked_changes, Unlocked());
    module.def("band_partials", &checked_band_partials, Unlocked());
    module.def("fine_pitch", &checked_fine_pitch, Unlocked());
    module.def("degrees", &checked_degrees, Unlocked());
    module.def("intonation", &checked_intonation, Unlocked());
    module.def("leading_pitch", &checked_leading_pitch, Unlocked());
    module.def("autocorrelation", &checked_autocorrelation, Unlocked());
    module.def("local_pulse", &checked_local_pulse, Unlocked());
    module.def(
        "mel_levels", [](Spectrum mel, float scale, float floor) { return mel_levels(columns(mel), scale, floor); },
        Unlocked());
    module.def("rises", &checked_rises, Unlocked());
    module.def("moves", &checked_moves, Unlocked());
}

}  // namespace affetto::bindings
