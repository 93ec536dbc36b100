// The SIMD value that every kernel is written over: one independent problem in each lane.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#if defined(__GNUC__)
#define AFFETTO_INLINE inline __attribute__((always_inline))
#define AFFETTO_FLATTEN __attribute__((flatten))
#else
#define AFFETTO_INLINE __forceinline
#define AFFETTO_FLATTEN
#endif

namespace affetto {

using Index = std::int64_t;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kTiny = std::numeric_limits<double>::min();

namespace packet = Eigen::internal;
using Packet = packet::packet_traits<double>::type;
inline constexpr int kPacketSize = packet::packet_traits<double>::size;

/// `N` of the machine's vectors of doubles, used as one. Several hide the latency of a serial recursion.
template <int N>
struct Wide {
    static constexpr int kSize = N * kPacketSize;
    Packet part[N];

    Wide() = default;
    AFFETTO_INLINE Wide(double value) {
        for (int i = 0; i < N; ++i) part[i] = packet::pset1<Packet>(value);
    }

    double* data() { return reinterpret_cast<double*>(part); }
    const double* data() const { return reinterpret_cast<const double*>(part); }

#define AFFETTO_UNARY(name, operation)                                        \
    friend AFFETTO_INLINE Wide name(const Wide& x) {                          \
        Wide y;                                                               \
        for (int i = 0; i < N; ++i) y.part[i] = packet::operation(x.part[i]); \
        return y;                                                             \
    }
#define AFFETTO_BINARY(name, operation)                                                  \
    friend AFFETTO_INLINE Wide name(const Wide& a, const Wide& b) {                      \
        Wide y;                                                                          \
        for (int i = 0; i < N; ++i) y.part[i] = packet::operation(a.part[i], b.part[i]); \
        return y;                                                                        \
    }
    AFFETTO_BINARY(operator+, padd)
    AFFETTO_BINARY(operator-, psub)
    AFFETTO_BINARY(operator*, pmul)
    AFFETTO_BINARY(operator/, pdiv)
    AFFETTO_BINARY(min, pmin)
    AFFETTO_BINARY(max, pmax)
    AFFETTO_UNARY(sqrt, psqrt)
    AFFETTO_UNARY(log, plog)
    AFFETTO_UNARY(exp, pexp)
#undef AFFETTO_UNARY
#undef AFFETTO_BINARY

    AFFETTO_INLINE void operator+=(const Wide& x) { *this = *this + x; }
    AFFETTO_INLINE void operator-=(const Wide& x) { *this = *this - x; }
    AFFETTO_INLINE void operator*=(const Wide& x) { *this = *this * x; }

    /// The mantissa of `x` in [0.5, 1), with its power of two in `exponent`.
    friend AFFETTO_INLINE Wide frexp(const Wide& x, Wide& exponent) {
        Wide y;
        for (int i = 0; i < N; ++i) y.part[i] = packet::pfrexp(x.part[i], exponent.part[i]);
        return y;
    }

    /// The sum over the lanes.
    AFFETTO_INLINE double total() const {
        Packet sum = part[0];
        for (int i = 1; i < N; ++i) sum = packet::padd(sum, part[i]);
        return packet::predux(sum);
    }
    double largest() const { return *std::max_element(data(), data() + kSize); }
    double smallest() const { return *std::min_element(data(), data() + kSize); }
};

using Vector = Wide<1>;

/// Vectors needed to hold `count` doubles.
constexpr Index vectors_for(Index count) { return (count + kPacketSize - 1) / kPacketSize; }

/// `exp(x)` for the terms of a sum whose largest is 1. Stops short of the denormal numbers, which are slow.
template <class Lanes>
AFFETTO_INLINE Lanes exp_term(const Lanes& x) {
    return exp(max(x, Lanes(-300.0)));
}

/// A product of any number of positive factors, as mantissa × 2^exponent, so one logarithm serves them all.
/// `run` is how many factors may be multiplied before the range of a double is at risk.
template <class Lanes>
class Product {
public:
    explicit Product(int run = 1) : run_(run), left_(run) {}

    AFFETTO_INLINE void operator*=(const Lanes& factor) {
        mantissa *= factor;
        if (--left_ == 0) normalize();
    }

    AFFETTO_INLINE void normalize() {
        if (left_ == run_) return;
        Lanes power;
        mantissa = frexp(mantissa, power);
        exponent += power;
        left_ = run_;
    }

    AFFETTO_INLINE Lanes logarithm() {
        normalize();
        return log(mantissa) + exponent * std::numbers::ln2;
    }

    Lanes mantissa = 1.0, exponent = 0.0;

private:
    int run_, left_;
};

/// Cover [begin, end) by calls `body(start, size)`, where `size` is a compile-time constant of at most
/// `Size`.
template <int Size, class Body>
AFFETTO_INLINE void in_blocks(Index begin, Index end, Body&& body) {
    for (; begin + Size <= end; begin += Size) body(begin, std::integral_constant<int, Size>{});
    if constexpr (Size > 1) {
        if (begin < end) in_blocks<Size - 1>(begin, end, body);
    }
}

}  // namespace affetto
