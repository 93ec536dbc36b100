// Streams of harmony, and of where the music rests in its scale. None changes when the music is transposed.
#pragma once

#include "affetto/dsp/streams/pitch.hpp"

namespace affetto::dsp {

inline constexpr Index kClasses = 12;

/// (12 R, T): the strength of each pitch class, from C, in the R ranges that `folding` (notes, 12 R) has.
/// The `notes` (T, notes) are first divided by the level of their range, so that the mix matters less than the harmony.
AFFETTO_NOINLINE inline Floats folded(const Analysis& a, const Floats& notes, const Floats& folding) {
    const Floats power = products(notes, notes), level = weighted(average(power), a.constant("neighbours"));
    const auto share = [&](Index note, Index c) { return folding(note, c) / (level(note) + 1e-4f); };
    return transposed(roots(weighted(power, tabulated(folding.rows(), folding.cols(), share))));
}

/// `x` (12 R, N) with each range's classes made `unit`.
AFFETTO_NOINLINE inline Floats unit_ranges(Floats x) {
    const Index rows = x.rows(), columns = x.cols();
    x.resize(kClasses, x.size() / kClasses);
    x = unit(std::move(x));
    x.resize(rows, columns);
    return x;
}

/// (12 R, `points`): `unit` means of `classes` (12 R, T) round the frames `first`, `first` + `step` and so on, with
/// weights that fall to 0 at `reach` frames.
AFFETTO_NOINLINE inline Floats profiles(const Floats& classes, Index reach, double first, double step, Index points) {
    Floats means = Floats::Zero(classes.rows(), points);
    for (Index point = 0; point < points; ++point) {
        const double centre = first + step * static_cast<double>(point);
        const auto whole = static_cast<Index>(centre);
        float total = 0;
        for (Index t = std::max<Index>(0, whole - reach + 1); t < std::min(classes.cols(), whole + reach + 1); ++t) {
            const auto weight = static_cast<float>(reach - std::abs(static_cast<double>(t) - centre));
            means.col(point) += classes.col(t) * weight, total += weight;
        }
        means.col(point) *= 1 / total;
    }
    return unit_ranges(std::move(means));
}

/// (templates, N): how well each of the profiles `x` (12, N) fits each of the `templates` (12, templates).
AFFETTO_NOINLINE inline Floats fits(const Floats& x, const Floats& templates) {
    return transposed(weighted(transposed(x), templates));
}

/// (N, 12): the profiles `x` (12, N), counted from a tonic that has these `shares` (12, 1) of being each class.
AFFETTO_NOINLINE inline Floats from_tonic(const Floats& x, const Floats& shares) {
    const auto turn = [&](Index from, Index degree) { return shares((from - degree + kClasses) % kClasses); };
    return weighted(transposed(x), tabulated(kClasses, kClasses, turn));
}

/// The twelve rows of `x` that belong to one range, or to one shape of template.
AFFETTO_NOINLINE inline Floats dozen(const Floats& x, Index which) { return x.middleRows(which * kClasses, kClasses); }

/// (2 × 12, T / 4): the classes of the middle range, and then of the bass.
inline Floats pitch_classes(Analysis& a) { return folded(a, a.shared(salience), a.constant("2_foldings")); }

/// The `profiles` of `pitch_classes` at points that are spread evenly, about half of `Reach` apart.
template <Index Reach>
Floats reach_profiles(Analysis& a) {
    const Floats& classes = a.shared(pitch_classes);
    const Index points = 2 * classes.cols() / Reach;
    const double count = static_cast<double>(classes.cols()), step = (count - 1) / static_cast<double>(points + 1);
    return profiles(classes, Reach, points ? step : count / 2, step, std::max<Index>(points, 1));
}

/// The mean of `measure(a, profiles)`, (points, D), over a note, over a chord and over a phrase.
AFFETTO_NOINLINE inline Floats by_reach(Analysis& a, Floats (*measure)(const Analysis&, const Floats&)) {
    const auto over = [&](Analysis::Step step) { return average(measure(a, a.shared(step))); };
    return row({over(reach_profiles<4>), over(reach_profiles<16>), over(reach_profiles<400>)});
}

/// (T / 4, 12) frames of pitch-class strength, centred and counted from the likely tonic of a major or a minor key.
inline Floats chroma(Analysis& a) {
    const Floats &classes = a.shared(pitch_classes), mean = mean_column(classes);
    const Floats keys = fits(unit(added(dozen(mean, 0), dozen(mean, 1))), a.constant("keys"));
    return from_tonic(unit(dozen(classes, 0)), softmax(added(dozen(keys, 0), dozen(keys, 1)), 12));
}

inline Floats chord_measures(const Analysis& a, const Floats& pooled) {
    constexpr Index kIntervals = 6;
    const Floats notes = transposed(dozen(pooled, 0)), ones = filled(notes.rows(), 1);
    const Floats& trichords = a.constant("trichords");
    const auto above = [&](Index root, auto interval) { return &notes(0, (root + Index(interval)) % kClasses); };
    Floats out = Floats::Zero(notes.rows(), kIntervals + trichords.rows());
    for (Index shape = 0; shape < out.cols(); ++shape) {
        const Index triple = shape - kIntervals;
        for (Index root = 0; root < kClasses; ++root) {
            const float* const second = triple < 0 ? above(root, shape + 1) : above(root, trichords(triple, 1));
            const float* const third = triple < 0 ? ones.data() : above(root, trichords(triple, 2));
            for (Index t = 0; t < out.rows(); ++t) out(t, shape) += notes(t, root) * second[t] * third[t];
        }
    }
    return out;
}

/// (1, 3 × 25): at each reach, how much each of 6 intervals and of the 19 sets of three classes sounds.
inline Floats chords(Analysis& a) { return by_reach(a, chord_measures); }

inline Floats key_measures(const Analysis& a, const Floats& pooled) {
    const Floats middle = dozen(pooled, 0);
    const Floats keys = fits(unit(added(middle, dozen(pooled, 1), 0.5f)), a.constant("keys"));
    const Floats triads = fits(middle, a.constant("triads")), scales = fits(middle, a.constant("scales"));
    Floats out(pooled.cols(), 5);
    for (Index t = 0; t < out.rows(); ++t) {
        const auto best = [&](const Floats& x, Index shape) {
            return greatest(x.col(t).segment(shape * kClasses, kClasses));
        };
        const float major_key = best(keys, 0), minor_key = best(keys, 1);
        const float major = best(triads, 0), minor = best(triads, 1);
        out(t, 0) = std::tanh(6 * (major_key - minor_key)), out(t, 1) = std::tanh(6 * (major - minor));
        out(t, 2) = std::max(major_key, minor_key), out(t, 3) = std::max(major, minor), out(t, 4) = best(scales, 0);
    }
    return out;
}

/// (1, 3 × 5 + 12): at each reach, mode by key and by triad, and key, triad and diatonic clarity.
/// Mode runs from −1 (minor) to 1 (major). The mean `chroma` follows.
inline Floats key(Analysis& a) { return row({by_reach(a, key_measures), average(a.shared(chroma))}); }

/// (1, 7 × 12): how much of `notes` rests on each degree, counted from the major tonic of the scale that fits best.
///
/// The rows are the roots of major and of minor triads; all notes of the bass, the middle and the top; and the
/// strongest note of the bass and of the top. A major key and its relative minor share a scale, so the mode shows in
/// where the weight lies, and no tonic has to be found.
AFFETTO_NOINLINE inline Floats rests(const Analysis& a, const Floats& notes) {
    enum { kBass, kMiddle, kTop, kAll };
    const Floats classes = folded(a, notes, a.constant("4_foldings"));
    const auto over = [&](Index reach, Index step) {
        return profiles(classes, reach, step / 2.0, step, (classes.cols() + step / 2 - 1) / step);
    };
    const Floats note = over(4, 2), chord = over(12, 4), whole = unit_ranges(mean_column(classes));
    const Floats bass_and_all = unit(added(dozen(chord, kAll), dozen(chord, kBass), 0.6f));
    const Floats triads = mean_column(softmax(fits(bass_and_all, a.constant("triads")), 10));
    const Floats tonic = softmax(fits(dozen(whole, kAll), a.constant("scales")), 12);
    const auto turned = [&](const Floats& x, Index which) { return from_tonic(dozen(x, which), tonic); };
    const auto strongest = [&](Index which) { return roots(turned(mean_column(softmax(dozen(note, which), 8)), 0)); };
    return row({roots(turned(triads, 0)), roots(turned(triads, 1)), turned(whole, kBass), turned(whole, kMiddle),
                turned(whole, kTop), strongest(kBass), strongest(kTop)});
}

inline Floats degrees(Analysis& a) { return rests(a, a.shared(salience)); }

/// `degrees` without the overtones, whose major thirds and fifths brighten a minor chord.
inline Floats fundamentals(Analysis& a) {
    return rests(a, positive(weighted(a.shared(salience), a.constant("without_overtones"))));
}

}  // namespace affetto::dsp
