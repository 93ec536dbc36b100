// Baum-Welch for a discrete hidden Markov model over one track's codewords.
#pragma once

#include <span>
#include <vector>

#include "affetto/fits/em.hpp"
#include "affetto/multiply.hpp"

namespace affetto {

/// States lie across the lanes. Every distribution gets `smoothing` pseudo-counts, spread evenly: the M step
/// is the posterior mode under that Dirichlet prior, and no probability is ever zero.
class BaumWelch {
public:
    using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
    struct Model {
        Matrix start, transition, emission;  // (1, S), (S, S), (S, V)
        Matrix occupancy;                    // (1, S): the share of time in each state, set by `expect`
    };

    /// `codes` are in 0..symbols-1, or −1 for a missing frame, where the chain moves on and emits nothing.
    BaumWelch(std::span<const std::int32_t> codes, Index symbols, double smoothing)
        : codes_(codes), symbols_(symbols), smoothing_(smoothing) {
        if (std::ranges::count(codes, -1)) std::ranges::remove_copy(codes, std::back_inserter(present_), -1);
    }

    Index length() const { return std::ssize(present()); }
    Index parameters(Index size) const { return (size - 1) * (size + 1) + size * (symbols_ - 1); }

    /// Each state starts from the codewords of a short passage: the first at random, each later one where
    /// the states so far explain the track worst.
    Model initial(Index size, Random& random) const {
        const Index span = std::clamp<Index>(length() / size, 1, 16), passages = length() / span;
        const auto passage = [&](Index p) { return present().subspan(p * span, span); };
        Eigen::RowVectorXd overall = Eigen::RowVectorXd::Constant(symbols_, 1.0 / symbols_);
        for (const auto code : present()) overall(code) += 1;
        overall /= overall.sum();

        Model model{Matrix::Constant(1, size, 1.0 / size),
                    Matrix::Constant(size, size, 0.5 / size),
                    Matrix(size, symbols_),
                    {}};
        model.transition.diagonal().array() += 0.5;
        std::vector<double> explained(passages, 0.0);
        for (Index s = 0, chosen = random.below(passages); s < size; ++s) {
            auto row = model.emission.row(s);
            row = 0.25 * span * overall;
            for (const auto code : passage(chosen)) row(code) += 1;
            for (Index v = 0; v < symbols_; ++v) row(v) *= 0.5 + random.uniform();
            row /= row.sum();
            for (Index p = 0; p < passages; ++p) {
                double ratio = 1;
                for (const auto code : passage(p)) ratio *= row(code) / overall(code);
                explained[p] = std::max(explained[p], ratio);
            }
            chosen = std::min_element(explained.begin(), explained.end()) - explained.begin();
        }
        return model;
    }

    Score expect(Model& model) {
        const Index size = model.start.size(), width = vectors_for(size), n = std::ssize(codes_);
        states_ = size;
        const std::vector<Vector> into = in_lanes(model.transition), from = in_lanes(model.transition.transpose());
        Matrix emission(1 + symbols_, size);  // row 0, here and in `emitted`, is for a missing frame
        emission << Matrix::Ones(1, size), model.emission.transpose();
        const std::vector<Vector> emit = in_lanes(emission), start = in_lanes(model.start);
        alpha_.resize(n * width), beta_.resize(n * width), weighted_.resize(n * width);
        for (Index j = 0; j < width; ++j) {
            alpha_[j] = start[j] * emit[(1 + codes_[0]) * width + j];
            beta_[(n - 1) * width + j] = 1.0;
            weighted_[(n - 1) * width + j] = emit[(1 + codes_[n - 1]) * width + j];
        }
        std::vector<Vector> emitted((1 + symbols_) * width, 0.0), moved(size * width);
        double log_likelihood = 0;
        // A width known at compile time keeps the usual small models' recursions in registers.
        const auto passes = [&](auto fixed) { log_likelihood = forward_backward<fixed()>(into, from, emit, emitted); };
        width <= 4 ? in_blocks<4>(0, width, [&](Index, auto fixed) { passes(fixed); }) : passes(Constant<0>{});
        multiply(size, n - 1, width, Strided(alpha_[0].data(), 1, width * kPacketSize),
                 Strided(weighted_.data() + width, width),
                 [&](Index i, Index j, Vector v) { moved[i * width + j] = v * into[i * width + j]; });

        counts_.start = from_lanes(alpha_, 1).cwiseProduct(from_lanes(beta_, 1));
        counts_.start /= counts_.start.sum();
        counts_.transition = from_lanes(moved, size);
        counts_.emission = from_lanes(emitted, 1 + symbols_).bottomRows(symbols_).transpose();
        model.occupancy = smoothed(counts_.emission.rowwise().sum().transpose());
        return {log_likelihood, log_prior(model.start) + log_prior(model.transition) + log_prior(model.emission)};
    }

    void maximize(Model& model) const {
        model.start = smoothed(counts_.start);
        model.transition = smoothed(counts_.transition);
        model.emission = smoothed(counts_.emission);
    }

private:
    std::span<const std::int32_t> present() const { return present_.empty() ? codes_ : present_; }

    /// Fill alpha_, beta_ and weighted_ (β_t ∘ B[x_t]), add the states' posteriors to `emitted`, and return
    /// the log likelihood. On return α_t is scaled so that α_t(i) A_ij weighted_{t+1}(j) is a posterior.
    template <int Fixed>
    AFFETTO_FLATTEN double forward_backward(const std::vector<Vector>& into, const std::vector<Vector>& from,
                                            const std::vector<Vector>& emit, std::vector<Vector>& emitted) {
        const Index size = states_, width = Fixed ? Fixed : vectors_for(size), n = std::ssize(codes_);
        Vector *const alpha = alpha_.data(), *const beta = beta_.data(), *const weighted = weighted_.data();
        const std::int32_t* const codes = codes_.data();
        const Vector* const emission = emit.data() + width;
        const auto times = [=](const Vector* row, const Vector* matrix, auto store) {
            in_blocks<(Fixed ? Fixed : 4)>(0, width, [&](Index j, auto count) {
                Vector sum[count()];
                for (int c = 0; c < count; ++c) sum[c] = row->data()[0] * matrix[j + c];
                for (Index i = 1; i < size; ++i)
                    for (int c = 0; c < count; ++c) sum[c] += row->data()[i] * matrix[i * width + j + c];
                for (int c = 0; c < count; ++c) store(j + c, sum[c]);
            });
        };
        const auto total = [=](const Vector* row) {
            Vector sum = row[0];
            for (Index j = 1; j < width; ++j) sum += row[j];
            return sum.total();
        };
        // Rescaling only when a row gets small keeps divisions off the two chains, which run side by side.
        constexpr double kSmall = 0x1p-200;
        const auto lift = [=](Vector* row) {
            if (total(row) >= kSmall) [[likely]]
                return false;
            for (Index j = 0; j < width; ++j) row[j] *= 1 / kSmall;
            return true;
        };
        Index lifts = 0;
        for (Index t = 1, s = n - 2; t < n; ++t, --s) {
            times(alpha + (t - 1) * width, into.data(),
                  [=](Index j, Vector v) { alpha[t * width + j] = v * emission[codes[t] * width + j]; });
            times(weighted + (s + 1) * width, from.data(), [=](Index j, Vector v) {
                beta[s * width + j] = v;
                weighted[s * width + j] = v * emission[codes[s] * width + j];
            });
            lifts += lift(alpha + t * width);
            lift(weighted + s * width);
        }
        const double log_likelihood = std::log(total(alpha + (n - 1) * width)) + lifts * std::log(kSmall);
        for (Index t = 0; t < n; ++t) {
            Vector sum = 0.0;
            for (Index j = 0; j < width; ++j) sum += alpha[t * width + j] * beta[t * width + j];
            const Vector inverse = 1 / sum.total();
            for (Index j = 0; j < width; ++j) {
                alpha[t * width + j] *= inverse;
                emitted[(1 + codes[t]) * width + j] += alpha[t * width + j] * beta[t * width + j];
            }
        }
        return log_likelihood;
    }

    /// The rows of `matrix`, (rows, S), each padded with zeros to whole vectors.
    std::vector<Vector> in_lanes(const Matrix& matrix) const {
        const Index width = vectors_for(states_);
        std::vector<Vector> lanes(matrix.rows() * width, 0.0);
        for (Index i = 0; i < matrix.rows(); ++i) std::copy_n(&matrix(i, 0), states_, lanes[i * width].data());
        return lanes;
    }

    Matrix from_lanes(const std::vector<Vector>& lanes, Index rows) const {
        Matrix matrix(rows, states_);
        for (Index i = 0; i < rows; ++i) std::copy_n(lanes[i * vectors_for(states_)].data(), states_, &matrix(i, 0));
        return matrix;
    }

    Matrix smoothed(Matrix counts) const {
        counts.array() += smoothing_ / counts.cols();
        for (auto row : counts.rowwise()) row /= row.sum();
        return counts;
    }

    double log_prior(const Matrix& probability) const {
        return smoothing_ / probability.cols() * probability.array().log().sum();
    }

    std::span<const std::int32_t> codes_;
    std::vector<std::int32_t> present_;  // the codes without the gaps, if there are any
    Index symbols_, states_ = 0;
    double smoothing_;
    std::vector<Vector> alpha_, beta_, weighted_;
    Model counts_;
};

}  // namespace affetto
