// Keeping each track's k nearest on the GPU, as a binary heap with the farthest of them at its root.
#pragma once

#include "affetto/lanes.hpp"

namespace affetto {

struct Heap {
    double* value;
    Index* index;

    /// Among equal values the lower index is the nearer. NaN marks an empty place, and is the farthest.
    static AFFETTO_INLINE bool nearer(double value, Index index, double other_value, Index other_index) {
        return value > other_value || (value == other_value && index < other_index) ||
               (other_value != other_value && value == value);
    }

    /// Put a track in place of the root of the first `size` entries.
    AFFETTO_INLINE void replace_root(Index size, double new_value, Index new_index) const {
        Index at = 0;
        for (Index child = 1; child < size; at = child, child = 2 * at + 1) {
            child += child + 1 < size && nearer(value[child], index[child], value[child + 1], index[child + 1]);
            if (!nearer(new_value, new_index, value[child], index[child])) break;
            value[at] = value[child], index[at] = index[child];
        }
        value[at] = new_value, index[at] = new_index;
    }
};

/// Offer each row of a tile to that row's heap, a warp a row. The tile's columns are the tracks from `first` on.
extern "C" __global__ void offer(const double* __restrict__ tile, Index rows, Index columns, Index first,
                                 Index skip_diagonal, Index k, double* values, Index* indices) {
    const Index row = (Index{blockIdx.x} * blockDim.x + threadIdx.x) / kWarpSize;
    const int lane = threadIdx.x % kWarpSize;
    if (row >= rows) return;
    const Heap heap{values + row * k, indices + row * k};
    for (int j = lane; j - lane < columns; j += kWarpSize) {
        const bool present = j < columns && !(skip_diagonal && j == row);
        const double value = present ? tile[row * columns + j] : 0;
        const auto enters = [&] { return present && Heap::nearer(value, first + j, heap.value[0], heap.index[0]); };
        // Few enter once the heap is warm. They do so in turn.
        for (unsigned waiting = __ballot_sync(kWholeWarp, enters()); waiting; waiting &= waiting - 1) {
            __syncwarp();
            if (lane == __ffs(waiting) - 1 && enters()) heap.replace_root(k, value, first + j);
            __syncwarp();
        }
    }
}

/// Sort each heap, nearest first, a thread a row.
extern "C" __global__ void rank(Index rows, Index k, double* values, Index* indices) {
    const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
    if (row >= rows) return;
    const Heap heap{values + row * k, indices + row * k};
    for (Index last = k - 1; last > 0; --last) {
        const double value = heap.value[last];
        const Index index = heap.index[last];
        heap.value[last] = heap.value[0], heap.index[last] = heap.index[0];
        heap.replace_root(last, value, index);
    }
}

}  // namespace affetto
