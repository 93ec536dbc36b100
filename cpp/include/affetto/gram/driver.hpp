// The Gram driver: packing, tiling, symmetry, threads and progress for every kernel.
#pragma once

#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "affetto/gram/evaluator.hpp"
#include "affetto/parallel.hpp"

namespace affetto {

namespace detail {

inline constexpr Index kTileColumns = 48;  // a multiple of every lane count
inline constexpr Index kTileRows = 384;

struct Tile {
    Index top, bottom, left, right;
};

/// Tiles that cover the matrix, or its upper triangle. Small problems get low tiles, to share out evenly, and so do
/// large records, for a tile's rows to stay in the last cache. The smallest get tiles only as wide as the `lanes`.
inline std::vector<Tile> make_tiles(Index rows, Index columns, Index record_size, Index lanes, bool symmetric,
                                    int threads) {
    constexpr Index kCachedNumbers = 1 << 20;
    Index height = kTileRows;
    while (height > 48 && height * record_size > kCachedNumbers) height /= 2;
    while (height > 12 && rows * columns < 48 * threads * height * kTileColumns) height /= 2;
    const Index width = (rows / height + 1) * columns < 8 * threads * kTileColumns ? lanes : kTileColumns;
    std::vector<Tile> tiles;
    for (Index top = 0; top < rows; top += height) {
        for (Index left = 0; left < columns; left += width) {
            const Index right = std::min(left + width, columns);
            const Index bottom = std::min(top + height, symmetric ? right : rows);
            if (top < bottom) tiles.push_back({top, bottom, left, right});
        }
    }
    return tiles;
}

/// The margin that suits single precision beside each of `records` that can.
inline double ample_margin(const Records& records) {
    double ample = 0;
    for (Index i = 0; records.margin && i < records.count; ++i)
        if (records.margin[i] > -kInfinity) ample = std::max(ample, -records.margin[i]);
    return ample;
}

/// `value`, from single precision, where that serves the pair, and `kMissing` elsewhere. The two tracks' `margin`,
/// which kernels/single.py derives, must leave room for the rounding errors. And with its `offset` the value must be
/// finite, and under the `ceiling` above which it could not be told from a duplicate's.
AFFETTO_INLINE Vector served(Vector value, const Vector& offset, const Vector& margin, double ceiling) {
    const Vector whole = value + offset;
    value = where_less(-kInfinity, whole, where_less(whole, ceiling, value, kMissing), kMissing);
    return where_less(-kTiny, margin, value, kMissing);
}

/// One side of the matrix: its records, and the order in which they are visited.
struct Side : Records {
    std::vector<Index> order;
    std::vector<Index> run_end;  ///< for each place in the order, where its run of consecutive tracks ends

    Side(const Records& records, std::vector<Index> tracks)
        : Records(records), order(std::move(tracks)), run_end(count) {
        for (Index k = count - 1; k >= 0; --k)
            run_end[k] = k + 1 < count && order[k + 1] == order[k] + 1 ? run_end[k + 1] : k + 1;
    }

    /// Write `value(k)` to the track's entry of `row`, for the places k from `begin` up to `end`. A run is written in
    /// whole vectors, which lets the processor wait for more cache lines at once.
    template <class Value>
    void scatter(double* row, Index begin, Index end, Value value) const {
        while (begin < end) {
            const Index length = std::min(end, run_end[begin]) - begin;
            double* __restrict const to = row + order[begin];
            for (Index k = 0; k < length; ++k) to[k] = value(begin + k);
            begin += length;
        }
    }
};

/// One thread's tile of log kernels, without their offsets.
class TileValues {
public:
    TileValues(const Side& a, const Side& b, bool symmetric, Tasks& tasks)
        : a_(a), b_(b), symmetric_(symmetric), tasks_(tasks) {}

    void move_to(Tile tile) {
        tile_ = tile;
        values_.resize(std::max<Index>(std::ssize(values_), (tile.bottom - tile.top) * kTileColumns));
        for (Index c = 0; c < kTileColumns; ++c) {  // spare columns repeat the last, as spare lanes do
            const Index track = b_.order[std::min(tile.left + c, tile.right - 1)];
            offset_[c] = b_.offset[track], margin_[c] = b_.margin ? b_.margin[track] : 0;
        }
    }

    void compute(Evaluator<double>& in_double) {
        each_group(
            in_double, a_.data, [](auto...) { return true; },
            [](Index, Index, Index count, const double* values, double* out) {
                for (Index lane = 0; lane < count; lane += kPacketSize) store(out + lane, load(values + lane));
            });
    }

    /// In single precision where that serves, and in double elsewhere. `rounded` holds the rows' records as floats.
    void compute(Evaluator<double>& in_double, Evaluator<float>& in_single, const float* rounded, double ceiling) {
        Vector all = 0.0;  // the sum of the values, which is NaN if one is missing
        each_group(
            in_single, rounded,
            [&](Index track, Index c, Index count, double* out) {
                const auto suits = [own = a_.margin[track]](double other) { return own + other >= 0; };
                if (std::any_of(margin_ + c, margin_ + c + count, suits)) return true;
                std::fill_n(out, count, kMissing), all = kMissing;
                return false;
            },
            [&](Index track, Index c, Index count, const float* values, double* out) {
                const double offset = a_.offset[track], margin = a_.margin[track];
                for (Index lane = 0; lane < count; lane += kPacketSize) {
                    const Vector value = served(converted<double>(values + lane), offset + load(offset_ + c + lane),
                                                margin + load(margin_ + c + lane), ceiling);
                    store(out + lane, value), all += value;
                }
            });
        if (!std::isnan(all.total())) return;
        if (symmetric_ && ceiling < kInfinity)  // a track's normalised value with itself is 0
            for (Index i = std::max(tile_.top, tile_.left); i < std::min(tile_.bottom, tile_.right); ++i)
                values_[(i - tile_.top) * kTileColumns + i - tile_.left] = -2 * offset_[i - tile_.left];
        each_group(
            in_double, a_.data,
            [](Index, Index, Index count, const double* out) {
                Vector sum = 0.0;
                for (Index lane = 0; lane < count; lane += kPacketSize) sum += load(out + lane);
                return std::isnan(sum.total());
            },
            [](Index, Index, Index count, const double* values, double* out) {
                for (Index lane = 0; lane < count; ++lane) {
                    // Both are loaded first: GCC 12 gives the masked loads of a conditional one the wrong masks.
                    const double kept = out[lane], mended = values[lane];
                    out[lane] = std::isnan(kept) ? mended : kept;
                }
            });
    }

    /// Add the offsets, and write the tile and its mirror image into the matrix. No value is left above `most`.
    void write(double* out, double most) {
        const Tile tile = tile_;
        double* const values = values_.data();
        for (Index i = tile.top; i < tile.bottom; ++i) {
            double* const row = values + (i - tile.top) * kTileColumns;
            const double offset = a_.offset[a_.order[i]];
            for (Index c = 0; c < kTileColumns; ++c) row[c] = std::min(row[c] + (offset + offset_[c]), most);
            b_.scatter(out + a_.order[i] * b_.count, symmetric_ ? std::max(i, tile.left) : tile.left, tile.right,
                       [=](Index j) { return row[j - tile.left]; });
        }
        for (Index j = tile.left; symmetric_ && j < tile.right; ++j)
            a_.scatter(out + b_.order[j] * b_.count, tile.top, std::min(j, tile.bottom),
                       [=](Index i) { return values[(i - tile.top) * kTileColumns + j - tile.left]; });
    }

private:
    /// For each row track and each group of `count` columns from c on, whose values are at `out`: if
    /// `wanted(track, c, count, out)`, evaluate them and call `keep(track, c, count, values, out)`.
    template <class Real, class Wanted, class Keep>
    void each_group(Evaluator<Real>& evaluate, const Real* records, Wanted wanted, Keep keep) {
        constexpr Index kRows = Evaluator<Real>::kRows;
        const Index pairs = evaluate.pairs;
        const Tile tile = tile_;
        for (Index j = tile.left; j < tile.right; j += pairs) {
            const Index bottom = symmetric_ ? std::min(tile.bottom, j + pairs) : tile.bottom, c = j - tile.left;
            bool packed = false;
            for (Index i = tile.top; i < bottom;) {
                Index tracks[kRows], count = 0;
                double* out[kRows];
                for (; i < bottom && count < kRows; ++i) {
                    tracks[count] = a_.order[i], out[count] = &values_[(i - tile.top) * kTileColumns + c];
                    if (wanted(tracks[count], c, pairs, out[count])) ++count;
                }
                if (!count) break;
                if (!tasks_.proceed()) return;
                if (!std::exchange(packed, true)) evaluate.pack(b_.data, &b_.order[j], tile.right - j);
                const Real* const values = evaluate(records, tracks, count);
                for (Index k = 0; k < count; ++k) keep(tracks[k], c, pairs, values + k * pairs, out[k]);
            }
        }
    }

    const Side &a_, &b_;
    const bool symmetric_;
    Tasks& tasks_;
    Tile tile_{};
    std::vector<double> values_;
    double offset_[kTileColumns]{}, margin_[kTileColumns]{};  // of the columns
};

}  // namespace detail

/// Fill `out`, (a.count, b.count) and row-major, with the log kernel plus both offsets. With `symmetric`,
/// `b` is `a` and half the work is saved. A value does not depend on its tile, lane or thread.
///
/// If the records have margins, `single`, the same kernel in single precision, gives the values that it can.
/// `ceiling` (see `served`) is finite if the offsets normalise the kernel, and infinite otherwise. Rounding
/// then lifts no value above 0.
inline void gram(const AnyKernel<double>& kernel, const AnyKernel<float>& single, const Records& a, const Records& b,
                 bool symmetric, double ceiling, double* out, const Execution& execution) {
    using namespace detail;
    const Side rows{a, visiting_order(kernel, a, ample_margin(b))},
        columns{b, visiting_order(kernel, b, ample_margin(a))};
    const Index lanes = a.margin ? single.pairs : kernel.pairs;
    const Execution team = for_work(execution, kernel, (symmetric ? 0.5 : 1.0) * a.count * (b.count + lanes), b.count);
    const std::vector<Tile> tiles = make_tiles(a.count, b.count, kernel.record_size, lanes, symmetric, team.threads);
    const std::vector<float> rounded(a.data, a.data + (a.margin ? a.count * kernel.record_size : 0));

    parallel(std::ssize(tiles), team, [&](Tasks& tasks) {
        Evaluator in_double(kernel);
        std::optional<Evaluator<float>> in_single;
        if (a.margin) in_single.emplace(single);
        TileValues values(rows, columns, symmetric, tasks);
        for (Index task; tasks.next(task);) {
            values.move_to(tiles[task]);
            in_single ? values.compute(in_double, *in_single, rounded.data(), ceiling) : values.compute(in_double);
            values.write(out, ceiling < kInfinity ? 0 : kInfinity);
        }
    });
}

}  // namespace affetto
