"""What every batch of densities shares: immutable arrays with the tracks first."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .._checks import real_array, require_tracks
from .._types import Array


class Batch:
    """N densities of one family. It has a length, and can be sliced, indexed and joined with `+`.

    Any index, a single integer too, gives another batch.
    """

    axes: ClassVar[dict[str, tuple[str, ...]]]
    """The shapes that each array may have after its first axis, such as "DD". A letter is one size in all arrays."""

    ragged: ClassVar[str] = ""
    """The letter of the axis whose size may differ between tracks. Smaller tracks are padded along it."""

    def __init__(self, *arrays: ArrayLike) -> None:
        copies = [np.array(real_array(a, name), float, order="C") for name, a in zip(self.axes, arrays, strict=True)]
        self._hold(copies, fresh=True)
        self.check_shapes()
        for name, array in zip(self.axes, self.arrays, strict=True):
            require_tracks(np.isfinite(array), f"its {name} has a NaN or an infinity")
        self._check_values()

    @classmethod
    def unchecked(cls, *arrays: Array, fresh: bool = False) -> Self:
        """Make a batch of float64 arrays that are known to be valid, without checking or copying them.

        `fresh` says that nothing else will write to their memory, which is then made read-only.
        """
        batch = object.__new__(cls)
        batch._hold(arrays, fresh)
        return batch

    def _hold(self, arrays: Iterable[Array], fresh: bool) -> None:
        for name, array in zip(self.axes, arrays, strict=True):
            for holder in _holders(array) if fresh else ():
                holder.flags.writeable = False
            self.__dict__[name] = view = array.view()
            view.flags.writeable = False

    def check_shapes(self) -> None:
        """Raise ValueError unless the arrays' shapes fit together."""
        sizes: dict[str, int] = {}
        for (name, options), array in zip(self.axes.items(), self.arrays, strict=True):
            letters = next(("N" + axes for axes in options if len(axes) + 1 == array.ndim), "")
            known = ", ".join(f"{letter} = {size}" for letter, size in sizes.items())
            sizes = dict(zip(letters, array.shape, strict=False)) | sizes
            if not letters or 0 in array.shape[1:] or array.shape != tuple(sizes[letter] for letter in letters):
                wanted = " or ".join(f"({', '.join('N' + axes)})" for axes in options)
                raise ValueError(
                    f"{type(self).__name__}: {name} has shape {array.shape}, but needs {wanted}, tracks first"
                    + (f", with {known}" if known else "")
                )

    def _check_values(self) -> None:
        raise NotImplementedError

    @property
    def arrays(self) -> tuple[Array, ...]:
        """The arrays, in the constructor's order."""
        return tuple(map(self.__dict__.__getitem__, self.axes))

    def _letters(self) -> list[str]:
        pairs = zip(self.axes.values(), self.arrays, strict=True)
        return [next(axes for axes in options if len(axes) + 1 == array.ndim) for options, array in pairs]

    @property
    def sizes(self) -> dict[str, int]:
        """The size of each axis but N, by its letter."""
        pairs = zip(self._letters(), self.arrays, strict=True)
        return {letter: size for axes, array in pairs for letter, size in zip(axes, array.shape[1:], strict=True)}

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def __len__(self) -> int:
        return len(self.__dict__[next(iter(self.axes))])

    def __getitem__(self, index: Any) -> Self:
        if isinstance(index, tuple) and index[1:] in ((), (...,)):  # scikit-learn writes x[rows, ...]
            (index, *_) = index
        if not isinstance(index, slice):
            index = np.atleast_1d(index if np.size(index) else np.zeros(0, int))
            if index.ndim != 1 or index.dtype.kind not in "biu":
                raise IndexError("a batch has one axis: index it with a slice, integers or a mask")
        return self.unchecked(*(array[index] for array in self.arrays), fresh=not isinstance(index, slice))

    def __add__(self, other: Self) -> Self:
        return concatenate([self, other])

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(self.unchecked, fresh=True), self.arrays

    def __copy__(self) -> Self:
        return self[:]

    def __repr__(self) -> str:
        shapes = ", ".join(f"{name}={array.shape}" for name, array in zip(self.axes, self.arrays, strict=True))
        return f"{type(self).__name__}({shapes})"

    def padded(self, size: int) -> Self:
        """The same densities with `size` components or states; the added ones are all zero."""
        extra = size - widest([self])
        if not extra:
            return self
        widths = [[(0, extra if letter == self.ragged else 0) for letter in "N" + axes] for axes in self._letters()]
        return self.unchecked(*map(np.pad, self.arrays, widths))


Same = TypeVar("Same", bound=Batch)


def is_frozen(batch: Batch) -> bool:
    """Whether nothing can change the batch, as another process or a writable array over the same memory could."""
    chains = map(_holders, batch.arrays)
    return all(holders and not any(holder.flags.writeable for holder in holders) for holders in chains)


def _holders(array: Array) -> list[Array]:
    """An array and those that it is a view of; or none, if the memory belongs to something else, such as a file."""
    holders = [array]
    while isinstance(base := holders[-1].base, np.ndarray):
        holders.append(base)
    return holders if holders[-1].flags.owndata or isinstance(base, bytes) else []


def comparable(batches: Sequence[Same]) -> list[Same]:
    """The batches as they are. Raises ValueError unless they are densities over the same space."""
    for batch in batches:
        if not isinstance(batch, Batch):
            raise ValueError(
                f"need a batch of densities, such as DAR().fit_transform(frames), not a {type(batch).__name__}"
            )
    for batch in batches[1:]:
        if _space(batch) != _space(batches[0]):
            raise ValueError(
                f"{batches[0]} and {batch} differ in family, dimension, order, codebook or type of covariance"
            )
    return list(batches)


def _space(batch: Batch) -> object:
    if batch.ragged:
        return type(batch), batch._letters(), batch.sizes | {batch.ragged: 0}
    return type(batch), [array.shape[1:] for array in batch.arrays]


def widest(batches: Sequence[Batch]) -> int:
    """The most components or states that any of the batches has room for; 0 in a family that has neither."""
    return max(batch.sizes[batch.ragged] if batch.ragged else 0 for batch in batches)


def aligned(batches: Sequence[Same]) -> list[Same]:
    """Pad `comparable` batches to one shape."""
    size = widest(comparable(batches))
    return [batch.padded(size) for batch in batches]


def concatenate(batches: Iterable[Same]) -> Same:
    """Join batches of one family into one batch, in order. They may differ in components or states.

    Examples
    --------
    >>> len(affetto.concatenate([tracks, tracks[:2]]))
    8
    """
    batches = list(batches)
    if not batches:
        raise ValueError("need at least one batch to concatenate")
    parts = zip(*(batch.arrays for batch in aligned(batches)), strict=True)
    return batches[0].unchecked(*map(np.concatenate, parts), fresh=True)


def require_distributions(probability: Array, name: str, used: Array | bool = True) -> None:
    """Check that the last axis holds probabilities, in the rows where `used`."""
    require_tracks(probability >= 0, f"its {name} has a negative entry")
    sums_to_one = abs(probability.sum(-1) - 1) <= 1e-5  # loose enough for float32
    require_tracks(sums_to_one | ~np.asarray(used), f"its {name} does not sum to 1")
