// The kernel for chosen pairs of tracks, in double precision.
#pragma once

#include "affetto/gram/evaluator.hpp"
#include "affetto/parallel.hpp"

namespace affetto {

/// For each track of `a`, the log kernel plus both offsets with the `width` tracks of `b` in its row of `chosen`.
/// A negative entry names no track, and gets NaN. `chosen` and `out` are (a.count, width), and row-major.
template <class Kernel>
void chosen_pairs(const Kernel& kernel, const Records& a, const Records& b, const Index* chosen, Index width,
                  double* out, const Execution& execution) {
    constexpr Index kPairs = Kernel::Layout::kPairs;
    parallel(a.count, execution, [&](Tasks& tasks) {
        detail::Evaluator evaluate(kernel);
        std::vector<Index> places, tracks;
        for (Index row; tasks.next(row);) {
            places.clear(), tracks.clear();
            for (Index place = row * width; place < (row + 1) * width; ++place) {
                out[place] = kMissing;
                if (chosen[place] >= 0) places.push_back(place), tracks.push_back(chosen[place]);
            }
            for (Index j = 0; j < std::ssize(tracks); j += kPairs) {
                const Index size = std::min<Index>(kPairs, std::ssize(tracks) - j);
                typename Kernel::Lanes values[kRowsOf<Kernel>];
                evaluate.pack(b.data, &tracks[j], size);
                evaluate(a.data, &row, 1, values);
                for (Index lane = 0; lane < size; ++lane)
                    out[places[j + lane]] = values[0].data()[lane] + (a.offset[row] + b.offset[tracks[j + lane]]);
            }
        }
    });
}

/// Fill `out`, (count,), with each record's log kernel with itself.
template <class Kernel>
void diagonal(const Kernel& kernel, const double* records, Index count, double* out, const Execution& execution) {
    constexpr Index kPairs = Kernel::Layout::kPairs, kRows = kRowsOf<Kernel>;
    const std::vector<Index> order = detail::visiting_order(kernel, {records, nullptr, nullptr, count});
    const std::vector<double> zeros(kernel.record_size());
    parallel((count + kPairs - 1) / kPairs, execution, [&](Tasks& tasks) {
        detail::Evaluator evaluate(kernel);
        for (Index task; tasks.next(task);) {
            const Index* tracks = &order[task * kPairs];
            const Index size = std::min(kPairs, count - task * kPairs);
            evaluate.pack(records, tracks, size);
            if constexpr (requires { kernel.is_mean(0); }) {
                const auto values = evaluate.own(zeros.data());
                for (Index i = 0; i < size; ++i) out[tracks[i]] = values.data()[i];
            } else {
                for (Index i = 0; i < size; i += kRows) {
                    typename Kernel::Lanes values[kRows];
                    evaluate(records, tracks + i, size - i, values);
                    for (Index r = 0; r < std::min(kRows, size - i); ++r) out[tracks[i + r]] = values[r].data()[i + r];
                }
            }
        }
    });
}

}  // namespace affetto
