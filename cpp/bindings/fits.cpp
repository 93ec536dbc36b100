// The per-track fits, a whole batch in one call.
#include <optional>

#include "affetto/fits/autocovariance.hpp"
#include "affetto/fits/baum_welch.hpp"
#include "affetto/fits/gaps.hpp"
#include "affetto/fits/mixture.hpp"
#include "affetto/fits/patterns.hpp"
#include "bindings.hpp"

namespace affetto::bindings {
namespace {

/// A model's three arrays, tracks first and padded with zeros to the largest size.
using Parameters = std::array<Dense<double>, 3>;

std::vector<Frames> view(const std::vector<py::array>& tracks, Index dimension) {
    std::vector<Frames> views;
    for (const py::array& x : tracks) {
        require(x.ndim() == 2 && x.shape(0) > 0 && x.shape(1) == dimension && dimension > 0,
                "frames of the wrong shape");
        if (Dense<float>::check_(x)) {
            views.push_back({static_cast<const float*>(x.data()), x.shape(0), dimension});
        } else {
            require(Dense<double>::check_(x), "frames must be C-contiguous float32 or float64");
            views.push_back({static_cast<const double*>(x.data()), x.shape(0), dimension});
        }
    }
    return views;
}

std::vector<Index> covariance_shape(Index count, Index size, Index dimension, bool diagonal) {
    std::vector<Index> shape{count, size, dimension};
    if (!diagonal) shape.push_back(dimension);
    return shape;
}

py::tuple autocovariances(const std::vector<py::array>& tracks, Index dimension, Index order, bool diagonal,
                          int threads) {
    require(order >= 0, "the order must not be negative");
    const std::vector<Frames> frames = view(tracks, dimension);
    const Index count = std::ssize(frames), size = (order + 1) * dimension * (diagonal ? 1 : dimension);
    Dense<double> mean({count, dimension}), lags(covariance_shape(count, order + 1, dimension, diagonal));
    double *const means = mean.mutable_data(), *const out = lags.mutable_data();
    const Execution execution = interruptible(threads);
    {
        const py::gil_scoped_release unlocked;
        parallel(count, execution, [&](Tasks& tasks) {
            Autocovariance fit(dimension, order, diagonal);
            for (Index i; tasks.next(i);) {
                double* const own = means + i * dimension;
                fit(frames[i], own, out + i * size);
                if (std::any_of(own, own + dimension, [](double value) { return std::isnan(value); }))
                    gapped_autocovariance(frames[i], order, diagonal, own, out + i * size, tasks);
            }
        });
    }
    return py::make_tuple(mean, lags);
}

/// Fit every track, from `start` if it is given. `make(i)` gives track i's fitter; `write(model, pointers)`
/// and `read(pointers)` move a model to and from one track's part of the three arrays.
/// Returns those arrays, each track's objectives and whether it converged.
template <class Make, class Read, class Write>
py::tuple fit_all(const std::array<std::vector<Index>, 3>& shapes, const std::optional<Parameters>& start,
                  const EmOptions& options, int threads, Make make, Read read, Write write) {
    require(options.smallest >= 1 && options.smallest <= options.largest && options.max_iterations >= 0,
            "sizes or iterations out of range");
    const Index count = shapes[0][0];
    Parameters result;
    std::array<double*, 3> out;
    std::array<const double*, 3> in{};
    std::array<Index, 3> stride;
    for (int k = 0; k < 3; ++k) {
        result[k] = Dense<double>(shapes[k]);
        out[k] = result[k].mutable_data();
        std::fill_n(out[k], result[k].size(), 0.0);
        stride[k] = result[k].size() / std::max<Index>(count, 1);
        if (!start) continue;
        const Dense<double>& given = (*start)[k];
        require(std::equal(shapes[k].begin(), shapes[k].end(), given.shape(), given.shape() + given.ndim()),
                "the starting models have the wrong shape");
        in[k] = given.data();
    }
    const auto part = [&](auto pointers, Index i) {
        for (int k = 0; k < 3; ++k) pointers[k] += i * stride[k];
        return pointers;
    };
    std::vector<std::vector<double>> objective(count);
    Dense<bool> converged(count);
    bool* const flags = converged.mutable_data();
    const Execution execution = interruptible(threads);
    {
        const py::gil_scoped_release unlocked;
        parallel(count, execution, [&](Tasks& tasks) {
            for (Index i; tasks.next(i);) {
                auto fitter = make(i);
                auto fit = start ? climb(fitter, read(part(in, i)), options.largest, options, tasks)
                                 : select_size(fitter, options, tasks);
                write(fit.model, part(out, i));
                objective[i] = std::move(fit.objective);
                flags[i] = fit.converged;
            }
        });
    }
    return py::make_tuple(result, objective, converged);
}

py::tuple fit_mixtures(const std::vector<py::array>& tracks, const Dense<double>& centre, const Dense<double>& floor,
                       bool diagonal, const EmOptions& options, const std::optional<Parameters>& start, int threads) {
    require(centre.ndim() == 2, "need a centre for each track");
    const Index count = std::ssize(tracks), d = centre.shape(1), size = options.largest, columns = diagonal ? 1 : d;
    require(has_shape(centre, {count, d}) && has_shape(floor, {count, d}), "need a centre and a floor for each track");
    const std::vector<Frames> frames = view(tracks, d);
    return fit_all(
        {{{count, size}, {count, size, d}, covariance_shape(count, size, d, diagonal)}}, start, options, threads,
        [&](Index i) { return MixtureFitter(frames[i], centre.data() + i * d, floor.data() + i * d, diagonal); },
        [&](std::array<const double*, 3> in) {
            MixtureFitter::Model model;
            for (Index l = 0; l < size; ++l)
                model.push_back({in[0][l], Eigen::Map<const Eigen::VectorXd>(in[1] + l * d, d),
                                 Eigen::Map<const Eigen::MatrixXd>(in[2] + l * d * columns, d, columns)});
            return model;
        },
        [&](const MixtureFitter::Model& model, std::array<double*, 3> out) {
            for (const auto& component : model) {
                *out[0]++ = component.weight;
                out[1] = std::copy_n(component.mean.data(), d, out[1]);
                out[2] = std::copy_n(component.covariance.data(), d * columns, out[2]);
            }
        });
}

py::tuple fit_hmms(const std::vector<Dense<std::int32_t>>& tracks, Index symbols, double smoothing,
                   const EmOptions& options, const std::optional<Parameters>& start, int threads) {
    require(smoothing > 0, "the smoothing must be positive");
    std::vector<std::span<const std::int32_t>> codes;
    for (const auto& track : tracks) {
        require(track.ndim() == 1 && track.size() > 0, "a track must be a sequence of at least one codeword");
        codes.emplace_back(track.data(), track.size());
        const auto [low, high] = std::minmax_element(codes.back().begin(), codes.back().end());
        require(*low >= -1 && *high >= 0 && *high < symbols, "a codeword outside the codebook");
    }
    using Matrix = BaumWelch::Matrix;
    const Index count = std::ssize(tracks), size = options.largest;
    return fit_all(
        {{{count, size}, {count, size, size}, {count, size, symbols}}}, start, options, threads,
        [&](Index i) { return BaumWelch(codes[i], symbols, smoothing); },
        [&](std::array<const double*, 3> in) {
            return BaumWelch::Model{
                Matrix::Map(in[0], 1, size), Matrix::Map(in[1], size, size), Matrix::Map(in[2], size, symbols), {}};
        },
        [&](const BaumWelch::Model& model, std::array<double*, 3> out) {
            const Index used = model.start.size();
            std::copy_n(model.occupancy.data(), used, out[0]);
            for (Index s = 0; s < used; ++s) std::copy_n(&model.transition(s, 0), used, out[1] + s * size);
            std::copy_n(model.emission.data(), used * symbols, out[2]);
        });
}

/// The banks of representations/patterns.py: the columns' centres and units, each bank's dilation, stretches and
/// whether it is differenced, and the banks' columns, mixes, taps and thresholds.
using Banks =
    std::tuple<Dense<double>, Dense<double>, Dense<Index>, Dense<Index>, Dense<float>, Dense<float>, Dense<float>>;

/// The roots of each track's histograms or, given `when` in each, its filters' outputs. A faulty track gets NaN.
Dense<float> patterns(const std::vector<py::array>& tracks, const Banks& arrays,
                      const std::optional<Dense<double>>& when, int threads) {
    const auto& [centre, unit, layout, columns, mix, taps, thresholds] = arrays;
    require(layout.ndim() == 2 && columns.ndim() == 2, "banks of the wrong shape");
    const Index dimension = centre.size(), count = layout.shape(0), mixed = columns.shape(1);
    require(has_shape(unit, {dimension}) && has_shape(layout, {count, 3}) && has_shape(columns, {count, mixed}) &&
                has_shape(mix, {count, mixed, kQuantisers}) && has_shape(taps, {count, 2, kTaps, kQuantisers}) &&
                has_shape(thresholds, {count, 2, kQuantisers}),
            "banks of the wrong shape");
    const auto within = [](const auto& array, double least, double most) {
        return std::all_of(array.data(), array.data() + array.size(), [=](auto x) { return x >= least && x <= most; });
    };
    require(within(columns, 0, dimension - 1) && within(layout, 0, 1e9), "banks out of range");
    require(!when || (has_shape(*when, {std::ssize(tracks)}) && within(*when, 0, 1)), "need a share for each track");
    const std::vector<Frames> frames = view(tracks, dimension);
    std::vector<Bank> banks;
    std::vector<Index> starts{0};
    for (Index b = 0; b < count; ++b) {
        banks.push_back({layout.at(b, 0), layout.at(b, 1), layout.at(b, 2) != 0, std::span(columns.data(b), mixed),
                         mix.data(b), taps.data(b), thresholds.data(b)});
        starts.push_back(starts.back() + (when ? 2 * kQuantisers : banks.back().size()));
    }
    Dense<float> result({Index{std::ssize(frames)}, starts.back()});
    float* const out = result.mutable_data();
    const double *const centres = centre.data(), *const units = unit.data(),
                        *const shares = when ? when->data() : nullptr;
    const Execution execution = interruptible(threads);
    {
        const py::gil_scoped_release unlocked;
        parallel(std::ssize(frames), execution, [&](Tasks& tasks) {
            Patterns track;
            for (Index i; tasks.next(i);) {
                float* const row = out + i * starts.back();
                if (!track.read(frames[i], centres, units)) {
                    std::fill_n(row, starts.back(), std::numeric_limits<float>::quiet_NaN());
                    continue;
                }
                for (Index b = 0; b < count && tasks.proceed(); ++b)
                    shares ? track.outputs(banks[b], shares[i], row + starts[b])
                           : track.roots(banks[b], row + starts[b]);
            }
        });
    }
    return result;
}

}  // namespace

void bind_fits(py::module_& module) {
    module.def("patterns", &patterns, "tracks"_a, "banks"_a, "when"_a, "threads"_a);
    py::class_<EmOptions>(module, "EmOptions", py::module_local())
        .def(py::init<Index, Index, Index, double, std::uint64_t>());
    module.def("autocovariances", &autocovariances);
    module.def("fit_mixtures", &fit_mixtures);
    module.def("fit_hmms", &fit_hmms);
}

}  // namespace affetto::bindings
