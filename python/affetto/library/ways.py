"""A way through the plane of moods, and the planning of tracks along it so that each suits the one before."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from .._types import Array
from .styles import directions, squared_gaps

# A track costs its squared gap in style from the one before, and its squared distance from its place times this.
_MOOD_WEIGHT = 4.0
_DETOUR = 6.0  # the cost of a step backwards, which is more than any change of style
_POOL = 128  # the tracks nearest to a place, among which the plan is made

_BLOCK = 128  # tracks of a crate that are matched with places at once
_LOOK_AHEAD = 12  # tracks
_LEEWAY = 0.1  # how far along the way a crate's track may be moved for the sake of style


class Way:
    """Straight legs between (legs + 1, D) `points`, with at least `steps` places. Each leg has about as many.

    `scores`, `styles` and `whims` have a row for each track of a library. A whim is a cost by chance, for shuffling.
    `songs` gives the row of the track that stands at some of the points.
    """

    def __init__(
        self, points: Array, steps: int, scores: Array, styles: Array, whims: Array, songs: dict[int, int]
    ) -> None:
        self.scores, self.styles, self.whims, self.songs = scores, styles, whims, songs
        steps, moves = max(steps, len(points)), np.diff(points, axis=0)
        self.stops = np.linspace(0, steps - 1, len(points)).round().astype(int)
        self.places = np.column_stack([np.interp(np.arange(steps), self.stops, column) for column in points.T])
        self._headings = moves / (np.linalg.norm(moves, axis=1, keepdims=True) + 1e-12)

    def in_order(self, rows: Array, steps: Array, leeway: float = 0) -> list[int]:
        """The songs, and between them the rows, each on the leg of its step and sorted along it to within `leeway`."""
        legs, order = np.searchsorted(self.stops[1:-1], steps, side="right"), list[int]()
        for point in range(len(self.stops)):
            order += [self.songs[point]] if point in self.songs else []
            if len(own := rows[legs == point]):
                progress = self.scores[own] @ self._headings[point]
                own, progress = own[np.argsort(progress, kind="stable")], np.sort(progress)
                order += self._smoothed(own, progress, order[-1:], leeway) if leeway else own.tolist()
        return order

    def with_all(self, rows: Array) -> list[int]:
        """Give each row a step, so that together they are nearest to their places. A large crate is dealt in blocks."""
        from scipy.optimize import linear_sum_assignment
        from scipy.spatial.distance import cdist

        steps, blocks = np.empty(len(rows), int), -(-len(rows) // _BLOCK)
        for first in range(blocks):
            gaps = cdist(self.scores[rows[first::blocks]], self.places[first::blocks], "sqeuclidean")
            steps[first::blocks] = first + blocks * linear_sum_assignment(gaps)[1]
        return self.in_order(rows, steps, _LEEWAY)

    def _smoothed(self, rows: Array, progress: Array, before: list[int], leeway: float) -> list[int]:
        """The sorted rows of a leg, but of the next few the one that best suits the last always comes first."""
        styles, whims = directions(self.styles[[*rows, *before]]), self.whims[rows]
        order, waiting, last = [], list[int](), len(rows) if before else 0
        ends = np.searchsorted(progress, progress + leeway, side="right").tolist()
        for done in range(len(rows)):
            seen = done + len(waiting)
            waiting += range(seen, min(ends[waiting[0] if waiting else seen], done + _LOOK_AHEAD))
            last = waiting.pop((whims[waiting] - 2 * (styles[waiting] @ styles[last])).argmin())
            order.append(last)
        return rows[order].tolist()


class Plan:
    """The best ways on from each place, with `rows` within `reach` of it. They are found backwards, as in Viterbi."""

    def __init__(self, way: Way, rows: Array, reach: float) -> None:
        self.way, self._rows, self._reach = way, rows, reach
        self._scores, self._untried = way.scores[rows].T.copy(), np.zeros(len(way.scores), bool)
        self._untried[rows] = True
        self._others: dict[int, Iterator[int]] = {}
        self._pools = [self._near(step, _POOL) for step in range(len(way.places))]
        self._costs = [
            _MOOD_WEIGHT * np.square(way.scores[pool] - place).sum(axis=1) + way.whims[pool]
            for pool, place in zip(self._pools, way.places, strict=True)
        ]
        for point, song in way.songs.items():
            step = way.stops[point]
            self._pools[step] = np.append(self._pools[step], song)
            self._costs[step] = np.append(self._costs[step] + 2 * _DETOUR, 0)
        for step, after in reversed(list(pairwise(step for step, pool in enumerate(self._pools) if len(pool)))):
            self._costs[step] += (self._moves(self._pools[step], after) + self._costs[after]).min(axis=1)

    def choices(self, step: int, last: int | None) -> Iterator[int]:
        """The rows that may follow the row `last` at a step, the best first. None is offered twice."""
        costs = self._costs[step] + (0 if last is None else self._moves(np.array([last]), step)[0])
        yield from filter(self._try, self._pools[step][np.argsort(costs, kind="stable")].tolist())
        if step not in self._others:
            rows = self._near(step, len(self._rows))
            self._others = {step: filter(self._try, rows[self._untried[rows]].tolist())}
        yield from self._others[step]

    def _try(self, row: int) -> bool:
        is_untried, self._untried[row] = self._untried[row], False
        return is_untried

    def _near(self, step: int, count: int) -> Array:
        """At most `count` rows within reach of a place, the nearest first."""
        squares = np.square(self._scores - self.way.places[step][:, None]).sum(axis=0)
        near = np.flatnonzero(squares <= self._reach**2)
        if len(near) > count:
            near = near[squares[near] <= np.partition(squares[near], count - 1)[count - 1]]
        return self._rows[near[np.argsort(squares[near], kind="stable")[:count]]]

    def _moves(self, rows: Array, step: int) -> Array:
        """The cost of going from each of the rows to each in a step's pool."""
        way, pool = self.way, self._pools[step]
        heading = way.places[step] - way.places[max(0, step - 1)]
        is_backwards = (way.scores[rows] @ heading)[:, None] > way.scores[pool] @ heading
        gaps = squared_gaps(directions(way.styles[rows]), directions(way.styles[pool]))
        return gaps + _DETOUR * (is_backwards | (rows[:, None] == pool))


def distances_from_legs(points: Array, scores: Array) -> Array:
    """How far each row of scores is from the nearest of the straight lines between the points."""
    distances = np.full(len(scores), np.inf)
    for start, end in pairwise(points):
        move = end - start
        shares = ((scores - start) @ move / (move @ move or 1)).clip(0, 1)
        distances = np.minimum(distances, np.linalg.norm(scores - start - shares[:, None] * move, axis=1))
    return distances
