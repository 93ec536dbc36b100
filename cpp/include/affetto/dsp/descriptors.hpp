// The descriptors that are measured on each short frame. All of them are 0 on silence.
#pragma once

#include <map>
#include <string>

#include "affetto/dsp/peaks.hpp"

namespace affetto::dsp {

/// (frames, 2): the RMS of the `length` samples from each start, and how often they change sign.
template <class Real>
Table<Real> waveform(const ColumnView<Real>& samples, const ColumnView<Index>& starts, Index length) {
    Table<Real> out(starts.size(), 2);
    for (Index t = 0; t < starts.size(); ++t) {
        const auto frame = samples.segment(starts[t], length);
        int crossings = 0;
        for (Index i = 1; i < length; ++i) crossings += frame.data()[i] * frame.data()[i - 1] < 0;
        out.row(t) << std::sqrt(frame.square().mean()), static_cast<Real>(crossings);
    }
    return out;
}

/// (frames and spare rows, bands): the decibels by which the bins from `first` to `last` stand over a line `range`
/// decibels under the tallest of them, summed in the bands of `weights`, whose first row is for bin `first`.
template <class Real>
Table<Real> levels_in_bands(const Frames<Real, Real>& frames, Index first, Index last, double range,
                            const TableView<Real>& weights) {
    using Lanes = Wide<Real>;
    const Bank<Real> bank(weights);
    Table<Real> bands = frames.table(weights.cols());
    std::vector<Lanes> levels(weights.rows());
    frames.for_each_power([&](Index row, const Lanes* power) {
        Lanes tallest = Real{0};
        for (Index k = first; k <= last; ++k) tallest = max(tallest, power[k]);
        const Lanes scale = where_less(Real(1e-24), tallest, Real(std::pow(10, range / 10)) / tallest, Real{0});
        for (Index k = 0; k < weights.rows(); ++k)
            levels[k] = log(max(power[first + k] * scale, Real{1})) * Real(10 / std::numbers::ln10);
        bank.apply(levels.data(), bands, row);
    });
    return bands;
}

/// Descriptors of the magnitude spectrum by name, each (frames and spare rows, 1); and `mel`, its sums in bands.
template <class Real>
class SpectralDescriptors {
public:
    using Lanes = Wide<Real>;
    std::map<std::string, Table<Real>> results;

    /// `rate` is the signal's. Roughness and irregularity, the costliest, are measured only `with_peaks`.
    /// MIRtoolbox adds a frame's least magnitude to every bin before it takes moments, and measures the prominence
    /// of peaks against the range of the whole signal's magnitudes.
    SpectralDescriptors(const Frames<Real, Real>& frames, double rate, const TableView<Real>& mel_weights,
                        bool with_peaks, bool mirtoolbox)
        : bins_(frames.bins()),
          rows_(padded<Real>(frames.starts.size())),
          spacing_(static_cast<Real>(rate / frames.size)),
          magnitude_(bins_, Real{0}),
          both_(2 * bins_, Real{0}) {
        Real least = Format<Real>::kHuge, greatest = 0;
        if (with_peaks && mirtoolbox) {
            frames.for_each_power([&](Index, const Lanes* power) {
                take(power);
                least = std::min(least, least_.smallest()), greatest = std::max(greatest, greatest_.largest());
            });
        }
        const Bank<Real> mel(mel_weights);
        Table<Real>& bands = results["mel"] = frames.table(mel_weights.cols());
        frames.for_each_power([&](Index first, const Lanes* power) {
            first_ = first;
            take(power);
            mel.apply(magnitude_.data(), bands, first);
            shape(mirtoolbox ? least_ : Real{0});
            shares();
            noisiness();
            flux();
            if (with_peaks) mirtoolbox ? peaks(least, greatest) : peaks(0, greatest_);
        });
    }

private:
    static constexpr Real kNegligible = Peaks<Real>::kNegligible;
    static constexpr Real kBright = 1500;      ///< hertz
    static constexpr Real kProminence = 0.01;  ///< of a peak, as a share of the range of magnitudes

    static Lanes ratio(const Lanes& a, const Lanes& b) { return where_less(kNegligible, b, a / b, Real{0}); }

    void put(const char* name, const Lanes& value) {
        store(&results.try_emplace(name, rows_, 1).first->second(first_), value);
    }

    void take(const Lanes* power) {
        Lanes total = Real{0}, least = Format<Real>::kHuge, greatest = Real{0};
        for (Index k = 0; k < bins_; ++k) {
            const Lanes magnitude = magnitude_[k] = sqrt(power[k]);
            total += magnitude, least = min(least, magnitude), greatest = max(greatest, magnitude);
        }
        total_ = total, least_ = least, greatest_ = greatest;
    }

    /// The moments of the spectrum, with `added` in each bin, as a distribution over frequency.
    void shape(const Lanes added) {
        const Lanes total = total_ + added * Real(bins_);
        Lanes first = Real{0}, second = Real{0}, third = Real{0}, fourth = Real{0};
        for (Index k = 0; k < bins_; ++k) first += (magnitude_[k] + added) * (k * spacing_);
        const Lanes mean = ratio(first, total);
        for (Index k = 0; k < bins_; ++k) {
            const Lanes offset = k * spacing_ - mean, term = (magnitude_[k] + added) * offset * offset;
            second += term, third += term * offset, fourth += term * offset * offset;
        }
        const Lanes variance = ratio(second, total);
        put("centroid", mean);
        put("spread", sqrt(variance));
        put("skewness", ratio(ratio(third, total), variance * sqrt(variance)));
        put("kurtosis", ratio(ratio(fourth, total), variance * variance));
    }

    /// Brightness and rolloff: how the sum of the magnitudes is shared out over frequency.
    void shares() {
        const Lanes most = total_ * Real(0.85), nearly_all = total_ * Real(0.95);
        Lanes running = Real{0}, dull = Real{0}, under85 = Real{0}, under95 = Real{0};
        for (Index k = 0; k < bins_; ++k) {
            running += magnitude_[k];
            if (k * spacing_ <= kBright) dull = running;
            under85 += where_less(running, most, Real{1}, Real{0});
            under95 += where_less(running, nearly_all, Real{1}, Real{0});
        }
        put("brightness", ratio(total_ - dull, total_));
        put("rolloff85", under85 * spacing_);
        put("rolloff95", under95 * spacing_);
    }

    /// Entropy and flatness, both from 0 for a pure tone to 1 for a flat spectrum.
    void noisiness() {
        constexpr Real kLeast = 1e-30;
        const Lanes inverse = Real{1} / (total_ + kLeast);
        Lanes logarithms = Real{0}, entropy = Real{0};
        for (Index k = 0; k < bins_; ++k) {
            const Lanes logarithm = log(max((magnitude_[k] + kLeast) * inverse, Format<Real>::kTiny));
            logarithms += logarithm, entropy -= magnitude_[k] * logarithm;
        }
        Lanes flatness;
        for (int lane = 0; lane < Lanes::kSize; ++lane)
            flatness.data()[lane] = bins_ * std::exp(logarithms.data()[lane] / bins_);
        put("entropy", max(ratio(entropy, total_), Real{0}) / std::log(Real(bins_)));
        put("flatness", where_less(kNegligible, total_, flatness, Real{0}));
    }

    /// The distance from each frame's spectrum to the one before, which is in the lane before. Row 0 means nothing.
    void flux() {
        for (Index k = 0; k < bins_; ++k) both_[2 * k] = both_[2 * k + 1], both_[2 * k + 1] = magnitude_[k];
        Lanes sum = Real{0};
        for (Index k = 0; k < bins_; ++k) {
            const Lanes change = magnitude_[k] - load(both_.front().data() + (2 * k + 1) * Lanes::kSize - 1);
            sum += change * change;
        }
        put("flux", sqrt(sum));
    }

    void peaks(Real ground, const Lanes& greatest) {
        const Lanes prominence = max(greatest - ground, kNegligible) * kProminence;
        Lanes roughness, irregularity;
        for (int lane = 0; lane < Lanes::kSize; ++lane) {
            const auto magnitude = [values = magnitude_.data(), lane](Index k) { return values[k].data()[lane]; };
            peaks_.find(bins_, magnitude, ground, prominence.data()[lane]);
            roughness.data()[lane] = peaks_.roughness(spacing_);
            irregularity.data()[lane] = peaks_.irregularity();
        }
        put("roughness", roughness);
        put("irregularity", irregularity);
    }

    Index bins_, rows_, first_ = 0;
    Real spacing_;                  // hertz from bin to bin
    std::vector<Lanes> magnitude_;  // of the frames from `first_` on
    std::vector<Lanes> both_;       // for each bin, the magnitudes of the frames before those, then of those
    Lanes total_, least_, greatest_;
    Peaks<Real> peaks_;
};

}  // namespace affetto::dsp
