// Histograms of the patterns in a track's lagged frames. representations/patterns.py draws the banks.
#pragma once

#include <span>
#include <vector>

#include "affetto/fits/frames.hpp"

namespace affetto {

inline constexpr int kTaps = 9, kQuantisers = 16, kPatterns = 4;

/// `kQuantisers` ways to give each time one of four patterns, a quantiser in each lane. A quantiser mixes some columns
/// into one series, takes the frame of `kTaps` values around the time, and notes which of two filters pass their
/// thresholds. The patterns are counted in each of `stretches` equal parts of the track.
struct Bank {
    Index dilation, stretches;
    bool differenced;
    std::span<const Index> columns;
    const float* mix;         ///< (columns, kQuantisers), each lane of length 1
    const float* taps;        ///< (2, kTaps, kQuantisers)
    const float* thresholds;  ///< (2, kQuantisers)

    Index size() const { return stretches * kPatterns * kQuantisers; }
};

/// Runs banks over one track at a time. One instance serves one thread.
class Patterns {
public:
    /// Take a track, less `centre` and divided by `unit`, both (D,). Straight lines bridge its gaps, for the sake of
    /// the frames beside them. False if it has an infinity, or a column with no value.
    bool read(const Frames& frames, const double* centre, const double* unit) {
        length_ = frames.length, has_gaps_ = false;
        values_.resize(length_ * frames.dimension), missing_.resize(values_.size());
        for (Index column = 0; column < frames.dimension; ++column) {
            float *const x = &values_[column * length_], *const missing = &missing_[column * length_];
            Index last = -1;
            for (Index t = 0; t < length_; ++t) {
                const auto at = [&](const auto* data) -> double { return data[t * frames.dimension + column]; };
                const double value = std::visit(at, frames.data);
                if (std::isinf(value)) return false;
                if ((missing[t] = std::isnan(value))) {
                    has_gaps_ = true;
                    continue;
                }
                x[t] = static_cast<float>(std::clamp((value - centre[column]) / unit[column], -1e30, 1e30));
                for (Index s = last + 1; s < t; ++s)
                    x[s] = last < 0 ? x[t] : x[last] + (x[t] - x[last]) * (s - last) / (t - last);
                last = t;
            }
            if (last < 0) return false;
            std::fill(x + last + 1, x + length_, x[last]);
        }
        return true;
    }

    /// Write the filters' outputs at the share `when` of the track's length: (2, kQuantisers).
    void outputs(const Bank& bank, double when, float* out) {
        for (int lane = 0; lane < kQuantisers; lane += Lanes::kSize) {
            const Filters filters(bank, lane);
            const Lanes* const frame = mixed(bank, lane) + static_cast<Index>(when * (length_ - 1));
            for (int f = 0; f < 2; ++f) store(out + f * kQuantisers + lane, filters.output(f, frame));
        }
    }

    /// Write the square roots of the histograms: (stretches, kPatterns, kQuantisers). A time counts as far as its own
    /// values are there. A stretch in which none counts gets the histogram of the whole track.
    void roots(const Bank& bank, float* out) {
        counts_.resize(bank.stretches);
        for (int lane = 0; lane < kQuantisers; lane += Lanes::kSize) {
            count(bank, lane);
            Counts whole;
            for (const Counts& part : counts_)
                for (int p = 0; p < kPatterns; ++p) whole.of[p] += part.of[p];
            for (Index s = 0; s < bank.stretches; ++s) {
                const Lanes own = counts_[s].total(), total = max(where_less(own, 0.5, whole.total(), own), 1e-30);
                for (int p = 0; p < kPatterns; ++p)
                    store(out + (s * kPatterns + p) * kQuantisers + lane,
                          sqrt(where_less(own, 0.5, whole.of[p], counts_[s].of[p]) / total));
            }
        }
    }

private:
    using Lanes = Wide<float>;

    struct Counts {
        Lanes of[kPatterns] = {0.0, 0.0, 0.0, 0.0};
        Lanes total() const { return (of[0] + of[1]) + (of[2] + of[3]); }
    };

    struct Filters {
        Lanes taps[2][kTaps], thresholds[2];
        Index dilation;

        Filters(const Bank& bank, int lane) : dilation(bank.dilation) {
            for (int f = 0; f < 2; ++f) {
                for (int k = 0; k < kTaps; ++k) taps[f][k] = load(bank.taps + (f * kTaps + k) * kQuantisers + lane);
                thresholds[f] = load(bank.thresholds + f * kQuantisers + lane);
            }
        }
        AFFETTO_INLINE Lanes output(int f, const Lanes* frame) const {
            Lanes sum = taps[f][0] * frame[0];
            AFFETTO_TILE_FOR (int k = 1; k < kTaps; ++k) sum = multiply_add(taps[f][k], frame[k * dilation], sum);
            return sum;
        }
    };

    /// Each lane's series, with zeros beyond its ends. The frame around time t starts at the result's entry t.
    const Lanes* mixed(const Bank& bank, int lane) {
        const Index reach = kTaps / 2 * bank.dilation;
        series_.resize(std::max<Index>(std::ssize(series_), length_ + 2 * reach));
        std::fill_n(series_.begin(), length_ + 2 * reach, 0.0);
        Lanes* const y = &series_[reach];
        for (Index c = 0; c < std::ssize(bank.columns); ++c) {
            const Lanes share = load(bank.mix + c * kQuantisers + lane);
            const float* const x = &values_[bank.columns[c] * length_];
            for (Index t = 0; t < length_; ++t) y[t] += share * (bank.differenced ? x[t] - x[t - (t > 0)] : x[t]);
        }
        return series_.data();
    }

    AFFETTO_FLATTEN void count(const Bank& bank, int lane) {
        const Lanes* const series = mixed(bank, lane);
        const Filters filters(bank, lane);
        for (Index s = 0; s < bank.stretches; ++s) {
            Counts counts;
            for (Index t = length_ * s / bank.stretches, end = length_ * (s + 1) / bank.stretches; t < end; ++t) {
                const Lanes weight = has_gaps_ ? present(bank, lane, t) : 1.0;
                const Lanes first = where_less(filters.thresholds[0], filters.output(0, series + t), weight, 0.0);
                const Lanes second = where_less(filters.thresholds[1], filters.output(1, series + t), weight, 0.0);
                const Lanes both = min(first, second);
                counts.of[0] += weight - max(first, second), counts.of[1] += first - both;
                counts.of[2] += second - both, counts.of[3] += both;
            }
            counts_[s] = counts;
        }
    }

    /// The share of each lane's mix that is not missing at time t.
    Lanes present(const Bank& bank, int lane, Index t) const {
        Lanes sum = 0.0;
        for (Index c = 0; c < std::ssize(bank.columns); ++c) {
            const Lanes share = load(bank.mix + c * kQuantisers + lane);
            sum += share * share * (1 - missing_[bank.columns[c] * length_ + t]);
        }
        return sum;
    }

    Index length_ = 0;
    bool has_gaps_ = false;
    std::vector<float> values_, missing_;  // (D, T)
    std::vector<Lanes> series_;
    std::vector<Counts> counts_;
};

}  // namespace affetto
