// EM for a Gaussian mixture over one track's frames.
#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <utility>
#include <vector>

#include "affetto/fits/em.hpp"
#include "affetto/fits/frames.hpp"
#include "affetto/multiply.hpp"

namespace affetto {

/// A Gaussian's log density is linear in the terms (1, x_i, x_i x_j), and its sufficient statistics are
/// their weighted sums. So both EM steps are products with one matrix of terms, for diagonal and full
/// covariances alike. The M step maximises under the constraint covariance ⪰ diag(floor), which keeps EM
/// monotone and changes nothing where the floor is not reached.
class MixtureFitter {
public:
    struct Component {
        double weight;
        Eigen::VectorXd mean;
        Eigen::MatrixXd covariance;  // (D, D), or its diagonal as (D, 1)
    };
    using Model = std::vector<Component>;

    /// `frames` are centred on `centre`, (D,), before use; `floor`, (D,), is positive. NaN is a missing value, and
    /// every frame has some value that is not missing.
    MixtureFitter(const Frames& frames, const double* centre, const double* floor, bool diagonal)
        : length_(frames.length),
          dimension_(frames.dimension),
          vectors_(vectors_for(length_)),
          terms_(1 + dimension_ + (diagonal ? dimension_ : dimension_ * (dimension_ + 1) / 2)),
          diagonal_(diagonal),
          centre_(Eigen::Map<const Eigen::VectorXd>(centre, dimension_)),
          root_floor_(Eigen::Map<const Eigen::VectorXd>(floor, dimension_).cwiseSqrt()),
          x_(vectors_ * (1 + dimension_), 0.0),
          present_(vectors_, 0.0),
          factors_(terms_) {
        for (Index j = 0; j <= dimension_; ++j) factors_[j] = {0, j};
        each_product([&](Index term, Index i, Index j) { factors_[term] = {1 + i, 1 + j}; });
        std::vector<double> frame(dimension_);
        for (Index t = 0; t < length_; ++t) {
            frames.centre(t, 1, centre, frame.data(), 0);
            for (Index j = 0; j < dimension_; ++j) value(t, j) = frame[j];
            present_[0].data()[t] = 1;
        }
        whole_ = present_;
        Vector sum = 0.0;
        for (const Vector& x : x_) sum += x;
        if (std::isnan(sum.total())) find_missing();
        for (const Vector& x : x_) spread_ += (x * x).total();
        for (Index v = 0; v < vectors_; ++v) x_[v * (1 + dimension_)] = 1.0;
    }

    Index length() const { return length_; }
    Index parameters(Index size) const { return size * terms_ - 1; }

    /// k-means++ seeds, moved by a few k-means iterations; each cluster then gives a component.
    Model initial(Index size, Random& random) {
        constexpr int kIterations = 3;
        Model model = seeds(size, random);
        const double sharpness = 1e8 * static_cast<double>(length_) / (spread_ + root_floor_.squaredNorm());
        for (int iteration = 1; iteration <= kIterations; ++iteration) {
            natural_.resize(1 + dimension_, size);
            for (Index l = 0; l < size; ++l) {
                natural_(0, l) = -0.5 * sharpness * model[l].mean.squaredNorm();
                natural_.col(l).tail(dimension_) = sharpness * model[l].mean;
            }
            accumulate(iteration < kIterations ? 1 + dimension_ : terms_, present_);
            for (Index l = 0; l < size; ++l)
                model[l].mean = statistics_.col(l).segment(1, dimension_) / statistics_(0, l);
        }
        if (!partial_.empty()) widen_start();
        maximize(model);
        return model;
    }

    Score expect(const Model& model) {
        const Index d = dimension_;
        natural_.resize(terms_, std::ssize(model));
        for (Index l = 0; l < std::ssize(model); ++l) {
            const Component& component = model[l];
            const Eigen::VectorXd mean = component.mean - centre_;
            auto natural = natural_.col(l);
            double log_determinant;
            if (diagonal_) {
                log_determinant = component.covariance.array().log().sum();
                natural.segment(1, d) = mean.cwiseQuotient(component.covariance.col(0));
                natural.tail(d) = -0.5 * component.covariance.col(0).cwiseInverse();
            } else {
                Eigen::MatrixXd precision = component.covariance;
                log_determinant = invert(precision);
                natural.segment(1, d) = precision * mean;
                each_product(
                    [&](Index term, Index i, Index j) { natural(term) = (i == j ? -0.5 : -1) * precision(i, j); });
            }
            natural(0) = std::log(component.weight) -
                         0.5 * (d * std::log(2 * std::numbers::pi) + log_determinant + mean.dot(natural.segment(1, d)));
        }
        double log_likelihood = accumulate(terms_, whole_);
        for (const Partial& frame : partial_) log_likelihood += accumulate_partial(frame);
        return {log_likelihood};
    }

    void maximize(Model& model) const {
        const Index d = dimension_;
        for (Index l = 0; l < std::ssize(model); ++l) {
            const Eigen::VectorXd moments = statistics_.col(l) / statistics_(0, l);
            const auto mean = moments.segment(1, d);
            Component& component = model[l];
            component.weight = statistics_(0, l) / static_cast<double>(length_);
            component.mean = mean + centre_;
            if (diagonal_) {
                component.covariance = (moments.tail(d) - mean.cwiseAbs2()).cwiseMax(root_floor_.cwiseAbs2());
            } else {
                Eigen::MatrixXd& covariance = component.covariance;
                covariance.resize(d, d);
                each_product([&](Index term, Index i, Index j) {
                    covariance(i, j) = covariance(j, i) = moments(term) - mean(i) * mean(j);
                });
                raise_to_floor(covariance);
            }
        }
    }

private:
    static constexpr Index kBlock = 24;  // vectors of frames that stay in the first cache for both products

    struct Partial {
        Index time;
        std::vector<Index> missing;  // columns, rising
    };

    Vector& lanes(Index v, Index j) { return x_[v * (1 + dimension_) + 1 + j]; }
    double& value(Index t, Index j) { return lanes(t / kPacketSize, j).data()[t % kPacketSize]; }

    /// Invert a positive definite matrix in place, by Gauss-Jordan steps. Returns the log of its old determinant.
    static double invert(Eigen::MatrixXd& matrix) {
        const Index d = matrix.rows(), height = vectors_for(d);
        std::vector<Vector> columns(d * height, 0.0);
        const auto column = [&](Index j) { return &columns[j * height]; };
        for (Index j = 0; j < d; ++j) std::copy_n(&matrix(0, j), d, column(j)->data());
        std::vector<double> row(d);
        std::vector<Vector> step(height);
        double log_determinant = 0;
        for (Index k = 0; k < d; ++k) {
            for (Index j = 0; j < d; ++j) row[j] = std::exchange(column(j)->data()[k], 0);
            column(k)->data()[k] = -1;
            for (Index v = 0; v < height; ++v) step[v] = std::exchange(column(k)[v], 0.0) * (1 / row[k]);
            log_determinant += std::log(std::exchange(row[k], 1));
            for (Index j = 0; j < d; ++j)
                for (Index v = 0; v < height; ++v) column(j)[v] -= step[v] * row[j];
        }
        for (Index j = 0; j < d; ++j) std::copy_n(column(j)->data(), d, &matrix(0, j));
        return log_determinant;
    }

    /// Call `body(term, i, j)` for each product x_i x_j among the terms.
    template <class Body>
    AFFETTO_INLINE void each_product(Body body) const {
        const Index d = dimension_;
        if (diagonal_) {
            for (Index i = 0; i < d; ++i) body(1 + d + i, i, i);
        } else {
            for (Index i = 0, term = 1 + d; i < d; ++i)
                for (Index j = 0; j <= i; ++j) body(term++, i, j);
        }
    }

    /// The place of x_i x_j among the terms, for j <= i.
    Index product_term(Index i, Index j) const { return 1 + dimension_ + (diagonal_ ? i : i * (i + 1) / 2 + j); }

    /// List the frames with missing values. Those values start at the centre, where only k-means reads them.
    void find_missing() {
        for (Index t = 0; t < length_; ++t) {
            Partial frame{t, {}};
            for (Index j = 0; j < dimension_; ++j)
                if (std::isnan(value(t, j))) frame.missing.push_back(j), value(t, j) = 0;
            if (frame.missing.empty()) continue;
            whole_[0].data()[t] = 0;
            partial_.push_back(std::move(frame));
        }
    }

    /// Give each missing value its column's variance, shared among the clusters, so that none starts as a spike.
    void widen_start() {
        Eigen::VectorXd missing = Eigen::VectorXd::Zero(dimension_);
        for (const Partial& frame : partial_)
            for (const Index j : frame.missing) ++missing(j);
        for (Index j = 0; j < dimension_; ++j) {
            auto squares = statistics_.row(product_term(j, j));
            squares += squares.sum() * missing(j) / (length_ - missing(j)) / length_ * statistics_.row(0);
        }
    }

    /// Add to `statistics_` the expected terms of a frame, given the values that it has. Returns their log likelihood.
    /// In the missing values u, a component's log density is c + bᵀu − uᵀAu / 2: a Gaussian at A⁻¹b, of covariance A⁻¹.
    double accumulate_partial(const Partial& frame) {
        const Index d = dimension_, size = natural_.cols(), m = std::ssize(frame.missing);
        Eigen::MatrixXd terms(terms_, size), covariance(m, m);
        Eigen::VectorXd x(d), slope(m), mean(m), share(size);
        for (Index l = 0; l < size; ++l) {
            const auto entry = [&](Index i, Index j) {
                if (i == j) return -2 * natural_(product_term(i, i), l);
                return diagonal_ ? 0 : -natural_(product_term(std::max(i, j), std::min(i, j)), l);
            };
            for (Index j = 0; j < d; ++j) x(j) = value(frame.time, j);
            for (Index a = 0; a < m; ++a) {
                slope(a) = natural_(1 + frame.missing[a], l);
                for (Index j = 0; j < d; ++j) slope(a) -= entry(frame.missing[a], j) * x(j);
                for (Index b = 0; b < m; ++b) covariance(a, b) = entry(frame.missing[a], frame.missing[b]);
            }
            const double log_determinant = invert(covariance);  // it held A
            mean.noalias() = covariance * slope;
            for (Index a = 0; a < m; ++a) x(frame.missing[a]) = mean(a);
            terms(0, l) = 1;
            terms.col(l).segment(1, d) = x;
            each_product([&](Index term, Index i, Index j) { terms(term, l) = x(i) * x(j); });
            share(l) = natural_.col(l).dot(terms.col(l)) + 0.5 * (m * std::log(2 * std::numbers::pi) - log_determinant);
            for (Index a = 0; a < m; ++a)
                for (Index b = diagonal_ ? a : 0; b <= a; ++b)
                    terms(product_term(frame.missing[a], frame.missing[b]), l) += covariance(a, b);
        }
        const double peak = share.maxCoeff();
        share = (share.array() - peak).exp();
        const double sum = share.sum();
        for (Index l = 0; l < size; ++l) statistics_.col(l) += share(l) / sum * terms.col(l);
        return peak + std::log(sum);
    }

    /// Weigh the `chosen` frames by the softmax of `natural_`ᵀ terms, and sum their first `count` terms into
    /// `statistics_`. Returns the log likelihood.
    double accumulate(Index count, const std::vector<Vector>& chosen) {
        const Index size = natural_.cols(), used = natural_.rows(), width = 1 + dimension_;
        std::vector<Vector> share(size * kBlock), sums(size * count, 0.0);
        Vector log_likelihood = 0.0;
        for (Index begin = 0; begin < vectors_; begin += kBlock) {
            const Index held = std::min(kBlock, vectors_ - begin);
            // Multiplying a term out each time is quicker than fetching it from a table too large for that cache.
            const auto term = [x = &x_[begin * width], factors = factors_.data(), width](Index t, Index k) {
                return x[t * width + factors[k].first] * x[t * width + factors[k].second];
            };
            multiply(
                size, used, held, Strided(natural_.data(), used), [=](Index k, Index t) { return term(t, k); },
                [out = share.data(), size](Index l, Index t, Vector v) { out[t * size + l] = v; });
            for (Index t = 0; t < held; ++t) {
                Vector *const r = &share[t * size], peak = r[0], sum = 0.0;
                for (Index l = 1; l < size; ++l) peak = max(peak, r[l]);
                for (Index l = 0; l < size; ++l) sum += r[l] = exp_term(r[l] - peak);
                const Vector scale = chosen[begin + t] / sum;
                for (Index l = 0; l < size; ++l) r[l] *= scale;
                log_likelihood += chosen[begin + t] * (peak + log(sum));
            }
            multiply(size, held, count, Strided(share.data(), 1, size), term,
                     [out = sums.data(), size](Index l, Index k, Vector v) { out[k * size + l] += v; });
        }
        statistics_.resize(count, size);
        for (Index k = 0; k < count; ++k)
            for (Index l = 0; l < size; ++l) statistics_(k, l) = sums[k * size + l].total();
        return log_likelihood.total();
    }

    /// Frames drawn in proportion to their squared distance from those already drawn, the best of a few
    /// draws each time. The means are relative to the centre.
    Model seeds(Index size, Random& random) {
        constexpr int kDraws = 3;
        Model model(size);
        std::vector<Vector> nearest(vectors_, std::numeric_limits<double>::max()), trial(vectors_), best(vectors_);
        Eigen::VectorXd frame(dimension_);
        double total = 0;
        for (Index l = 0; l < size; ++l) {
            double lowest = kInfinity;
            for (int draw = 0; draw < (l ? kDraws : 1); ++draw) {
                Index t = l ? 0 : random.below(length_);
                for (double rest = total * random.uniform(); l && t + 1 < length_; ++t)
                    if ((rest -= nearest[0].data()[t]) < 0) break;
                for (Index j = 0; j < dimension_; ++j) frame(j) = value(t, j);
                Vector sum = 0.0;
                for (Index v = 0; v < vectors_; ++v) {
                    Vector distance = 0.0;
                    for (Index j = 0; j < dimension_; ++j) {
                        const Vector difference = lanes(v, j) - frame(j);
                        distance += difference * difference;
                    }
                    sum += trial[v] = min(nearest[v], distance * present_[v]);
                }
                if (draw == 0 || sum.total() < lowest) {
                    lowest = sum.total();
                    model[l].mean = frame;
                    best.swap(trial);
                }
            }
            nearest.swap(best);
            total = lowest;
        }
        return model;
    }

    /// In units of the floor, lift the eigenvalues below 1 to 1.
    void raise_to_floor(Eigen::MatrixXd& covariance) const {
        const Eigen::MatrixXd unit = root_floor_ * root_floor_.transpose();
        const Eigen::MatrixXd excess =
            covariance.cwiseQuotient(unit) - Eigen::MatrixXd::Identity(dimension_, dimension_);
        if (Eigen::LLT<Eigen::MatrixXd>(excess).info() == Eigen::Success) return;
        const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> spectrum(excess);
        for (Index k = 0; k < dimension_ && spectrum.eigenvalues()(k) < 0; ++k) {
            const Eigen::VectorXd lift =
                std::sqrt(-spectrum.eigenvalues()(k)) * spectrum.eigenvectors().col(k).cwiseProduct(root_floor_);
            covariance += lift * lift.transpose();
        }
    }

    Index length_, dimension_, vectors_, terms_;
    bool diagonal_;
    double spread_ = kTiny;  // the sum of the centred values' squares
    Eigen::VectorXd centre_, root_floor_;
    std::vector<Vector> x_;        // a 1 and a centred frame, in each lane
    std::vector<Vector> present_;  // 1 for a frame, 0 for a spare lane
    std::vector<Vector> whole_;    // as `present_`, but 0 for a frame with a missing value
    std::vector<Partial> partial_;
    std::vector<std::pair<Index, Index>> factors_;  // each term is the product of these two columns of `x_`
    Eigen::MatrixXd natural_, statistics_;          // a column for each component, a row for each term
};

}  // namespace affetto
