// A track's frames as the caller holds them.
#pragma once

#include <variant>

#include "affetto/lanes.hpp"

namespace affetto {

/// A row-major (length, dimension) array of floats or doubles.
struct Frames {
    std::variant<const float*, const double*> data;
    Index length, dimension;

    /// Write the mean of each column. Summing differences from the first frame keeps a constant column exact.
    void mean(double* __restrict out) const {
        std::visit(
            [&](const auto* x) {
                in_blocks<2>(0, dimension / 8, [&](Index j, auto width) { columns_mean<8 * width()>(x, 8 * j, out); });
                in_blocks<7>(dimension / 8 * 8, dimension,
                             [&](Index j, auto width) { columns_mean<width()>(x, j, out); });
            },
            data);
    }

    /// Write `count` frames from `begin` on, less `mean`, `frame_stride` doubles apart.
    void centre(Index begin, Index count, const double* __restrict mean, double* __restrict out,
                Index frame_stride) const {
        std::visit(
            [&](const auto* x) {
                for (Index t = 0; t < count; ++t)
                    for (Index j = 0; j < dimension; ++j)
                        out[t * frame_stride + j] = x[(begin + t) * dimension + j] - mean[j];
            },
            data);
    }

private:
    template <int Width, class T>
    void columns_mean(const T* x, Index column, double* out) const {
        using Row = Eigen::Array<double, Width, 1>;
        const auto row = [&](Index t) -> Row {
            return Eigen::Map<const Eigen::Array<T, Width, 1>>(x + t * dimension + column).template cast<double>();
        };
        const Row first = row(0);
        Row sum = Row::Zero();
        for (Index t = 1; t < length; ++t) sum += row(t) - first;
        Eigen::Map<Row>(out + column) = first + sum / static_cast<double>(length);
    }
};

}  // namespace affetto
