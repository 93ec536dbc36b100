// Running independent tasks on several threads, with progress, interruption and exceptions.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#ifdef _OPENMP
#include <omp.h>
#endif

#include "affetto/lanes.hpp"

namespace affetto {

/// How a computation runs. `report(done, total)` is called now and then, on the calling thread only, and
/// once at the end; it stops the work by throwing.
struct Execution {
    int threads = 1;
    std::function<void(Index, Index)> report;
};

/// Hands out the tasks 0..count-1 to the threads of `parallel`.
class Tasks {
public:
    Tasks(Index count, const Execution& execution) : count_(count), execution_(execution) {}

    /// Take the next task, if one is left.
    bool next(Index& task) { return proceed() && (task = taken_++) < count_; }

    /// Whether to go on. Long tasks call this so that an interruption takes effect promptly.
    bool proceed() {
        if (execution_.report && std::this_thread::get_id() == caller_ && Clock::now() >= due_) {
            execution_.report(std::min(taken_.load(), count_), count_);
            due_ = Clock::now() + kInterval;
        }
        return !stopped_.load(std::memory_order_relaxed);
    }

    void stop() { stopped_ = true; }

private:
    using Clock = std::chrono::steady_clock;
    static constexpr std::chrono::milliseconds kInterval{100};

    const Index count_;
    const Execution& execution_;
    const std::thread::id caller_ = std::this_thread::get_id();
    Clock::time_point due_ = Clock::now() + kInterval;
    std::atomic<Index> taken_ = 0;
    std::atomic<bool> stopped_ = false;
};

#ifdef _OPENMP
/// What OpenMP read from the environment when it was loaded, or 0.
inline const int kThreadsInEnvironment = [] {
    const char* asked = std::getenv("OMP_NUM_THREADS");
    return asked ? std::atoi(asked) : 0;
}();

/// Honour a limit that was set at run time, as threadpoolctl does. One from the environment is for the caller to judge.
inline int within_openmp_limit(int threads) {
    const int limit = omp_get_max_threads();
    return limit == kThreadsInEnvironment ? threads : std::min(threads, limit);
}
#endif

/// Run `worker(tasks)` on each thread; it takes tasks until none is left. The first exception stops all
/// threads and is rethrown. Tasks must not depend on which thread runs them.
inline void parallel(Index count, const Execution& execution, const std::function<void(Tasks&)>& worker) {
    Tasks tasks(count, execution);
    std::exception_ptr failure;
    std::mutex mutex;
    const auto guarded = [&] {
        try {
            worker(tasks);
        } catch (...) {
            tasks.stop();
            const std::lock_guard lock(mutex);
            if (!failure) failure = std::current_exception();
        }
    };
    const int threads = static_cast<int>(std::max<Index>(1, std::min<Index>(execution.threads, count)));
#ifdef _OPENMP
#pragma omp parallel num_threads(within_openmp_limit(threads))
    guarded();
#else
    std::vector<std::thread> team;
    team.reserve(threads);
    try {
        while (std::ssize(team) + 1 < threads) team.emplace_back(guarded);
    } catch (const std::system_error&) {  // the threads that did start take all the tasks
    }
    guarded();
    for (auto& thread : team) thread.join();
#endif
    if (failure) std::rethrow_exception(failure);
    if (execution.report) execution.report(count, count);
}

}  // namespace affetto
