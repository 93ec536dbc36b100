// Band energies of a signal's frames.
#include "affetto/band_energy.hpp"
#include "bindings.hpp"

namespace affetto::bindings {
namespace {

Dense<float> band_energy(const Dense<float>& samples, const Dense<double>& taper, Index hop,
                         const Dense<double>& bank) {
    const Index size = taper.size();
    require(samples.ndim() == 1 && hop > 0, "need mono samples and a positive hop");
    require(size >= 4 && std::has_single_bit(static_cast<std::uint64_t>(size)), "the window must be a power of two");
    require(bank.ndim() == 2 && bank.shape(0) == size / 2 + 1, "the bank needs a row for each bin");
    const Index frames = samples.size() < size ? 0 : 1 + (samples.size() - size) / hop, bands = bank.shape(1);
    Dense<float> result({frames, bands});
    float* const out = result.mutable_data();
    {
        const py::gil_scoped_release unlocked;
        BandEnergy({taper.data(), static_cast<std::size_t>(size)}, {bank.data(), bands}, bands)(samples.data(), frames,
                                                                                                hop, out);
    }
    return result;
}

}  // namespace

void bind_audio(py::module_& module) { module.def("band_energy", &band_energy); }

}  // namespace affetto::bindings
