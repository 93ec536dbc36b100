// Streams of periodicity: pulse clarity, tempo, metre and repetition. No beat is tracked or picked.
#pragma once

#include "affetto/dsp/streams/periodicity.hpp"
#include "affetto/dsp/streams/timbre.hpp"

namespace affetto::dsp {

inline constexpr Index kLags = 430;  ///< frames, 5 s: where the last octave of lag ends
inline constexpr Index kSpan = 256;  ///< frames, 3 s, over which a drifting pulse is taken to be steady

/// (D, rates): each column's power spectrum, padded so that no lag wraps round.
AFFETTO_NOINLINE inline Floats power_spectra(const Floats& x) {
    const Index size = (x.rows() + kLags + 1295) / 1296 * 1296;
    const Floats bins = framed_spectra(end_to_end(x), x.cols(), filled(x.rows(), 1), 1, size, size / 2 + 1, {}).first;
    return scaled(products(bins, bins).topRows(x.cols()), 1 / static_cast<float>(x.rows()));
}

/// (lags, D), corrected for most of the overlap that signals of `length` frames lose at each lag.
AFFETTO_NOINLINE inline Floats lag_correlation(const Floats& power, Index length) {
    const Floats circular = autocorrelation(power, kLags);
    return tabulated(kLags, power.rows(), [&](Index lag, Index d) {
        return circular(lag, d) / (1 - 0.8f * std::min(static_cast<float>(lag) / static_cast<float>(length), 0.5f));
    });
}

/// (T − 2, 4) standardised onset strengths: of bass, middle and treble, and of the log spectrum.
inline Floats strengths(Analysis& a) {
    const Spectrum& s = a.short_spectrum();
    const Floats ranges = band_textures<1>(s.magnitudes(), s.scale, s.floor, a.constant("bin_ranges"))[0];
    const Floats overall = rises(a.shared(mel_logs), a.constant("1_group"));
    return standardised(tabulated(s.count - 2, 4, [&](Index t, Index d) { return d < 3 ? ranges(t, d) : overall(t); }));
}

/// (4, rates): the power spectrum of each of the `strengths`.
inline Floats onset_power(Analysis& a) { return power_spectra(a.shared(strengths)); }

/// (1, 35 × 4): how clear each onset signal's pulse is by octave of lag, overall and within 3 s.
inline Floats pulse(Analysis& a) {
    const std::vector<Index> edges = a.whole_numbers("lag_edges");
    const Floats& x = a.shared(strengths);
    const Floats overall = lag_correlation(a.shared(onset_power), x.rows());
    const Index length = std::max(x.rows(), kSpan), spans = (length - kSpan) / (kSpan / 4) + 1;
    const Floats whole = tabulated(length, 4, [&](Index t, Index d) { return t < x.rows() ? x(t, d) : 0; });
    const Floats local = framed_spectra(end_to_end(whole), 4, hann(kSpan), kSpan / 4, 2 * kSpan, kSpan + 1, {}).first;
    const auto trough = [&](Index i, Index d) {
        return *std::min_element(&overall(0, d) + edges[i], &overall(0, d) + edges[i + 1]);
    };
    return row({
        clarity(overall, edges),
        tabulated(std::ssize(edges) - 1, 4, trough),
        tabulated(3, 4, [&](Index i, Index d) { return overall(2 + 2 * i, d); }),
        average(products(products(x, x), x)),
        average(tabulated(x.rows(), 4, [&](Index t, Index d) { return std::abs(x(t, d)); })),
        local_pulse(local.topRows(4 * spans), 4),
    });
}

/// (1, 2 × 30): the log tempogram from 0.5 to 16 Hz, of the bass and of the other onsets.
inline Floats tempo(Analysis& a) {
    const Floats& power = a.shared(onset_power);
    const Floats bank = rate_bank(2 * (power.cols() - 1), 0.5, 16, 30);
    const Floats sums = weighted(power, bank), widths = scaled(average(bank), static_cast<float>(bank.rows()));
    return logs(row({quotients(sums.topRows(1), widths), quotients(average(sums.bottomRows(3)), widths)}), 0.05f);
}

/// (1, 53): onset correlations at 11 multiples of the beat, then the tempo's spread, log and salience.
///
/// Every candidate tempo counts by its salience, with a preference for those near 110 beats a minute. Rates under
/// 0.7 Hz are drift, and are faded out.
inline Floats metre(Analysis& a) {
    const Floats &power = a.shared(onset_power), &tempi = a.constant("tempi"), &beats = a.constant("beat_multiples");
    const float spacing = static_cast<float>(kFrameRate / 2) / static_cast<float>(power.cols() - 1);
    const auto without_drift = [&](Index d, Index k) {
        const float rate = static_cast<float>(k) * spacing;
        return power(d, k) * (rate * rate / (rate * rate + 0.5f));
    };
    const Floats correlation = lag_correlation(tabulated(4, power.cols(), without_drift), a.shared(strengths).rows());
    const Floats mean = mean_column(correlation);
    const auto after = [&](const float* values, Index i, double multiple) {
        return interpolated(values, 60 * kFrameRate / tempi(i) * multiple);
    };
    const Floats salience = tabulated(tempi.size(), 1, [&](Index i, Index) {
        const auto at = [&](double multiple) { return after(mean.data(), i, multiple); };
        const float octaves = std::log2(tempi(i) / 110);
        return (std::max(at(1. / 2), at(1. / 3)) + at(1) + at(2) + at(4)) / 4 - 0.12f * octaves * octaves;
    });
    const Floats shares = transposed(softmax(salience, 25));
    const auto recurrence = [&](Index d, Index multiple) {
        float sum = 0;
        for (Index i = 0; i < tempi.size(); ++i) sum += shares(i) * after(&correlation(0, d), i, beats(multiple));
        return sum;
    };
    return row({tabulated(4, beats.size(), recurrence), roots(weighted(shares, a.constant("tempo_ranges"))),
                weighted(shares, logs(tempi)), number(greatest(salience.col(0)))});
}

/// (12, 3): the `clarity` with which `frames` (T, 48) recur, in three ranges.
AFFETTO_NOINLINE inline Floats recurrences(const Analysis& a, const Floats& frames) {
    const Floats power = transposed(weighted(transposed(power_spectra(frames)), a.constant("mel_ranges")));
    const Floats x = lag_correlation(power, frames.rows());
    const auto relative = [&](Index lag, Index d) { return x(lag, d) / (x(0, d) + 1e-7f); };
    return clarity(tabulated(kLags, x.cols(), relative), a.whole_numbers("lag_edges"));
}

/// (1, 3 × 12 × 3): how exactly the spectrum's changes, its detail and its levels recur, in 3 ranges.
inline Floats repetition(Analysis& a) {
    const Floats change = differences(a.shared(mel_logs), 2), level = mean_column(change);
    const auto detail = [&](Index t, Index band) { return change(t, band) - level(t); };
    return row({recurrences(a, differences(a.shared(mel_loudness), 2)),
                recurrences(a, tabulated(change.rows(), change.cols(), detail)),
                recurrences(a, centred(a.shared(mel_logs)))});
}

}  // namespace affetto::dsp
