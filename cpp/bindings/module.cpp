// The extension module, built once for each instruction set under the name AFFETTO_MODULE.
#include "bindings.hpp"

#if defined(_OPENMP) && defined(__linux__)
#include <pthread.h>
#endif

PYBIND11_MODULE(AFFETTO_MODULE, module) {
    affetto::bindings::bind_audio(module);
    affetto::bindings::bind_streams(module);
    affetto::bindings::bind_kernels(module);
    affetto::bindings::bind_fits(module);
#ifdef _OPENMP
    module.attr("openmp") = true;
#else
    module.attr("openmp") = false;
#endif
#if defined(_OPENMP) && defined(__linux__)
    // GNU OpenMP hangs in a forked child unless its threads are released first.
    pthread_atfork([] { omp_pause_resource_all(omp_pause_hard); }, nullptr, nullptr);
#endif
}
