// The kernels of gaussian.hpp for matrices that fit in registers. Their size is fixed at compile time, and their
// factorisation is unrolled whole.
#pragma once

#include "affetto/kernels/kernel.hpp"

namespace affetto {

/// The LDLᵀ factorisation of matrices of up to `Largest` rows, and the product of their determinants.
template <class Lanes, int Largest>
class Elimination {
public:
    /// Pivots that are multiplied with no check of their range. `run` (see Product) must be at least this.
    static constexpr int kRun = std::min(Largest, kIsDouble<typename Lanes::Real> ? 9 : 4);

    AFFETTO_INLINE explicit Elimination(int run) : determinant_(run / kRun) {}

    /// Take in the N × N matrix M whose lower triangle is `entry(i, j)`, and return xᵀM⁻¹x.
    template <int N, class Entry, class Column>
    AFFETTO_INLINE Lanes add(Entry entry, Column x) {
        Lanes unit[N][N], inverse[N], solved[N], pivots = 1.0, distance = 0.0;
        AFFETTO_TILE_FOR (int i = 0; i < N; ++i) {
            Lanes row[N], pivot = entry(i, i);
            solved[i] = x(i);
            AFFETTO_TILE_FOR (int j = 0; j < i; ++j) {
                row[j] = entry(i, j);
                AFFETTO_TILE_FOR (int k = 0; k < j; ++k) row[j] -= row[k] * unit[j][k];
                unit[i][j] = row[j] * inverse[j];
                pivot -= unit[i][j] * row[j];
                solved[i] -= unit[i][j] * solved[j];
            }
            inverse[i] = 1.0 / pivot;
            distance += solved[i] * solved[i] * inverse[i];
            least_ = min(least_, pivot);
            pivots *= pivot;
            if ((i + 1) % kRun == 0 || i + 1 == N) determinant_ *= pivots, pivots = 1.0;
        }
        return distance;
    }

    /// NaN unless all the matrices were positive definite.
    AFFETTO_INLINE Lanes log_determinant() {
        return determinant_.logarithm() + where_less(0.0, least_, 0.0, Format<Real>::Limits::quiet_NaN());
    }

private:
    using Real = typename Lanes::Real;
    Product<Lanes> determinant_;
    Lanes least_ = 1.0;
};

/// `FullGaussian` for order 0 and `D` dimensions.
template <class Layout_, int D>
struct SmallGaussian {
    AFFETTO_KERNEL_TYPES(Layout_);
    using Factors = Elimination<Lanes, D>;
    double q;
    int run;

    constexpr Index record_size() const { return D * (1 + D); }
    constexpr double work() const { return D * D * (3 + D / 6.0); }
    constexpr Index scratch_size() const { return 0; }
    constexpr bool is_mean(Index entry) const { return entry < D; }

    AFFETTO_FLATTEN Lanes operator()(const Real* a, const Lanes* b, Lanes*) const {
        Factors factors(run);
        const Lanes distance = factors.template add<D>(
            [=](int i, int j) { return a[D + i * D + j] + b[D + i * D + j]; }, [=](int i) { return a[i] - b[i]; });
        return (factors.log_determinant() + distance * q) * -0.5;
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
    using Factors = Elimination<Lanes, kEven>;
    Index dimension;
    double q;
    int run;

    constexpr Index record_size() const { return dimension * (P + 2); }
    constexpr double work() const { return dimension * (P + 1.0) * (P + 3); }
    constexpr Index scratch_size() const { return 0; }
    constexpr bool is_mean(Index entry) const { return entry % (P + 2) == 0; }

    AFFETTO_FLATTEN Lanes operator()(const Real* a, const Lanes* b, Lanes*) const {
        Factors factors(run);
        Lanes distance = 0.0;
        for (Index column = 0; column < dimension; ++column, a += P + 2, b += P + 2) {
            Lanes r[P + 1];
            AFFETTO_TILE_FOR (int k = 0; k <= P; ++k) r[k] = a[k + 1] + b[k + 1];
            const auto even = [&](int i, int j) { return r[i - j] + r[i + j + (kHasMiddle ? 0 : 1)]; };
            const auto odd = [&](int i, int j) { return r[i - j] - r[i + j + (kHasMiddle ? 2 : 1)]; };
            const auto one = [](int) { return Lanes(1.0); };
            const Lanes d = a[0] - b[0];
            distance += d * d * factors.template add<kEven>(even, one);
            factors.template add<kOdd>(odd, one);
        }
        return (factors.log_determinant() - (kHasMiddle ? dimension * kLn2 : 0) + distance * (2 * q)) * -0.5;
    }
};

}  // namespace affetto
