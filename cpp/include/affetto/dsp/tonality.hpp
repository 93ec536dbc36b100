// The streams `degrees` and `intonation`, whose many small steps would hold the GIL in NumPy.
// Their meaning is described where Python calls them.
#pragma once

#include "affetto/dsp/streams.hpp"

namespace affetto::dsp {

inline constexpr Index kClasses = 12, kRanges = 4;  ///< the ranges are the bass, the middle, the top and all three

inline Column<float> mean_column(const Table<float>& x) {
    Column<float> sum = Column<float>::Zero(x.rows());
    for (const auto column : x.colwise()) sum += column;
    return sum / static_cast<float>(x.cols());
}

/// (48, points): triangular means of `classes` (48, T) over `reach` frames on each side, each range made `unit`.
inline Table<float> profiles(const Table<float>& classes, Index reach) {
    const Index count = classes.cols(), step = std::max<Index>(2, reach / 3);
    Table<float> means = Table<float>::Zero(classes.rows(), (count - step / 2 + step - 1) / step);
    for (Index point = 0; point < means.cols(); ++point) {
        const Index centre = step / 2 + point * step;
        float total = 0;
        for (Index t = std::max<Index>(0, centre - reach + 1); t < std::min(count, centre + reach); ++t) {
            const auto weight = static_cast<float>(reach - std::abs(t - centre));
            means.col(point) += classes.col(t) * weight, total += weight;
        }
        means.col(point) /= total;
    }
    const Index points = means.cols();
    means.resize(kClasses, kRanges * points);
    means = unit(std::move(means), 0.1f);
    means.resize(kClasses * kRanges, points);
    return means;
}

/// (7, 12) from `notes` (T, N), the weights of their local mean (N, N) and of their folding into classes (N, 48),
/// and the profiles of the major and minor `triads` (12, 24) and of the diatonic `scales` (12, 12) on every root.
inline Table<float> degrees(const TableView<float>& notes, const TableView<float>& neighbours,
                            const TableView<float>& folding, const TableView<float>& triads,
                            const TableView<float>& scales) {
    Table<float> power = notes.square();
    const Column<float> level = power.colwise().mean();
    for (Index n = 0; n < power.cols(); ++n) power.col(n) *= 1 / ((level * neighbours.col(n)).sum() + 1e-4f);
    const Table<float> classes = roots_of(weighted(power, folding)).eval().transpose();
    const Table<float> note = profiles(classes, 4), chord = profiles(classes, 12);
    const Table<float> whole = unit(mean_column(classes).reshaped(kClasses, kRanges), 0.1f);
    const Table<float> bass_and_all = unit(chord.bottomRows(kClasses) + 0.6f * chord.topRows(kClasses), 0.1f);
    const Table<float> fits = weighted(bass_and_all.transpose(), triads).transpose();

    Table<float> rests(7, kClasses), turn(kClasses, kClasses);
    rests.topRows(2) = mean_column(softmax(fits, 10)).reshaped(kClasses, 2).transpose();
    rests.middleRows(2, 3) = whole.leftCols(3).transpose();
    rests.row(5) = mean_column(softmax(note.topRows(kClasses), 8));
    rests.row(6) = mean_column(softmax(note.middleRows(2 * kClasses, kClasses), 8));
    const Table<float> tonic = softmax(weighted(whole.rightCols(1).transpose(), scales).transpose(), 12);
    for (Index from = 0; from < kClasses; ++from)
        for (Index degree = 0; degree < kClasses; ++degree)
            turn(from, degree) = tonic((from - degree + kClasses) % kClasses);
    Table<float> out = weighted(rests, turn);
    for (const Index row : {0, 1, 5, 6}) out.row(row) = out.row(row).sqrt();
    return out;
}

/// (5 R + 4,) from `fine` (T, 3 N), which has a flat, a true and a sharp step for each note, and `ranges` (N, R).
inline Column<float> intonation(const TableView<float>& fine, const TableView<float>& ranges) {
    const Index count = fine.rows(), notes = ranges.rows(), bands = ranges.cols();
    Table<float> means(9, notes);  // row 3 i + step: of the heights, their squares and their fourth powers
    Table<float> tuned(count, notes), whole = Table<float>::Zero(count, notes);
    Column<float> x(count), square(count), sum = Column<float>::Zero(count), power = sum + 1e-4f, greatest = sum;
    for (Index p = 0; p < fine.cols(); ++p) {
        const Index note = p / 3, step = p % 3;
        x = fine.col(p), square = x.square();
        sum += x, power += square, greatest = greatest.max(square), whole.col(note) += square.square();
        if (step == 1) tuned.col(note) = square.square();
        means(step, note) = x.mean(), means(3 + step, note) = square.mean();
        means(6 + step, note) = square.square().mean();
    }
    means = weighted(means, ranges), tuned = weighted(tuned, ranges), whole = weighted(whole, ranges);

    Column<float> out(5 * bands + 4);
    for (Index band = 0; band < bands; ++band) {
        const auto share = [&](Index i, Index step) {
            return means(3 * i + step, band) / (means.col(band).segment(3 * i, 3).sum() + 1e-9f);
        };
        for (Index i = 0; i < 3; ++i) out[i * bands + band] = share(i, 1);
        const auto all = whole.col(band);
        out[3 * bands + band] = deviation(tuned.col(band) / (all + (0.1f * all.mean() + 1e-12f)));
        out[4 * bands + band] = share(2, 2) - share(2, 0);
    }
    const Column<float> strongest = greatest / power, fewness = roots_of(power) / (sum + 0.1f);
    out.tail(4) << strongest.mean(), fewness.mean(), deviation(strongest), deviation(fewness);
    return out;
}

}  // namespace affetto::dsp
