// The steps of the feature streams that go over every bin of the short spectrum, or would be many small steps in NumPy.
#pragma once

#include <array>

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

/// The matrix product of small matrices, or with a `bank` that is mostly zeros.
inline Table<float> weighted(const TableView<float>& x, const TableView<float>& bank) {
    Table<float> out = Table<float>::Zero(x.rows(), bank.cols());
    for (Index band = 0; band < bank.cols(); ++band)
        for (Index k = 0; k < bank.rows(); ++k)
            if (bank(k, band) != 0) out.col(band) += x.col(k) * bank(k, band);
    return out;
}

inline float deviation(const ColumnView<float>& x) { return std::sqrt((x - mean_of(x)).square().mean()); }

/// The power `scale` · `mel` + `floor`, its logarithm, and its fourth root.
inline std::array<Table<float>, 3> mel_levels(const TableView<float>& mel, float scale, float floor) {
    Table<float> power = mel * scale + floor, logs = power.log(), loudness = roots_of(roots_of(power));
    return {std::move(power), std::move(logs), std::move(loudness)};
}

/// Each column less its mean, and over its standard deviation plus `floor`.
inline Table<float> standardised(Table<float> x, float floor) {
    for (auto column : x.colwise()) column = (column - column.mean()) / (deviation(column) + floor);
    return x;
}

/// (T − 2, bands): the rises of `x` (T, D) over two frames, summed in the bands of `bank` (D, bands).
inline Table<float> rises(const TableView<float>& x, const TableView<float>& bank) {
    return weighted((x.bottomRows(x.rows() - 2) - x.topRows(x.rows() - 2)).max(0.f), bank);
}

/// The first `N` of four sums in the bands of `bank` (bins, bands), over the roots √(`scale` · magnitude + `floor`):
/// their rises over two frames (T − 2), the roots (T), their squares (T), and their least value over the frames
/// 0, 4 and 8 steps on (T − 8).
template <int N>
std::vector<Table<float>> band_textures(const TableView<float>& magnitudes, float scale, float floor,
                                        const TableView<float>& bank) {
    using Lanes = Wide<float>;
    constexpr Index kLost[] = {2, 0, 0, 8};
    const Index count = magnitudes.rows(), rows = padded<float>(count);
    Table<float> sums = Table<float>::Zero(N * rows, bank.cols());
    Column<float> roots = Column<float>::Zero(rows + 8);
    for (Index k = 0; k < magnitudes.cols(); ++k) {
        roots.head(count) = roots_of(magnitudes.col(k) * scale + floor);
        for (Index band = 0; band < bank.cols(); ++band) {
            const float weight = bank(k, band), *const in = roots.data();
            if (weight == 0) continue;
            float* const out = &sums(0, band);
            for (Index t = 0; t < rows; t += Lanes::kSize) {
                const Lanes root = load(in + t);
                const Lanes terms[] = {max(load(in + t + 2) - root, 0.f), root, root * root,
                                       min(root, min(load(in + t + 4), load(in + t + 8)))};
                for (int i = 0; i < N; ++i) store(out + i * rows + t, load(out + i * rows + t) + terms[i] * weight);
            }
        }
    }
    std::vector<Table<float>> parts;
    for (int i = 0; i < N; ++i) parts.emplace_back(sums.middleRows(i * rows, count - kLost[i]));
    return parts;
}

/// (blocks, 2): the greatest absolute sample and the mean square of each whole block of `size` samples.
inline Table<float> block_peaks(const ColumnView<float>& samples, Index size) {
    Table<float> out(samples.size() / size, 2);
    for (Index i = 0; i < out.rows(); ++i) {
        const auto block = samples.segment(i * size, size);
        out.row(i) << block.abs().maxCoeff(), block.square().mean();
    }
    return out;
}

/// (3 × lags, D). For each lag, three measures of the changes of `frames` (T, D) over it: their log mean size;
/// +1 to −1 as rises or falls are the steeper; and their mean size over their RMS. No lag is taken to exceed T / 2.
inline Table<float> changes(const TableView<float>& frames, const std::vector<Index>& lags, float floor) {
    Table<float> out(3 * std::ssize(lags), frames.cols());
    Column<float> change(frames.rows());
    for (Index d = 0; d < frames.cols(); ++d) {
        for (Index i = 0; i < std::ssize(lags); ++i) {
            const Index count = frames.rows() - std::min<Index>(lags[i], frames.rows() / 2);
            const auto c = change.head(count) = frames.col(d).tail(count) - frames.col(d).head(count);
            const float mean = c.abs().mean(), power = c.square().mean() + floor * floor;
            out.col(d).segment<3>(3 * i) << std::log(mean + floor), (c * c.abs()).mean() / power,
                mean / std::sqrt(power);
        }
    }
    return out;
}

/// (3, D): the mean, log standard deviation and skewness of each column of `frames` (T, D).
inline Table<float> mean_spread_skew(const TableView<float>& frames) {
    Table<float> out(3, frames.cols());
    for (Index d = 0; d < frames.cols(); ++d) {
        const float mean = mean_of(frames.col(d));
        const auto centred = frames.col(d) - mean;
        const float spread = deviation(frames.col(d)) + 1e-3f;
        out.col(d) << mean, std::log(spread), centred.cube().mean() / (spread * spread * spread);
    }
    return out;
}

/// Each column less its mean and scaled to length 1; one that is much shorter than `floor` stays short.
inline Table<float> unit(Table<float> x, float floor) {
    for (auto column : x.colwise()) {
        column -= column.mean();
        column *= 1 / std::sqrt(column.square().sum() + floor * floor);
    }
    return x;
}

/// Shares of each column that favour its highest score without jumping at a tie.
inline Table<float> softmax(Table<float> x, float sharpness) {
    for (auto column : x.colwise()) column -= column.maxCoeff();
    x = (x * sharpness).exp();
    for (auto column : x.colwise()) column *= 1 / column.sum();
    return x;
}

}  // namespace affetto::dsp
