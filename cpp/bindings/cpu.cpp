// Tells which instruction sets the processor runs. Built for the baseline, and on x86-64 only.
#include <Python.h>

#ifdef _MSC_VER
#include <intrin.h>
#endif

namespace {

PyObject* has_avx2(PyObject*, PyObject*) {
#ifdef _MSC_VER
    int basic[4], extended[4];
    __cpuid(basic, 1);
    __cpuidex(extended, 7, 0);
    const bool fma = basic[2] & (1 << 12), saved_by_system = (basic[2] & (1 << 27)) && (_xgetbv(0) & 6) == 6;
    return PyBool_FromLong(fma && saved_by_system && (extended[1] & (1 << 5)));
#else
    return PyBool_FromLong(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"));
#endif
}

PyMethodDef methods[] = {{"has_avx2", has_avx2, METH_NOARGS, "Whether AVX2 and FMA can be used."}, {}};
PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_cpu", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit__cpu() { return PyModule_Create(&definition); }
