// The register-tiled matrix product under the kernels and the fits.
#pragma once

#include "affetto/lanes.hpp"

namespace affetto {

/// A matrix in someone else's memory, with its strides in elements.
template <class T>
struct Strided {
    const T* data;
    Index row_stride, column_stride = 1;

    AFFETTO_INLINE const T& operator()(Index i, Index j) const { return data[i * row_stride + j * column_stride]; }
};

/// Call `store(i, j, Σ_k a(i, k) b(k, j))` for each entry of a `rows` × `columns` product.
/// `a` holds doubles, which every lane shares, or vectors.
template <class Left, class Store>
AFFETTO_FLATTEN void multiply(Index rows, Index inner, Index columns, Strided<Left> a, Strided<Vector> b, Store store) {
    in_blocks<3>(0, columns, [&](Index j, auto width) {
        in_blocks<4>(0, rows, [&](Index i, auto height) {
            Vector sum[height()][width()];
            for (int r = 0; r < height; ++r)
                for (int c = 0; c < width; ++c) sum[r][c] = 0.0;
            for (Index k = 0; k < inner; ++k) {
                Vector right[width()];
                for (int c = 0; c < width; ++c) right[c] = b(k, j + c);
                for (int r = 0; r < height; ++r) {
                    const Vector left = a(i + r, k);
                    for (int c = 0; c < width; ++c) sum[r][c] += left * right[c];
                }
            }
            for (int r = 0; r < height; ++r)
                for (int c = 0; c < width; ++c) store(i + r, j + c, sum[r][c]);
        });
    });
}

}  // namespace affetto
