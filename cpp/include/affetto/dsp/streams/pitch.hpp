// Streams of the partials' register, intonation, movement and gaps, and of the one pitch that leads.
#pragma once

#include "affetto/dsp/streams/periodicity.hpp"

namespace affetto::dsp {

/// (T / 4, notes): the strength of each note.
inline Floats salience(Analysis& a) {
    const Floats& fine = a.pitches().fine;
    return tabulated(fine.rows(), fine.cols() / kSteps, [&](Index t, Index note) {
        return fine(t, kSteps * note + 1) + (fine(t, kSteps * note) + fine(t, kSteps * note + 2)) / 2;
    });
}

/// (1, 2 × 14): the notes' mean and greatest salience, in ranges about half an octave apart.
inline Floats note_register(Analysis& a) {
    const Floats &notes = a.shared(salience), &ranges = a.constant("14_ranges");
    const Floats tallest = tabulated(1, notes.cols(), [&](Index, Index note) { return greatest(notes.col(note)); });
    return roots(row({weighted(average(notes), ranges), weighted(tallest, ranges)}));
}

/// (3, ranges): the mean of `x` (T, 3 × notes) on the flat, the true and the sharp steps of the notes in `ranges`.
AFFETTO_NOINLINE inline Floats by_step(const Floats& x, const Floats& ranges) {
    Floats means = average(x);
    means.resize(kSteps, x.cols() / kSteps);
    return weighted(means, ranges);
}

/// (1, 47): how much moves by 0, ⅓, ⅔ and 1 to 7 semitones over four lags; then intonation and tuning.
inline Floats melody(Analysis& a) {
    const Floats &fine = a.pitches().fine, energy = products(fine, fine);
    const auto [offset, agreement] = a.pitches().tuning;
    std::array<Index, 4> lags{1, 2, 4, 8};
    for (Index& lag : lags) lag = std::min(lag, fine.rows() / 2);
    return row({
        scaled(moves(fine, lags, a.whole_numbers("moves")), 1 / (energy.sum() + 1e-3f)),
        column_shares(by_step(energy, a.constant("5_ranges")), 1e-6f).middleRows(1, 1),
        number(agreement),
        number(agreement * std::cos(2 * std::numbers::pi * offset)),
    });
}

/// (1, 23 × 4): how much partials sound together at each gap, in four registers. The narrow gaps are rough.
inline Floats intervals(Analysis& a) {
    const Floats sums = weighted(together(a.pitches().fine, a.whole_numbers("gaps")), a.constant("registers"));
    const auto share = [&](Index gap, Index range) { return sums(gap + 1, range) / (sums(0, range) + 1e-3f); };
    return row({tabulated(sums.rows() - 1, sums.cols(), share)});
}

/// (1, 5 × 6 + 4): by register, the share of the partials that is in tune; then how few partials hold the power.
///
/// The first three rows weigh the strong partials more and more. The fourth is the share's deviation over time, and
/// the fifth is the sharp less the flat.
inline Floats intonation(Analysis& a) {
    const Floats &fine = a.pitches().fine, &ranges = a.constant("6_ranges");
    const Floats squares = products(fine, fine), fourths = products(squares, squares);
    const auto shares = [&](const Floats& x) { return column_shares(by_step(x, ranges), 1e-9f); };
    const auto pooled = [&](bool only_true) {
        const auto weight = [&](Index p, Index i) { return only_true && p % kSteps != 1 ? 0 : ranges(p / kSteps, i); };
        return weighted(fourths, tabulated(fine.cols(), ranges.cols(), weight));
    };
    const Floats strong = shares(fourths), tuned = pooled(true), whole = pooled(false), usual = average(whole);
    const auto variation = [&](Index, Index i) {
        return deviation(
            quotients(tuned.middleCols(i, 1), scaled(whole.middleCols(i, 1), 1, 0.1f * usual(i) + 1e-12f)).col(0));
    };

    const Floats ones = filled(fine.cols(), 1), power = scaled(weighted(squares, ones), 1, 1e-4f);
    Floats tallest = filled(fine.rows(), 0);
    for (Index p = 0; p < fine.cols(); ++p) tallest.col(0) = tallest.col(0).max(squares.col(p));
    const Floats strongest = quotients(tallest, power);
    const Floats fewness = quotients(roots(power), scaled(weighted(fine, ones), 1, 0.1f));
    return row({shares(fine).middleRows(1, 1), shares(squares).middleRows(1, 1), strong.middleRows(1, 1),
                tabulated(1, ranges.cols(), variation), differences(strong, 2), average(strongest), average(fewness),
                number(deviation(strongest.col(0))), number(deviation(fewness.col(0)))});
}

/// (1, 17): how clear the leading pitch of short frames is (4 quantiles), its range (6) and the sizes of its moves (7).
///
/// It comes from the autocorrelation of every second frame's roots, at even periods. The strongest period is favoured
/// without a jump at a tie.
inline Floats voice(Analysis& a) {
    constexpr float kSharpness = 15;
    const Spectrum& s = a.short_spectrum();
    const Floats& weights = a.constant("voice_weights");
    const std::vector<Index> periods = a.whole_numbers("periods");
    const float floor = s.floor / s.scale;
    const auto root = [&](Index k, const Wide<float>& x) { return sqrt(x + floor) * weights(k); };
    const Floats sums =
        cosine_sums<2>(s.bins.topLeftCorner(s.count, weights.size()), kShort / 2, periods.back() / 2 + 1, root);
    const Index count = (s.count + 1) / 2;
    const auto at = [&](Index period) { return Column<float>::Map(&sums(0, period / 2), count); };
    Column<float> tallest = at(periods[0]);
    for (const Index period : periods) tallest = tallest.max(at(period));
    const Floats clear = (tallest / at(0)).max(1e-3f), scale = kSharpness / (clear.col(0) * at(0));
    Floats shares(count, std::ssize(periods));
    for (Index p = 0; p < shares.cols(); ++p) shares.col(p) = at(periods[p]).max(0.f) * scale.col(0);
    shares = exponentials(shares);

    const Floats total = weighted(shares, filled(shares.cols(), 1)), weight = quotients(clear, total);
    const Floats pitch = quotients(weighted(shares, logs(a.constant("periods"))), total);
    const Floats heard = tabulated(1, shares.cols(), [&](Index, Index p) { return dot(shares.col(p), weight.col(0)); });
    const auto move = [&](Index t, Index) { return std::abs(pitch(t + 1) - pitch(t)); };
    const Floats sizes = even_triangles(logs(tabulated(count - 1, 1, move), 1e-3f), -7.5, 1.5, 7);
    const Floats both_clear = transposed(products(clear.bottomRows(count - 1), clear.topRows(count - 1)));
    return row({
        logs(quantiles(clear, {0.1, 0.5, 0.75, 0.95}, false)),
        roots(scaled(weighted(heard, a.constant("period_ranges")), 1 / clear.sum())),
        roots(scaled(weighted(both_clear, sizes), 1 / both_clear.sum())),
    });
}

}  // namespace affetto::dsp
