// `Wide`, the value that every kernel is written over: SIMD vectors, with one independent problem in each lane.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>

#ifdef __GNUC__
#define AFFETTO_INLINE inline __attribute__((always_inline))
#define AFFETTO_FLATTEN __attribute__((flatten))
#define AFFETTO_NOINLINE __attribute__((noinline))
// A loop over a tile. Unless it is unrolled whole, the tile is kept in memory and not in registers.
#define AFFETTO_TILE_FOR _Pragma("GCC unroll 20") for
#else
#define AFFETTO_INLINE __forceinline
#define AFFETTO_FLATTEN
#define AFFETTO_NOINLINE __declspec(noinline)
#define AFFETTO_TILE_FOR for
#endif

namespace affetto {

namespace packet = Eigen::internal;

/// Eigen's own type for sizes. On macOS, std::int64_t is another type of the same width, and std::min refuses the two.
using Index = Eigen::Index;

inline constexpr double kLn2 = std::numbers::ln2;

template <class Real>
inline constexpr bool kIsDouble = sizeof(Real) == 8;

/// The IEEE 754 format of `Real`. `kTiny` and `kHuge` are its smallest and largest normal numbers.
template <class Real>
struct Format {
    using Limits = std::numeric_limits<Real>;
    using Bits = std::conditional_t<kIsDouble<Real>, std::uint64_t, std::uint32_t>;
    static constexpr int kFractionBits = Limits::digits - 1, kBias = Limits::max_exponent - 1;
    static constexpr double kTiny = Limits::min(), kHuge = Limits::max();
};

/// `N` of the machine's vectors, used as one. Several hide the latency of a serial recursion.
template <class Real_, int N = 1>
struct Wide {
    using Real = Real_;
    using Packet = typename packet::packet_traits<Real>::type;
    static constexpr int kPartSize = packet::packet_traits<Real>::size, kSize = N * kPartSize;
    Packet part[N];

    Wide() = default;
    AFFETTO_INLINE Wide(Real value) {
        for (int i = 0; i < N; ++i) part[i] = packet::pset1<Packet>(value);
    }

    // Written out because compilers copy a struct in 16-byte pieces, which stalls the next wide load.
    AFFETTO_INLINE Wide(const Wide& other) { *this = other; }
    AFFETTO_INLINE Wide& operator=(const Wide& other) {
        for (int i = 0; i < N; ++i) part[i] = other.part[i];
        return *this;
    }

    Real* data() { return reinterpret_cast<Real*>(part); }
    const Real* data() const { return reinterpret_cast<const Real*>(part); }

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
#undef AFFETTO_UNARY
#undef AFFETTO_BINARY

    /// a b + c, for where the compiler would fuse another product of the expression.
    friend AFFETTO_INLINE Wide multiply_add(const Wide& a, const Wide& b, Wide c) {
        for (int i = 0; i < N; ++i) c.part[i] = packet::pmadd(a.part[i], b.part[i], c.part[i]);
        return c;
    }

    AFFETTO_INLINE void operator+=(const Wide& x) { *this = *this + x; }
    AFFETTO_INLINE void operator-=(const Wide& x) { *this = *this - x; }
    AFFETTO_INLINE void operator*=(const Wide& x) { *this = *this * x; }

    /// Apply `change` to the bits of each lane. It may get a whole vector of them.
    template <class Change>
    AFFETTO_INLINE Wide with_bits(Change change) const {
        Wide y;
        for (int i = 0; i < N; ++i) {
#ifdef __GNUC__  // GCC takes the loop below through memory in halves with AVX2, which stalls the next load
            typedef typename Format<Real>::Bits Bits __attribute__((vector_size(sizeof(Packet))));
            Bits bits;
            std::memcpy(&bits, &part[i], sizeof bits);
            bits = change(bits);
#else
            typename Format<Real>::Bits bits[kPartSize];
            std::memcpy(bits, &part[i], sizeof bits);
            for (auto& lane : bits) lane = change(lane);
#endif
            std::memcpy(&y.part[i], &bits, sizeof bits);
        }
        return y;
    }

    /// The sum over the lanes.
    AFFETTO_INLINE Real total() const {
        Packet sum = part[0];
        for (int i = 1; i < N; ++i) sum = packet::padd(sum, part[i]);
        return packet::predux(sum);
    }
    Real largest() const { return *std::max_element(data(), data() + kSize); }
    Real smallest() const { return *std::min_element(data(), data() + kSize); }

    /// `yes` in the lanes where a < b, and `no` in the others.
    friend AFFETTO_INLINE Wide where_less(const Wide& a, const Wide& b, const Wide& yes, Wide no) {
        for (int i = 0; i < N; ++i)
            no.part[i] = packet::pselect(packet::pcmp_lt(a.part[i], b.part[i]), yes.part[i], no.part[i]);
        return no;
    }

    /// `x` in a register. Left alone, x86 compilers fold the load into each use, and loads run out first.
    friend AFFETTO_INLINE Wide loaded_once(Wide x) {
#if defined(__GNUC__) && defined(__x86_64__)
        asm("" : "+v"(x.part[0]));
#endif
        return x;
    }
};

template <class Real>
AFFETTO_INLINE Wide<Real> load(const Real* from) {
    Wide<Real> x;
    x.part[0] = packet::ploadu<typename Wide<Real>::Packet>(from);
    return x;
}

template <class Real>
AFFETTO_INLINE void store(Real* to, const Wide<Real>& x) {
    packet::pstoreu(to, x.part[0]);
}

/// `load` from numbers of any precision.
template <class Real, class Other>
AFFETTO_INLINE Wide<Real> converted(const Other* from) {
    if constexpr (std::is_same_v<Other, Real>) return load(from);
    Real values[Wide<Real>::kSize];
    std::copy_n(from, Wide<Real>::kSize, values);
    return load(values);
}

/// The vector registers, which set the sizes of the tiles that are kept in them.
#ifdef __AVX512F__
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

using Vector = Wide<double>;
inline constexpr int kPacketSize = Vector::kSize;
inline constexpr double kInfinity = std::numeric_limits<double>::infinity(), kTiny = Format<double>::kTiny;

/// Vectors needed to hold `count` doubles.
constexpr Index vectors_for(Index count) { return (count + kPacketSize - 1) / kPacketSize; }

}  // namespace affetto
