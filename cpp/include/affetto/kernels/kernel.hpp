// What the Gram driver asks of a kernel. Each kernel is a template over a layout (see layouts/lane.hpp), and is
// compiled in both precisions.
//
// A track is a *record*, a flat row of numbers whose order its kernel defines. A kernel has
//   record_size()               numbers in a record
//   scratch_size()              `Lanes` of working memory
//   work()                      about how many multiplications a pair takes
//   operator()(a, b, scratch)   the log kernel between the record `a` and the interleaved records `b`
// and optionally
//   kRows                       operator()(a, b, scratch, values) serves that many records `a` with one load of `b`
//   kCounted                    a record starts with its number of components or states, at most `capacity`
//   is_mean(entry)              the kernel needs only the difference of a record's means, and the sum of the rest
//   kMultiplies                 the kernel needs only the products of the two records' entries
#pragma once

#include <span>

#include "affetto/layouts/lane.hpp"

#define AFFETTO_KERNEL_TYPES(layout)    \
    using Layout = layout;              \
    using Real = typename Layout::Real; \
    using Lanes = typename Layout::Lanes

namespace affetto {

/// Any kernel, so that the drivers are compiled only once. Arrays of `Real` are aligned for vectors.
template <class Real>
struct AnyKernel {
    Index record_size = 0, scratch_size = 0;  ///< in numbers for each pair
    Index pairs = 0;                          ///< in the lanes
    Index capacity = 0;                       ///< 0 unless the records are counted
    double work = 0;                          ///< see above

    virtual ~AnyKernel() = default;

    /// Fill `values`, (a.size(), pairs), with the log kernels between the records `a` and the interleaved records `b`.
    virtual void evaluate(std::span<const Real* const> a, const Real* b, Real* scratch, Real* values) const = 0;

    /// Change `b` and set the record `a`, so that between them the kernel gives each track of `b` with itself, to the
    /// bit. One evaluation then serves all lanes. Returns false if the kernel has no such form.
    virtual bool fold(Real* a, Real* b) const = 0;
};

template <class Kernel>
class KernelOf final : public AnyKernel<typename Kernel::Real> {
public:
    AFFETTO_KERNEL_TYPES(typename Kernel::Layout);

    explicit KernelOf(auto... arguments) : kernel_{arguments...} {
        this->record_size = kernel_.record_size(), this->scratch_size = kernel_.scratch_size();
        this->pairs = Layout::kPairs, this->work = kernel_.work();
        if constexpr (requires { Kernel::kCounted; }) this->capacity = kernel_.capacity;
    }

    void evaluate(std::span<const Real* const> a, const Real* b, Real* scratch, Real* values) const override {
        if constexpr (requires { Kernel::kRows; }) {
            for (std::size_t i = 0; i < a.size(); i += Kernel::kRows)
                kernel_(a.subspan(i, std::min<std::size_t>(Kernel::kRows, a.size() - i)), lanes(b), lanes(scratch),
                        lanes(values) + i);
        } else {
            for (std::size_t i = 0; i < a.size(); ++i) lanes(values)[i] = kernel_(a[i], lanes(b), lanes(scratch));
        }
    }

    bool fold([[maybe_unused]] Real* a, [[maybe_unused]] Real* b) const override {
        if constexpr (requires { kernel_.is_mean(0); }) {
            for (Index e = 0; e < this->record_size; ++e) a[e] = 0, lanes(b)[e] *= kernel_.is_mean(e) ? 0 : 2;
            return true;
        } else if constexpr (requires { Kernel::kMultiplies; }) {
            for (Index e = 0; e < this->record_size; ++e) a[e] = 1, lanes(b)[e] *= lanes(b)[e];
            return true;
        } else {
            return false;
        }
    }

private:
    static Lanes* lanes(Real* numbers) { return reinterpret_cast<Lanes*>(numbers); }
    static const Lanes* lanes(const Real* numbers) { return reinterpret_cast<const Lanes*>(numbers); }

    Kernel kernel_;
};

}  // namespace affetto
