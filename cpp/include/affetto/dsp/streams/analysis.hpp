// The spectra that a window's streams share, each computed once.
//
// Three things keep the streams steady across encodings of one recording: nothing above 9 kHz is used, every spectrum
// is scaled by the window's own power, and bins far below that power are floored.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "affetto/dsp/streams/partials.hpp"
#include "affetto/dsp/streams/tables.hpp"

namespace affetto::dsp {

/// The filter banks, lags and profiles of python/affetto/audio/streams/constants.py, by name.
using Constants = std::map<std::string, Floats, std::less<>>;

inline constexpr Index kRate = 22050, kShort = 1024, kLong = 4096;
inline constexpr double kFrameRate = kRate / (kShort / 4.0);  ///< of the short spectrum, about 86 a second
inline constexpr Index kSteps = 3;                            ///< of the fine scale of pitch, in a semitone

/// A Hann taper without its zero ends, (size, 1).
AFFETTO_NOINLINE inline Floats hann(Index size) {
    const double turn = 2 * std::numbers::pi / static_cast<double>(size + 1);
    return tabulated(size, 1, [=](Index t, Index) { return 0.5 - 0.5 * std::cos(turn * static_cast<double>(t + 1)); });
}

/// `spectra` of the whole frames of each of the `signals` that lie end to end in `samples`. The frames begin `hop`
/// apart, and the signals' first frames come before their second ones. There are spare rows.
AFFETTO_NOINLINE inline std::pair<Floats, Floats> framed_spectra(const ColumnView<float>& samples, Index signals,
                                                                 const Floats& taper, Index hop, Index size, Index bins,
                                                                 const Floats& bank) {
    const Index length = samples.size() / signals;
    Column<Index> starts(((length - taper.size()) / hop + 1) * signals);
    for (Index i = 0; i < starts.size(); ++i) starts[i] = i / signals * hop + i % signals * length;
    return spectra<float, float>({samples, starts, taper.col(0), size}, bins, bank);
}

inline ColumnView<float> end_to_end(const Floats& x) { return Column<float>::Map(x.data(), x.size()); }

/// The streams use the roots of its magnitudes, √(`scale` · magnitude + `floor`).
struct Spectrum {
    Index count;
    Floats bins, bands;  ///< with spare rows. The first band is the power above the sub-bass, and any others are mel.
    float scale;         ///< gives the mean frame unit power above the sub-bass
    float floor;         ///< white noise at about −45 dB

    Spectrum(const ColumnView<float>& samples, const Floats& taper, const Floats& bank) {
        const Index size = taper.size();
        count = (samples.size() - size) / (size / 4) + 1;
        std::tie(bins, bands) = framed_spectra(samples, 1, taper, size / 4, size, bank.rows(), bank);
        scale = 1 / std::sqrt(average(bands.topLeftCorner(count, 1))(0) + 1e-20f);
        floor = 1e-2f / std::sqrt(static_cast<float>(size));
    }

    TableView<float> magnitudes() const { return bins.topRows(count); }
};

/// One window of at least a second, and the results derived from it so far.
class Analysis {
public:
    using Step = Floats (*)(Analysis&);
    const ColumnView<float> samples;

    Analysis(const ColumnView<float>& window, const Constants& constants) : samples(window), constants_(constants) {
        if (samples.size() < kRate) throw std::invalid_argument("a window must last a second");
    }

    AFFETTO_NOINLINE const Floats& constant(const char* name) const {
        const auto found = constants_.find(name);
        if (found == constants_.end()) throw std::invalid_argument(std::string("no constant named ") + name);
        return found->second;
    }

    AFFETTO_NOINLINE std::vector<Index> whole_numbers(const char* name) const {
        const Floats& values = constant(name);
        return {values.data(), values.data() + values.size()};
    }

    /// The result of `step`, which is computed only once.
    AFFETTO_NOINLINE const Floats& shared(Step step) {
        Floats& result = results_[step];
        if (!result.size()) result = step(*this);
        return result;
    }

    /// Of 46 ms frames.
    AFFETTO_NOINLINE const Spectrum& short_spectrum() {
        return short_ ? *short_ : short_.emplace(samples, constant("short_taper"), constant("short_bank"));
    }

    /// Of 186 ms frames, which resolve partials.
    AFFETTO_NOINLINE const Spectrum& long_spectrum() {
        return long_ ? *long_ : long_.emplace(samples, constant("long_taper"), constant("long_bank"));
    }

    /// The peaks of the long spectrum from 48 Hz to 4 kHz, on the fine scale. Each note's middle step is in tune.
    AFFETTO_NOINLINE const Pitches& pitches() {
        if (pitches_) return *pitches_;
        const Spectrum& spectrum = long_spectrum();
        const Floats& notes = constant("notes");
        return pitches_.emplace(fine_pitch(spectrum.magnitudes(), spectrum.scale, spectrum.floor, 9, 760,
                                           float{kRate} / kLong, notes(0) - 1.f / kSteps, kSteps,
                                           kSteps * notes.size()));
    }

private:
    const Constants& constants_;
    std::map<Step, Floats> results_;
    std::optional<Spectrum> short_, long_;
    std::optional<Pitches> pitches_;
};

/// (T, 48): the power in mel bands, scaled and floored.
inline Floats mel_power(Analysis& a) {
    const Spectrum& spectrum = a.short_spectrum();
    const auto mel = spectrum.bands.topRightCorner(spectrum.count, spectrum.bands.cols() - 1);
    return scaled(mel, spectrum.scale * spectrum.scale, 1e-6f);
}

/// Its logarithm, in which quiet sounds count as much as loud ones.
inline Floats mel_logs(Analysis& a) { return logs(a.shared(mel_power)); }

/// Its fourth root, which grows about as loudness does.
inline Floats mel_loudness(Analysis& a) { return roots(roots(a.shared(mel_power))); }

/// (T − 2, bands): the rises of `x` (T, D) over two frames, summed in the bands of `bank` (D, bands).
inline Floats rises(const Floats& x, const Floats& bank) { return weighted(positive(differences(x, 2)), bank); }

/// (size / 2 + 1, `count`): sums of a transform over time in bands from `low` to `high` hertz, log-spaced.
AFFETTO_NOINLINE inline Floats rate_bank(Index size, double low, double high, Index count) {
    const double spacing = kFrameRate / static_cast<double>(size);
    const auto rate = [=](Index k, Index) { return std::log(std::max(static_cast<double>(k) * spacing / low, 1.0)); };
    return even_triangles(tabulated(size / 2 + 1, 1, rate), 0, std::log(high / low), count);
}

}  // namespace affetto::dsp
