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
        for (Index row = 0; row < lags_ * rows_; ++row)
            for (Index j = 0; j < dimension_; ++j)
                out[row * dimension_ + j] = sums_[row * width_].data()[j] / static_cast<double>(frames.length);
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

    void add_full(Index count) {
        const Index width = width_;
        for (Index lag = 0; lag < lags_; ++lag) {
            Vector* sums = &sums_[lag * rows_ * width];
            multiply<double>(dimension_, count, width, {block_[lag * width].data(), 1, width * kPacketSize},
                             {block_.data(), width}, [=](Index i, Index j, Vector v) { sums[i * width + j] += v; });
        }
    }

    Index dimension_, lags_, width_, rows_;
    bool diagonal_;
    std::vector<Vector> block_, sums_;
};

}  // namespace affetto
