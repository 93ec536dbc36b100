// The sum over pairs of state paths, under the kernels between hidden Markov models. Given Ψ, the kernel between the
// emissions of each two states,
//     F = (π πᵀ') ∘ Ψ,   then F ← (Aᵀ F A') ∘ Ψ for each step,   k = Σ F,
// with every probability raised to q.
#pragma once

#include "affetto/multiply.hpp"

namespace affetto {

/// Numbers of 0 or more, held as their logarithms. They cannot underflow, but each sum costs an `exp` and a `log`.
template <class Lanes>
struct Logarithm {
    Lanes value;

    Logarithm() = default;
    AFFETTO_INLINE Logarithm(double number) : value(number > 0 ? std::log(number) : -kInfinity) {}
    AFFETTO_INLINE explicit Logarithm(const Lanes& logarithm) : value(logarithm) {}

    AFFETTO_INLINE Logarithm operator*(const Logarithm& other) const { return Logarithm(value + other.value); }
    AFFETTO_NOINLINE Logarithm operator+(const Logarithm& other) const {
        const Lanes larger = max(value, other.value);
        const Lanes gap = min(value, other.value) - max(larger, Lanes(-Format<double>::kHuge));
        return Logarithm(larger + log(1.0 + exp_term(gap)));
    }
    AFFETTO_INLINE void operator+=(const Logarithm& other) { *this = *this + other; }
};

/// A chain is π (S) and then A (S × S), padded to S = `capacity`. The two tracks use `rows` and `columns` states.
template <class Lanes>
struct Paths {
    using Real = typename Lanes::Real;
    Index capacity, steps;

    constexpr Index chain_size() const { return capacity * (1 + capacity); }
    constexpr double work() const { return 2.0 * capacity * chain_size() * steps; }
    constexpr Index scratch_size() const { return 3 * capacity * capacity; }

    /// Call `body<Tile...>()`, with the tile in which to `multiply` matrices over the states.
    template <class Body>
    AFFETTO_INLINE auto in_tiles(Body body) const {
        // With 16 registers the usual tile is 3 wide, which cuts small models badly.
        if constexpr (kRegisters < 32)
            if (capacity <= 8) return body.template operator()<2, 4>();
        return body.template operator()<>();
    }

    /// log k, from the chains `a` and `b`, and from Ψ (rows × columns) at the start of `scratch`.
    AFFETTO_INLINE Lanes operator()(Index rows, Index columns, const Real* a, const Lanes* b, Lanes* scratch) const {
        return in_tiles([&]<int... Tile>() { return sum<Lanes, Tile...>(rows, columns, a, b, scratch); });
    }

    /// The same from the logarithms of the chains and of Ψ. It is much slower, and cannot underflow.
    Lanes by_logarithms(Index rows, Index columns, const Real* a, const Lanes* b, Lanes* scratch) const {
        return sum<Logarithm<Lanes>, 1, 1>(rows, columns, a, b, scratch);
    }

private:
    /// Not inlined, so that it is compiled once for all the kernels.
    template <class Number, int... Tile>
    AFFETTO_NOINLINE AFFETTO_FLATTEN Lanes sum(Index rows, Index columns, const Real* a, const Lanes* b,
                                               Lanes* scratch) const {
        constexpr bool kScaled = std::is_same_v<Number, Lanes>;  // F is divided by its sum at each step
        const auto matrix = [](auto entries) { return [=](Index i, Index j) { return Number(Lanes(entries(i, j))); }; };
        const auto overlap = matrix(Strided(scratch, columns));
        const auto left = matrix(Strided(a + capacity, 1, capacity));
        const auto right = matrix(Strided(b + capacity, capacity));
        Number *const f = reinterpret_cast<Number*>(scratch + rows * columns), *const half = f + rows * columns;

        for (Index i = 0; i < rows; ++i)
            for (Index j = 0; j < columns; ++j)
                f[i * columns + j] = overlap(i, j) * (Number(Lanes(a[i])) * Number(b[j]));
        Product<Lanes> scale;
        for (Index step = 0;; ++step) {
            Number inverse = 1.0;
            if constexpr (kScaled) {
                const Lanes whole = total(f, rows, columns);
                scale *= whole;
                if (step == steps) return scale.logarithm();
                inverse = 1.0 / max(whole, Lanes(Format<Real>::kTiny));
            } else if (step == steps) {
                return total(f, rows, columns).value;
            }
            multiply<Number, Tile...>(rows, columns, columns, Strided(f, columns), right,
                                      [&](Index i, Index j, Number value) { half[i * columns + j] = value * inverse; });
            multiply<Number, Tile...>(
                rows, rows, columns, left, Strided(half, columns),
                [&](Index i, Index j, Number value) { f[i * columns + j] = value * overlap(i, j); });
        }
    }
};

}  // namespace affetto
