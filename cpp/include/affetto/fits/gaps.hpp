// Means and autocovariances of a track with missing values.
//
// Filling gaps with the mean shrinks every lag above 0, interpolating them takes out the noise, and averaging over
// the pairs that are present gives a matrix that need not be positive definite. So this returns what the complete
// track's moments are expected to be, given the values present. An average of valid moments is valid.
#pragma once

#include <Eigen/Cholesky>
#include <numbers>
#include <utility>
#include <vector>

#include "affetto/fits/frames.hpp"
#include "affetto/fits/skyline.hpp"
#include "affetto/parallel.hpp"

namespace affetto {

/// EM for some columns of one track. The expectations are under an autoregression that is fitted to the tapered
/// track, since without a taper the jumps at the two ends of a smooth track would pass for noise in every gap.
/// At order 0 it is the usual EM for a Gaussian.
class GappedMoments {
public:
    /// Take `count` columns from `column` on.
    GappedMoments(const Frames& frames, Index column, Index count, Index order) : d_(count), order_(order) {
        read(frames, column);
        const Index length = std::ssize(x_) / d_;
        const auto values = Eigen::Map<Eigen::ArrayXXd>(x_.data(), d_, length);
        const Eigen::ArrayXd present = (!values.isNaN()).cast<double>().rowwise().sum();
        const auto fewest = static_cast<Index>(present.minCoeff());
        if (fewest < std::min(order + 1, (frames.length + 1) / 2) || values.isInf().any()) return;
        standardize(present);
        usable_ = size_.allFinite();
        const Index supported = std::min(fewest / kValuesForEachWeight, kMostWeights) / d_;
        const Index wanted = std::max(order, (kLeastWeights + d_ - 1) / d_);
        memory_ = order && length > 1 ? std::clamp<Index>(supported, 1, wanted) : 0;
    }

    /// Whether every column has more values than the order or half of its own, and all can be squared.
    bool usable() const { return usable_; }

    /// Fill `mean`, (count,), and `out`, (order + 1, count, count), whose lags are `stride` apart.
    void operator()(double* mean, double* out, Index stride, Tasks& tasks) {
        const Index length = std::ssize(x_) / d_;
        std::vector<Index> ends(missing_.size());
        for (Index i = 0, end = 0; i < std::ssize(missing_); ends[i++] = end)
            while (end < std::ssize(missing_) && missing_[end] / d_ <= missing_[i] / d_ + std::max(order_, memory_))
                ++end;
        Skyline doubt(std::move(ends));
        Eigen::MatrixXd lags;
        const std::vector<double> start = x_;
        for (const Attempt attempt : kAttempts) {
            x_ = start, shift_.setZero();
            if (!missing_.empty()) climb(attempt, doubt, tasks);
            lags = moments(doubt, Eigen::VectorXd::Ones(length), order_);
            if ((lags.diagonal().array() < kMostVariance).all()) break;
        }
        for (Index i = 0; i < d_; ++i) {
            mean[i] = origin_(i) + size_(i) * shift_(i);
            for (Index lag = 0; lag <= order_; ++lag)
                for (Index j = 0; j < d_; ++j)
                    out[lag * stride + i * d_ + j] = size_(i) * size_(j) * lags(lag * d_ + i, j);
        }
    }

private:
    // A weight is one coefficient in the prediction of a value.
    static constexpr Index kLeastWeights = 20, kValuesForEachWeight = 4, kMostWeights = 512, kIterations = 50;

    struct Attempt {
        double taper, ridge;  // the share of the track that is tapered at each end, and the model's least variance
    };
    /// A nearly singular model can put wild values in the gaps. So if they make a column's variance over
    /// `kMostVariance` times that of its values, a blunter model is tried.
    static constexpr Attempt kAttempts[] = {{0.1, 1e-8}, {0, 1e-4}, {0, 1e-2}};
    static constexpr double kMostVariance = 3;

    /// Copy the frames into `x_`. Empty ones are dropped at the ends, and where a gap is too long to learn from.
    void read(const Frames& frames, Index column) {
        const Index longest = order_ ? 64 + 2 * order_ : 0;
        std::visit(
            [&](const auto* x) {
                for (Index t = 0, gap = 0; t < frames.length; ++t) {
                    const auto* frame = x + t * frames.dimension + column;
                    if (std::all_of(frame, frame + d_, [](auto value) { return std::isnan(value); })) {
                        gap += !x_.empty();
                        continue;
                    }
                    x_.insert(x_.end(), std::min(std::exchange(gap, 0), longest) * d_, NAN);
                    x_.insert(x_.end(), frame, frame + d_);
                }
            },
            frames.data);
    }

    /// Bring each column to mean 0 and variance 1, with 0 in the gaps. A constant column gets a size of exactly 0.
    void standardize(const Eigen::ArrayXd& present) {
        auto x = Eigen::Map<Eigen::ArrayXXd>(x_.data(), d_, std::ssize(x_) / d_);
        origin_ = shift_ = Eigen::ArrayXd::Zero(d_);
        for (Index e = 0; e < x.size(); ++e) std::isnan(x(e)) ? missing_.push_back(e) : void(origin_(e % d_) = x(e));
        const auto subtract = [&](const Eigen::ArrayXd& offset) {
            x.colwise() -= offset;
            for (const Index e : missing_) x(e) = 0;
        };
        subtract(origin_);
        const Eigen::ArrayXd mean = x.rowwise().sum() / present;
        subtract(mean);
        origin_ += mean;
        size_ = (x.square().rowwise().sum() / present).sqrt();
        x.colwise() /= (size_ > 0).select(size_, 1.0);
    }

    /// Leave the missing values' expectations in `x_`, and their covariance in `doubt`.
    void climb(Attempt attempt, Skyline& doubt, Tasks& tasks) {
        const Index length = std::ssize(x_) / d_, size = (memory_ + 1) * d_;
        Eigen::VectorXd taper = Eigen::VectorXd::Ones(length), before = Eigen::VectorXd::Zero(size);
        const double edge = memory_ ? attempt.taper * length : 0, tolerance = memory_ ? 1e-3 : 1e-6;
        for (Index t = 0; t + 0.5 < edge; ++t)
            taper(t) = taper(length - 1 - t) = 0.5 - 0.5 * std::cos(std::numbers::pi * (t + 0.5) / edge);
        Eigen::MatrixXd lags = Eigen::MatrixXd::Zero(size, d_), window(size, size);
        for (Index e = 0; e < size; ++e)
            lags(e, e % d_) = std::pow(0.9, e / d_);  // the first guess nearly interpolates
        for (Index iteration = 0; iteration < kIterations && tasks.proceed(); ++iteration) {
            for (Index e = 0; e < size; e += d_) window.block(e, e, size - e, d_) = lags.topRows(size - e);
            window.diagonal().array() += attempt.ridge;
            const Eigen::LLT<Eigen::MatrixXd> cholesky(window);
            const Eigen::VectorXd noise = cholesky.matrixLLT().diagonal();
            if (cholesky.info() != Eigen::Success || (before.array() / noise.array() - 1).abs().maxCoeff() < tolerance)
                return;
            before = noise;
            expect(cholesky.matrixL().solve(Eigen::MatrixXd::Identity(size, size)), doubt);
            lags = moments(doubt, taper, memory_);
        }
    }

    /// The E step. `whiten` is the inverse Cholesky factor of the covariance of `memory_` + 1 frames. The track's
    /// precision is a sum over such windows: all of the first, and the last frame of each later one.
    void expect(const Eigen::MatrixXd& whiten, Skyline& doubt) {
        const Index size = whiten.rows(), count = std::ssize(missing_);
        const Eigen::MatrixXd whole = whiten.transpose() * whiten;
        const Eigen::MatrixXd step = whiten.bottomRows(d_).transpose() * whiten.bottomRows(d_);
        Eigen::VectorXd slope = Eigen::VectorXd::Zero(count);
        doubt.clear();
        for (Index begin = 0, first = 0; begin + size <= std::ssize(x_); begin += d_) {
            const Eigen::MatrixXd& precision = begin ? step : whole;
            while (first < count && missing_[first] < begin) ++first;
            for (Index i = first; i < count && missing_[i] < begin + size; ++i) {
                const auto column = precision.col(missing_[i] - begin);
                slope(i) += column.dot(Eigen::VectorXd::Map(&x_[begin], size));
                for (Index k = i; k < count && missing_[k] < begin + size; ++k)
                    doubt(i, k) += column(missing_[k] - begin);
            }
        }
        doubt.solve_and_invert(slope);
        for (Index i = 0; i < count; ++i) x_[missing_[i]] -= slope(i);
        auto x = Eigen::ArrayXXd::Map(x_.data(), d_, std::ssize(x_) / d_);
        const Eigen::ArrayXd mean = x.rowwise().mean();
        x.colwise() -= mean;
        shift_ += mean;
    }

    /// The expected autocovariances of the frames times `taper`, lag under lag: ((order + 1) count, count).
    Eigen::MatrixXd moments(Skyline& doubt, const Eigen::VectorXd& taper, Index order) const {
        const Index length = taper.size();
        const Eigen::MatrixXd x = taper.asDiagonal() * Eigen::MatrixXd::Map(x_.data(), d_, length).transpose();
        Eigen::MatrixXd sums = Eigen::MatrixXd::Zero((order + 1) * d_, d_);
        for (Index lag = 0; lag <= order && lag < length; ++lag)
            for (Index i = 0; i < d_; ++i)
                for (Index j = 0; j < d_; ++j)
                    sums(lag * d_ + i, j) = x.col(i).tail(length - lag).dot(x.col(j).head(length - lag));
        for (Index i = 0; i < std::ssize(missing_); ++i) {
            const Index t = missing_[i] / d_, j = missing_[i] % d_;
            for (Index k = i; k < doubt.end(i) && missing_[k] - t * d_ < sums.rows(); ++k)
                sums(missing_[k] - t * d_, j) += taper(t) * taper(missing_[k] / d_) * doubt(i, k);
        }
        for (Index i = 0; i < d_; ++i)
            for (Index j = 0; j < i; ++j) sums(j, i) = sums(i, j);
        return sums / taper.squaredNorm();
    }

    Index d_, order_, memory_ = 0;  // `memory_` is the order of the model that the expectations are under
    bool usable_ = false;
    std::vector<double> x_;       // frame after frame; a value is origin_ + size_ (shift_ + x_)
    std::vector<Index> missing_;  // places in `x_`, rising
    Eigen::ArrayXd origin_, size_, shift_;
};

/// As `Autocovariance`, for frames with NaN. Whatever cannot be estimated is left as it is.
inline void gapped_autocovariance(const Frames& frames, Index order, bool diagonal, double* mean, double* out,
                                  Tasks& tasks) {
    const Index d = frames.dimension, count = diagonal ? 1 : d;
    for (Index j = 0; j < d; j += count) {
        if (diagonal && !std::isnan(mean[j])) continue;
        GappedMoments moments(frames, j, count, order);
        if (moments.usable()) moments(mean + j, out + j, d * count, tasks);
    }
}

}  // namespace affetto
