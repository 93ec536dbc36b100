// The GPU instructions that have no C++ name. tests/emulated_card has a twin of this file for the processor.
#pragma once

namespace affetto::ptx {

/// 1/x and 1/sqrt(x) to at least 20 bits, in one instruction.
__forceinline__ double rough_reciprocal(double x) {
    asm("rcp.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}
__forceinline__ float rough_reciprocal(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}
__forceinline__ double rough_inverse_root(double x) {
    asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
    return x;
}
__forceinline__ float rough_inverse_root(float x) {
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
}

/// `pointer`, of which the compiler then knows nothing, so that it cannot move loads out of a loop.
template <class T>
__forceinline__ const T* loaded_anew(const T* pointer) {
    asm volatile("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

// The tensor cores' products, from compute capability 8.0. Each argument is an 8 × 8 matrix, of which thread 4g + t
// holds the entries (g, 2t) and (g, 2t + 1). The instructions expect a factor's columns in another order, but as both
// factors are then permuted alike, the sum is the same.

/// c += a bᵀ.
__forceinline__ void multiply_add(double (&c)[2], const double (&a)[2], const double (&b)[2]) {
    for (int e = 0; e < 2; ++e)
        asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
            : "+d"(c[0]), "+d"(c[1])
            : "d"(a[e]), "d"(b[e]));
}

/// c += a bᵀ and d += e bᵀ. Compute capability 9.0 does both in the time of one.
__forceinline__ void multiply_add(double (&c)[2], double (&d)[2], const double (&a)[2], const double (&e)[2],
                                  const double (&b)[2]) {
#if __CUDA_ARCH__ >= 900 && !defined(X_NO16)
    for (int k = 0; k < 2; ++k)
        asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+d"(c[0]), "+d"(c[1]), "+d"(d[0]), "+d"(d[1])
            : "d"(a[k]), "d"(e[k]), "d"(b[k]));
#else
    multiply_add(c, a, b);
    multiply_add(d, e, b);
#endif
}

/// The same in TensorFloat-32, which reads only the leading 11 bits of each factor.
__forceinline__ void rough_multiply_add(float (&c)[2], float (&d)[2], const float (&a)[2], const float (&e)[2],
                                        const float (&b)[2]) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(d[0]), "+f"(d[1])
        : "r"(__float_as_uint(a[0])), "r"(__float_as_uint(e[0])), "r"(__float_as_uint(a[1])),
          "r"(__float_as_uint(e[1])), "r"(__float_as_uint(b[0])), "r"(__float_as_uint(b[1])));
}

}  // namespace affetto::ptx
