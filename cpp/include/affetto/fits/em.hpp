// The EM driver that mixtures and hidden Markov models share, with the choice of size by BIC.
//
// A fitter holds one track and has
//   Model                   its parameters
//   length()                the number of frames
//   initial(size, random)   a starting model
//   expect(model)           the E step; returns a Score
//   maximize(model)         the M step, from the last E step
//   parameters(size)        the number of free parameters
#pragma once

#include <cmath>
#include <random>
#include <vector>

#include "affetto/parallel.hpp"

namespace affetto {

struct EmOptions {
    Index smallest, largest;  // the sizes to try
    Index max_iterations;
    double tolerance;  // on the gain in objective for each frame
    std::uint64_t seed;
};

/// What EM climbs is their sum.
struct Score {
    double log_likelihood, log_prior = 0;
};

template <class Model>
struct Fit {
    Model model;
    std::vector<double> objective;  // for each frame: at the start, and after each iteration
    bool converged = false;
    double bic = kInfinity;
};

/// Uniform numbers in [0, 1) that are the same with every standard library.
class Random {
public:
    explicit Random(std::uint64_t seed) : engine_(seed) {}
    double uniform() { return static_cast<double>(engine_() >> 11) * 0x1p-53; }
    Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }

private:
    std::mt19937_64 engine_;
};

/// Run EM from `model`, which has `size` components or states.
template <class Fitter>
Fit<typename Fitter::Model> climb(Fitter& fitter, typename Fitter::Model model, Index size, const EmOptions& options,
                                  Tasks& tasks) {
    Fit<typename Fitter::Model> fit;
    const auto length = static_cast<double>(fitter.length());
    for (Index iteration = 0;; ++iteration) {
        const Score score = fitter.expect(model);
        const double objective = (score.log_likelihood + score.log_prior) / length;
        fit.converged = iteration > 0 && std::abs(objective - fit.objective.back()) < options.tolerance;
        fit.objective.push_back(objective);
        fit.bic = static_cast<double>(fitter.parameters(size)) * std::log(length) - 2 * score.log_likelihood;
        if (fit.converged || iteration == options.max_iterations || !tasks.proceed()) break;
        fitter.maximize(model);
    }
    fit.model = std::move(model);
    return fit;
}

/// Fit each size, up to the number of frames, and keep the lowest BIC. Every track starts from the same
/// seed, so its fit does not depend on its place in the batch.
template <class Fitter>
Fit<typename Fitter::Model> select_size(Fitter& fitter, const EmOptions& options, Tasks& tasks) {
    const Index largest = std::min(options.largest, fitter.length());
    Fit<typename Fitter::Model> best;
    for (Index size = std::min(options.smallest, largest); size <= largest; ++size) {
        Random random(options.seed);
        auto fit = climb(fitter, fitter.initial(size, random), size, options, tasks);
        if (best.objective.empty() || fit.bic < best.bic) best = std::move(fit);
    }
    return best;
}

}  // namespace affetto
