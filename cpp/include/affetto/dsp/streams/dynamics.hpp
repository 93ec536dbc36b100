// Streams of how the bands' levels move: the shape of their changes, and their modulation spectra.
#pragma once

#include "affetto/dsp/streams/analysis.hpp"

namespace affetto::dsp {

/// (T, 8) loudness in broad bands.
inline Floats band_loudness(Analysis& a) { return weighted(a.shared(mel_loudness), a.constant("8_groups")); }

/// (T − 2, 8) rises of loudness over two frames.
inline Floats band_onsets(Analysis& a) { return rises(a.shared(mel_loudness), a.constant("8_groups")); }

/// (T − 2, 8) frames: the root of each broad band's rise in loudness.
inline Floats onsets(Analysis& a) { return roots(a.shared(band_onsets), 1e-4f); }

/// (1, 13): how far the waveform's peaks stand above its RMS, which tells how hard it was limited.
///
/// Five log quantiles of the peaks of 23 ms blocks over the window's RMS, their gaps, three quantiles of the peaks
/// over their own block's RMS, and the peaks' log fourth moment.
inline Floats crest(Analysis& a) {
    constexpr Index kBlock = 512;
    Floats peaks(a.samples.size() / kBlock, 1), powers(peaks.rows(), 1);
    for (Index i = 0; i < peaks.rows(); ++i) {
        const auto block = a.samples.segment(i * kBlock, kBlock);
        peaks(i) = block.abs().maxCoeff(), powers(i) = dot(block, block) / kBlock;
    }
    const float gain = 1 / (std::sqrt(average(powers)(0)) + 1e-10f);
    peaks = scaled(peaks, gain, 0.02f);
    const Floats overall = logs(quantiles(peaks, {0.5, 0.75, 0.9, 0.97, 0.995}, true));
    const Floats local = logs(quantiles(quotients(peaks, scaled(roots(powers), gain, 0.01f)), {0.1, 0.5, 0.9}, true));
    const Floats squares = products(peaks, peaks);
    return row({overall, differences(overall, 1), local, logs(average(products(squares, squares)))});
}

/// (3 × lags, D). For each lag, three measures of the changes of `frames` (T, D) over it: their log mean size;
/// +1 to −1 as rises or falls are the steeper; and their mean size over their RMS. No lag is taken to exceed T / 2.
inline Floats changes(FloatsView frames, const std::vector<Index>& lags, float floor) {
    Floats out(3 * std::ssize(lags), frames.cols());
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

/// (1, 7 × 3 × 8): by lag and band, the size, asymmetry and evenness of changes in loudness.
inline Floats attacks(Analysis& a) { return row({changes(a.shared(band_loudness), a.whole_numbers("lags"), 1e-4f)}); }

/// (1, 4 × 3 × 8): the same for changes of log power in narrow bands, which hear quiet events too.
inline Floats swings(Analysis& a) {
    return row({weighted(changes(a.shared(mel_logs), a.whole_numbers("swing_lags"), 1e-3f), a.constant("8_groups"))});
}

/// (11, D): the power of each column's fluctuation in bands of rate.
AFFETTO_NOINLINE inline Floats rate_powers(const Floats& frames) {
    const Index count = frames.rows(), size = (count + 1023) / 1024 * 1024;
    const Floats bank = rate_bank(size, 0.25, 45, 11), taper = roots(hann(count));
    const Floats bands = framed_spectra(end_to_end(centred(frames)), frames.cols(), taper, 1, size, 0, bank).second;
    return scaled(transposed(bands.topRows(frames.cols())), 1 / static_cast<float>(size * count));
}

/// (1, 12 × 8): each band's modulation spectrum at 11 rates from 0.4 to 29 Hz, then its depth.
inline Floats modulation(Analysis& a) {
    const Floats power = logs(weighted(rate_powers(a.shared(mel_loudness)), a.constant("8_groups")), 1e-7f);
    return row({centred(power), added(average(power), logs(average(a.shared(band_loudness))), -2)});
}

/// (1, 11 × 8): modulation power by rate and by spectral scale, from overall level to fine structure.
inline Floats ripples(Analysis& a) {
    const Floats cepstra = weighted(a.shared(mel_logs), a.constant("cosines"));
    return row({logs(weighted(rate_powers(cepstra), a.constant("spectral_scales")), 1e-5f)});
}

/// (1, D (D − 1) / 2): the correlation of each pair of columns.
AFFETTO_NOINLINE inline Floats correlations(const Floats& frames) {
    const Floats x = standardised(frames);
    Floats out(1, x.cols() * (x.cols() - 1) / 2);
    for (Index i = 0, pair = 0; i < x.cols(); ++i)
        for (Index j = i + 1; j < x.cols(); ++j) out(pair++) = dot(x.col(i), x.col(j)) / static_cast<float>(x.rows());
    return out;
}

/// (1, 2 × 28): the correlation of each pair of bands in their onsets, then in their loudness.
inline Floats synchrony(Analysis& a) {
    return row({correlations(a.shared(band_onsets)), correlations(a.shared(band_loudness))});
}

}  // namespace affetto::dsp
