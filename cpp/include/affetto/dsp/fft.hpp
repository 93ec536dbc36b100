// The Fourier transform under every kind of frames. One real signal lies in each lane.
#pragma once

#include <complex>
#include <numbers>
#include <vector>

#include "affetto/lanes.hpp"

namespace affetto::dsp {

/// A real signal of any even `size` is transformed as size/2 complex values, by decimation in frequency.
template <class Real>
class RealTransform {
public:
    using Lanes = Wide<Real>;

    explicit RealTransform(Index size) : size_(size), z_(size / 2), roots_(size), places_{0} {
        Index rest = size / 2;
        for (Index radix = 3; rest & (rest - 1); radix += 2)
            for (; rest % radix == 0; rest /= radix) radices_.push_back(radix);
        for (; rest > 1; rest /= radices_.back()) radices_.push_back(rest <= 8 ? rest : 4);

        Index span = size / 2;
        for (const Index radix : radices_) {
            const Index known = std::ssize(places_);
            span /= radix;
            places_.resize(known * radix);
            for (Index k = known; k < known * radix; ++k) places_[k] = places_[k - known] + span;
        }

        // Each root is the product of a coarse and a fine one, which saves nearly all the sines.
        constexpr Index kFine = 64;
        const auto root = [&](Index k) { return std::polar(1.0, -2 * std::numbers::pi * k / size); };
        std::complex<double> coarse, fine[kFine];
        for (Index k = 0; k < size; ++k) {
            if (k < kFine) fine[k] = root(k);
            if (k % kFine == 0) coarse = root(k);
            const auto w = coarse * fine[k % kFine];
            roots_[k] = {static_cast<Real>(w.real()), static_cast<Real>(w.imag())};
        }
    }

    /// Where sample `t` is to be put. All of them must be set before each call of `for_each_bin`.
    AFFETTO_INLINE Lanes& sample(Index t) { return t & 1 ? z_[t >> 1].imaginary : z_[t >> 1].real; }

    /// Call `put(k, 2 X_k)` for the size/2 + 1 bins, or with its conjugate for the upper half of them.
    /// X_k = E_k + w^k O_k, from the even and the odd samples' spectra.
    template <class Put>
    void for_each_bin(Put put) {
        const Index half = size_ / 2;
        Value* const z = z_.data();
        const Root* const roots = roots_.data();
        const Index* const places = places_.data();
        transform(z, half, 0);
        for (Index k = 0; 2 * k <= half; ++k) {
            const Value a = z[places[k]], b = z[places[k ? half - k : 0]];
            const Value even{a.real + b.real, a.imaginary - b.imaginary};
            const Value odd = Value{a.imaginary + b.imaginary, b.real - a.real} * roots[k];
            put(k, even + odd), put(half - k, even - odd);
        }
    }

private:
    struct Root {
        Real real, imaginary;
    };
    struct alignas(2 * sizeof(Lanes)) Value {
        Lanes real, imaginary;
        AFFETTO_INLINE Value operator+(const Value& x) const { return {real + x.real, imaginary + x.imaginary}; }
        AFFETTO_INLINE Value operator-(const Value& x) const { return {real - x.real, imaginary - x.imaginary}; }
        AFFETTO_INLINE Value operator*(Root w) const {
            return {real * w.real - imaginary * w.imaginary, real * w.imaginary + imaginary * w.real};
        }
        AFFETTO_INLINE Lanes norm() const { return real * real + imaginary * imaginary; }
    };
    static constexpr Index kCached = (16 << 10) / sizeof(Value);  ///< values that stay in the first-level cache

    /// Transform `n` values by the radices from `level` on, finishing one cached block before the next is begun.
    void transform(Value* z, Index n, Index level) {
        for (Index length = n; length > 1; length /= radices_[level++]) {
            const Index radix = radices_[level], span = length / radix;
            if (radix == 4) {
                split_in_four(z, n, span);
            } else if (radix == 8) {
                finish_eights(z, n);
            } else {
                split_by_any(z, n, span, radix);
            }
            if (n > kCached) {
                for (Index first = 0; first < n; first += span) transform(z + first, span, level + 1);
                return;
            }
        }
    }

    /// Call `put(q, bin q)` with the transform of four values.
    template <class Put>
    static AFFETTO_INLINE void four(const Value a, const Value b, const Value c, const Value d, Put put) {
        const Value even = a + c, odd = b + d, across = a - c, up{b.imaginary - d.imaginary, d.real - b.real};
        put(0, even + odd), put(1, across + up), put(2, even - odd), put(3, across - up);
    }

    /// Turn each transform of 4 `span` values into four of `span` values, one for every fourth bin.
    void split_in_four(Value* z, Index n, Index span) {
        const Index step = size_ / (4 * span);
        const Root* const roots = roots_.data();
        for (Value* p = z; p < z + n; p += 3 * span) {
            four(p[0], p[span], p[2 * span], p[3 * span], [=](int q, const Value& x) { p[q * span] = x; });
            ++p;
            for (Index j = step; j < span * step; j += step, ++p)
                four(p[0], p[span], p[2 * span], p[3 * span],
                     [=](int q, const Value& x) { p[q * span] = q ? x * roots[q * j] : x; });
        }
    }

    /// An 8 is only ever the last radix, so its roots are constants.
    static void finish_eights(Value* z, Index n) {
        constexpr Real kHalf = std::numbers::sqrt2 / 2;
        for (Value* p = z; p < z + n; p += 8) {
            const Value a = p[0] - p[4], b = p[1] - p[5], c = p[2] - p[6], d = p[3] - p[7];
            four(p[0] + p[4], p[1] + p[5], p[2] + p[6], p[3] + p[7], [p](int q, const Value& x) { p[2 * q] = x; });
            four(a, b * Root{kHalf, -kHalf}, {c.imaginary, Real{0} - c.real}, d * Root{-kHalf, -kHalf},
                 [p](int q, const Value& x) { p[2 * q + 1] = x; });
        }
    }

    void split_by_any(Value* z, Index n, Index span, Index radix) {
        const Index step = size_ / (radix * span);
        std::vector<Value> inputs(radix);
        for (Value* block = z; block < z + n; block += radix * span) {
            for (Index j = 0; j < span; ++j) {
                for (Index r = 0; r < radix; ++r) inputs[r] = block[j + r * span];
                for (Index q = 0; q < radix; ++q) {
                    Value sum = inputs[radix - 1];
                    for (Index r = radix - 2; r >= 0; --r) sum = sum * roots_[q * span * step] + inputs[r];
                    block[j + q * span] = sum * roots_[q * j * step];
                }
            }
        }
    }

    Index size_;
    std::vector<Value> z_;
    std::vector<Root> roots_;     // exp(−2πi k / size)
    std::vector<Index> radices_;  // outermost first
    std::vector<Index> places_;   // of each bin in the transformed `z_`: its index with the digits reversed
};

}  // namespace affetto::dsp
