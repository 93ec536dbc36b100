// The one Gram driver: packing, tiling, symmetry, threads and progress for every kernel.
//
// A track is a *record*, a flat row of doubles whose layout its kernel defines. A kernel has
//   Lanes                       the SIMD type; each lane holds another column track
//   record_size()               doubles in a record
//   scratch_size()              Lanes of working memory, or Vectors if Lanes is Single
//   operator()(a, b, scratch)   the log kernel between the record `a` and the interleaved records `b`
// and optionally
//   kRows                       `a` and the result are then arrays of that many, to reuse loads of `b`
//   kCounted                    a record starts with its number of components or states
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "affetto/parallel.hpp"

namespace affetto {

/// `count` records, and a term that each adds to its log kernels.
struct Records {
    const double* data;
    const double* offset;
    Index count;
};

namespace detail {

/// One thread's view of a kernel: the packed column tracks and the working memory.
template <class Kernel>
class Evaluator {
public:
    using Lanes = typename Kernel::Lanes;
    static constexpr int kRows = [] {
        if constexpr (requires { Kernel::kRows; }) return Kernel::kRows;
        return 1;
    }();

    explicit Evaluator(const Kernel& kernel)
        : kernel_(kernel), size_(kernel.record_size()), packed_(size_), scratch_(kernel.scratch_size()) {}

    /// Interleave the records `tracks[0..count)`; spare lanes repeat the last.
    void pack(const double* records, const Index* tracks, Index count) {
        const auto source = locate<Lanes::kSize>(records, tracks, count);
        for (Index e = 0; e < size_; ++e)
            for (int lane = 0; lane < Lanes::kSize; ++lane) packed_[e].data()[lane] = source[lane][e];
    }

    /// Log kernels between the packed tracks and up to `kRows` of the records `tracks[0..count)`.
    std::array<Lanes, kRows> operator()(const double* records, const Index* tracks, Index count) {
        const auto rows = locate<kRows>(records, tracks, count);
        if constexpr (kRows == 1) {
            return {kernel_(rows[0], packed_.data(), scratch_.data())};
        } else {
            return kernel_(rows, packed_.data(), scratch_.data());
        }
    }

private:
    template <int N>
    std::array<const double*, N> locate(const double* records, const Index* tracks, Index count) const {
        std::array<const double*, N> found;
        for (int i = 0; i < N; ++i) found[i] = records + tracks[std::min<Index>(i, count - 1)] * size_;
        return found;
    }

    const Kernel& kernel_;
    const Index size_;
    std::vector<Lanes> packed_;
    std::vector<std::conditional_t<Lanes::kSize == 1, Vector, Lanes>> scratch_;
};

/// The order in which to visit tracks: those of one size together, so that lanes carry little padding.
template <class Kernel>
std::vector<Index> visiting_order(const Kernel& kernel, const Records& records) {
    std::vector<Index> order(records.count);
    std::iota(order.begin(), order.end(), 0);
    if constexpr (requires { Kernel::kCounted; }) {
        const auto size = [&](Index track) { return records.data[track * kernel.record_size()]; };
        std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) { return size(i) < size(j); });
    }
    return order;
}

inline constexpr Index kTileColumns = 48;  // a multiple of every lane count
inline constexpr Index kTileRows = 384;

struct Tile {
    Index top, bottom, left, right;
};

/// Tiles that cover the matrix, or its upper triangle. Small problems get low tiles, to share out evenly.
inline std::vector<Tile> make_tiles(Index rows, Index columns, bool symmetric, int threads) {
    Index height = kTileRows;
    while (height > 12 && rows * columns < 48 * threads * height * kTileColumns) height /= 2;
    std::vector<Tile> tiles;
    for (Index top = 0; top < rows; top += height) {
        for (Index left = 0; left < columns; left += kTileColumns) {
            const Index right = std::min(left + kTileColumns, columns);
            const Index bottom = std::min(top + height, symmetric ? right : rows);
            if (top < bottom) tiles.push_back({top, bottom, left, right});
        }
    }
    return tiles;
}

}  // namespace detail

/// Fill `out`, (a.count, b.count) and row-major, with the log kernel plus both offsets. With `symmetric`,
/// `b` is `a` and half the work is saved. A value does not depend on its tile, lane or thread.
template <class Kernel>
void gram(const Kernel& kernel, const Records& a, const Records& b, bool symmetric, double* out,
          const Execution& execution) {
    using namespace detail;
    constexpr Index kWidth = Kernel::Lanes::kSize, kRows = Evaluator<Kernel>::kRows;
    const std::vector<Index> rows = visiting_order(kernel, a), columns = visiting_order(kernel, b);
    const std::vector<Tile> tiles = make_tiles(a.count, b.count, symmetric, execution.threads);

    parallel(std::ssize(tiles), execution, [&](Tasks& tasks) {
        Evaluator evaluate(kernel);
        std::vector<double> buffer((kTileRows + kRows) * kTileColumns);
        for (Index task; tasks.next(task);) {
            const Tile tile = tiles[task];
            const auto at = [&](Index i, Index j) { return &buffer[(i - tile.top) * kTileColumns + j - tile.left]; };
            for (Index j = tile.left; j < tile.right; j += kWidth) {
                const Index bottom = symmetric ? std::min(tile.bottom, j + kWidth) : tile.bottom;
                evaluate.pack(b.data, &columns[j], tile.right - j);
                for (Index i = tile.top; i < bottom; i += kRows) {
                    if (i % 32 == 0 && !tasks.proceed()) return;
                    const auto values = evaluate(a.data, &rows[i], bottom - i);
                    for (int r = 0; r < kRows; ++r) std::copy_n(values[r].data(), kWidth, at(i + r, j));
                }
            }
            for (Index i = tile.top; i < tile.bottom; ++i) {
                double* row = out + rows[i] * b.count;
                const double offset = a.offset[rows[i]];
                for (Index j = symmetric ? std::max(i, tile.left) : tile.left; j < tile.right; ++j)
                    row[columns[j]] = *at(i, j) += offset + b.offset[columns[j]];
            }
            for (Index j = tile.left; symmetric && j < tile.right; ++j) {
                double* row = out + columns[j] * b.count;
                for (Index i = tile.top; i < std::min(j, tile.bottom); ++i) row[rows[i]] = *at(i, j);
            }
        }
    });
}

/// Fill `out`, (count,), with each record's log kernel with itself.
template <class Kernel>
void diagonal(const Kernel& kernel, const double* records, Index count, double* out, const Execution& execution) {
    constexpr Index kWidth = Kernel::Lanes::kSize, kRows = detail::Evaluator<Kernel>::kRows;
    const std::vector<Index> order = detail::visiting_order(kernel, {records, nullptr, count});
    parallel((count + kWidth - 1) / kWidth, execution, [&](Tasks& tasks) {
        detail::Evaluator evaluate(kernel);
        for (Index task; tasks.next(task);) {
            const Index* tracks = &order[task * kWidth];
            const Index size = std::min(kWidth, count - task * kWidth);
            evaluate.pack(records, tracks, size);
            for (Index i = 0; i < size; i += kRows) {
                const auto values = evaluate(records, tracks + i, size - i);
                for (Index r = 0; r < std::min(kRows, size - i); ++r) out[tracks[i + r]] = values[r].data()[i + r];
            }
        }
    });
}

}  // namespace affetto
