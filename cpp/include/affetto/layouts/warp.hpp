// One pair in a warp of a GPU, in cells of 8 × 8 entries that the tensor cores multiply. Thread 4g + t holds the
// entries (g, 2t) and (g, 2t + 1) of each cell, so a warp's registers hold matrices of up to about 100 rows. lane.hpp
// describes the members.
#pragma once

#include "affetto/layouts/lane.hpp"

namespace affetto {

template <class Real_>
struct PairInWarp {
    using Real = Real_;
    using Lanes = Wide<Real>;  // the same in every thread
    using Column = Real;
    static constexpr int kPairs = 1, kHeight = 8, kWidth = 8;
#ifdef X_WR
    static constexpr int kPanelRows = X_WR, kPanelColumns = X_WC;
#elif defined(AFFETTO_IN_REGISTERS)
    static constexpr int kPanelRows = 4, kPanelColumns = 1;
#else
    static constexpr int kPanelRows = 4, kPanelColumns = 4;  // fewer loads for each product
#endif

    struct Cell {
        Real at[2];

        Cell() = default;
        AFFETTO_INLINE Cell(Lanes first, Lanes second) : at{first.value, second.value} {}
        AFFETTO_INLINE Cell(Lanes x) : Cell(x, x) {}
        AFFETTO_INLINE Cell(Real x) : Cell(x, x) {}
        AFFETTO_INLINE Lanes operator[](int e) const { return at[e]; }

        friend AFFETTO_INLINE Cell operator+(Cell a, Cell b) { return {a[0] + b[0], a[1] + b[1]}; }
        friend AFFETTO_INLINE Cell operator-(Cell a, Cell b) { return {a[0] - b[0], a[1] - b[1]}; }
        friend AFFETTO_INLINE Cell operator*(Cell a, Cell b) { return {a[0] * b[0], a[1] * b[1]}; }
        friend AFFETTO_INLINE Cell operator/(Cell a, Cell b) { return {a[0] / b[0], a[1] / b[1]}; }
        friend AFFETTO_INLINE Cell sqrt(Cell x) { return {sqrt(x[0]), sqrt(x[1])}; }
        friend AFFETTO_INLINE Cell loaded_once(Cell x) { return x; }
        AFFETTO_INLINE void operator+=(Cell x) { *this = *this + x; }
    };

    template <class Entry>
    static AFFETTO_INLINE Cell cell(Index i, Index j, Index rows, Index columns, Entry entry) {
        const auto at = [&](int e) -> Lanes {
            const Index r = i * kHeight + row(), c = j * kWidth + column(e);
            return r < rows && c < columns ? Lanes(entry(r, c)) : Lanes(0);
        };
        return {at(0), at(1)};
    }

    static AFFETTO_INLINE Cell part(const Cell* row, Index k) { return row[k]; }
    static AFFETTO_INLINE void set_part(Cell* row, Index k, Cell part) { row[k] = part; }

    static AFFETTO_INLINE Cell transposed(Cell x) {
        // Even rows first send their first entry and odd rows their second, so that two exchanges suffice.
        const int odd = position(row()) % 2;
        const Real first = from(odd ? x.at[1] : x.at[0], column(odd), row());
        const Real second = from(odd ? x.at[0] : x.at[1], column(1 - odd), row());
        return {odd ? second : first, odd ? first : second};
    }
    static AFFETTO_INLINE Cell row_sums(Cell x) { return sum_across<1, 4>(x.at[0] + x.at[1]); }
    static AFFETTO_INLINE Cell column_sums(Cell x) { return {sum_across<4, 32>(x.at[0]), sum_across<4, 32>(x.at[1])}; }
    static AFFETTO_INLINE Lanes total(Cell x) { return sum_across<1, 32>(x.at[0] + x.at[1]); }

    template <int Sign, int Height, int Width, class Left, class Right>
    static AFFETTO_INLINE void add_products(Cell (&sum)[Height][Width], Left left, Right right) {
        Cell held[Height];
        for (int r = 0; r < Height; ++r) held[r] = left(r);
        for (int c = 0; c < Width; ++c) {
            const Cell factor = right(c) * Real{Sign};
            for (int r = 0; r + 1 < Height; r += 2) add_two(sum[r][c], sum[r + 1][c], held[r], held[r + 1], factor);
            if (Height % 2) sum[Height - 1][c] = plus_product<1>(sum[Height - 1][c], held[Height - 1], factor);
        }
    }
    template <int Sign>
    static AFFETTO_INLINE Cell plus_product(Cell sum, Cell left, Cell right) {
        right = right * Real{Sign};
        if constexpr (kIsDouble<Real>) {
            ptx::multiply_add(sum.at, left.at, right.at);
        } else {
            Cell unused = 0;
            add_two(sum, unused, left, 0, right);
        }
        return sum;
    }

    struct Elimination {
        Lanes pivot[kHeight];
        Cell own_pivots, inverse;  // U⁻¹

        Elimination() = default;
        AFFETTO_INLINE Elimination(Cell x, int count) : own_pivots(1) {
            // Gauss-Jordan in place: the columns that are done hold those of U⁻¹.
            AFFETTO_UNROLL_ALWAYS
            for (int p = 0; p < kWidth; ++p) {
                pivot[p] = from(x.at[position(p) % 2], p, p);
                if (column(position(p) % 2) == p) own_pivots.at[position(p) % 2] = pivot[p].value;
                if (p + 1 >= count) continue;
                const Lanes below = from(x.at[position(p) % 2], row(), p);
                const Lanes multiple = (row() > p ? below : Lanes(0)) * (1.0 / pivot[p]);
                Cell above = {from(x.at[0], p, column(0)), from(x.at[1], p, column(1))};
                if (column(position(p) % 2) == p) above.at[position(p) % 2] = 1, x.at[position(p) % 2] = 0;
                x = x - above * multiple;
            }
            for (int e = 0; e < 2; ++e) inverse.at[e] = column(e) < row() ? x.at[e] : Real(column(e) == row());
        }

        AFFETTO_INLINE Cell pivots() const { return own_pivots; }

        template <int Height, int Width>
        AFFETTO_INLINE void apply(Cell (&x)[Height][Width], int c) const {
            Cell product[Height][1] = {};
            add_products<1>(product, [&](int r) { return x[r][c]; }, [&](int) { return inverse; });
            for (int r = 0; r < Height; ++r) x[r][c] = product[r][0];
        }
    };

private:
#if X_PERM == 1
    static constexpr unsigned logical(unsigned p) { return p / 2 + 4 * (p % 2); }
    static constexpr unsigned position(unsigned l) { return l % 4 * 2 + l / 4; }
#elif X_PERM == 2
    static constexpr unsigned logical(unsigned p) { return (p / 2) ^ 6 * (p % 2); }
    static constexpr unsigned position(unsigned l) { return (l ^ 6 * (l / 4)) * 2 + l / 4; }
#else
    static constexpr unsigned logical(unsigned p) { return p; }
    static constexpr unsigned position(unsigned l) { return l; }
#endif
    static AFFETTO_INLINE int row() { return logical(threadIdx.x % kWarpSize / 4); }
    static AFFETTO_INLINE int column(int e) { return logical(threadIdx.x % 4 * 2 + e); }

    /// The `x` of the thread that holds entry (r, c).
    static AFFETTO_INLINE Real from(Real x, int r, int c) {
        return __shfl_sync(kWholeWarp, x, 4 * position(r) + position(c) / 2);
    }

    /// The sum of `x` over the threads whose numbers differ in the bits from `First` up to, but without, `End`.
    template <int First, int End>
    static AFFETTO_INLINE Real sum_across(Real x) {
        for (int bit = First; bit < End; bit *= 2) x += __shfl_xor_sync(kWholeWarp, x, bit);
        return x;
    }

    /// c += a bᵀ and d += e bᵀ.
    static AFFETTO_INLINE void add_two(Cell& c, Cell& d, Cell a, Cell e, Cell b) {
        if constexpr (kIsDouble<Real>) {
            ptx::multiply_add(c.at, d.at, a.at, e.at, b.at);
        } else {
            // Three products of 11-bit halves give single precision. The tensor cores truncate their sums, so the
            // running sum is kept outside them.
            const auto leading = [](Cell x) {
                const auto round = [](unsigned bits) { return (bits + 0x1000) & ~0x1fffu; };
                return Cell(x[0].with_bits(round), x[1].with_bits(round));
            };
            const Cell high_a = leading(a), high_e = leading(e), high_b = leading(b);
            Cell upper = 0, lower = 0;
            ptx::rough_multiply_add(upper.at, lower.at, (a - high_a).at, (e - high_e).at, high_b.at);
            ptx::rough_multiply_add(upper.at, lower.at, high_a.at, high_e.at, (b - high_b).at);
            ptx::rough_multiply_add(upper.at, lower.at, high_a.at, high_e.at, high_b.at);
            c += upper, d += lower;
        }
    }
};

}  // namespace affetto
