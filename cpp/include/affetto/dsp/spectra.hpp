// Frames of a signal, their spectra, and filter banks. One frame lies in each lane.
#pragma once

#include "affetto/dsp/fft.hpp"

namespace affetto::dsp {
struct SquareRoot : packet::scalar_sqrt_op<float> {};
}  // namespace affetto::dsp

template <>
struct Eigen::internal::functor_traits<affetto::dsp::SquareRoot> {
    enum { Cost = 14, PacketAccess = true };
};

namespace affetto::dsp {

/// (frames, columns), stored column by column, so that neighbouring frames fill the lanes of a vector.
template <class T>
using Table = Eigen::Array<T, Eigen::Dynamic, Eigen::Dynamic>;
template <class T>
using Column = Eigen::Array<T, Eigen::Dynamic, 1>;
template <class T>
using TableView = Eigen::Ref<const Table<T>>;
template <class T>
using ColumnView = Eigen::Ref<const Column<T>>;

/// The mean of someone else's array. Eigen's `mean` adds in an order that depends on its address, but not so that of
/// an expression.
template <class Values>
auto mean_of(const Values& x) {
    return (x - x[0]).mean() + x[0];
}

/// `x.sqrt()` for floats. With AVX-512, Eigen 3.4 would take their exact roots one at a time.
template <class Values>
auto roots_of(const Values& x) {
    return x.unaryExpr(SquareRoot{});
}

/// `count` rounded up to whole vectors.
template <class Real>
constexpr Index padded(Index count) {
    return (count + Wide<Real>::kSize - 1) / Wide<Real>::kSize * Wide<Real>::kSize;
}

/// The frames of `samples` that begin at `starts`, multiplied by `taper` and padded with zeros to `size`.
/// They are transformed in the taper's precision.
template <class Sample, class Real>
struct Frames {
    using Lanes = Wide<Real>;
    static constexpr int kLanes = Lanes::kSize;

    ColumnView<Sample> samples;
    ColumnView<Index> starts;
    ColumnView<Real> taper;
    Index size;

    Index bins() const { return size / 2 + 1; }

    /// A table with a row for each frame, and spare rows up to a whole vector.
    Table<Real> table(Index columns) const { return Table<Real>(padded<Real>(starts.size()), columns); }

    /// Call `use(first, power)` with the power spectra of the frames from `first` on. Spare lanes repeat the last
    /// frame.
    template <class Use>
    void for_each_power(Use use) const {
        RealTransform<Real> transform(size);
        std::vector<Lanes> power(bins());
        for (Index first = 0; first < starts.size(); first += kLanes) {
            fill(transform, first);
            transform.for_each_bin(
                [out = power.data()](Index k, const auto& twice) { out[k] = twice.norm() * Real{0.25}; });
            use(first, power.data());
        }
    }

private:
    AFFETTO_FLATTEN void fill(RealTransform<Real>& transform, Index first) const {
        const Sample* frame[kLanes];
        for (int lane = 0; lane < kLanes; ++lane)
            frame[lane] = samples.data() + starts[std::min<Index>(first + lane, starts.size() - 1)];
        const Real* const weights = taper.data();
        const Index length = taper.size();
        for (Index square = 0; square < length / kLanes; ++square) {
            const Index t = square * kLanes;
            packet::PacketBlock<typename Lanes::Packet, kLanes> block;
            for (int lane = 0; lane < kLanes; ++lane)
                block.packet[lane] = (converted<Real>(frame[lane] + t) * load(weights + t)).part[0];
            packet::ptranspose(block);
            for (int i = 0; i < kLanes; ++i) transform.sample(t + i).part[0] = block.packet[i];
        }
        for (Index t = length / kLanes * kLanes; t < length; ++t)
            for (int lane = 0; lane < kLanes; ++lane) transform.sample(t).data()[lane] = frame[lane][t] * weights[t];
        for (Index t = length; t < size; ++t) transform.sample(t) = Real{0};
    }
};

/// The weights (bins, bands) of a filter bank, with the bins that each band covers.
template <class Real>
class Bank {
public:
    explicit Bank(const TableView<Real>& weights) : weights_(weights) {
        for (Index band = 0; band < weights.cols(); ++band) {
            Index low = 0, high = weights.rows();
            while (low < high && weights(low, band) == 0) ++low;
            while (low < high && weights(high - 1, band) == 0) --high;
            supports_.push_back({low, high});
        }
    }

    /// Write the bands of `spectrum` to the rows of `out` from `first` on.
    void apply(const Wide<Real>* spectrum, Table<Real>& out, Index first) const {
        for (Index band = 0; band < weights_.cols(); ++band) {
            const Real* const weight = weights_.col(band).data();
            auto [k, high] = supports_[band];
            Wide<Real> sums[4] = {Real{0}, Real{0}, Real{0}, Real{0}};  // one sum would wait for itself
            for (; k + 4 <= high; k += 4)
                for (int i = 0; i < 4; ++i) sums[i] += spectrum[k + i] * weight[k + i];
            for (; k < high; ++k) sums[0] += spectrum[k] * weight[k];
            store(&out(first, band), (sums[0] + sums[1]) + (sums[2] + sums[3]));
        }
    }

private:
    const TableView<Real>& weights_;
    std::vector<std::pair<Index, Index>> supports_;
};

/// The magnitudes of the first `bins` bins, and the power in the bands of `weights`. Both have spare rows.
template <class Sample, class Real>
std::pair<Table<Real>, Table<Real>> spectra(const Frames<Sample, Real>& frames, Index bins,
                                            const TableView<Real>& weights) {
    const Bank<Real> bank(weights);
    Table<Real> magnitudes = frames.table(bins), bands = frames.table(weights.cols());
    frames.for_each_power([&, rows = magnitudes.rows(), out = magnitudes.data()](Index first, const Wide<Real>* power) {
        for (Index k = 0; k < bins; ++k) store(out + k * rows + first, sqrt(power[k]));
        bank.apply(power, bands, first);
    });
    return {std::move(magnitudes), std::move(bands)};
}

}  // namespace affetto::dsp
