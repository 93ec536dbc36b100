// Short-time power spectra summed into bands, the costly part of MFCCs. One frame lies in each lane.
#pragma once

#include <bit>
#include <cmath>
#include <span>
#include <vector>

#include "affetto/multiply.hpp"

namespace affetto {

/// A real frame of n samples is transformed as n/2 complex ones, by radix-2 steps made two to a pass.
class BandEnergy {
public:
    /// `taper` has a power of two, at least 4, of samples. `bank` is (n/2 + 1, bands).
    BandEnergy(std::span<const double> taper, Strided<double> bank, Index bands)
        : taper_(taper), bank_(bank), half_(std::ssize(taper) / 2), z_(half_), power_(half_ + 1), place_(half_) {
        for (Index k = 0; k < half_; ++k) {
            const double angle = -std::numbers::pi * static_cast<double>(k) / static_cast<double>(half_);
            roots_.push_back({std::cos(angle), std::sin(angle)});
            place_[k] = place_[k / 2] / 2 + k % 2 * (half_ / 2);
        }
        for (Index band = 0; band < bands; ++band) {
            Index low = 0, high = half_ + 1;
            while (low < high && bank(low, band) == 0) ++low;
            while (low < high && bank(high - 1, band) == 0) --high;
            supports_.push_back({low, high});
        }
    }

    /// Fill `out`, (frames, bands), for the frames that start each `hop` samples.
    AFFETTO_FLATTEN void operator()(const float* samples, Index frames, Index hop, float* out) {
        const Index bands = std::ssize(supports_);
        for (Index first = 0; first < frames; first += kPacketSize) {
            const Index count = std::min<Index>(kPacketSize, frames - first);
            load(samples + first * hop, count, hop);
            transform();
            separate();
            for (Index band = 0; band < bands; ++band) {
                Vector sum = 0.0;
                for (Index k = supports_[band].first; k < supports_[band].second; ++k)
                    sum += power_[k] * bank_(k, band);
                for (Index lane = 0; lane < count; ++lane)
                    out[(first + lane) * bands + band] = static_cast<float>(sum.data()[lane]);
            }
        }
    }

private:
    template <class T>
    struct Complex {
        T real, imaginary;
    };
    using Lanes = Complex<Vector>;

    /// (a, b) ← (a + w b, a − w b).
    static AFFETTO_INLINE void butterfly(Lanes& a, Lanes& b, Complex<double> w) {
        const Lanes sum{a.real + b.real * w.real - b.imaginary * w.imaginary,
                        a.imaginary + b.real * w.imaginary + b.imaginary * w.real};
        b = {a.real * 2.0 - sum.real, a.imaginary * 2.0 - sum.imaginary};
        a = sum;
    }

    /// Tapered samples, even ones real and odd ones imaginary, in bit-reversed order.
    void load(const float* samples, Index count, Index hop) {
        const float* frame[kPacketSize];
        for (int lane = 0; lane < kPacketSize; ++lane) frame[lane] = samples + std::min<Index>(lane, count - 1) * hop;
        const auto sample = [&](Index t) {
            Vector x;
            for (int lane = 0; lane < kPacketSize; ++lane) x.data()[lane] = frame[lane][t];
            return x * taper_[t];
        };
        for (Index k = 0; k < half_; ++k) z_[place_[k]] = {sample(2 * k), sample(2 * k + 1)};
    }

    void transform() {
        Lanes* const z = z_.data();
        const Complex<double>* const roots = roots_.data();
        const Index n = half_;
        Index span = 1;
        if (std::countr_zero(static_cast<std::uint64_t>(n)) % 2) {
            for (Index k = 0; k < n; k += 2) butterfly(z[k], z[k + 1], {1, 0});
            span = 2;
        }
        for (; span < n; span *= 4) {
            for (Index j = 0, stride = n / span; j < span; ++j) {
                const Complex<double> inner = roots[j * stride], outer = roots[j * stride / 2];
                for (Index k = j; k < n; k += 4 * span) {
                    Lanes* const p = z + k;
                    Lanes a = p[0], b = p[span], c = p[2 * span], d = p[3 * span];
                    butterfly(a, b, inner), butterfly(c, d, inner);
                    butterfly(a, c, outer), butterfly(b, d, {outer.imaginary, -outer.real});
                    p[0] = a, p[span] = b, p[2 * span] = c, p[3 * span] = d;
                }
            }
        }
    }

    /// The real frame's power: X_k = E_k + w^k O_k, from the spectra of its even and its odd samples.
    void separate() {
        for (Index k = 0; 2 * k <= half_; ++k) {
            const Lanes a = z_[k], b = z_[(half_ - k) & (half_ - 1)];
            Lanes even{a.real + b.real, a.imaginary - b.imaginary}, odd{a.imaginary + b.imaginary, b.real - a.real};
            butterfly(even, odd, roots_[k]);
            power_[k] = (even.real * even.real + even.imaginary * even.imaginary) * 0.25;
            power_[half_ - k] = (odd.real * odd.real + odd.imaginary * odd.imaginary) * 0.25;
        }
    }

    std::span<const double> taper_;
    Strided<double> bank_;
    Index half_;
    std::vector<Lanes> z_;
    std::vector<Vector> power_;
    std::vector<Index> place_;
    std::vector<Complex<double>> roots_;  // exp(−2πi k / n), k < n/2
    std::vector<std::pair<Index, Index>> supports_;
};

}  // namespace affetto
