// The feature streams.
#include "affetto/dsp/streams/dynamics.hpp"
#include "affetto/dsp/streams/harmony.hpp"
#include "affetto/dsp/streams/rhythm.hpp"
#include "bindings.hpp"

namespace affetto::dsp {
extern template std::pair<Floats, Floats> spectra(const Frames<float, float>&, Index, FloatsView);  // in audio.cpp
}

namespace affetto::bindings {
namespace {

using namespace dsp;

constexpr std::pair<const char*, Analysis::Step> kStreams[] = {
    {"cepstrum", cepstrum},
    {"chroma", chroma},
    {"onsets", onsets},
    {"levels", levels},
    {"contrast", contrast},
    {"partials", partials},
    {"crest", crest},
    {"attacks", attacks},
    {"swings", swings},
    {"modulation", modulation},
    {"ripples", ripples},
    {"synchrony", synchrony},
    {"pulse", pulse},
    {"tempo", tempo},
    {"metre", metre},
    {"repetition", repetition},
    {"register", note_register},
    {"melody", melody},
    {"chords", chords},
    {"key", key},
    {"degrees", degrees},
    {"fundamentals", fundamentals},
    {"intervals", intervals},
    {"intonation", intonation},
    {"voice", voice},
};

class Streams {
public:
    explicit Streams(const py::dict& constants) {
        for (const auto [name, value] : constants) {
            const auto array = value.cast<Dense<float>>();
            require(array.ndim() == 1 || array.ndim() == 2, "a constant must be a column or a table");
            const Index rows = array.shape(0), columns = array.ndim() == 2 ? array.shape(1) : 1;
            constants_[name.cast<std::string>()] = transposed(Floats::Map(array.data(), columns, rows));
        }
    }

    /// For each of the `chosen` streams, the (T, D) frames of each of the `windows`. The GIL is released only once,
    /// because Python runs slowly after each long step has emptied the processor's caches.
    py::list extract(const std::vector<Dense<float>>& windows, const std::vector<std::size_t>& chosen) const {
        for (const std::size_t stream : chosen) require(stream < std::size(kStreams), "there is no such stream");
        std::vector<Floats> results;  // each (D, T), which is (T, D) to NumPy
        {
            const py::gil_scoped_release unlocked;
            for (const auto& window : windows) {
                const auto samples = Column<float>::Map(window.data(), window.size());
                require(window.ndim() == 1 && std::isfinite(dot(samples, samples)),
                        "a window must be finite mono samples");
                Analysis analysis(samples, constants_);
                for (const std::size_t stream : chosen)
                    results.push_back(transposed(analysis.shared(kStreams[stream].second)));
            }
        }
        py::list streams;
        for (std::size_t stream = 0; stream < chosen.size(); ++stream) {
            py::list frames;
            for (std::size_t i = stream; i < results.size(); i += chosen.size())
                frames.append(Dense<float>({results[i].cols(), results[i].rows()}, results[i].data()));
            streams.append(frames);
        }
        return streams;
    }

private:
    Constants constants_;
};

}  // namespace

void bind_streams(py::module_& module) {
    py::list names;
    for (const auto& [name, step] : kStreams) names.append(name);
    module.attr("stream_names") = names;
    py::class_<Streams>(module, "Streams", py::module_local())
        .def(py::init<const py::dict&>())
        .def("extract", &Streams::extract);
}

}  // namespace affetto::bindings
