"""Batches from the fitted models of other packages. A model is known by its class's name, so none is imported."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from scipy.linalg import solve_discrete_lyapunov

from .._names import Names, names_of_columns, positions
from .._runtime.threads import one_blas_thread
from .._types import Array
from .batch import Batch, concatenate
from .continuous import Autoregressions, GaussianHiddenMarkovModels, Mixtures
from .discrete import HiddenMarkovModels

_SQUARINGS = 64  # the long run is 2⁶⁴ steps
_STUCK = 1e-6  # changes of state in a step; EM leaves a tiny probability where a move was never seen
_UNIT_ROOT = 1 - 1e-10


def from_models(models: Iterable[Any]) -> Batch:
    """Make a batch of densities from models that another package has fitted.

    | Package | Models | Batch |
    |---|---|---|
    | scikit-learn | `GaussianMixture`, `BayesianGaussianMixture` | `Mixtures` |
    | hmmlearn | `CategoricalHMM`, or its variational form | `HiddenMarkovModels` |
    | hmmlearn | `GaussianHMM`, or its variational form | `GaussianHiddenMarkovModels` |
    | statsmodels | the results of `AutoReg`, `VAR`, and a pure AR `ARIMA` or `SARIMAX` | `Autoregressions` |

    The models must be of one row of the table, with one dimension. They may differ in their numbers of components,
    states and codewords, in their type of covariance, and in their order. The batch takes the largest of each, so
    convert all that you will compare in one call, and slice the batch. The columns of models that were fitted to data
    frames are matched by name, where the model keeps them: hmmlearn never does, and scikit-learn only if all are text.

    An HMM starts from its stationary distribution, unless it ends in a state that it never leaves. An autoregression
    must be stationary, with no term but its lags and a constant. A `ValueError` names a model that cannot be used.

    Examples
    --------
    >>> from sklearn.mixture import GaussianMixture
    >>> points = np.random.default_rng(0).normal(size=(100, 3))
    >>> affetto.from_models([GaussianMixture(size, covariance_type="tied").fit(points) for size in (1, 2)])
    Mixtures(weight=(2, 2), mean=(2, 2, 3), covariance=(2, 2, 3, 3))
    """
    if not isinstance(models, Iterable):
        raise ValueError(f"need a list of fitted models, not a {type(models).__name__}")
    batches: list[Batch] = []
    wanted: Names = None
    with one_blas_thread():
        for index, model in enumerate(models):
            try:
                batches.append(_read(getattr(model, "_results", model)))  # statsmodels wraps its results, for pandas
                if (kind := _kind(batches[-1])) != _kind(batches[0]):
                    raise ValueError(f"it gives {kind}, but model 0 gives {_kind(batches[0])}")
                names = _column_names(model)
                wanted = names if wanted is None else wanted
                if order := positions(names, wanted, "its data", "column"):
                    batches[-1] = _reordered(batches[-1], order)
            except ValueError as error:
                fault = str(error).removeprefix("track 0: ")
                raise ValueError(f"model {index} ({type(model).__name__}): {fault}") from None
        if not batches:
            raise ValueError("need at least one fitted model")
        widest = max(batches, key=lambda batch: (batch.arrays[-1].ndim, batch.sizes.get("V"), batch.sizes.get("K")))
        return concatenate(_widened(batch, widest) for batch in batches)


def _read(model: Any) -> Batch:
    """One model, as a batch of one."""
    names = [base.__name__ for base in type(model).__mro__]
    for name in names:
        if name in _READERS:
            return _READERS[name](model)
    if {"AutoReg", "VAR", "SARIMAX"}.intersection(names):
        raise ValueError("it is not fitted; pass the results that its fit() returns")
    raise ValueError(
        "this kind of model is not supported; use scikit-learn's GaussianMixture, hmmlearn's CategoricalHMM or "
        "GaussianHMM, or the results of statsmodels' AutoReg, VAR, ARIMA or SARIMAX"
    )


def _kind(batch: Batch) -> str:
    """What all the models must share."""
    return type(batch).__name__ + (f" of dimension {batch.sizes['D']}" if "D" in batch.sizes else "")


def _column_names(model: Any) -> Names:
    """The names of the columns that it was fitted to, if there were several."""
    if hasattr(model, "_results"):
        names = names_of_columns(model.model.data.orig_endog)
    else:
        names = getattr(model, "feature_names_in_", None)
    return names if names is not None and len(names) > 1 else None


def _reordered(batch: Any, order: list[int]) -> Batch:
    """The same mixture or autoregression, with its columns in `order`."""
    *others, mean, spread = batch.arrays
    spread = spread.take(order, -1)
    return batch.unchecked(*others, mean.take(order, -1), spread if batch.diagonal else spread.take(order, -2))


def _widened(batch: Batch, widest: Batch) -> Batch:
    """The same density, with the codewords, the order or the full covariances of `widest`."""
    *others, last = batch.arrays
    if isinstance(batch, HiddenMarkovModels):
        last = np.pad(last, [(0, 0), (0, 0), (0, widest.sizes["V"] - batch.sizes["V"])])
    elif isinstance(batch, Autoregressions) and batch.sizes != widest.sizes:
        lags, coefficients = list(last[0]), batch.coefficients[0]
        product = np.multiply if batch.diagonal else np.matmul
        while len(lags) < widest.sizes["K"]:
            lags.append(sum(map(product, coefficients, reversed(lags)), np.zeros_like(lags[0])))
        last = np.array([lags])
    elif last.ndim < widest.arrays[-1].ndim:
        last = last[..., None] * np.eye(batch.sizes["D"])
    return batch.unchecked(*others, last)


def _fitted(model: Any, *names: str) -> list[Array]:
    if missing := [name for name in names if not hasattr(model, name)]:
        raise ValueError(f"it is not fitted, as it has no {missing[0].removeprefix('_')}")
    return [np.array(getattr(model, name), float) for name in names]


def _covariances(kind: str, stored: Array, mean: Array) -> Array:
    """(L, D, D) or (L, D). The shape alone cannot tell a tied covariance from diagonal ones, where L is D."""
    if kind == "tied":
        return np.tile(stored, (len(mean), 1, 1))
    return stored.reshape(len(mean), -1) * np.ones_like(mean) if kind == "spherical" else stored


def _mixture(model: Any) -> Batch:
    weight, mean, stored = _fitted(model, "weights_", "means_", "covariances_")
    return Mixtures([weight], [mean], [_covariances(model.covariance_type, stored, mean)])


def _categorical_hmm(model: Any) -> Batch:
    return _hmm(HiddenMarkovModels, model, *_fitted(model, "emissionprob_"))


def _gaussian_hmm(model: Any) -> Batch:
    mean, stored = _fitted(model, "means_", "_covars_")  # the public covars_ has the wrong shape if it is spherical
    return _hmm(GaussianHiddenMarkovModels, model, mean, _covariances(model.covariance_type, stored, mean))


def _hmm(family: type[HiddenMarkovModels | GaussianHiddenMarkovModels], model: Any, *emission: Array) -> Batch:
    first, transition = _fitted(model, "startprob_", "transmat_")
    transition[~transition.any(axis=-1)] = first  # a state that was seen only at the end leads to a new beginning
    fitted = family.unchecked(*(array[None] for array in (first, transition, *emission)))
    fitted.check_shapes()
    for array in emission:
        array[~fitted.reachable[0]] = 0  # a state that was never seen may hold NaN
    checked = family(*fitted.arrays)
    return family.unchecked(_start(first, transition)[None], *checked.arrays[1:])


def _start(first: Array, transition: Array) -> Array:
    """The share of its time that a chain spends in each state in the long run; or `first`, if it gets stuck.

    That share is a stationary distribution, and `first` chooses it where there are several. A chain that gets stuck, as
    a left-to-right one does, would show only its last state.
    """
    moves = transition + np.eye(len(first))  # with pauses, a periodic chain settles too
    moves /= moves.sum(axis=1, keepdims=True)
    changes = 2 * (1 - moves.diagonal())
    for _ in range(_SQUARINGS):
        moves = moves @ moves
        moves /= moves.sum(axis=1, keepdims=True)
    shares = first @ moves
    return shares if shares @ changes > _STUCK else first


def _has_constant(terms: list[str], lags: int) -> bool:
    """Whether the terms of a regression start with a constant. They may have nothing else but the lags."""
    constant = len(terms) > lags and terms[0] in ("const", "intercept")
    if len(terms) > constant + lags:
        raise ValueError(f"it has trend, seasonal or exogenous terms among {', '.join(terms)}; fit it without them")
    return constant


def _autoreg(results: Any) -> Batch:
    lags = np.array(results.model.ar_lags or [], int)
    constant = _has_constant(results.model.exog_names or [], len(lags))
    coefficients = np.zeros(lags.max(initial=0))
    coefficients[lags - 1] = results.params[int(constant) :]
    return _autoregression(coefficients, results.sigma2, results.params[0] if constant else 0)


def _var(results: Any) -> Batch:
    constant = _has_constant(results.exog_names, results.k_ar * results.neqs)
    return _autoregression(results.coefs, results.sigma_u, results.params[0] if constant else 0)


def _sarimax(results: Any) -> Batch:
    model, values = results.model, dict(zip(results.param_names, results.params, strict=True))
    if model.k_diff or model.k_seasonal_diff:
        raise ValueError("it is integrated, so not stationary; fit it to the differences of the series")
    if model.k_ma or model.k_seasonal_ma or model.measurement_error:
        raise ValueError("it has moving average terms or measurement error, so it is not a pure autoregression")
    if model.state_regression or (model.exog is not None and np.any(model.exog != 1)):  # ARIMA's constant is there
        raise ValueError("it has trend or exogenous terms; fit it without them")
    noise = values.pop("sigma2", results.scale)
    _has_constant(list(values), sum(name.startswith("ar.") for name in values))
    polynomial = results.polynomial_reduced_ar
    intercept = values.get("intercept", 0) + values.get("const", 0) * polynomial.sum()  # "const" is the mean
    return _autoregression(-polynomial[1:], noise, intercept)


def _autoregression(coefficients: Array, noise: Array | float, intercept: Array | float) -> Batch:
    """The process x_t = intercept + Σ_k A_k x_{t−k} + e_t, from A_1..A_P and the covariance of e_t."""
    noise = np.atleast_2d(noise)
    order, size = len(coefficients), len(noise)
    if not (np.isfinite(coefficients).all() and np.isfinite(noise).all() and (noise.diagonal() > 0).all()):
        raise ValueError("its parameters are not finite, or its noise has no variance")
    unit = np.sqrt(noise.diagonal())  # the columns may differ in size by more than the solver can bear
    scaled = np.reshape(coefficients, (order, size, size)) * unit / unit[:, None]
    # P + 1 stacked frames, newest first, are a process of order 1.
    companion = np.eye((order + 1) * size, k=-size)
    companion[:size, :-size] = scaled.swapaxes(0, 1).reshape(size, -1)
    if (root := abs(np.linalg.eigvals(companion)).max()) > _UNIT_ROOT:
        raise ValueError(
            f"it is not stationary, with a root of modulus {1 / root:.4f}; detrend or difference the series"
        )
    stacked = solve_discrete_lyapunov(companion, np.pad(noise / np.outer(unit, unit), (0, order * size)))
    lags = (stacked + stacked.T)[:size].reshape(size, -1, size).swapaxes(0, 1) / 2 * np.outer(unit, unit)
    mean = unit * np.linalg.solve(np.eye(size) - scaled.sum(axis=0), intercept / unit)
    return Autoregressions([mean], [lags[:, 0] if size == 1 else lags])


_READERS: dict[str, Callable[[Any], Batch]] = {
    "GaussianMixture": _mixture,
    "BayesianGaussianMixture": _mixture,
    "CategoricalHMM": _categorical_hmm,
    "VariationalCategoricalHMM": _categorical_hmm,
    "GaussianHMM": _gaussian_hmm,
    "VariationalGaussianHMM": _gaussian_hmm,
    "AutoRegResults": _autoreg,
    "VARResults": _var,
    "SARIMAXResults": _sarimax,
}
