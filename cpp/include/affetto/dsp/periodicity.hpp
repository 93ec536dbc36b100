// Autocorrelations from spectra, and the streams `pulse` and `voice` that are made from them.
// Their meaning is described where Python calls them.
#pragma once

#include "affetto/dsp/streams.hpp"

namespace affetto::dsp {

/// (rows, count): Σ_k `weigh`(k, x(row, k)) cos(2π k lag / size) for the first `count` lags, in every `Step`-th row of
/// `x`. There are spare rows up to a whole vector.
template <int Step, class Weigh>
Table<float> cosine_sums(const TableView<float>& x, Index size, Index count, Weigh weigh) {
    using Lanes = Wide<float>;
    const Index rows = (x.rows() + Step - 1) / Step;
    Table<float> sums(padded<float>(rows), count);
    RealTransform<float> transform(size);
    for (Index first = 0; first < rows; first += Lanes::kSize) {
        const auto fill = [&](auto lanes) {
            for (Index k = 0; k < x.cols(); ++k) {
                float values[Lanes::kSize] = {};
                for (Index lane = 0; lane < lanes; ++lane) values[lane] = x(Step * (first + lane), k);
                transform.sample(k) = weigh(k, load(values));
            }
        };
        rows - first < Lanes::kSize ? fill(rows - first) : fill(Constant<Lanes::kSize>{});
        for (Index k = x.cols(); k < size; ++k) transform.sample(k) = 0.f;
        transform.for_each_bin([&](Index lag, const auto& twice) {
            if (lag < count) store(&sums(first, lag), twice.real * 0.5f);
        });
    }
    return sums;
}

/// (lags, D): the circular autocorrelations of D signals, from their `power` (D, bins) at all the rates.
inline Table<float> autocorrelation(const TableView<float>& power, Index lags) {
    const Index half = power.cols() - 1;
    const float share = 1 / static_cast<float>(half);
    const auto weigh = [=](Index k, const Wide<float>& x) { return x * (k == 0 || k == half ? share / 2 : share); };
    return cosine_sums<1>(power, 2 * half, lags, weigh).topRows(power.rows()).transpose();
}

/// (2 × ranges, D): the log peak of each column of `correlation` (lags, D) in each range of lags between two
/// neighbouring `edges`, and then its log standard deviation there.
inline Table<float> clarity(const TableView<float>& correlation, const std::vector<Index>& edges) {
    const Index ranges = std::ssize(edges) - 1;
    Table<float> out(2 * ranges, correlation.cols());
    for (Index d = 0; d < correlation.cols(); ++d) {
        for (Index i = 0; i < ranges; ++i) {
            const auto range = correlation.col(d).segment(edges[i], edges[i + 1] - edges[i]);
            out(i, d) = std::max(range.maxCoeff(), 0.f) + 0.1f;
            out(ranges + i, d) = deviation(range) + 0.01f;
        }
    }
    return out.log();
}

/// The lags, in frames, that `pulse` uses within a span of 256.
inline const std::vector<Index> kSpanEdges{8, 16, 32, 64, 128};

/// (12, D) from the magnitudes (S × D, 257) of D onset signals in each of S spans. Means over the spans: of the
/// `clarity`, of the negative entropy of the rates' shares, and of their likeness three spans on. Then the deviations
/// over the spans of the peaks in the last two ranges of lags.
inline Table<float> local_pulse(const TableView<float>& magnitudes, Index signals) {
    constexpr Index kSlowest = 4, kRates = 86;  // bins from 0.7 to 15 Hz
    const Index spans = magnitudes.rows() / signals, later = std::min<Index>(3, spans - 1);
    const Table<float> power = magnitudes.square();
    Table<float> local = autocorrelation(power, kSpanEdges.back());
    Table<float> shares = power.middleCols(kSlowest, kRates).transpose();
    for (auto column : local.colwise()) column /= column[0] + 1e-3f;
    for (auto column : shares.colwise()) column /= column.sum() + 1e-3f;
    const Table<float> clear = clarity(local, kSpanEdges), terms = shares * (shares + 1e-6f).log();

    Table<float> out = Table<float>::Zero(12, signals), peaks(spans, 2);
    for (Index d = 0; d < signals; ++d) {
        for (Index span = 0, i = d; span < spans; ++span, i += signals) {
            out.col(d).head(8) += clear.col(i) / static_cast<float>(spans);
            out(8, d) += terms.col(i).sum() / static_cast<float>(spans);
            if (span >= later)
                out(9, d) += roots_of(shares.col(i) * shares.col(i - later * signals)).sum() / float(spans - later);
            peaks.row(span) << local.col(i).segment(32, 32).maxCoeff(), local.col(i).tail(64).maxCoeff();
        }
        out.col(d).tail(2) << deviation(peaks.col(0)), deviation(peaks.col(1));
    }
    return out;
}

/// For every second frame of a spectrum (T, bins), from the autocorrelation of √(magnitude + `floor`) · `weights` at
/// the even `periods` of a transform of `size` samples: how clear its leading pitch is, and its log period. Then the
/// periods' shares, summed by clarity.
inline std::array<Column<float>, 3> leading_pitch(const TableView<float>& magnitudes, float floor,
                                                  const ColumnView<float>& weights, Index size,
                                                  const ColumnView<Index>& periods, float sharpness) {
    const auto root = [&](Index k, const Wide<float>& x) { return sqrt(x + floor) * weights[k]; };
    const Table<float> sums =
        cosine_sums<2>(magnitudes.leftCols(weights.size()), size / 2, periods.maxCoeff() / 2 + 1, root);
    const Index count = (magnitudes.rows() + 1) / 2;
    const auto at = [&](Index period) { return Column<float>::Map(&sums(0, period / 2), count); };
    Column<float> tallest = at(periods[0]), total = Column<float>::Zero(count), logs = total, by_period(periods.size());
    for (const Index period : periods) tallest = tallest.max(at(period));
    const Column<float> clear = (tallest / at(0)).max(1e-3f), scale = sharpness / (clear * at(0));
    Table<float> shares(count, periods.size());
    for (Index p = 0; p < periods.size(); ++p) shares.col(p) = at(periods[p]).max(0.f) * scale;
    shares = shares.exp();
    for (Index p = 0; p < periods.size(); ++p)
        total += shares.col(p), logs += shares.col(p) * std::log(static_cast<float>(periods[p]));
    const Column<float> weight = clear / total;
    for (Index p = 0; p < periods.size(); ++p) by_period[p] = (shares.col(p) * weight).sum();
    return {clear, logs / total, by_period};
}

}  // namespace affetto::dsp
