// Means and biased sample autocovariances: the Yule-Walker fit, and at order 0 the Gaussian's.
#pragma once

#include <vector>

#include "affetto/fits/frames.hpp"
#include "affetto/multiply.hpp"

namespace affetto {

/// Computes r_k = (1/T) Σ_t (x_{t+k} − m)(x_t − m)ᵀ for k = 0..order, or only its diagonal.
/// One instance serves one thread, and its memory does not grow with T.
class Autocovariance {
public:
    Autocovariance(Index dimension, Index order, bool diagonal)
        : dimension_(dimension),
          lags_(order + 1),
          width_(vectors_for(dimension)),
          rows_(diagonal ? 1 : dimension),
          diagonal_(diagonal),
          block_((kBlock + order) * width_, 0.0),
          sums_(lags_ * rows_ * width_) {}

    /// Fill `mean`, (D,), and `out`, (order + 1, D) or (order + 1, D, D).
    void operator()(const Frames& frames, double* mean, double* out) {
        frames.mean(mean);
        std::fill(sums_.begin(), sums_.end(), 0.0);
        for (Index begin = 0; begin < frames.length; begin += kBlock) {
            const Index held = std::min(kBlock + lags_ - 1, frames.length - begin);
            frames.centre(begin, held, mean, block_[0].data(), width_ * kPacketSize);
            std::fill(block_.begin() + held * width_, block_.end(), 0.0);
            const Index count = std::min(kBlock, held);
            diagonal_ ? add_diagonal(count) : add_full(count);
        }
        const double share = 1 / static_cast<double>(frames.length);
        const auto sum = [&](Index lag, Index i, Index j) { return sums_[(j * lags_ + lag) * width_].data()[i]; };
        for (Index lag = 0; lag < lags_; ++lag)
            for (Index i = 0; i < dimension_; ++i)
                for (Index j = 0; j < rows_; ++j) *out++ = share * (lag == 0 && i < j ? sum(0, j, i) : sum(lag, i, j));
    }

private:
    static constexpr Index kBlock = 128;

    AFFETTO_FLATTEN void add_diagonal(Index count) {
        const Index width = width_;
        for (Index j = 0; j < width; ++j) {
            in_blocks<12>(0, lags_, [&](Index lag, auto size) {
                Vector sum[size()];
                for (int k = 0; k < size; ++k) sum[k] = 0.0;
                const Vector* x = &block_[j];
                for (Index t = 0; t < count; ++t, x += width)
                    for (int k = 0; k < size; ++k) sum[k] += *x * x[(lag + k) * width];
                for (int k = 0; k < size; ++k) sums_[(lag + k) * width + j] += sum[k];
            });
        }
    }

    /// Successive frames lie side by side, so one product serves every lag. Lag 0 is symmetric, and the vectors
    /// wholly under its diagonal are left out.
    void add_full(Index count) {
        const Index columns = lags_ * width_;
        for (Index top = 0; top < dimension_; top += 4) {
            const Index first = top / kPacketSize;
            Vector* const sums = &sums_[top * columns + first];
            multiply(std::min<Index>(4, dimension_ - top), count, columns - first,
                     Strided(block_[0].data() + top, 1, width_ * kPacketSize), Strided(block_.data() + first, width_),
                     [=](Index j, Index c, Vector v) { sums[j * columns + c] += v; });
        }
    }

    Index dimension_, lags_, width_, rows_;
    bool diagonal_;
    std::vector<Vector> block_, sums_;
};

}  // namespace affetto
