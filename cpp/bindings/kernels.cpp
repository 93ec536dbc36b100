// The kernels between densities, and the kernel between comparisons.
#include "affetto/gram.hpp"
#include "affetto/kernels/gaussian.hpp"
#include "affetto/kernels/histogram.hpp"
#include "affetto/kernels/hmm.hpp"
#include "affetto/kernels/markov.hpp"
#include "affetto/kernels/mixture.hpp"
#include "affetto/pairwise.hpp"
#include "bindings.hpp"

namespace affetto::bindings {
namespace {

template <class Kernel>
Index count_records(const Kernel& kernel, const Dense<double>& records) {
    require(records.ndim() == 2 && records.shape(1) == kernel.record_size(), "records of the wrong size");
    if constexpr (requires { Kernel::kCounted; }) {
        for (Index track = 0; track < records.shape(0); ++track) {
            const double used = *records.data(track, 0);
            require(used >= 0 && used <= kernel.capacity, "a record with more components or states than fit");
        }
    }
    return records.shape(0);
}

template <class Kernel>
Records view(const Kernel& kernel, const Dense<double>& records, const Dense<double>& offset) {
    const Index count = count_records(kernel, records);
    require(has_shape(offset, {count}), "need one offset for each record");
    return {records.data(), offset.data(), count};
}

template <class Kernel>
Dense<double> compute_gram(const Kernel& kernel, const Dense<double>& a, const Dense<double>& a_offset,
                           const Dense<double>& b, const Dense<double>& b_offset, int threads,
                           const py::object& progress) {
    const Records rows = view(kernel, a, a_offset), columns = view(kernel, b, b_offset);
    const bool symmetric = rows.data == columns.data && rows.offset == columns.offset && rows.count == columns.count;
    Dense<double> result({rows.count, columns.count});
    double* out = result.mutable_data();
    const Execution execution = interruptible(threads, progress);
    {
        const py::gil_scoped_release unlocked;
        gram(kernel, rows, columns, symmetric, out, execution);
    }
    return result;
}

template <class Kernel>
Dense<double> compute_diagonal(const Kernel& kernel, const Dense<double>& records, int threads,
                               const py::object& progress) {
    const Index count = count_records(kernel, records);
    Dense<double> result(count);
    double* out = result.mutable_data();
    const Execution execution = interruptible(threads, progress);
    {
        const py::gil_scoped_release unlocked;
        diagonal(kernel, records.data(), count, out, execution);
    }
    return result;
}

template <class Kernel>
py::class_<Kernel> bind_kernel(py::module_& module, const char* name) {
    return py::class_<Kernel>(module, name, py::module_local())
        .def("gram", &compute_gram<Kernel>, "a"_a, "a_offset"_a, "b"_a, "b_offset"_a, "threads"_a, "progress"_a)
        .def("diagonal", &compute_diagonal<Kernel>, "records"_a, "threads"_a, "progress"_a);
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
    bind_kernel<DiagonalGaussian>(module, "DiagonalGaussian").def(py::init<Index, double, int>());
    bind_kernel<FullGaussian>(module, "FullGaussian").def(py::init<Index, Index, double, int>());
    bind_kernel<DiagonalAutoregression>(module, "DiagonalAutoregression").def(py::init<Index, Index, double, int>());
    bind_kernel<Mixture<DiagonalGaussian>>(module, "DiagonalMixture").def(py::init<DiagonalGaussian, Index>());
    bind_kernel<Mixture<FullGaussian>>(module, "FullMixture").def(py::init<FullGaussian, Index>());
    bind_kernel<Histogram>(module, "Histogram").def(py::init<Index>());
    bind_kernel<MarkovChain<Vector>>(module, "MarkovChain").def(py::init<Index, Index>());
    bind_kernel<MarkovChain<Single>>(module, "LargeMarkovChain").def(py::init<Index, Index>());
    bind_kernel<HiddenMarkovModel>(module, "HiddenMarkovModel").def(py::init<Index, Index, Index>());
    module.def("pairwise_kernel", &expand_pairs<double>, "k"_a.noconvert(), "pairs"_a, "others"_a, "threads"_a);
    module.def("pairwise_kernel", &expand_pairs<float>, "k"_a.noconvert(), "pairs"_a, "others"_a, "threads"_a);
}

}  // namespace affetto::bindings
