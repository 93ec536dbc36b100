// Autocorrelations from spectra, and how clear a pulse they show.
#pragma once

#include "affetto/dsp/streams/analysis.hpp"

namespace affetto::dsp {

/// (rows, count): Σ_k `weigh`(k, x(row, k)) cos(2π k lag / size) for the first `count` lags, in every `Step`-th row of
/// `x`. There are spare rows up to a whole vector.
template <int Step, class Weigh>
Floats cosine_sums(FloatsView x, Index size, Index count, Weigh weigh) {
    using Lanes = Wide<float>;
    const Index rows = (x.rows() + Step - 1) / Step;
    Floats sums(padded<float>(rows), count);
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
AFFETTO_NOINLINE inline Floats autocorrelation(FloatsView power, Index lags) {
    const Index half = power.cols() - 1;
    const float share = 1 / static_cast<float>(half);
    const auto weigh = [=](Index k, const Wide<float>& x) { return x * (k == 0 || k == half ? share / 2 : share); };
    return transposed(cosine_sums<1>(power, 2 * half, lags, weigh).topRows(power.rows()));
}

/// (2 × ranges, D): the log peak of each column of `correlation` (lags, D) in each range of lags between two
/// neighbouring `edges`, and then its log standard deviation there.
AFFETTO_NOINLINE inline Floats clarity(FloatsView correlation, const std::vector<Index>& edges) {
    const Index ranges = std::ssize(edges) - 1;
    Floats out(2 * ranges, correlation.cols());
    for (Index d = 0; d < correlation.cols(); ++d) {
        for (Index i = 0; i < ranges; ++i) {
            const auto range = correlation.col(d).segment(edges[i], edges[i + 1] - edges[i]);
            out(i, d) = std::max(greatest(range), 0.f) + 0.1f;
            out(ranges + i, d) = deviation(range) + 0.01f;
        }
    }
    return logs(out);
}

/// The lags, in frames, that `pulse` uses within a span of 256.
inline const std::vector<Index> kSpanEdges{8, 16, 32, 64, 128};

/// (12, D) from the magnitudes (S × D, 257) of D onset signals in each of S spans. Means over the spans: of the
/// `clarity`, of the negative entropy of the rates' shares, and of their likeness three spans on. Then the deviations
/// over the spans of the peaks in the last two ranges of lags.
inline Floats local_pulse(FloatsView magnitudes, Index signals) {
    constexpr Index kSlowest = 4, kRates = 86;  // bins from 0.7 to 15 Hz
    const Index spans = magnitudes.rows() / signals, later = std::min<Index>(3, spans - 1);
    const Floats power = products(magnitudes, magnitudes);
    const Floats shares = column_shares(transposed(power.middleCols(kSlowest, kRates)), 1e-3f);
    Floats local = autocorrelation(power, kSpanEdges.back());
    for (auto column : local.colwise()) column *= 1 / (column[0] + 1e-3f);
    const Floats clear = clarity(local, kSpanEdges), log_shares = logs(shares, 1e-6f), root = roots(shares);

    Floats out = Floats::Zero(12, signals), peaks(spans, 2);
    for (Index d = 0; d < signals; ++d) {
        for (Index span = 0, i = d; span < spans; ++span, i += signals) {
            out.col(d).head(8) += clear.col(i) / static_cast<float>(spans);
            out(8, d) += dot(shares.col(i), log_shares.col(i)) / static_cast<float>(spans);
            if (span >= later) out(9, d) += dot(root.col(i), root.col(i - later * signals)) / float(spans - later);
            peaks(span, 0) = greatest(local.col(i).segment(32, 32)), peaks(span, 1) = greatest(local.col(i).tail(64));
        }
        out(10, d) = deviation(peaks.col(0)), out(11, d) = deviation(peaks.col(1));
    }
    return out;
}

}  // namespace affetto::dsp
