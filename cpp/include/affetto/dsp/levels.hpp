// The passes that every decoded sample goes through: mixing to mono, measuring its level, and finding its ends.
#pragma once

#include <numeric>
#include <optional>

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

/// Averages the channels of a file's blocks, and turns inverted ones back while the blocks so far cancel.
class Mixer {
public:
    /// From `block` (channels, frames), whose frames have no space between them. Nothing if a sample is absurd.
    std::optional<Column<float>> operator()(const TableView<float>& block) {
        const Index channels = block.rows(), piece = std::max<Index>(1, kJudged / channels);
        Column<float> mono(block.cols());
        for (Index first = 0; first < mono.size(); first += piece) {
            const Index count = std::min(piece, mono.size() - first);
            const float* const in = block.data() + first * channels;
            if (!std::isfinite(Column<float>::Map(in, count * channels).square().sum())) return std::nullopt;
            mix(in, count, weights(in, channels, count), mono.data() + first);
        }
        return mono;
    }

private:
    static constexpr Index kJudged = 1 << 18;  ///< samples, at most, that are mixed with the same weights
    static constexpr Index kProbeStep = 127;   ///< frames between those that the correlation is measured on
    /// Of the energy that unrelated channels would mix to: a stereo correlation of −0.6.
    static constexpr double kCancelling = 0.4;

    /// Every `step`-th frame, (channels, frames), with each channel less its mean.
    static Table<double> centred(const float* in, Index channels, Index count, Index step) {
        Table<double> x(channels, (count + step - 1) / step);
        for (Index c = 0; c < channels; ++c) {
            double sum = 0;
            for (Index t = 0; t < x.cols(); ++t) sum += x(c, t) = in[t * step * channels + c];
            for (Index t = 0; t < x.cols(); ++t) x(c, t) -= sum / static_cast<double>(x.cols());
        }
        return x;
    }

    std::vector<float> weights(const float* in, Index channels, Index count) {
        std::vector<float> weights(channels, 1 / static_cast<float>(channels));
        if (channels == 1) return weights;
        const Table<double> probe = centred(in, channels, count, kProbeStep);
        for (Index t = 0; t < probe.cols(); ++t) {
            double sum = 0;
            for (Index c = 0; c < channels; ++c) sum += probe(c, t), channel_energy_ += probe(c, t) * probe(c, t);
            mixed_energy_ += sum * sum;
        }
        if (!(mixed_energy_ < kCancelling * channel_energy_)) return weights;

        const Table<double> x = centred(in, channels, count, 1);
        const auto product = [&](Index a, Index b) { return (x.row(a) * x.row(b)).sum(); };
        double strongest = 0;
        for (Index c = 0; c < channels; ++c) strongest = std::max(strongest, product(c, c));
        Index leading = 0;  // the first strong channel
        while (product(leading, leading) < strongest / 4) ++leading;
        for (Index c = 0; c < channels; ++c)
            if (product(leading, c) < 0) weights[c] = -weights[c];
        return weights;
    }

    static void mix(const float* in, Index count, const std::vector<float>& weights, float* mono) {
        const Index channels = std::ssize(weights);
        if (channels == 1) {
            for (Index t = 0; t < count; ++t) mono[t] = in[t] * weights[0];
        } else if (channels == 2) {
            const float left = weights[0], right = weights[1];
            for (Index t = 0; t < count; ++t) mono[t] = in[2 * t] * left + in[2 * t + 1] * right;
        } else {
            for (Index t = 0; t < count; ++t)
                mono[t] = std::inner_product(weights.begin(), weights.end(), in + t * channels, 0.f);
        }
    }

    double mixed_energy_ = 0, channel_energy_ = 0;
};

/// The variance of a `run` of samples that is filled up with silence to `hop`.
AFFETTO_NOINLINE inline float run_power(const ColumnView<float>& run, Index hop) {
    return (run - mean_of(run)).square().sum() / static_cast<float>(hop);
}

/// The variance in each whole run of `hop` samples, and then 0 for any that are left over.
inline Column<float> hop_powers(const ColumnView<float>& samples, Index hop) {
    Column<float> powers = Column<float>::Zero(samples.size() / hop + 1);
    for (Index i = 0; i + 1 < powers.size(); ++i) powers[i] = run_power(samples.segment(i * hop, hop), hop);
    return powers;
}

/// The mean power of the 8 hops (0.4 s) that end with each hop, until they have slid off the track.
inline Column<double> momentary_powers(const ColumnView<double>& powers) {
    constexpr Index kMoment = 8;
    Column<double> moments = Column<double>::Zero(powers.size() + kMoment - 1);
    for (Index shift = 0; shift < kMoment; ++shift) moments.segment(shift, powers.size()) += powers / kMoment;
    return moments;
}

/// The mean of the `momentary_powers`, with those 20 dB under the loud ones faded out. They must not all be zero.
inline double gated_power(const ColumnView<double>& powers) {
    double sum = 0, squares = 0, weights = 0, weighted = 0;
    const Column<double> moments = momentary_powers(powers);
    for (const double power : moments) sum += power, squares += power * power;
    const double gate = 0.01 * squares / sum;
    for (const double power : moments) {
        const double weight = power * power / (power * power + gate * gate);
        weights += weight, weighted += weight * power;
    }
    return weighted / weights;
}

/// The powers of a track's hops, fed block by block; the sizes of the blocks do not matter.
class HopPowers {
public:
    Index samples = 0;

    explicit HopPowers(Index hop) : hop_(hop) {}

    void add(const ColumnView<float>& block) {
        samples += block.size();
        for (Index first = 0, count; first < block.size(); first += count) {
            count = std::min(hop_ - std::ssize(run_), block.size() - first);
            run_.insert(run_.end(), block.data() + first, block.data() + first + count);
            if (std::ssize(run_) == hop_) powers_.push_back(last()), run_.clear();
        }
    }

    /// With one more for what is left over, filled up with silence.
    Column<double> powers() const {
        Column<double> all(powers_.size() + 1);
        *std::ranges::copy(powers_, all.data()).out = last();
        return all;
    }

private:
    float last() const { return run_.empty() ? 0 : run_power(Column<float>::Map(run_.data(), std::ssize(run_)), hop_); }

    Index hop_;
    std::vector<float> powers_, run_;
};

/// How many samples lie before, or `from_end` after, the first at which the variance of the `hop` samples up to it
/// passes `threshold`; 0 if none does. Silence lies before them, at their own offset if they begin quietly.
inline Index onset(const ColumnView<float>& samples, Index hop, double threshold, bool from_end) {
    const Index count = samples.size(), opening = std::min(hop, count);
    const auto at = [&](Index t) { return samples[from_end ? count - 1 - t : t]; };
    const bool is_quiet = run_power(samples.segment(from_end ? count - opening : 0, opening), opening) < threshold;
    const float offset = is_quiet ? at(0) : 0;
    double sum = 0, squares = 0;
    for (Index t = 0; t < count; ++t) {
        const double entering = at(t) - offset, leaving = t < hop ? 0 : at(t - hop) - offset;
        sum += entering - leaving, squares += entering * entering - leaving * leaving;
        if (squares - sum * sum / static_cast<double>(hop) > threshold * static_cast<double>(hop)) return t;
    }
    return 0;
}

/// The `samples` less their constant offset, and multiplied by `gain`.
inline Column<float> levelled(const ColumnView<float>& samples, float gain) {
    if (!samples.size()) return {};
    // The second mean is of small values, which leaves no rounding that grows with the first sample.
    const float rough = mean_of(samples), mean = rough + (samples - rough).mean();
    return (samples - mean) * gain;
}

}  // namespace affetto::dsp
