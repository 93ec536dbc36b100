// The SIMD value that every kernel is written over: one independent problem in each lane.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <cstring>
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

    // Written out because compilers copy a struct in 16-byte pieces, which stalls the next wide load.
    AFFETTO_INLINE Wide(const Wide& other) { *this = other; }
    AFFETTO_INLINE Wide& operator=(const Wide& other) {
        for (int i = 0; i < N; ++i) part[i] = other.part[i];
        return *this;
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
#undef AFFETTO_UNARY
#undef AFFETTO_BINARY

    AFFETTO_INLINE void operator+=(const Wide& x) { *this = *this + x; }
    AFFETTO_INLINE void operator-=(const Wide& x) { *this = *this - x; }
    AFFETTO_INLINE void operator*=(const Wide& x) { *this = *this * x; }

    /// Apply `change` to the bits of each lane.
    template <class Change>
    AFFETTO_INLINE Wide with_bits(Change change) const {
        Wide y;
        for (int i = 0; i < N; ++i) {
            std::uint64_t bits[kPacketSize];
            std::memcpy(bits, &part[i], sizeof bits);
            for (auto& lane : bits) lane = change(lane);
            std::memcpy(&y.part[i], bits, sizeof bits);
        }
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

/// One lane, for a kernel that puts its vectors to another use.
struct Single {
    static constexpr int kSize = 1;
    double value;

    double* data() { return &value; }
    const double* data() const { return &value; }
};

/// `x` in a register. Left alone, x86 compilers fold the load into each use, and loads run out first.
AFFETTO_INLINE Vector loaded_once(Vector x) {
#if defined(__GNUC__) && defined(__x86_64__)
    asm("" : "+x"(x.part[0]));
#endif
    return x;
}

/// Vectors needed to hold `count` doubles.
constexpr Index vectors_for(Index count) { return (count + kPacketSize - 1) / kPacketSize; }

/// `exp(x)` for x ≤ 0, the terms of a sum whose largest is 1; it stops at exp(−300), short of the slow
/// denormal numbers. With no special cases to serve it is twice as fast as Eigen's. Relative error 1e-14.
template <class Lanes>
AFFETTO_INLINE Lanes exp_term(const Lanes& value) {
    constexpr double kRound = 0x1.8p52 + 1023;  // leaves the biased power of two in the low bits
    const Lanes x = max(value, Lanes(-300.0)), shifted = x * std::numbers::log2e + kRound;
    const Lanes r = x - (shifted - kRound) * std::numbers::ln2, square = r * r;
    constexpr double kInverseFactorial[] = {1.0,         1.0,          1.0 / 2,       1.0 / 6,
                                            1.0 / 24,    1.0 / 120,    1.0 / 720,     1.0 / 5040,
                                            1.0 / 40320, 1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800};
    Lanes even = kInverseFactorial[10], odd = kInverseFactorial[11];
    for (int k = 8; k >= 0; k -= 2) {
        even = even * square + kInverseFactorial[k];
        odd = odd * square + kInverseFactorial[k + 1];
    }
    return (even + odd * r) * shifted.with_bits([](std::uint64_t bits) { return bits << 52; });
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
        // Multiplying by a power of two is exact, and keeps a zero or a NaN.
        constexpr std::uint64_t kExponentBits = 0x7ffULL << 52, kTwoToThe52 = 0x433ULL << 52;
        const Lanes size = max(mantissa, Lanes(kTiny));
        mantissa *= size.with_bits([](std::uint64_t bits) { return ~bits & kExponentBits; });
        exponent += size.with_bits([](std::uint64_t bits) { return bits >> 52 | kTwoToThe52; }) - (0x1p52 + 1024);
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
