// The register-tiled matrix product under the kernels and the fits.
#pragma once

#include "affetto/lanes.hpp"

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

/// sum[r][c] += Sign · left(r) right(c).
template <int Sign, class Lanes, int Height, int Width, class Left, class Right>
AFFETTO_INLINE void add_products(Lanes (&sum)[Height][Width], Left left, Right right) {
    // The shorter side is held in registers, and the longer passes through one.
    constexpr bool kTall = Height > Width;
    constexpr int kShort = kTall ? Width : Height, kLong = kTall ? Height : Width;
    Lanes held[kShort];
    AFFETTO_TILE_FOR (int s = 0; s < kShort; ++s) held[s] = kTall ? Lanes(right(s)) : Lanes(left(s));
    AFFETTO_TILE_FOR (int l = 0; l < kLong; ++l) {
        const Lanes passing = kTall ? Lanes(left(l)) : Lanes(right(l));
        AFFETTO_TILE_FOR (int s = 0; s < kShort; ++s) {
            Lanes& target = kTall ? sum[l][s] : sum[s][l];
            if constexpr (Sign > 0) {
                target = target + passing * held[s];
            } else {
                target = target - passing * held[s];
            }
        }
    }
}

/// Call `store(i, j, Σ_k a(i, k) b(k, j))` for each entry of a `rows` × `columns` product. `a` and `b` give lanes, or
/// numbers that every lane shares.
template <class Lanes = Vector, int Height = 4, int Width = kRegisters == 32 ? 4 : 3, class Left, class Right,
          class Store>
AFFETTO_FLATTEN void multiply(Index rows, Index inner, Index columns, Left a, Right b, Store store) {
    in_blocks<Width>(0, columns, [&](Index j, auto width) {
        in_blocks<Height>(0, rows, [&](Index i, auto height) {
            constexpr int kHeight = decltype(height){}(), kWidth = decltype(width){}();
            Lanes sum[kHeight][kWidth];
            AFFETTO_TILE_FOR (int r = 0; r < kHeight; ++r)
                AFFETTO_TILE_FOR (int c = 0; c < kWidth; ++c) sum[r][c] = 0.0;
            for (Index k = 0; k < inner; ++k)
                add_products<1>(sum, [&](int r) { return a(i + r, k); }, [&](int c) { return b(k, j + c); });
            AFFETTO_TILE_FOR (int r = 0; r < kHeight; ++r)
                AFFETTO_TILE_FOR (int c = 0; c < kWidth; ++c) store(i + r, j + c, sum[r][c]);
        });
    });
}

}  // namespace affetto
