"""Prominent peaks of many curves at once, and the descriptors made from a spectrum's peaks."""

from functools import lru_cache

import numpy as np

from ..._types import Array
from .frames import bin_frequencies, ratio

SEMITONE = 2 ** (1 / 12)
_TILE = 64


def prominent_peaks(rows: Array, prominence: float) -> tuple[Array, Array]:
    """Row and column of each local maximum of `rows`, all non-negative, with at least this prominence.

    The rows are taken to be 0 beyond their ends, so an end can be a peak.
    """
    width = rows.shape[1] + 3
    padded = np.zeros((len(rows) + 1, width), rows.dtype)
    padded[:, 1] = np.inf  # a wall between rows, taller than any peak
    padded[:-1, 3:] = rows
    flat = padded.ravel()
    middle = flat[1:-1]
    places = np.flatnonzero((middle > flat[:-2]) & (middle >= flat[2:]) & (middle >= prominence)) + 1
    heights, valleys = flat[places], np.minimum.reduceat(flat, places)
    while True:  # a peak that only a shallow valley parts from a taller neighbour merges into it
        falling = heights[:-1] >= heights[1:]
        shallow = np.minimum(heights[:-1], heights[1:]) - valleys[:-1] < prominence
        if not shallow.any():
            break
        kept = np.ones(len(places), bool)
        kept[1:] = ~(shallow & falling)
        kept[:-1] &= ~(shallow & ~falling)
        index = np.flatnonzero(kept)
        places, heights, valleys = places[index], heights[index], np.minimum.reduceat(valleys, index)
    row, column = np.divmod(places[heights < np.inf], width)
    return row, column - 3


def roughness(magnitude: Array, row: Array, column: Array) -> Array:
    """Sethares's dissonance, summed over all pairs of a frame's peaks: a quadratic form in their heights."""
    heights = np.zeros_like(magnitude)
    heights[row, column] = magnitude[row, column]
    total = np.zeros(len(heights), heights.dtype)
    for first, tile in _dissonance_tiles(heights.shape[1], heights.dtype):
        above = heights[:, first : first + len(tile)] @ tile
        total += np.vecdot(above, heights[:, first : first + _TILE])
    return total


@lru_cache(maxsize=4)
def _dissonance_tiles(bins: int, dtype: np.dtype) -> list[tuple[int, Array]]:
    """The dissonance of each bin (column) with those above it (rows), cut where it is under rounding."""
    frequencies = bin_frequencies(2 * (bins - 1))
    tiles = []
    for first in range(0, bins, _TILE):
        lower = frequencies[first : first + _TILE]
        z = 0.24 * np.maximum(frequencies[first:, None] - lower, 0) / (0.0207 * lower + 18.96)
        tile = np.exp(-3.51 * z) - np.exp(-5.75 * z)
        tile[tile < np.finfo(dtype).eps] = 0
        tiles.append((first, tile[: np.flatnonzero(tile.any(axis=1)).max(initial=0) + 1].astype(dtype)))
    return tiles


def irregularity(magnitude: Array, row: Array, column: Array) -> Array:
    """Jensen's irregularity of the peaks that have no taller one within a semitone."""
    heights = magnitude[row, column]
    place = row * (2.0 * magnitude.shape[1]) + column
    reach = place + column * (SEMITONE - 1)
    kept = np.ones(len(heights), bool)
    lower = np.flatnonzero(place[1:] < reach[:-1])
    place = np.append(place, np.inf)
    upper = lower + 1
    while len(lower):
        kept[np.where(heights[lower] < heights[upper], lower, upper)] = False
        near = place[upper + 1] < reach[lower]
        lower, upper = lower[near], upper[near] + 1
    row, heights = row[kept], heights[kept]
    jumps = np.bincount(row[1:], np.diff(heights) ** 2 * (row[1:] == row[:-1]), len(magnitude))
    return ratio(jumps, np.bincount(row, heights**2, len(magnitude)))
