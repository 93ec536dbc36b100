// What the Gram driver asks of a kernel. Each kernel is a template over a layout (see layouts/lane.hpp), and is
// compiled in both precisions.
//
// A track is a *record*, a flat row of numbers whose order its kernel defines. A kernel has
//   record_size()               numbers in a record
//   scratch_size()              `Lanes` of working memory
//   operator()(a, b, scratch)   the log kernel between the record `a` and the interleaved records `b`
// and optionally
//   kRows                       operator()(a, b, scratch, values) serves that many records `a` with one load of `b`
//   kCounted                    a record starts with its number of components or states
//   is_mean(entry)              the kernel needs only the difference of a record's means, and the sum of the rest
#pragma once

#include <span>

#include "affetto/layouts/lane.hpp"

#define AFFETTO_KERNEL_TYPES(layout)    \
    using Layout = layout;              \
    using Real = typename Layout::Real; \
    using Lanes = typename Layout::Lanes

namespace affetto {

template <class Kernel>
inline constexpr int kRowsOf = 1;
template <class Kernel>
    requires(Kernel::kRows > 1)
inline constexpr int kRowsOf<Kernel> = Kernel::kRows;

/// The log kernels between each of the records `a`, at most `kRowsOf<Kernel>`, and the interleaved records `b`.
template <class Kernel, class Lanes>
AFFETTO_INLINE void evaluate(const Kernel& kernel, std::span<const typename Kernel::Real* const> a, const Lanes* b,
                             Lanes* scratch, Lanes* values) {
    if constexpr (kRowsOf<Kernel> == 1) {
        values[0] = kernel(a[0], b, scratch);
    } else {
        kernel(a, b, scratch, values);
    }
}

}  // namespace affetto
