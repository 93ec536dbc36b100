// A *layout* says how the matrices of a pair of tracks lie in the lanes. It cuts a matrix into *cells*, and the kernels
// are block algorithms over those cells, so that one source serves every layout. Here a cell is a single entry and
// each lane holds another pair; vector.hpp and warp.hpp spread one pair over the lanes.
#pragma once

#include "affetto/lanes.hpp"

namespace affetto {

/// The cells that `entries` take up, at `Size` entries a cell.
template <int Size>
constexpr Index cells_for(Index entries) {
    return (entries + Size - 1) / Size;
}

template <class Real_, int N = 1>
struct PairInLane {
    using Real = Real_;
    using Lanes = Wide<Real, N>;  ///< one number for each pair
    using Cell = Lanes;           ///< `kHeight` × `kWidth` entries for each pair; arithmetic is entry by entry
    using Column = typename Lanes::Stored;  ///< one entry of the `kPairs` column tracks' records
    static constexpr int kPairs = Lanes::kSize, kHeight = 1, kWidth = 1;
    /// The cells of a Cholesky factor that are computed together: as many as the registers hold.
#ifdef X_PR
    static constexpr int kPanelRows = X_PR, kPanelColumns = X_PC;
#elif defined(AFFETTO_IN_REGISTERS)
    static constexpr int kPanelRows = 1, kPanelColumns = 1;  // the factor itself takes them all
#else
    static constexpr int kPanelRows = 3, kPanelColumns = 4;
#endif

    /// Cell (i, j) of the `rows` × `columns` matrix whose entries are `entry(row, column)`, padded with zeros.
    template <class Entry>
    static AFFETTO_INLINE Cell cell(Index i, Index j, Index /*rows*/, Index /*columns*/, Entry entry) {
        return entry(i, j);
    }

    /// Of a row of cells, the `kHeight` columns from column k · `kHeight` on, as a cell.
    static AFFETTO_INLINE Cell part(const Cell* row, Index k) { return row[k]; }
    static AFFETTO_INLINE void set_part(Cell* row, Index k, const Cell& part) { row[k] = part; }

    static AFFETTO_INLINE Cell transposed(const Cell& x) { return x; }
    /// Each entry replaced by the sum of its row, or of its column.
    static AFFETTO_INLINE Cell row_sums(const Cell& x) { return x; }
    static AFFETTO_INLINE Cell column_sums(const Cell& x) { return x; }
    static AFFETTO_INLINE Lanes total(const Cell& x) { return x; }

    /// sum[r][c] += Sign · left(r) right(c)ᵀ, as matrix products.
    template <int Sign, int Height, int Width, class Left, class Right>
    static AFFETTO_INLINE void add_products(Cell (&sum)[Height][Width], Left left, Right right) {
        // The shorter side is held in registers, and the longer passes through one.
        constexpr bool kTall = Height > Width;
        constexpr int kShort = kTall ? Width : Height, kLong = kTall ? Height : Width;
        Cell held[kShort];
        for (int s = 0; s < kShort; ++s) held[s] = kTall ? Cell(right(s)) : Cell(left(s));
        for (int l = 0; l < kLong; ++l) {
            const Cell passing = kTall ? Cell(left(l)) : Cell(right(l));
            for (int s = 0; s < kShort; ++s) {
                Cell& target = kTall ? sum[l][s] : sum[s][l];
                target = plus_product<Sign>(target, passing, held[s]);
            }
        }
    }
    template <int Sign>
    static AFFETTO_INLINE Cell plus_product(const Cell& sum, const Cell& left, const Cell& right) {
        return Sign > 0 ? sum + left * right : sum - left * right;
    }

    /// A symmetric cell as U diag(pivots) Uᵀ, with U unit lower triangular. Only the first `count` pivots are wanted.
    struct Elimination {
        Lanes pivot[kHeight];

        Elimination() = default;
        AFFETTO_INLINE Elimination(const Cell& x, int /*count*/) : pivot{x} {}

        /// Each pivot in its own column, in every row.
        AFFETTO_INLINE Cell pivots() const { return pivot[0]; }

        /// x ← x U⁻ᵀ, in column `c`.
        template <int Height, int Width>
        AFFETTO_INLINE void apply(Cell (&)[Height][Width], int /*c*/) const {}
    };
};

}  // namespace affetto
