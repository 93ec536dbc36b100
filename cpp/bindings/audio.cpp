// A file's bytes, its signal's levels and spectra, and what descriptors and curves measure on them.
#include <pybind11/eigen.h>

#include "affetto/dsp/bytes.hpp"
#include "affetto/dsp/curves.hpp"
#include "affetto/dsp/descriptors.hpp"
#include "affetto/dsp/levels.hpp"
#include "affetto/dsp/moments.hpp"
#include "bindings.hpp"

namespace affetto::dsp {
// The streams use this one too.
template std::pair<Table<float>, Table<float>> spectra(const Frames<float, float>&, Index, const TableView<float>&);
}  // namespace affetto::dsp

namespace affetto::bindings {
namespace {

using namespace dsp;
using Floats = const TableView<float>&;
using Doubles = const TableView<double>&;
using Starts = const ColumnView<Index>&;

void require_frames(Index samples, Starts starts, Index length) {
    require(length > 0 && (starts >= 0 && starts <= samples - length).all(), "a frame lies outside the signal");
}

template <class Sample, class Real>
Frames<Sample, Real> checked_frames(const ColumnView<Sample>& samples, Starts starts, const ColumnView<Real>& taper,
                                    Index size, const TableView<Real>& bank) {
    require_frames(samples.size(), starts, taper.size());
    require(size % 2 == 0 && size >= taper.size(), "the transform's size must be even and hold a frame");
    require(bank.rows() <= size / 2 + 1, "the bank has more rows than there are bins");
    return {samples, starts, taper, size};
}

/// The precision follows the arrays that are passed, so those are never converted.
template <class Sample, class Real>
void bind_spectra(py::module_& module) {
    module.def(
        "spectra",
        [](const ColumnView<Sample>& samples, Starts starts, const ColumnView<Real>& taper, Index size, Index bins,
           const TableView<Real>& bank) {
            require(0 <= bins && bins <= size / 2 + 1, "the transform does not have that many bins");
            return spectra(checked_frames(samples, starts, taper, size, bank), bins, bank);
        },
        "samples"_a.noconvert(), "starts"_a, "taper"_a.noconvert(), "size"_a, "bins"_a, "bank"_a, Unlocked());
}

template <class Real>
void bind_descriptors(py::module_& module) {
    using Samples = const ColumnView<Real>&;
    module.def(
        "waveform",
        [](Samples samples, Starts starts, Index length) {
            require_frames(samples.size(), starts, length);
            return waveform(samples, starts, length);
        },
        "samples"_a.noconvert(), "starts"_a, "length"_a, Unlocked());
    module.def(
        "spectral_descriptors",
        [](Samples samples, Starts starts, Samples taper, Index size, double rate, const TableView<Real>& mel,
           bool with_peaks, bool mirtoolbox) {
            const auto frames = checked_frames(samples, starts, taper, size, mel);
            return SpectralDescriptors<Real>(frames, rate, mel, with_peaks, mirtoolbox).results;
        },
        "samples"_a.noconvert(), "starts"_a, "taper"_a, "size"_a, "rate"_a, "mel"_a, "with_peaks"_a, "mirtoolbox"_a,
        Unlocked());
    module.def(
        "levels_in_bands",
        [](Samples samples, Starts starts, Samples taper, Index size, Index first, Index last, double range,
           const TableView<Real>& bank) {
            require(first >= 0 && first + bank.rows() <= last + 1 && last <= size / 2, "the bins are out of range");
            return levels_in_bands(checked_frames(samples, starts, taper, size, bank), first, last, range, bank);
        },
        "samples"_a.noconvert(), "starts"_a, "taper"_a, "size"_a, "first"_a, "last"_a, "range"_a, "bank"_a, Unlocked());
    module.def(
        "low_pass",
        [](const TableView<Real>& values, Starts position, Real retention) {
            require(position.size() == values.cols(), "need a position for each step");
            return low_pass(values, position, retention);
        },
        "values"_a.noconvert(), "position"_a, "retention"_a, Unlocked());
}

Column<Index> prominent_peaks(const ColumnView<double>& curve, double prominence) {
    Peaks<double> peaks;
    peaks.find(curve.size(), [&](Index k) { return curve[k]; }, 0, prominence);
    return Column<double>::Map(peaks.places.data(), std::ssize(peaks.places)).cast<Index>();
}

auto checked_mix(Mixer& mixer, Floats block) {
    require(block.size() > 0 && (block.cols() == 1 || block.outerStride() == block.rows()), "need contiguous frames");
    return mixer(block);
}

auto checked_onset(const ColumnView<float>& samples, Index hop, double threshold, bool from_end) {
    require(samples.size() > 0 && hop > 0, "need samples, and a positive hop");
    return onset(samples, hop, threshold, from_end);
}

auto checked_range_moments(Doubles x, Starts first, Starts last) {
    require(first.size() == last.size(), "need an end for each start");
    for (Index i = 0; i < first.size(); ++i)
        require(std::min(first[i], last[i]) >= 0 && std::max(first[i], last[i]) <= x.cols(),
                "a range lies outside the series");
    return range_moments(x, first, last);
}

void require_centres(Starts centres, Index windows, Index steps) {
    require(windows > 0 && centres.size() == windows && std::is_sorted(centres.data(), centres.data() + windows) &&
                centres[0] >= 0 && centres[windows - 1] <= steps,
            "need a centre for each window, in order and within the steps");
}

auto checked_smoothed_levels(Doubles values, Starts centres, Doubles summaries, Index reach, double alike) {
    require_centres(centres, values.cols(), std::numeric_limits<int>::max());
    require(summaries.cols() == values.cols() && summaries.rows() > 0 && reach > 0, "need summaries, and a reach");
    return smoothed_levels(values, centres, summaries, reach, alike);
}

auto checked_between_windows(Doubles levels, Starts centres, Doubles features, Doubles typical) {
    require_centres(centres, levels.cols(), features.cols());
    require(typical.cols() == levels.cols() && typical.rows() == features.rows() && features.rows() > 0,
            "need each window's typical features");
    return between_windows(levels, centres, features, typical);
}

bool checked_has_zeros(std::string_view data, std::size_t length) {
    require(length > 1, "a run needs two zeros");
    return has_zeros(data, length);
}

HopPowers checked_hop(Index hop) {
    require(hop > 0, "the hop must be positive");
    return HopPowers(hop);
}

auto checked_hop_powers(const ColumnView<float>& samples, Index hop) {
    require(hop > 0, "the hop must be positive");
    return hop_powers(samples, hop);
}

}  // namespace

void bind_audio(py::module_& module) {
    bind_spectra<float, float>(module);
    bind_spectra<float, double>(module);
    bind_spectra<double, double>(module);
    bind_descriptors<float>(module);
    bind_descriptors<double>(module);
    module.def("prominent_peaks", &prominent_peaks, Unlocked());
    module.def("range_moments", &checked_range_moments, Unlocked());
    py::class_<Mixer>(module, "Mixer", py::module_local()).def(py::init()).def("mix", &checked_mix, Unlocked());
    module.def("momentary_powers", &momentary_powers, Unlocked());
    module.def("gated_power", &gated_power, Unlocked());
    module.def("ogg_pages", &ogg_pages, Unlocked());
    module.def("places_of", &places_of, Unlocked());
    module.def("has_zeros", &checked_has_zeros, Unlocked());
    module.def("smoothed_levels", &checked_smoothed_levels, Unlocked());
    module.def("between_windows", &checked_between_windows, Unlocked());
    py::class_<HopPowers>(module, "HopPowers", py::module_local())
        .def(py::init(&checked_hop))
        .def_readonly("samples", &HopPowers::samples)
        .def("add", &HopPowers::add, Unlocked())
        .def("powers", &HopPowers::powers);
    module.def("onset", &checked_onset, Unlocked());
    module.def("levelled", &levelled, Unlocked());
    module.def("hop_powers", &checked_hop_powers, Unlocked());
}

}  // namespace affetto::bindings
