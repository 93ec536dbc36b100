// A GPU's lanes: the threads of a warp. Each thread sees its own lane only.
#pragma once

#include "affetto/lanes/ptx.hpp"
#include "affetto/lanes/real.hpp"

namespace affetto {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xffffffff;

/// One thread's number, with the operations of the SIMD type. `N` has no meaning here.
template <class Real_, int N = 1>
struct Wide {
    using Real = Real_;
    static constexpr int kSize = kWarpSize;
    Real value;

    /// One entry of a warp's interleaved records, seen from one thread: the next entry is a warp's width further.
    struct Stored {
        Real own, others[kWarpSize - 1];
        AFFETTO_INLINE operator Wide() const { return own; }
    };

    Wide() = default;
    AFFETTO_INLINE Wide(Real value) : value(value) {}

    friend AFFETTO_INLINE Wide operator+(Wide a, Wide b) { return a.value + b.value; }
    friend AFFETTO_INLINE Wide operator-(Wide a, Wide b) { return a.value - b.value; }
    friend AFFETTO_INLINE Wide operator*(Wide a, Wide b) { return a.value * b.value; }
    friend AFFETTO_INLINE Wide min(Wide a, Wide b) { return b.value < a.value ? b : a; }
    friend AFFETTO_INLINE Wide max(Wide a, Wide b) { return a.value < b.value ? b : a; }
    friend AFFETTO_INLINE Wide log(Wide x) { return kIsDouble<Real> ? ::log(double{x.value}) : ::logf(x.value); }
    friend AFFETTO_INLINE Wide where_less(Wide a, Wide b, Wide yes, Wide no) { return a.value < b.value ? yes : no; }
    friend AFFETTO_INLINE Wide loaded_once(Wide x) { return x; }

    // Division and roots serve normal numbers only, to the last bit or two. CUDA's own branch to handle the rest.
    friend AFFETTO_INLINE Wide operator/(Wide a, Wide b) {
        const Real rough = ptx::rough_reciprocal(b.value), error = 1 - b.value * rough;
        return a.value * (kIsDouble<Real> ? rough + rough * (error + error * error) : rough);
    }
    friend AFFETTO_INLINE Wide sqrt(Wide x) {
        const Real inverse = ptx::rough_inverse_root(x.value), rough = x.value * inverse, error = 1 - rough * inverse;
        return rough + rough * error * (Real{0.5} + Real{0.375} * error);
    }

    AFFETTO_INLINE void operator+=(Wide x) { value += x.value; }
    AFFETTO_INLINE void operator-=(Wide x) { value -= x.value; }
    AFFETTO_INLINE void operator*=(Wide x) { value *= x.value; }

    template <class Change>
    AFFETTO_INLINE Wide with_bits(Change change) const {
        if constexpr (kIsDouble<Real>) {
            return __longlong_as_double(change(__double_as_longlong(value)));
        } else {
            return __uint_as_float(change(__float_as_uint(value)));
        }
    }

    // Threads may take different paths, so these need not look at the other lanes.
    AFFETTO_INLINE Real largest() const { return value; }
    AFFETTO_INLINE Real smallest() const { return value; }
};

// See simd.hpp.
AFFETTO_INLINE Index not_counted(Index i) { return i; }
using ptx::loaded_anew;

}  // namespace affetto
