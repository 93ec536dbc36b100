// The kernels of gaussian.hpp for matrices that fit in registers. Their size is fixed at compile time, and their
// factorisation is unrolled whole.
#pragma once

#include "affetto/kernels/kernel.hpp"

namespace affetto {

/// A product of pivots, taken in groups with no check of their range. `Count` of them come between calls of `close`.
template <class Lanes, int Count>
class Determinant {
    using Real = typename Lanes::Real;
    static constexpr int kGroup = std::min(Count, kIsDouble<Real> ? 11 : 4);

public:
    /// The least `run` (see Product) that allows such groups. A run of 9 doubles leaves room for two more.
    static constexpr int kRun = std::min(kGroup, 9);

    AFFETTO_INLINE explicit Determinant(int run) : product_(std::max(1, run / kGroup)) {}

    /// Multiply by `factor`, a product of `count` pivots.
    AFFETTO_INLINE void take(const Lanes& factor, int count = 1) {
        if (held_ + count > kGroup) close();
        require_positive(factor);
        group_ *= factor, held_ += count;
    }
    AFFETTO_INLINE void require_positive(const Lanes& pivot) { least_ = min(least_, pivot); }
    AFFETTO_INLINE void close() { product_ *= group_, group_ = 1.0, held_ = 0; }

    /// NaN unless all the pivots were positive.
    AFFETTO_INLINE Lanes logarithm() {
        return product_.logarithm() + where_less(0.0, least_, 0.0, Format<Real>::Limits::quiet_NaN());
    }

private:
    Product<Lanes> product_;
    Lanes group_ = 1.0, least_ = 1.0;
    int held_ = 0;
};

/// The LDLᵀ factorisation of an N × N matrix M, a row at a time. With `Solves`, `distance` becomes xᵀM⁻¹x.
template <class Lanes, int N, bool Solves = true>
struct Elimination {
    Lanes unit[N][N], pivots[N], inverse[N], solved[N], distance = 0.0;

    /// `entry(i, j)` gives the lower triangle, and `x` is entry i of the vector.
    template <class Entry, class Determinant>
    AFFETTO_INLINE void add_row(int i, Entry entry, const Lanes& x, Determinant& determinant) {
        constexpr bool kEndsInPair = !Solves && N > 1;  // the last 2 × 2 determinant needs no division
        Lanes row[N], pivot = entry(i, i);
        solved[i] = x;
        AFFETTO_TILE_FOR (int j = 0; j < i; ++j) {
            row[j] = entry(i, j);
            AFFETTO_TILE_FOR (int k = 0; k < j; ++k) row[j] -= row[k] * unit[j][k];
            if (kEndsInPair && j == N - 2) return determinant.take(pivot * pivots[j] - row[j] * row[j], 2);
            unit[i][j] = row[j] * inverse[j];
            pivot -= unit[i][j] * row[j];
            solved[i] -= unit[i][j] * solved[j];
        }
        pivots[i] = pivot, inverse[i] = loaded_once(1.0 / pivot);
        distance += solved[i] * solved[i] * inverse[i];
        kEndsInPair&& i == N - 2 ? determinant.require_positive(pivot) : determinant.take(pivot);
    }
};

/// `FullGaussian` for order 0 and `D` dimensions.
template <class Layout_, int D>
struct SmallGaussian {
    AFFETTO_KERNEL_TYPES(Layout_);
    using Pivots = Determinant<Lanes, D>;
    double q;
    int run;

    constexpr Index record_size() const { return D * (1 + D); }
    constexpr double work() const { return D * D * (3 + D / 6.0); }
    constexpr Index scratch_size() const { return 0; }
    constexpr bool is_mean(Index entry) const { return entry < D; }

    AFFETTO_FLATTEN Lanes operator()(const Real* a, const Lanes* b, Lanes*) const {
        Pivots determinant(run);
        Elimination<Lanes, D> factors;
        const auto sum = [=](int i, int j) { return a[D + i * D + j] + b[D + i * D + j]; };
        AFFETTO_TILE_FOR (int i = 0; i < D; ++i) factors.add_row(i, sum, a[i] - b[i], determinant);
        determinant.close();
        return (determinant.logarithm() + factors.distance * q) * -0.5;
    }
};

/// `DiagonalAutoregression` for order `P`.
///
/// Reversing time leaves a Toeplitz matrix T as it is, so T splits into one block for the even sequences and one for
/// the odd. With lags r, their entries are r[i − j] ± r[i + j + gap]. The constant sequence is even, so
/// 1ᵀT⁻¹1 = 2 · 1ᵀE⁻¹1 for the even block E. A middle frame counts twice in E, which doubles its determinant.
template <class Layout_, int P>
struct ShortAutoregression {
    AFFETTO_KERNEL_TYPES(Layout_);
    static constexpr int kEven = P / 2 + 1, kOdd = P + 1 - kEven;
    static constexpr bool kHasMiddle = kEven > kOdd;
    using Pivots = Determinant<Lanes, P + 1>;
    Index dimension;
    double q;
    int run;

    constexpr Index record_size() const { return dimension * (P + 2); }
    constexpr double work() const { return dimension * (P + 1.0) * (P + 3); }
    constexpr Index scratch_size() const { return 0; }
    constexpr bool is_mean(Index entry) const { return entry % (P + 2) == 0; }

    AFFETTO_FLATTEN Lanes operator()(const Real* a, const Lanes* b, Lanes*) const {
        Pivots determinant(run);
        Lanes distance = 0.0;
        for (Index column = 0; column < dimension; ++column, a += P + 2, b += P + 2) {
            Lanes r[P + 1];
            AFFETTO_TILE_FOR (int k = 0; k <= P; ++k) r[k] = loaded_once(a[k + 1] + b[k + 1]);
            const auto even = [&](int i, int j) { return r[i - j] + r[i + j + (kHasMiddle ? 0 : 1)]; };
            const auto odd = [&](int i, int j) { return r[i - j] - r[i + j + (kHasMiddle ? 2 : 1)]; };
            Elimination<Lanes, kEven> evens;
            Elimination<Lanes, kOdd, false> odds;
            AFFETTO_TILE_FOR (int i = 0; i < kEven; ++i) {  // in step, so that each hides the other's divisions
                evens.add_row(i, even, 1.0, determinant);
                if (i >= kEven - kOdd) odds.add_row(i - (kEven - kOdd), odd, 0.0, determinant);
            }
            determinant.close();
            const Lanes d = a[0] - b[0];
            distance += d * d * evens.distance;
        }
        return (determinant.logarithm() - (kHasMiddle ? dimension * kLn2 : 0) + distance * (2 * q)) * -0.5;
    }
};

}  // namespace affetto
