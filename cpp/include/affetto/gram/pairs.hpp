// The kernel for chosen pairs of tracks, in double precision.
#pragma once

#include "affetto/gram/evaluator.hpp"
#include "affetto/parallel.hpp"

namespace affetto {

/// For each track of `a`, the log kernel plus both offsets with the `width` tracks of `b` in its row of `chosen`.
/// A negative entry names no track, and gets NaN. `chosen` and `out` are (a.count, width), and row-major.
inline void chosen_pairs(const AnyKernel<double>& kernel, const Records& a, const Records& b, const Index* chosen,
                         Index width, double* out, const Execution& execution) {
    const double pairs = 1.0 * a.count * width;
    parallel(a.count, detail::for_work(execution, kernel, pairs, pairs), [&](Tasks& tasks) {
        detail::Evaluator evaluate(kernel);
        std::vector<Index> places, tracks;
        for (Index row; tasks.next(row);) {
            places.clear(), tracks.clear();
            for (Index place = row * width; place < (row + 1) * width; ++place) {
                out[place] = kMissing;
                if (chosen[place] >= 0) places.push_back(place), tracks.push_back(chosen[place]);
            }
            for (Index j = 0; j < std::ssize(tracks); j += kernel.pairs) {
                const Index size = std::min<Index>(kernel.pairs, std::ssize(tracks) - j);
                evaluate.pack(b.data, &tracks[j], size);
                const double* const values = evaluate(a.data, &row, 1);
                for (Index lane = 0; lane < size; ++lane)
                    out[places[j + lane]] = values[lane] + (a.offset[row] + b.offset[tracks[j + lane]]);
            }
        }
    });
}

/// Fill `out`, (count,), with each record's log kernel with itself.
inline void diagonal(const AnyKernel<double>& kernel, const double* records, Index count, double* out,
                     const Execution& execution) {
    const std::vector<Index> order = detail::visiting_order(kernel, {records, nullptr, nullptr, count});
    const Index groups = (count + kernel.pairs - 1) / kernel.pairs;
    const double pairs = 1.0 * count * (kernel.capacity ? kernel.pairs : 1);  // counted records do not fold
    parallel(groups, detail::for_work(execution, kernel, pairs, count), [&](Tasks& tasks) {
        detail::Evaluator evaluate(kernel);
        for (Index task; tasks.next(task);) {
            const Index first = task * kernel.pairs;
            evaluate.own(records, &order[first], std::min(kernel.pairs, count - first), out);
        }
    });
}

}  // namespace affetto
