// Histograms of the patterns in a track's lagged frames. representations/patterns.py draws the banks.
#pragma once

#include <array>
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

    /// Every second column enters the mix late. Without that, a mix could not show which of two columns leads.
    Index time(Index column, Index t) const { return std::max<Index>(t - column % 2 * dilation, 0); }
    Index size() const { return stretches * kPatterns * kQuantisers; }
};

/// Runs banks over one track at a time. One instance serves one thread.
class Patterns {
public:
    /// Take a track, less `centre` and divided by `unit`, both (D,). Straight lines bridge its gaps, for the sake of
    /// the frames beside them. False if it has an infinity, or a column with no value.
    bool read(const Frames& frames, const double* centre, const double* unit) {
        length_ = frames.length, has_gaps_ = false;
        for (auto* array : {&values_, &differences_, &missing_}) array->resize(length_ * frames.dimension);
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
                x[t] = static_cast<float>(std::clamp((value - centre[column]) / unit[column], -1e15, 1e15));
                for (Index s = last + 1; s < t; ++s)
                    x[s] = last < 0 ? x[t] : x[last] + (x[t] - x[last]) * (s - last) / (t - last);
                last = t;
            }
            if (last < 0) return false;
            std::fill(x + last + 1, x + length_, x[last]);
            for (Index t = 0; t < length_; ++t) differences_[column * length_ + t] = x[t] - x[t - (t > 0)];
        }
        return true;
    }

    /// Write the filters' outputs, less their thresholds, at the share `when` of the track's length: (2, kQuantisers).
    void outputs(const Bank& bank, double when, float* out) {
        for (int lane = 0; lane < kQuantisers; lane += Lanes::kSize) {
            Filters filters(bank, lane);
            filters.dilation = 1;  // only the frame's own values are mixed, and they lie side by side
            Lanes frame[kTaps];
            for (int k = 0; k < kTaps; ++k) {
                const Index t = static_cast<Index>(when * (length_ - 1)) + (k - kTaps / 2) * bank.dilation;
                frame[k] = 0.0;
                for (Index c = 0; c < std::ssize(bank.columns) && 0 <= t && t < length_; ++c)
                    frame[k] += load(bank.mix + c * kQuantisers + lane) * source(bank, c)[bank.time(c, t)];
            }
            for (int f = 0; f < 2; ++f) store(out + f * kQuantisers + lane, filters.excess(f, frame) / kGain);
        }
    }

    /// Write the square roots of the histograms: (stretches, kPatterns, kQuantisers). A time counts as far as its own
    /// values are there. A stretch in which none counts gets the histogram of the whole track.
    void roots(const Bank& bank, float* out) {
        counts_.resize(bank.stretches);
        for (int lane = 0; lane < kQuantisers; lane += Lanes::kSize) {
            count(bank, lane);
            Counts whole;
            for (const Counts& part : counts_) whole += part;
            const auto overall = whole.shares();
            for (Index s = 0; s < bank.stretches; ++s) {
                const auto own = counts_[s].shares();
                for (int p = 0; p < kPatterns; ++p)
                    store(out + (s * kPatterns + p) * kQuantisers + lane,
                          sqrt(where_less(counts_[s].all, 0.5, overall[p], own[p])));
            }
        }
    }

private:
    using Lanes = Wide<float>;

    /// Turns an excess over a threshold into a step, once it is clamped: that is quicker than comparing.
    static constexpr float kGain = 0x1p50;

    /// How many times count at all, and at how many the first filter passes, the second, and both.
    struct Counts {
        Lanes all = 0.0, first = 0.0, second = 0.0, both = 0.0;

        AFFETTO_INLINE void operator+=(const Counts& more) {
            all += more.all, first += more.first, second += more.second, both += more.both;
        }
        std::array<Lanes, kPatterns> shares() const {
            const auto share = [&](const Lanes& count) { return max(count, 0.0) / max(all, 1e-30); };
            return {share(all - first - (second - both)), share(first - both), share(second - both), share(both)};
        }
    };

    struct Filters {
        Lanes taps[2][kTaps], offsets[2];
        Index dilation;

        Filters(const Bank& bank, int lane) : dilation(bank.dilation) {
            for (int f = 0; f < 2; ++f) {
                for (int k = 0; k < kTaps; ++k)
                    taps[f][k] = load(bank.taps + (f * kTaps + k) * kQuantisers + lane) * kGain;
                offsets[f] = load(bank.thresholds + f * kQuantisers + lane) * -kGain;
            }
        }
        AFFETTO_INLINE Lanes excess(int f, const Lanes* frame) const {
            Lanes sum = offsets[f];
            AFFETTO_TILE_FOR (int k = 0; k < kTaps; ++k) sum = multiply_add(taps[f][k], frame[k * dilation], sum);
            return sum;
        }
    };

    const float* source(const Bank& bank, Index c) const {
        return &(bank.differenced ? differences_ : values_)[bank.columns[c] * length_];
    }

    /// Each lane's series, with zeros beyond its ends. The frame around time t starts at the result's entry t.
    const Lanes* mixed(const Bank& bank, int lane) {
        const Index reach = kTaps / 2 * bank.dilation, length = length_;
        series_.resize(std::max<Index>(std::ssize(series_), length + 2 * reach));
        Lanes* const y = &series_[reach];
        std::fill_n(y - reach, reach, 0.0), std::fill_n(y + length, reach, 0.0);
        for (Index c = 0; c < std::ssize(bank.columns); ++c) {
            const Lanes share = load(bank.mix + c * kQuantisers + lane);
            const float* const x = source(bank, c);
            for (Index t = 0; t < length; ++t) y[t] = c ? y[t] + share * x[bank.time(c, t)] : share * x[t];
        }
        return series_.data();
    }

    AFFETTO_FLATTEN void count(const Bank& bank, int lane) {
        const Lanes* const series = mixed(bank, lane);
        const Filters filters(bank, lane);
        const auto each_stretch = [&](auto weight_at) {
            for (Index s = 0; s < bank.stretches; ++s) {
                Counts counts;
                for (Index t = length_ * s / bank.stretches, end = length_ * (s + 1) / bank.stretches; t < end; ++t) {
                    const Lanes weight = weight_at(t);
                    const auto passes = [&](int f) { return min(max(filters.excess(f, series + t), 0.0), weight); };
                    const Lanes first = passes(0), second = passes(1);
                    counts += {weight, first, second, min(first, second)};
                }
                counts_[s] = counts;
            }
        };
        has_gaps_ ? each_stretch([&](Index t) { return present(bank, lane, t); })
                  : each_stretch([](Index) { return 1.f; });
    }

    /// The share of each lane's mix that is not missing at time t.
    Lanes present(const Bank& bank, int lane, Index t) const {
        Lanes sum = 0.0;
        for (Index c = 0; c < std::ssize(bank.columns); ++c) {
            const Lanes share = load(bank.mix + c * kQuantisers + lane);
            sum += share * share * (1 - missing_[bank.columns[c] * length_ + bank.time(c, t)]);
        }
        return sum;
    }

    Index length_ = 0;
    bool has_gaps_ = false;
    std::vector<float> values_, differences_, missing_;  // (D, T)
    std::vector<Lanes> series_;
    std::vector<Counts> counts_;
};

}  // namespace affetto
