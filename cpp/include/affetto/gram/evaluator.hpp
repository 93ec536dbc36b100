// What the drivers share: tracks' records, and running a kernel on a group of them.
#pragma once

#include <memory>
#include <numeric>
#include <vector>

#include "affetto/kernels/kernel.hpp"
#include "affetto/parallel.hpp"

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

/// `execution`, with no more threads than have 25 µs of work each, in `pairs` kernels and the packing of `columns`
/// tracks. On a busy machine, waiting for one more thread can take milliseconds.
inline Execution for_work(Execution execution, const AnyKernel<double>& kernel, double pairs, double columns) {
    const double multiplications = pairs * (kernel.work + 60) + columns * (8.0 * kernel.record_size + 200);
    execution.threads =
        static_cast<int>(std::clamp<double>(multiplications / 1.25e6, 1, std::max(1, execution.threads)));
    return execution;
}

/// One thread's view of a kernel: the packed column tracks and the working memory.
template <class Real>
class Evaluator {
public:
    /// Row tracks in one evaluation: a multiple of every kernel's `kRows`, and no fewer than its double lanes.
    static constexpr Index kRows = 24;
    const Index pairs;

    explicit Evaluator(const AnyKernel<Real>& kernel)
        : pairs(kernel.pairs),
          kernel_(kernel),
          size_(kernel.record_size),
          packed_(allocate(size_)),
          scratch_(allocate(kernel.scratch_size)),
          values_(allocate(kRows)) {}

    /// Interleave the records `tracks[0..count)`; spare lanes repeat the last.
    AFFETTO_NOINLINE void pack(const double* records, const Index* tracks, Index count) {
        const Index size = size_, whole = size - size % kPacketSize, stride = pairs;
        for (Index first = 0; first < stride; first += kPacketSize) {
            Real* const out = packed_[0].data() + first;
            const double* source[kPacketSize];
            for (int k = 0; k < kPacketSize; ++k) source[k] = records + tracks[std::min(first + k, count - 1)] * size;
            for (Index e = 0; e < whole; e += kPacketSize) {
                packet::PacketBlock<Vector::Packet, kPacketSize> square;
                for (int k = 0; k < kPacketSize; ++k) square.packet[k] = packet::ploadu<Vector::Packet>(source[k] + e);
                packet::ptranspose(square);
                for (int k = 0; k < kPacketSize; ++k) {
                    double entries[kPacketSize];
                    packet::pstoreu(entries, square.packet[k]);
                    std::transform(entries, entries + kPacketSize, out + (e + k) * stride,
                                   [](double x) { return static_cast<Real>(x); });
                }
            }
            for (Index e = whole; e < size; ++e)
                for (int k = 0; k < kPacketSize; ++k) out[e * stride + k] = static_cast<Real>(source[k][e]);
        }
    }

    /// The log kernels, (count, pairs), between the records `tracks[0..count)` and the packed tracks.
    const Real* operator()(const Real* records, const Index* tracks, Index count) {
        const Real* rows[kRows];
        for (Index i = 0; i < count; ++i) rows[i] = records + tracks[i] * size_;
        kernel_.evaluate({rows, rows + count}, packed_[0].data(), scratch_[0].data(), values_[0].data());
        return values_[0].data();
    }

    /// Write the log kernel of each of the records `tracks[0..count)` with itself to its entry of `out`.
    void own(const Real* records, const Index* tracks, Index count, Real* out) {
        pack(records, tracks, count);
        neutral_.resize(size_);
        const Index first = 0;
        const bool folded = kernel_.fold(neutral_.data(), packed_[0].data());
        const Real* values = folded ? (*this)(neutral_.data(), &first, 1) : (*this)(records, tracks, count);
        for (Index i = 0; i < count; ++i) out[tracks[i]] = values[folded ? i : i * pairs + i];
    }

private:
    using Memory = std::unique_ptr<Wide<Real>[]>;
    Memory allocate(Index numbers) const { return Memory(new Wide<Real>[1 + numbers * pairs / Wide<Real>::kSize]); }

    const AnyKernel<Real>& kernel_;
    const Index size_;
    const Memory packed_, scratch_, values_;
    std::vector<Real> neutral_;
};

/// The order in which to visit tracks: those of one size together, so that lanes carry little padding, and then those
/// that need the same precision. Tracks with an `ample` margin keep their order, in which they are written fastest.
inline std::vector<Index> visiting_order(const AnyKernel<double>& kernel, const Records& records, double ample = 0) {
    std::vector<Index> order(records.count);
    std::iota(order.begin(), order.end(), 0);
    if (!kernel.capacity && !records.margin) return order;
    std::vector<std::pair<double, double>> keys;
    for (const Index track : order)
        keys.emplace_back(kernel.capacity ? records.data[track * kernel.record_size] : 0,
                          records.margin ? std::min(records.margin[track], ample) : 0);
    if (!std::is_sorted(keys.begin(), keys.end()))
        std::stable_sort(order.begin(), order.end(), [&](Index i, Index j) { return keys[i] < keys[j]; });
    return order;
}

}  // namespace detail
}  // namespace affetto
