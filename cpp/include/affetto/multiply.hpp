// The register-tiled matrix product under the kernels and the fits.
#pragma once

#include "affetto/layouts/lane.hpp"

namespace affetto {

/// A matrix in someone else's memory, with its strides in elements.
template <class T>
struct Strided {
    const T* data;
    Index row_stride, column_stride;

    AFFETTO_INLINE Strided(const T* data, Index row_stride, Index column_stride = 1)
        : data(data), row_stride(row_stride), column_stride(column_stride) {}
    AFFETTO_INLINE const T& operator()(Index i, Index j) const { return data[i * row_stride + j * column_stride]; }
};

/// Call `store(i, j, Σ_k a(i, k) b(k, j))` for each cell of a `rows` × `columns` product. `a` and `b` give cells, or
/// numbers that every lane shares. Each cell of `b` is given transposed, as the tensor cores want it.
template <class Layout = PairInLane<double>, class Left, class Right, class Store>
AFFETTO_FLATTEN void multiply(Index rows, Index inner, Index columns, Left a, Right b, Store store) {
    using Cell = typename Layout::Cell;
    in_blocks<3>(0, columns, [&](Index j, auto width) AFFETTO_INLINED {
        in_blocks<4>(0, rows, [&](Index i, auto height) AFFETTO_INLINED {
            Cell sum[decltype(height){}()][decltype(width){}()];
            for (int r = 0; r < height; ++r)
                for (int c = 0; c < width; ++c) sum[r][c] = 0.0;
            AFFETTO_UNROLL
            for (Index k = 0; k < inner; ++k)
                Layout::template add_products<1>(
                    sum, [&](int r) { return a(i + r, k); }, [&](int c) { return b(k, j + c); });
            for (int r = 0; r < height; ++r)
                for (int c = 0; c < width; ++c) store(i + r, j + c, sum[r][c]);
        });
    });
}

}  // namespace affetto
