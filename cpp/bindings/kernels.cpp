// The kernels between densities, and the kernel between comparisons.
#include "affetto/gram/driver.hpp"
#include "affetto/gram/pairs.hpp"
#include "affetto/kernels/histogram.hpp"
#include "affetto/kernels/hmm.hpp"
#include "affetto/kernels/markov.hpp"
#include "affetto/kernels/mixture.hpp"
#include "affetto/kernels/small_gaussian.hpp"
#include "affetto/pairwise.hpp"
#include "bindings.hpp"

namespace affetto::bindings {
namespace {

Index count_records(const AnyKernel<double>& kernel, const Dense<double>& records) {
    require(records.ndim() == 2 && records.shape(1) == kernel.record_size, "records of the wrong size");
    for (Index track = 0; kernel.capacity && track < records.shape(0); ++track) {
        const double used = records.data()[track * kernel.record_size];
        require(used >= 0 && used <= kernel.capacity, "a record with more components or states than fit");
    }
    return records.shape(0);
}

/// Records, offsets and, for single precision, margins.
using Tracks = std::tuple<Dense<double>, Dense<double>, std::optional<Dense<double>>>;

Records view(const AnyKernel<double>& kernel, const Tracks& tracks) {
    const auto& [records, offset, margin] = tracks;
    const Index count = count_records(kernel, records);
    require(has_shape(offset, {count}), "need one offset for each record");
    require(!margin || has_shape(*margin, {count}), "need one margin for each record");
    return {records.data(), offset.data(), margin ? margin->data() : nullptr, count};
}

/// One kernel in both precisions.
struct BoundKernel {
    std::unique_ptr<AnyKernel<double>> kernel;
    std::unique_ptr<AnyKernel<float>> single;

    Dense<double> compute_gram(const Tracks& a, const Tracks& b, double ceiling, int threads,
                               const py::object& progress) const {
        const Records rows = view(*kernel, a), columns = view(*kernel, b);
        require(!rows.margin == !columns.margin, "need margins on both sides, or on neither");
        const bool symmetric = rows == columns;
        Dense<double> result({rows.count, columns.count});
        double* out = result.mutable_data();
        const Execution execution = interruptible(threads, progress);
        {
            const py::gil_scoped_release unlocked;
            gram(*kernel, *single, rows, columns, symmetric, ceiling, out, execution);
        }
        return result;
    }

    Dense<double> compute_pairs(const Tracks& a, const Tracks& b, const Dense<Index>& chosen, int threads) const {
        const Records rows = view(*kernel, a), columns = view(*kernel, b);
        require(chosen.ndim() == 2 && chosen.shape(0) == rows.count, "need a row of tracks for each record");
        const Index* const tracks = chosen.data();
        require(std::all_of(tracks, tracks + chosen.size(), [&](Index track) { return track < columns.count; }),
                "a chosen track has no record");
        const Index width = chosen.shape(1);
        Dense<double> result({rows.count, width});
        double* out = result.mutable_data();
        const Execution execution = interruptible(threads);
        {
            const py::gil_scoped_release unlocked;
            chosen_pairs(*kernel, rows, columns, tracks, width, out, execution);
        }
        return result;
    }

    Dense<double> compute_diagonal(const Dense<double>& records, int threads, const py::object& progress) const {
        const Index count = count_records(*kernel, records);
        Dense<double> result(count);
        double* out = result.mutable_data();
        const Execution execution = interruptible(threads, progress);
        {
            const py::gil_scoped_release unlocked;
            diagonal(*kernel, records.data(), count, out, execution);
        }
        return result;
    }
};

// Kernels with few values in flight take three vectors of pairs at a time, to hide their latency.
template <class Real>
using OneVector = PairInLane<Real, 1>;
template <class Real>
using ThreeVectors = PairInLane<Real, 3>;

template <template <class> class Family, template <class> class Layout, class... Arguments>
BoundKernel make(Arguments... arguments) {
    return {std::make_unique<KernelOf<Family<Layout<double>>>>(arguments...),
            std::make_unique<KernelOf<Family<Layout<float>>>>(arguments...)};
}

template <template <class> class Family, template <class> class Layout, class... Arguments>
void bind_kernel(py::module_& module, const char* name) {
    module.def(name, &make<Family, Layout, Arguments...>);
}

/// The kernel of small_gaussian.hpp that is compiled for `size`, if that is from 1 to `Largest` and the runs allow it.
template <template <class, int> class Family, int Largest>
std::optional<BoundKernel> in_registers(Index size, int run, int single_run, auto... arguments) {
    using Double = Family<OneVector<double>, Largest>;
    using Single = Family<OneVector<float>, Largest>;
    if (size == Largest && run >= Double::Pivots::kRun && single_run >= Single::Pivots::kRun)
        return BoundKernel{std::make_unique<KernelOf<Double>>(arguments..., run),
                           std::make_unique<KernelOf<Single>>(arguments..., single_run)};
    if constexpr (Largest > 1) return in_registers<Family, Largest - 1>(size, run, single_run, arguments...);
    return {};
}

BoundKernel full_gaussian(Index dimension, Index order, double q, int run, int single_run) {
    auto kernel = in_registers<SmallGaussian, 10>(order ? 0 : dimension, run, single_run, q);
    return kernel ? std::move(*kernel) : make<FullGaussian, OneVector>(dimension, order, q, single_run);
}

BoundKernel diagonal_autoregression(Index dimension, Index order, double q, int run, int single_run) {
    // The general loop is as fast for higher orders, and where its three vectors hide the latency of very little work.
    constexpr int kLargest = kRegisters == 32 ? 16 : 12;
    const Index size = dimension * order > 4 ? order : 0;
    auto kernel = in_registers<ShortAutoregression, kLargest>(size, run, single_run, dimension, q);
    return kernel ? std::move(*kernel) : make<DiagonalAutoregression, ThreeVectors>(dimension, order, q, single_run);
}

std::span<const Pair> view(const Dense<Index>& pairs, Index tracks) {
    require(pairs.ndim() == 2 && pairs.shape(1) == 2, "pairs must have shape (M, 2)");
    require(std::all_of(pairs.data(), pairs.data() + pairs.size(), [=](Index i) { return i >= 0 && i < tracks; }),
            "a pair names a track outside the kernel");
    return {reinterpret_cast<const Pair*>(pairs.data()), static_cast<std::size_t>(pairs.shape(0))};
}

template <class T>
Dense<double> expand_pairs(const py::array_t<T, 0>& k, const Dense<Index>& pairs, const Dense<Index>& others,
                           int threads) {
    require(k.ndim() == 2, "the kernel must be a matrix");
    constexpr Index kItem = sizeof(T);
    const Strided<T> kernel{k.data(), k.strides(0) / kItem, k.strides(1) / kItem};
    const Index width = k.shape(1);
    const auto rows = view(pairs, k.shape(0)), columns = view(others, width);
    Dense<double> result({pairs.shape(0), others.shape(0)});
    double* out = result.mutable_data();
    const Execution execution = interruptible(threads);
    {
        const py::gil_scoped_release unlocked;
        pairwise_kernel(kernel, width, rows, columns, out, execution);
    }
    return result;
}

}  // namespace

void bind_kernels(py::module_& module) {
    py::class_<BoundKernel>(module, "_Kernel", py::module_local())
        .def_property_readonly("record_size", [](const BoundKernel& self) { return self.kernel->record_size; })
        .def_property_readonly("work", [](const BoundKernel& self) { return self.kernel->work; })
        .def("gram", &BoundKernel::compute_gram, "a"_a, "b"_a, "ceiling"_a, "threads"_a, "progress"_a)
        .def("pairs", &BoundKernel::compute_pairs, "a"_a, "b"_a, "chosen"_a, "threads"_a)
        .def("diagonal", &BoundKernel::compute_diagonal, "records"_a, "threads"_a, "progress"_a);
    module.def("FullGaussian", &full_gaussian);
    module.def("DiagonalAutoregression", &diagonal_autoregression);
    bind_kernel<DiagonalGaussian, ThreeVectors, Index, double, int>(module, "DiagonalGaussian");
    bind_kernel<DiagonalMixture, ThreeVectors, Index, Index, double, int>(module, "DiagonalMixture");
    bind_kernel<FullMixture, OneVector, Index, Index, Index, double, int>(module, "FullMixture");
    bind_kernel<Histogram, ThreeVectors, Index>(module, "Histogram");
    bind_kernel<MarkovChain, OneVector, Index, Index>(module, "MarkovChain");
    bind_kernel<HiddenMarkovModel, OneVector, Index, Index, Index>(module, "HiddenMarkovModel");
    bind_kernel<GaussianHiddenMarkovModel, OneVector, Index, Index, bool, Index, double, int>(module, "GaussianHMM");
    module.def("pairwise_kernel", &expand_pairs<double>, "k"_a.noconvert(), "pairs"_a, "others"_a, "threads"_a);
    module.def("pairwise_kernel", &expand_pairs<float>, "k"_a.noconvert(), "pairs"_a, "others"_a, "threads"_a);
}

}  // namespace affetto::bindings
