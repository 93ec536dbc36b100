// Streams of the spectrum's shape: its balance, its peakedness and its steady and percussive parts.
#pragma once

#include "affetto/dsp/streams/analysis.hpp"

namespace affetto::dsp {

/// The first `N` of four sums in the bands of `bank` (bins, bands), over the roots √(`scale` · magnitude + `floor`):
/// their rises over two frames (T − 2), the roots (T), their squares (T), and their least value over the frames
/// 0, 4 and 8 steps on (T − 8).
template <int N>
std::vector<Floats> band_textures(FloatsView magnitudes, float scale, float floor, FloatsView bank) {
    using Lanes = Wide<float>;
    constexpr Index kLost[] = {2, 0, 0, 8};
    const Index count = magnitudes.rows(), rows = padded<float>(count);
    Floats sums = Floats::Zero(N * rows, bank.cols());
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
    std::vector<Floats> parts;
    for (int i = 0; i < N; ++i) parts.emplace_back(sums.middleRows(i * rows, count - kLost[i]));
    return parts;
}

/// (3, D): the mean, log standard deviation and skewness of each column of `frames` (T, D).
AFFETTO_NOINLINE inline Floats mean_spread_skew(const Floats& frames) {
    const Floats means = average(frames), x = centred(frames), cubes = average(products(products(x, x), x));
    Floats out(3, frames.cols());
    for (Index d = 0; d < frames.cols(); ++d) {
        const float spread = deviation(frames.col(d)) + 1e-3f;
        out(0, d) = means(d), out(1, d) = std::log(spread), out(2, d) = cubes(d) / (spread * spread * spread);
    }
    return out;
}

/// (T, 20) mel cepstra: unlike MFCCs, band-limited and floored relative to the window's level.
inline Floats cepstrum(Analysis& a) { return weighted(a.shared(mel_logs), a.constant("cosines").leftCols(20)); }

/// (1, 5 × 16): each band's log mean power, mean log power, and the gaps between four quantiles.
inline Floats levels(Analysis& a) {
    const Floats power = weighted(a.shared(mel_power), a.constant("16_groups")), level = logs(power);
    return row({logs(average(power)), average(level), differences(quantiles(level, {0.1, 0.5, 0.9, 0.98}, false), 1)});
}

/// (1, 3 × 3 × 8): moments, by octave band, of peakedness, of relative flux and of the harmonic share.
///
/// Flux is the rise of the spectrum's roots over two frames. The harmonic part of a bin is what lasts for 90 ms, its
/// least value over three frames that do not overlap; the rest is percussive.
inline Floats contrast(Analysis& a) {
    const Spectrum& s = a.short_spectrum();
    const auto sums = band_textures<4>(s.magnitudes(), s.scale, s.floor, a.constant("short_octaves"));
    const Floats &rise = sums[0], &level = sums[1], &squares = sums[2], &harmonic = sums[3];
    return row({
        mean_spread_skew(logs(quotients(squares, products(level, level)), -0.98f)),
        mean_spread_skew(quotients(rise, added(level.bottomRows(s.count - 2), level.topRows(s.count - 2)))),
        mean_spread_skew(quotients(harmonic, level.middleRows(4, s.count - 8))),
    });
}

/// (1, 10 × 8): by octave band, how far partials stand out, and their correlation 0.05 to 1.5 s later.
inline Floats partials(Analysis& a) {
    const Spectrum& s = a.long_spectrum();
    PartialLags lags{0, 1, 2, 4, 8, 16, 32};
    for (Index& lag : lags) lag = std::min(lag, s.count / 2);
    const auto sums = band_partials(s.magnitudes(), s.scale, s.floor, a.constant("long_octaves"), lags);
    const Floats &level = sums[0], &size = sums[1], &later = sums[2];
    return row({
        mean_spread_skew(quotients(size, scaled(level, 2))),
        logs(quotients(later.topRows(1), average(products(level, level))), 1e-3f),
        tabulated(later.rows() - 1, later.cols(),
                  [&](Index i, Index band) { return later(i + 1, band) / (later(0, band) + 1e-7f); }),
    });
}

}  // namespace affetto::dsp
