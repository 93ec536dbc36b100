// The GPU's Gram driver. python/affetto/kernels/cuda compiles it for one kernel, shape and precision, after defining
// AFFETTO_KERNEL as the expression that makes the kernel from `q`.
#pragma once

#include "affetto/kernels/histogram.hpp"
#include "affetto/kernels/hmm.hpp"
#include "affetto/kernels/markov.hpp"
#include "affetto/kernels/mixture.hpp"
#include "affetto/layouts/warp.hpp"

#ifndef X_WARPS
#define X_WARPS 4
#endif
#ifndef X_BLOCKS
#define X_BLOCKS 1
#endif

namespace affetto {

constexpr auto make_kernel([[maybe_unused]] double q) { return AFFETTO_KERNEL; }

using Kernel = decltype(make_kernel(1));
using Real = Kernel::Real;
constexpr int kPairs = Kernel::Layout::kPairs, kRows = kRowsOf<Kernel>, kWarps = X_WARPS;
constexpr Index kRecordSize = make_kernel(1).record_size(), kScratchSize = make_kernel(1).scratch_size();

/// One of a tile's rows or columns. They come in the order of visiting, which puts tracks that cost alike together.
struct Track {
    double position, offset, margin;
};

/// Write the threads of a block, the rows and the columns that it serves, and the records that are interleaved.
extern "C" __global__ void describe(Index* out) {
    out[0] = kWarps * kWarpSize, out[1] = kWarps * kRows, out[2] = kPairs;
}

/// Copy the records of `count` tracks into `out` as Real, with each `lanes` of them interleaved. A block copies one
/// such group; spare lanes repeat the last track.
extern "C" __global__ void pack(const double* records, const Track* tracks, Index count, Index lanes, Real* out) {
    const unsigned width = lanes, track = blockIdx.x * width + threadIdx.x % width;
    const double* record =
        records + static_cast<Index>(tracks[track < count ? track : count - 1].position) * kRecordSize;
    out += Index{blockIdx.x} * lanes * kRecordSize;
    for (Index e = threadIdx.x / width; e < kRecordSize; e += blockDim.x / width)
        out[e * width + threadIdx.x % width] = record[e];
}

/// One tile: the log kernel plus both offsets, for the rows i and columns j with `lowest` ≤ j − i ≤ `highest`.
/// It goes to `out`, whose rows are `stride` apart, and transposed to `mirror` unless that is null.
///
/// In single precision, the pairs that it cannot serve get NaN. With `mend`, only those are computed.
/// `infinite`, unless null, is set if a value in double precision is not finite.
extern "C" __global__ void __launch_bounds__(kWarps* kWarpSize, X_BLOCKS)
    gram(const Real* __restrict__ a, const Track* __restrict__ row_tracks, Index rows, const Real* __restrict__ b,
         const Track* __restrict__ column_tracks, Index columns, Index lowest, Index highest, double q, double ceiling,
         Index mend, double* out, Index stride, double* mirror, Index* infinite) {
    // The warps of a block, and successive blocks, share their columns and so find them in the cache.
    // The shuffle shows the compiler that a warp stays together.
    const int top = __shfl_sync(kWholeWarp, blockIdx.x * kWarps + threadIdx.x / kWarpSize, 0) * kRows;
    const int lane = threadIdx.x % kPairs, j = blockIdx.y * kPairs + lane;
    if (top >= rows || j >= columns || j - top < lowest || j - top >= highest + kRows) return;
    const auto cell = [&](int i) {
        return out + static_cast<Index>(row_tracks[i].position) * stride + static_cast<int>(column_tracks[j].position);
    };

    const Real* records[kRows];
    bool wanted[kRows], suited[kRows], any = false;
    for (int r = 0; r < kRows; ++r) {
        const int i = top + r < rows ? top + r : top;
        records[r] = a + Index{i} * kRecordSize;
        wanted[r] = top + r < rows && j - i >= lowest && j - i <= highest && (!mend || *cell(i) != *cell(i));
        suited[r] = kIsDouble<Real> || suits_single(row_tracks[i].margin, column_tracks[j].margin);
        any |= wanted[r] && suited[r];
    }
    Kernel::Lanes values[kRows] = {};
    if (any) {
        Kernel::Cell scratch[kScratchSize ? kScratchSize : 1];
        const Real* own = b + Index{blockIdx.y} * kPairs * kRecordSize + lane;
        evaluate(make_kernel(q), records, reinterpret_cast<const Kernel::Column*>(own), scratch, values);
    }
    if (kPairs == 1 && threadIdx.x % kWarpSize) return;
    for (int r = 0; r < kRows; ++r) {
        if (!wanted[r]) continue;
        const Track row = row_tracks[top + r], column = column_tracks[j];
        double value = values[r].value + (row.offset + column.offset);
        if (!kIsDouble<Real> && !(suited[r] && holds_in_single(value, ceiling))) value = __longlong_as_double(-1);
        if (kIsDouble<Real> && infinite && value - value != 0) *infinite = 1;
        *cell(top + r) = value;
        if (mirror) mirror[static_cast<Index>(column.position) * rows + static_cast<int>(row.position)] = value;
    }
}

}  // namespace affetto
