// A banded symmetric matrix whose width varies from row to row.
#pragma once

#include <vector>

#include "affetto/lanes.hpp"

namespace affetto {

/// Holds the entries (i, k) for i <= k < ends[i]. The ends must not fall, so that factorising fills in nothing.
class Skyline {
public:
    explicit Skyline(std::vector<Index> ends) : ends_(std::move(ends)), starts_(ends_.size() + 1, 0) {
        for (Index i = 0; i < std::ssize(ends_); ++i) starts_[i + 1] = starts_[i] + ends_[i] - i;
        values_.resize(starts_.back());
    }

    Index end(Index i) const { return ends_[i]; }
    double& operator()(Index i, Index k) { return values_[starts_[i] + k - i]; }
    void clear() { std::fill(values_.begin(), values_.end(), 0.0); }

    /// For a positive definite A, replace `b` by A⁻¹ b, and the entries held by those of A⁻¹.
    /// It factorises A = Uᵀ D U, and then runs Takahashi's recursion, A⁻¹ = D⁻¹ U⁻ᵀ + (I − U) A⁻¹, from the last row
    /// up.
    void solve_and_invert(Eigen::VectorXd& b) {
        auto& a = *this;
        const Index n = b.size();
        for (Index i = 0; i < n; ++i) {
            for (Index k = i + 1; k < end(i); ++k) {
                const double factor = a(i, k) / a(i, i);
                row(k, k, end(i)) -= factor * row(i, k, end(i));
                b(k) -= factor * b(i);
                a(i, k) = factor;
            }
        }
        Eigen::VectorXd u(n);
        for (Index i = n - 1; i >= 0; --i) {
            const Index stop = end(i), width = stop - i - 1;
            auto inverse = row(i, i + 1, stop);
            u.segment(i + 1, width) = inverse;
            b(i) = b(i) / a(i, i) - inverse.dot(b.segment(i + 1, width));
            inverse.setZero();
            for (Index k = i + 1; k < stop; ++k) {
                a(i, k) -= row(k, k, stop).dot(u.segment(k, stop - k));
                row(i, k + 1, stop) -= u(k) * row(k, k + 1, stop);
            }
            a(i, i) = 1 / a(i, i) - inverse.dot(u.segment(i + 1, width));
        }
    }

private:
    Eigen::Map<Eigen::VectorXd> row(Index i, Index begin, Index stop) {
        return {values_.data() + starts_[i] + begin - i, stop - begin};
    }

    std::vector<Index> ends_, starts_;
    std::vector<double> values_;
};

}  // namespace affetto
