// Takes the place of the real ptx.hpp, and gives the rest of CUDA that the kernels use, so that a C++ compiler can
// build the GPU's code for the processor. The 32 threads of a warp are coroutines that take turns at each exchange.
#pragma once

#include <math.h>
#include <ucontext.h>

#include <array>
#include <bit>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#define __global__
#define __launch_bounds__(...)

inline thread_local struct {
    unsigned x, y;
} threadIdx, blockIdx, blockDim;

namespace emulated {

struct Warp {
    static constexpr int kStackBytes = 1 << 20;
    std::function<void()> body;
    ucontext_t scheduler, thread[32];
    bool finished[32];
    unsigned exchanges[32];
    std::vector<char> stacks = std::vector<char>(32 * kStackBytes);
};
inline thread_local Warp warp;

inline int lane() { return threadIdx.x % 32; }

/// Every thread's `value`, once all have given theirs.
template <class T>
const std::array<T, 32>& exchange(const T& value) {
    static thread_local std::array<T, 32> given[2];  // a thread may give its next before the others have read these
    auto& values = given[warp.exchanges[lane()]++ % 2];
    values[lane()] = value;
    swapcontext(&warp.thread[lane()], &warp.scheduler);
    return values;
}

inline void run_warp(unsigned first, int count) {
    for (int t = 0; t < count; ++t) {
        getcontext(&warp.thread[t]);
        warp.thread[t].uc_stack = {.ss_sp = &warp.stacks[t * Warp::kStackBytes], .ss_size = Warp::kStackBytes};
        warp.thread[t].uc_link = &warp.scheduler;
        makecontext(&warp.thread[t], [] { warp.body(), warp.finished[lane()] = true; }, 0);
        warp.finished[t] = false, warp.exchanges[t] = 0;
    }
    for (int left = count; left;) {
        for (int t = 0; t < count; ++t) {
            if (warp.finished[t]) continue;
            threadIdx.x = first + t;
            swapcontext(&warp.scheduler, &warp.thread[t]);
            left -= warp.finished[t];
        }
    }
}

/// `words` holds the grid's two sizes, the threads of a block, and the arguments, which all have 8 bytes.
template <class... Arguments>
void launch(void (*function)(Arguments...), const std::uint64_t* words) {
    warp.body = [=] {
        [&]<std::size_t... I>(std::index_sequence<I...>) {
            function(std::bit_cast<Arguments>(words[3 + I])...);
        }(std::index_sequence_for<Arguments...>{});
    };
    blockDim.x = words[2];
    for (blockIdx.y = 0; blockIdx.y < words[1]; ++blockIdx.y)
        for (blockIdx.x = 0; blockIdx.x < words[0]; ++blockIdx.x)
            for (unsigned first = 0; first < blockDim.x; first += 32)
                run_warp(first, std::min(32u, blockDim.x - first));
}

/// `x` with all but the leading `bits` of its fraction cleared.
inline double cut(double x, int bits) {
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & ~0ull << (52 - bits));
}

template <class Real>
void multiply_add(Real (&c)[2], const Real (&a)[2], const Real (&b)[2], int bits) {
    const auto& all = exchange(std::array{cut(a[0], bits), cut(a[1], bits), cut(b[0], bits), cut(b[1], bits)});
    for (int e = 0; e < 2; ++e) {
        double sum = c[e];
        for (int k = 0; k < 8; ++k)
            sum += all[lane() / 4 * 4 + k / 2][k % 2] * all[(lane() % 4 * 2 + e) * 4 + k / 2][2 + k % 2];
        c[e] = sizeof(Real) == 4 ? cut(sum, 23) : sum;
    }
}

}  // namespace emulated

template <class T>
T __shfl_sync(unsigned, T x, int lane) {
    return emulated::exchange(x)[lane];
}
template <class T>
T __shfl_xor_sync(unsigned, T x, int bits) {
    return emulated::exchange(x)[emulated::lane() ^ bits];
}
inline void __syncwarp() { emulated::exchange(0); }
inline unsigned __ballot_sync(unsigned, bool vote) {
    unsigned votes = 0;
    for (int lane = 0; const bool yes : emulated::exchange(vote)) votes |= unsigned{yes} << lane++;
    return votes;
}
inline int __ffs(unsigned x) { return x ? std::countr_zero(x) + 1 : 0; }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }

namespace affetto::ptx {

template <class Real>
Real rough_reciprocal(Real x) {
    return emulated::cut(1.0 / x, sizeof x == 8 ? 20 : 23);
}
template <class Real>
Real rough_inverse_root(Real x) {
    return emulated::cut(1.0 / sqrt(x), sizeof x == 8 ? 20 : 22);
}
template <class T>
const T* loaded_anew(const T* pointer) {
    return pointer;
}

inline void multiply_add(double (&c)[2], const double (&a)[2], const double (&b)[2]) {
    emulated::multiply_add(c, a, b, 52);
}
inline void multiply_add(double (&c)[2], double (&d)[2], const double (&a)[2], const double (&e)[2],
                         const double (&b)[2]) {
    multiply_add(c, a, b), multiply_add(d, e, b);
}
inline void rough_multiply_add(float (&c)[2], float (&d)[2], const float (&a)[2], const float (&e)[2],
                               const float (&b)[2]) {
    emulated::multiply_add(c, a, b, 10), emulated::multiply_add(d, e, b, 10);
}

}  // namespace affetto::ptx
