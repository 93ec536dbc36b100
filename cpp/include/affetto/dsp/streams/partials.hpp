// The steps of the feature streams that follow the partials of the long spectrum.
#pragma once

#include <array>

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

/// Goes up a spectrum (T, bins) a bin at a time. It holds the roots √(`scale` · magnitude + `floor`) of the bins
/// nearby, and the height of this bin's root over the mean of the 15 around it. The spectrum is mirrored at its ends.
class Prominence {
public:
    static constexpr Index kNeighbours = 7;  ///< on each side

    /// Columns have T frames, then zeros: at least `spare`, and up to a whole vector.
    Prominence(const TableView<float>& magnitudes, float scale, float floor, Index spare)
        : magnitudes_(magnitudes),
          scale_(scale),
          floor_(floor),
          roots_(Table<float>::Zero(padded<float>(magnitudes.rows()) + padded<float>(spare), kHeld)),
          sum_(Column<float>::Zero(roots_.rows())),
          height_(sum_) {
        for (Index k = -kNeighbours - 1; k < kNeighbours; ++k) sum_ += Column<float>::Map(take(k), roots_.rows());
    }

    /// Move on to bin `k`, which must be the next one from 0 up.
    void advance(Index k) {
        const float *const entering = take(k + kNeighbours), *const leaving = root(k - kNeighbours - 1);
        const float* const middle = root(k);
        float *const sum = sum_.data(), *const height = height_.data();
        for (Index t = 0, count = magnitudes_.rows(); t < count; t += Wide<float>::kSize) {
            const Wide<float> total = load(sum + t) + (load(entering + t) - load(leaving + t));
            store(sum + t, total);
            store(height + t, load(middle + t) - total * (1.f / (2 * kNeighbours + 1)));
        }
    }

    const float* root(Index k) const { return roots_.col((k + kHeld) % kHeld).data(); }
    const float* height() const { return height_.data(); }

private:
    static constexpr Index kHeld = 2 * kNeighbours + 2;

    const float* take(Index k) {
        const Index last = magnitudes_.cols() - 1, bin = last - std::abs(last - std::abs(k));
        roots_.col((k + kHeld) % kHeld).head(magnitudes_.rows()) = roots_of(magnitudes_.col(bin) * scale_ + floor_);
        return root(k);
    }

    const TableView<float>& magnitudes_;
    float scale_, floor_;
    Table<float> roots_;
    Column<float> sum_, height_;
};

using PartialLags = std::array<Index, 7>;

/// Sums in the bands of `bank` (bins, bands): of the roots, (T, bands); of the sizes of their heights, (T, bands);
/// and of the heights' mean products with themselves `lags` frames later, (lags, bands).
inline std::array<Table<float>, 3> band_partials(const TableView<float>& magnitudes, float scale, float floor,
                                                 const TableView<float>& bank, const PartialLags& lags) {
    using Lanes = Wide<float>;
    constexpr int kLags = std::tuple_size_v<PartialLags>;
    const Index count = magnitudes.rows(), rows = padded<float>(count);
    Prominence prominence(magnitudes, scale, floor, std::ranges::max(lags));
    Table<float> levels = Table<float>::Zero(rows, bank.cols()), sizes = levels;
    Table<float> products = Table<float>::Zero(kLags, bank.cols());
    for (Index k = 0; k < magnitudes.cols(); ++k) {
        prominence.advance(k);
        const float *const root = prominence.root(k), *const height = prominence.height();
        Lanes sums[kLags];
        std::ranges::fill(sums, Lanes(0.f));
        for (Index t = 0; t < count; t += Lanes::kSize)
            for (int i = 0; i < kLags; ++i) sums[i] += load(height + t) * load(height + t + lags[i]);
        float totals[kLags];
        for (int i = 0; i < kLags; ++i) totals[i] = sums[i].total();
        for (Index band = 0; band < bank.cols(); ++band) {
            const float weight = bank(k, band);
            if (weight == 0) continue;
            for (int i = 0; i < kLags; ++i) products(i, band) += totals[i] * weight;
            float *const level = &levels(0, band), *const size = &sizes(0, band);
            for (Index t = 0; t < count; t += Lanes::kSize) {
                store(level + t, load(level + t) + load(root + t) * weight);
                store(size + t, load(size + t) + max(load(height + t), 0.f - load(height + t)) * weight);
            }
        }
    }
    for (int i = 0; i < kLags; ++i) products.row(i) /= static_cast<float>(count - lags[i]);
    return {levels.topRows(count), sizes.topRows(count), products};
}

/// The MIDI pitch and the height of each local maximum of the roots whose height is positive, in the bins from `first`
/// up to `last`, which are `spacing` hertz apart. It lies at the top of the parabola through three roots.
/// Two neighbouring bins share a column, since only one of them can be a peak. Where neither is, the height is 0.
inline std::array<Table<float>, 2> spectral_peaks(const TableView<float>& magnitudes, float scale, float floor,
                                                  Index first, Index last, float spacing) {
    using Lanes = Wide<float>;
    Prominence prominence(magnitudes, scale, floor, 0);
    const Index rows = padded<float>(magnitudes.rows());
    Table<float> pitches(rows, (last - first + 1) / 2), heights = Table<float>::Zero(rows, pitches.cols());
    for (Index k = 0; k < last; ++k) {
        prominence.advance(k);
        if (k < first) continue;
        const float *const below = prominence.root(k - 1), *const top = prominence.root(k);
        const float *const above = prominence.root(k + 1), *const standing = prominence.height();
        const float bin = static_cast<float>(k), centre = 69 + 12 * std::log2(bin * spacing / 440);
        if ((k - first) % 2 == 0) pitches.col((k - first) / 2) = centre;
        float *const pitch = &pitches(0, (k - first) / 2), *const height = &heights(0, (k - first) / 2);
        for (Index t = 0; t < rows; t += Lanes::kSize) {
            const Lanes rise = load(top + t) - load(below + t), fall = load(top + t) - load(above + t);
            const Lanes found = where_less(fall, 0.f, 0.f, where_less(0.f, rise, max(load(standing + t), 0.f), 0.f));
            // The top lies at bin (1 + z) / (1 − z), and the logarithm of that ratio is 2 atanh z.
            const Lanes z = (rise - fall) / ((rise + fall) * (4 * bin) + (rise - fall)), square = z * z;
            const Lanes exact = ((square * 0.2f + 1.f / 3) * square + 1.f) * z * float(24 / kLn2) + centre;
            store(pitch + t, where_less(0.f, found, exact, load(pitch + t)));
            store(height + t, load(height + t) + found);
        }
    }
    return {std::move(pitches), std::move(heights)};
}

/// The peaks' offset from whole semitones, −0.5..0.5, and how well they agree on it, 0..1. Their weights are the
/// squares of their heights.
inline std::array<float, 2> tuning(const Table<float>& pitches, const Table<float>& heights) {
    using Lanes = Wide<float>;
    constexpr float kTurn = 2 * std::numbers::pi, kRound = 3 << 22;  // adding it drops a fraction
    Lanes across = 0.f, up = 0.f, total = 0.f;
    for (Index i = 0; i < pitches.size(); i += Lanes::kSize) {
        const Lanes pitch = load(&pitches(i)), weight = load(&heights(i)) * load(&heights(i));
        // Taylor series of half the angle, which take a quarter of the time of Eigen's sine and cosine.
        const Lanes half = (pitch - ((pitch + kRound) - kRound)) * (kTurn / 2), square = half * half;
        Lanes sine = 1.f, cosine = 1.f;
        for (int n = 12; n > 0; n -= 2)
            sine = 1.f - sine * (square * (1.f / (n * (n + 1)))),
            cosine = 1.f - cosine * (square * (1.f / (n * (n - 1))));
        sine *= half;
        across += weight * (cosine * cosine - sine * sine), up += weight * (2.f * sine * cosine), total += weight;
    }
    return {std::atan2(up.total(), across.total()) / kTurn,
            std::hypot(across.total(), up.total()) / (total.total() + 1e-3f)};
}

struct Pitches {
    Table<float> fine;            ///< (T, steps): the heights of the peaks on a tuned scale
    std::array<float, 2> tuning;  ///< by which the scale is shifted from A = 440 Hz
};

/// The `spectral_peaks` on a scale (T, `width`) of `steps` in a semitone, whose first column is at the pitch `lowest`.
/// Each height is shared between the two columns around it. A peak that noise makes or hides weighs next to nothing.
inline Pitches fine_pitch(const TableView<float>& magnitudes, float scale, float floor, Index first, Index last,
                          float spacing, float lowest, float steps, Index width) {
    const auto [pitches, heights] = spectral_peaks(magnitudes, scale, floor, first, last, spacing);
    const auto tuned = tuning(pitches, heights);
    Table<float> fine = Table<float>::Zero(pitches.rows(), width);
    Column<float> place(pitches.rows());
    for (Index i = 0; i < pitches.cols(); ++i) {
        place = (pitches.col(i) - (lowest + tuned[0])) * steps;
        const float low = std::max(0.f, place.minCoeff()), high = place.maxCoeff() + 1;
        for (auto p = static_cast<Index>(std::min<float>(width, low)); p < width && static_cast<float>(p) < high; ++p)
            fine.col(p) += heights.col(i) * (1 - (place - static_cast<float>(p)).abs()).max(0.f);
    }
    return {fine.topRows(magnitudes.rows()), tuned};
}

/// `x` with zeros around it: at least `rows` below and up to a whole vector, and `columns` on each side.
inline Table<float> with_zeros(const TableView<float>& x, Index rows, Index columns) {
    Table<float> wide = Table<float>::Zero(padded<float>(x.rows() + rows), x.cols() + 2 * columns);
    wide.block(0, columns, x.rows(), x.cols()) = x;
    return wide;
}

/// (gaps, width): Σ x(t, p) x(t, p + gap) over the frames t, stored at p + gap / 2, which lies between the two.
inline Table<float> together(const TableView<float>& x, const std::vector<Index>& gaps) {
    using Lanes = Wide<float>;
    const Table<float> whole = with_zeros(x, 0, 0);
    Table<float> out = Table<float>::Zero(std::ssize(gaps), x.cols());
    for (Index p = 0; p < x.cols(); ++p) {
        const Index fitting = std::ranges::lower_bound(gaps, x.cols() - p) - gaps.begin();
        in_blocks<6>(0, fitting, [&](Index first, auto size) {
            Lanes sums[size()];
            std::ranges::fill(sums, Lanes(0.f));
            for (const float* at = &whole(0, p); at < &whole(0, p) + whole.rows(); at += Lanes::kSize)
                for (int i = 0; i < size; ++i) sums[i] += load(at) * load(at + gaps[first + i] * whole.rows());
            for (int i = 0; i < size; ++i) out(first + i, p + gaps[first + i] / 2) = sums[i].total();
        });
    }
    return out;
}

/// (lags, steps): Σ x(t + lag, p) (x(t, p + step) + x(t, p − step)) over all t and p, with x = 0 outside.
inline Table<float> moves(const TableView<float>& x, const std::array<Index, 4>& lags,
                          const std::vector<Index>& steps) {
    using Lanes = Wide<float>;
    const Index reach = std::ranges::max(steps) + 1;
    const Table<float> wide = with_zeros(x, std::ranges::max(lags), reach);
    const Index rows = wide.rows();
    Table<float> out(4, std::ssize(steps));
    const float* const first = &wide(0, reach);
    for (Index s = 0; s < std::ssize(steps); ++s) {
        Lanes sums[4] = {0.f, 0.f, 0.f, 0.f};
        for (const float* p = first; p < first + rows * x.cols(); p += Lanes::kSize) {
            const Lanes earlier = load(p + steps[s] * rows) + load(p - steps[s] * rows);
            for (int i = 0; i < 4; ++i) sums[i] += earlier * load(p + lags[i]);
        }
        for (int i = 0; i < 4; ++i) out(i, s) = sums[i].total();
    }
    return out;
}

}  // namespace affetto::dsp
