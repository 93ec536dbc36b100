// What the drivers share: tracks' records, and running a kernel on a group of them.
#pragma once

#include <numeric>
#include <vector>

#include "affetto/kernels/kernel.hpp"

namespace affetto {

/// `count` records, and a term that each adds to its log kernels. `margin` is null in double precision.
struct Records {
    const double* data;
    const double* offset;
    const double* margin;
    Index count;

    bool operator==(const Records&) const = default;
};

/// In place of a value that has not been computed.
inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

namespace detail {

/// One thread's view of a kernel: the packed column tracks and the working memory.
template <class Kernel>
class Evaluator {
public:
    AFFETTO_KERNEL_TYPES(typename Kernel::Layout);
    static constexpr Index kRows = kRowsOf<Kernel>, kPairs = Layout::kPairs;

    explicit Evaluator(const Kernel& kernel)
        : kernel_(kernel), size_(kernel.record_size()), packed_(size_), scratch_(kernel.scratch_size()) {}

    /// Interleave the records `tracks[0..count)`; spare lanes repeat the last.
    AFFETTO_NOINLINE void pack(const double* records, const Index* tracks, Index count) {
        const double* source[kPairs];
        locate(records, tracks, count, source);
        Real* const out = packed_.data()->data();
        const Index size = size_, whole = size - size % kPacketSize;
        for (Index e = 0; e < whole; e += kPacketSize) {
            for (int first = 0; first < kPairs; first += kPacketSize) {
                packet::PacketBlock<Vector::Packet, kPacketSize> square;
                for (int k = 0; k < kPacketSize; ++k)
                    square.packet[k] = packet::ploadu<Vector::Packet>(source[first + k] + e);
                packet::ptranspose(square);
                for (int k = 0; k < kPacketSize; ++k) {
                    double entries[kPacketSize];
                    packet::pstoreu(entries, square.packet[k]);
                    std::transform(entries, entries + kPacketSize, out + (e + k) * kPairs + first,
                                   [](double x) { return static_cast<Real>(x); });
                }
            }
        }
        for (Index e = whole; e < size; ++e)
            for (int lane = 0; lane < kPairs; ++lane) out[e * kPairs + lane] = static_cast<Real>(source[lane][e]);
    }

    /// Set `values` to the log kernels between the packed tracks and up to `kRows` of the records `tracks[0..count)`.
    AFFETTO_NOINLINE void operator()(const Real* records, const Index* tracks, Index count, Lanes (&values)[kRows]) {
        const Real* rows[kRows];
        locate(records, tracks, count, rows);
        evaluate(kernel_, {rows, static_cast<std::size_t>(std::min(count, kRows))}, packed_.data(), scratch_.data(),
                 values);
    }

    /// Each packed track's log kernel with itself, for a kernel with `is_mean`; the tracks must then be packed again.
    /// A record of `zeros` beside twice the covariances gives the same sums, to the bit, and serves all lanes at once.
    Lanes own(const Real* zeros) {
        for (Index e = 0; e < size_; ++e) packed_[e] = kernel_.is_mean(e) ? Lanes(0.0) : packed_[e] + packed_[e];
        const Index first = 0;
        Lanes values[kRows];
        (*this)(zeros, &first, 1, values);
        return values[0];
    }

private:
    template <class T, std::size_t N>
    void locate(const T* records, const Index* tracks, Index count, const T* (&found)[N]) const {
        for (Index i = 0; i < Index{N}; ++i) found[i] = records + tracks[std::min(i, count - 1)] * size_;
    }

    const Kernel& kernel_;
    const Index size_;
    std::vector<Lanes> packed_;
    std::vector<Lanes> scratch_;
};

/// The order in which to visit tracks: those of one size together, so that lanes carry little padding, and then those
/// that need the same precision. Tracks with an `ample` margin keep their order, in which they are written fastest.
template <class Kernel>
std::vector<Index> visiting_order(const Kernel& kernel, const Records& records, double ample = 0) {
    std::vector<Index> order(records.count);
    std::iota(order.begin(), order.end(), 0);
    const auto sort_by = [&](auto key) {
        std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) { return key(i) < key(j); });
    };
    if (records.margin) sort_by([&](Index track) { return std::min(records.margin[track], ample); });
    if constexpr (requires { Kernel::kCounted; })
        sort_by([&](Index track) { return records.data[track * kernel.record_size()]; });
    return order;
}

}  // namespace detail
}  // namespace affetto
