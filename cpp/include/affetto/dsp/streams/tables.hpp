// The few operations on tables that the streams are written in. Each is compiled once, which keeps the build short.
#pragma once

#include <array>
#include <stdexcept>

#include "affetto/dsp/spectra.hpp"

namespace affetto::dsp {

using Floats = Table<float>;
using FloatsView = const TableView<float>&;

/// A table whose entry (i, j) is `entry(i, j)`.
template <class Entry>
Floats tabulated(Index rows, Index columns, Entry entry) {
    Floats out(rows, columns);
    for (Index j = 0; j < columns; ++j)
        for (Index i = 0; i < rows; ++i) out(i, j) = static_cast<float>(entry(i, j));
    return out;
}

/// A column of `rows` equal values.
AFFETTO_NOINLINE inline Floats filled(Index rows, float value) { return Floats::Constant(rows, 1, value); }
inline Floats number(double value) { return filled(1, static_cast<float>(value)); }

AFFETTO_NOINLINE inline Floats transposed(FloatsView x) { return x.transpose(); }

/// `x` · `scale` + `offset`.
AFFETTO_NOINLINE inline Floats scaled(FloatsView x, float scale, float offset = 0) { return x * scale + offset; }

AFFETTO_NOINLINE inline Floats products(FloatsView a, FloatsView b) { return a * b; }
AFFETTO_NOINLINE inline Floats quotients(FloatsView a, FloatsView b) { return a / b; }

/// `a` + `weight` · `b`.
AFFETTO_NOINLINE inline Floats added(FloatsView a, FloatsView b, float weight = 1) { return a + b * weight; }

AFFETTO_NOINLINE inline Floats logs(FloatsView x, float offset = 0) { return (x + offset).log(); }
AFFETTO_NOINLINE inline Floats roots(FloatsView x, float offset = 0) { return roots_of(x + offset); }
AFFETTO_NOINLINE inline Floats exponentials(const Floats& x) { return x.exp(); }
AFFETTO_NOINLINE inline Floats positive(const Floats& x) { return x.max(0.f); }

/// (1, D): the mean of (T, D) frames over time.
AFFETTO_NOINLINE inline Floats average(FloatsView x) {
    return tabulated(1, x.cols(), [&](Index, Index d) { return mean_of(x.col(d)); });
}

AFFETTO_NOINLINE inline float deviation(const ColumnView<float>& x) {
    return std::sqrt((x - mean_of(x)).square().mean());
}

AFFETTO_NOINLINE inline float dot(const ColumnView<float>& a, const ColumnView<float>& b) { return (a * b).sum(); }
AFFETTO_NOINLINE inline float greatest(const ColumnView<float>& x) { return x.maxCoeff(); }

/// Each column less its mean.
AFFETTO_NOINLINE inline Floats centred(Floats x) {
    const Floats means = average(x);
    for (Index d = 0; d < x.cols(); ++d) x.col(d) -= means(d);
    return x;
}

/// (T − `lag`, D): how much each column changes over `lag` frames.
inline Floats differences(FloatsView x, Index lag) {
    return added(x.bottomRows(x.rows() - lag), x.topRows(x.rows() - lag), -1);
}

/// The matrix product of small matrices, or with a `bank` that is mostly zeros.
AFFETTO_NOINLINE inline Floats weighted(FloatsView x, FloatsView bank) {
    if (x.cols() != bank.rows()) throw std::invalid_argument("a bank needs a weight for each column");
    using Lanes = Wide<float>;
    constexpr int kHeld = 4;
    const Index tiled = x.rows() / (kHeld * Lanes::kSize) * (kHeld * Lanes::kSize);
    Floats out = Floats::Zero(x.rows(), bank.cols());
    std::vector<std::pair<const float*, float>> terms;
    for (Index band = 0; band < bank.cols(); ++band) {
        terms.clear();
        for (Index k = 0; k < bank.rows(); ++k)
            if (bank(k, band) != 0) terms.emplace_back(x.col(k).data(), bank(k, band));
        float* const sum = out.col(band).data();
        for (Index t = 0; t < tiled; t += kHeld * Lanes::kSize) {
            Lanes sums[kHeld] = {0.f, 0.f, 0.f, 0.f};
            for (const auto& [column, weight] : terms)
                AFFETTO_TILE_FOR (int i = 0; i < kHeld; ++i) sums[i] += load(column + t + i * Lanes::kSize) * weight;
            AFFETTO_TILE_FOR (int i = 0; i < kHeld; ++i) store(sum + t + i * Lanes::kSize, sums[i]);
        }
        for (const auto& [column, weight] : terms)
            for (Index t = tiled; t < x.rows(); ++t) sum[t] += column[t] * weight;
    }
    return out;
}

/// (D, 1): the mean of the columns of `x`.
inline Floats mean_column(const Floats& x) { return weighted(x, filled(x.cols(), 1 / static_cast<float>(x.cols()))); }

/// Each column over its sum plus `floor`.
AFFETTO_NOINLINE inline Floats column_shares(Floats x, float floor) {
    for (auto column : x.colwise()) column *= 1 / (column.sum() + floor);
    return x;
}

/// (points, `count`): a filter bank of triangles of height 1, whose corners are spaced evenly from `low` to `high`.
AFFETTO_NOINLINE inline Floats even_triangles(const Floats& points, double low, double high, Index count) {
    const double density = static_cast<double>(count + 1) / (high - low);
    return tabulated(points.size(), count, [&](Index i, Index band) {
        return std::max(0.0, 1 - std::abs((points(i) - low) * density - static_cast<double>(band + 1)));
    });
}

/// The value of `x` at a fractional `place`, which must lie before its last value.
inline float interpolated(const float* x, double place) {
    const auto before = static_cast<Index>(place);
    return x[before] + (x[before + 1] - x[before]) * static_cast<float>(place - static_cast<double>(before));
}

/// Put at each of the rising `ranks` the value that sorting would put there. The values from `first` up to `last` hold
/// those ranks. It has no branch that depends on a value, which makes it several times as fast as std::nth_element.
inline void select_ranks(float* x, Index first, Index last, const Index* ranks, const Index* ranks_end) {
    const auto partition = [&](Index from, auto goes_first) {
        for (Index i = from; i < last; ++i) {
            const float value = x[i];
            x[i] = x[from], x[from] = value, from += goes_first(value);
        }
        return from;
    };
    while (ranks < ranks_end && last - first > 1) {
        const float a = x[first], b = x[(first + last) / 2], c = x[last - 1];
        const float pivot = std::max(std::min(a, b), std::min(std::max(a, b), c));
        Index middle = partition(first, [=](float value) { return value < pivot; });
        const bool is_least = middle == first;  // then all that equal the pivot are put in their place
        if (is_least) middle = partition(first, [=](float value) { return !(value > pivot); });
        const Index* const later = std::lower_bound(ranks, ranks_end, middle);
        if (!is_least) select_ranks(x, first, middle, ranks, later);
        first = middle, ranks = later;
    }
}

/// (shares, D): the value of each column that each of the rising `shares` of it lies under. If `smooth`, it is
/// interpolated between two neighbouring values.
AFFETTO_NOINLINE inline Floats quantiles(Floats x, const std::vector<double>& shares, bool smooth) {
    const auto place = [&](Index i) { return shares[i] * static_cast<double>(x.rows() - smooth); };
    std::vector<Index> ranks;
    for (Index i = 0; i < std::ssize(shares); ++i)
        for (Index rank = static_cast<Index>(place(i)), last = rank + smooth; rank <= last; ++rank)
            if (ranks.empty() || rank > ranks.back()) ranks.push_back(rank);
    for (Index d = 0; d < x.cols(); ++d) select_ranks(&x(0, d), 0, x.rows(), ranks.data(), ranks.data() + ranks.size());
    return tabulated(std::ssize(shares), x.cols(), [&](Index i, Index d) {
        return smooth ? interpolated(&x(0, d), place(i)) : x(static_cast<Index>(place(i)), d);
    });
}

/// A summary stream, (1, D): all the values of `parts` as one frame, each part row by row.
AFFETTO_NOINLINE inline Floats row(std::initializer_list<Floats> parts) {
    Index size = 0;
    for (const Floats& part : parts) size += part.size();
    Floats out(1, size);
    float* next = out.data();
    for (const Floats& part : parts)
        for (Index i = 0; i < part.rows(); ++i)
            for (Index j = 0; j < part.cols(); ++j) *next++ = part(i, j);
    return out;
}

/// Each column with mean 0 and, unless it is all but constant, variance 1.
AFFETTO_NOINLINE inline Floats standardised(Floats x) {
    x = centred(std::move(x));
    for (Index d = 0; d < x.cols(); ++d) x.col(d) *= 1 / (deviation(x.col(d)) + 1e-4f);
    return x;
}

/// Each column less its mean and scaled to length 1; one that is much shorter than 0.1 stays short.
AFFETTO_NOINLINE inline Floats unit(Floats x) {
    x = centred(std::move(x));
    for (Index d = 0; d < x.cols(); ++d) x.col(d) *= 1 / std::sqrt(dot(x.col(d), x.col(d)) + 0.01f);
    return x;
}

/// Shares of each column that favour its highest score without jumping at a tie.
AFFETTO_NOINLINE inline Floats softmax(Floats x, float sharpness) {
    for (auto column : x.colwise()) column -= greatest(column);
    return column_shares(exponentials(scaled(x, sharpness)), 0);
}

}  // namespace affetto::dsp
