// Arithmetic on lanes that the kernels and the fits share, and loops in blocks of a fixed size.
#pragma once

#include <bit>
#include <cmath>

#include "affetto/wide.hpp"

namespace affetto {

/// `exp(x)` for x ≤ 0, the terms of a sum whose largest is 1; it stops well short of the slow denormal numbers.
/// With no special cases to serve it is twice as fast as Eigen's. Relative error 1e-14 in double precision.
template <class Lanes>
AFFETTO_INLINE Lanes exp_term(const Lanes& value) {
    using Real = typename Lanes::Real;
    using Bits = typename Format<Real>::Bits;
    constexpr int kShift = Format<Real>::kFractionBits, kTerms = kIsDouble<Real> ? 12 : 8;
    constexpr Real kLeast = kIsDouble<Real> ? -300 : -40;
    constexpr Real kRound = (Bits{3} << (kShift - 1)) + Format<Real>::kBias;  // leaves the biased power in the low bits
    const Lanes x = max(value, Lanes(kLeast)), shifted = x * (1 / kLn2) + kRound;
    const Lanes r = x - (shifted - kRound) * kLn2, square = r * r;
    constexpr double kInverseFactorial[] = {1.0,         1.0,          1.0 / 2,       1.0 / 6,
                                            1.0 / 24,    1.0 / 120,    1.0 / 720,     1.0 / 5040,
                                            1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800};
    Lanes even = kInverseFactorial[kTerms - 2], odd = kInverseFactorial[kTerms - 1];
    for (int k = kTerms - 4; k >= 0; k -= 2) {
        even = even * square + kInverseFactorial[k];
        odd = odd * square + kInverseFactorial[k + 1];
    }
    return (even + odd * r) * shifted.with_bits([](auto bits) { return bits << kShift; });
}

/// The natural logarithm, to a few units in the last place. It is faster than Eigen's, which also
/// takes a denormal number for the smallest normal one.
template <class Real, int N>
AFFETTO_INLINE Wide<Real, N> log(const Wide<Real, N>& x) {
    using Lanes = Wide<Real, N>;
    using F = Format<Real>;
    using Bits = typename F::Bits;
    constexpr int kShift = F::kFractionBits, kTerms = kIsDouble<Real> ? 10 : 5;
    constexpr Bits kOne = Bits{F::kBias} << kShift, kWhole = Bits{F::kBias + kShift} << kShift;
    constexpr Bits kLow = std::bit_cast<Bits>(static_cast<Real>(std::numbers::sqrt2 / 2));
    // x = m 2^e with m from √½ to √2, and log m = 2 atanh z.
    const Lanes e = x.with_bits([](auto bits) { return (bits + (kOne - kLow)) >> kShift | Bits{kWhole}; }) -
                    static_cast<Real>((Bits{1} << kShift) + F::kBias);
    const Lanes m = x.with_bits([](auto bits) { return ((bits - kLow) & ((Bits{1} << kShift) - 1)) + kLow; });
    const Lanes z = (m - 1.0) / (m + 1.0), square = z * z;
    Lanes series = 2.0 / (2 * kTerms - 1);
    for (int k = kTerms - 2; k >= 0; --k) series = multiply_add(series, square, 2.0 / (2 * k + 1));
    Lanes result = multiply_add(e, kLn2, z * series);
    const Lanes unusual = where_less(x, F::kTiny, 1.0, where_less(x, F::kHuge, 0.0, 1.0));
    if (unusual.total() > 0) [[unlikely]] {
        for (int i = 0; i < Lanes::kSize; ++i)
            if (unusual.data()[i] > 0) result.data()[i] = std::log(x.data()[i]);
    }
    return result;
}

/// A product of any number of positive factors, as mantissa × 2^exponent, so one logarithm serves them all.
/// `run` is how many factors may be multiplied before the range of the lanes is at risk.
template <class Lanes>
class Product {
public:
    AFFETTO_INLINE explicit Product(int run = 1) : run_(run), left_(run) {}

    AFFETTO_INLINE void operator*=(const Lanes& factor) {
        mantissa *= factor;
        if (--left_ == 0) normalize();
    }

    AFFETTO_INLINE void normalize() {
        if (left_ == run_) return;
        // Multiplying by a power of two is exact, and keeps a zero or a NaN.
        using F = Format<typename Lanes::Real>;
        using Bits = typename F::Bits;
        constexpr int kShift = F::kFractionBits;
        constexpr Bits kExponentBits = Bits{2 * F::kBias + 1} << kShift;
        constexpr Bits kWhole = Bits{F::kBias + kShift} << kShift;  // 2^kShift, whose low bits count in ones
        const Lanes size = max(mantissa, Lanes(F::kTiny));
        mantissa *= size.with_bits([](auto bits) { return ~bits & Bits{kExponentBits}; });
        exponent += size.with_bits([](auto bits) { return bits >> kShift | Bits{kWhole}; }) -
                    static_cast<double>((Bits{1} << kShift) + F::kBias + 1);
        left_ = run_;
    }

    AFFETTO_INLINE Lanes logarithm() {
        normalize();
        return log(mantissa) + exponent * kLn2;
    }

    Lanes mantissa = 1.0, exponent = 0.0;

private:
    int run_, left_;
};

/// A number that is known at compile time.
template <int N>
struct Constant {
    constexpr operator int() const { return N; }
    constexpr int operator()() const { return N; }
};

/// Cover [begin, end) by calls `body(start, size)`, where `size` is a `Constant` of at most `Size`.
template <int Size, class Body>
AFFETTO_INLINE void in_blocks(Index begin, Index end, Body&& body) {
    for (; begin + Size <= end; begin += Size) body(begin, Constant<Size>{});
    if constexpr (Size > 1) {
        if (begin < end) in_blocks<Size - 1>(begin, end, body);
    }
}

/// The sum of a row-major matrix, lane by lane. Each row is added in order, so padding it with zeros changes no bit.
template <class Lanes>
AFFETTO_INLINE Lanes total(const Lanes* values, Index rows, Index columns = 1) {
    Lanes sum[4] = {0.0, 0.0, 0.0, 0.0};
    in_blocks<4>(0, rows, [&](Index i, auto height) {
        for (Index j = 0; j < columns; ++j)
            for (int r = 0; r < height; ++r) sum[r] += values[(i + r) * columns + j];
    });
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

}  // namespace affetto
