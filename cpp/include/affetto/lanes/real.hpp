// What the processor's and the GPU's lanes share: macros, the index type and the two floating-point formats.
//
// NVRTC, which compiles the kernels for a GPU, has no standard library. So no header that it reads uses one.
#pragma once

#if defined(__GNUC__) || defined(__CUDACC_RTC__)
#define AFFETTO_INLINE inline __attribute__((always_inline))
#else
#define AFFETTO_INLINE __forceinline
#endif

#if defined(__CUDACC_RTC__)
#define AFFETTO_FLATTEN AFFETTO_INLINE
#elif defined(__GNUC__)
#define AFFETTO_FLATTEN __attribute__((flatten))
#else
#define AFFETTO_FLATTEN
#endif

// A GPU gets code for one shape, and keeps a kernel's working memory in registers if all its indices are constants.
//   AFFETTO_UNROLL          a loop over that memory, unrolled unless the shape is too large for the registers
//   AFFETTO_UNROLL_ALWAYS   a short loop of a fixed length, with a long body
//   AFFETTO_ROLLED          a loop that must stay one
//   AFFETTO_INLINED         a lambda with such loops in it
#ifdef __CUDACC_RTC__
#define AFFETTO_UNROLL_ALWAYS _Pragma("unroll")
#define AFFETTO_ROLLED _Pragma("unroll 1")
#define AFFETTO_INLINED __attribute__((always_inline))
#else
#define AFFETTO_UNROLL_ALWAYS
#define AFFETTO_ROLLED
#define AFFETTO_INLINED
#include <cstdint>
#endif

namespace affetto {

#ifdef AFFETTO_IN_REGISTERS
#define AFFETTO_UNROLL AFFETTO_UNROLL_ALWAYS
#else
#define AFFETTO_UNROLL
#endif

#ifdef __CUDACC_RTC__
inline constexpr bool kOnGpu = true;
using Index = long long;
#else
inline constexpr bool kOnGpu = false;
using Index = std::int64_t;
#endif

inline constexpr double kLn2 = 0.693147180559945309417;

/// The IEEE 754 format of `Real`. `kTiny` and `kHuge` are its smallest and largest normal numbers.
template <class Real>
struct Format;

template <>
struct Format<double> {
    using Bits = unsigned long long;
    static constexpr int kFractionBits = 52, kBias = 1023;
    static constexpr double kTiny = 0x1p-1022, kHuge = 0x1.fffffffffffffp1023;
};

template <>
struct Format<float> {
    using Bits = unsigned;
    static constexpr int kFractionBits = 23, kBias = 127;
    static constexpr double kTiny = 0x1p-126, kHuge = 0x1.fffffep127;
};

template <class Real>
inline constexpr bool kIsDouble = sizeof(Real) == 8;

}  // namespace affetto
