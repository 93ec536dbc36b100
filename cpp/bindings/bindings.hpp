// What the binding files share.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <initializer_list>
#include <stdexcept>

#include "affetto/parallel.hpp"

namespace affetto::bindings {

namespace py = pybind11;
using namespace py::literals;

/// A C-contiguous, aligned array; an argument is converted if it must be.
template <class T>
using Dense = py::array_t<T, py::array::c_style | py::array::forcecast | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

using Unlocked = py::call_guard<py::gil_scoped_release>;

inline void require(bool condition, const char* message) {
    if (!condition) throw std::invalid_argument(message);
}

inline bool has_shape(const py::array& array, std::initializer_list<Index> shape) {
    return array.ndim() == std::ssize(shape) && std::equal(shape.begin(), shape.end(), array.shape());
}

/// An Execution that lets Ctrl-C through and calls `progress(done, total)`, unless that is None.
/// `progress` must outlive it.
inline Execution interruptible(int threads, py::handle progress = py::none()) {
    return {threads, [progress](Index done, Index total) {
                const py::gil_scoped_acquire gil;
                if (PyErr_CheckSignals() != 0) throw py::error_already_set();
                if (!progress.is_none()) progress(done, total);
            }};
}

void bind_audio(py::module_& module);
void bind_streams(py::module_& module);
void bind_kernels(py::module_& module);
void bind_fits(py::module_& module);

}  // namespace affetto::bindings
