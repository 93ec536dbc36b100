"""Cross-validating models on labels, one model at a time."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from importlib.metadata import version
from time import perf_counter
from typing import Any

import numpy as np

from .._runtime.threads import Item, Result, one_blas_thread, parallel_map
from .._types import Array, Progress
from ..datasets.kinds import Comparisons, Ratings
from ..models.participants import FLAGGED, Participant
from ..models.views.kernel_set import LandmarkKernels
from .comparisons import ComparisonTask
from .estimates import Estimates
from .figures import BASELINE
from .panels import Panel
from .ratings import RatingTask
from .results import Evaluation, HeldOut, Scores
from .settings import LEAVE_OUT, NO_TRAINING, PROTOCOLS, UNSEEN, EvaluationSettings
from .stored import StoredScores
from .studies import studies
from .task import Kernels, Outcome, Task

Contenders = Mapping[str, Callable[[], Kernels | StoredScores]]
"""The models to test, by name, each as a function that makes it."""

_FEW_ROWS, _FEW_PAIRS = 128, 2000


class Experiment:
    """Labels cut into folds. `groups` is (N,) or None. Raises ValueError if no dimension can be tested."""

    def __init__(self, labels: Comparisons | Ratings, groups: Array | None, settings: EvaluationSettings) -> None:
        if isinstance(labels, Ratings) and settings.protocol == LEAVE_OUT:
            raise ValueError(f"{LEAVE_OUT} is a protocol for comparisons; ratings are tested on unseen tracks")
        self.labels, self.settings, self.grouped = labels, settings, groups is not None
        # Two excerpts of one recording are never unseen to each other.
        names, groups = np.unique(labels.tracks if groups is None else groups, return_inverse=True)
        self.n_groups = len(names)
        self.n_folds = min(settings.folds, self.n_groups) if settings.protocol == UNSEEN else None
        if self.n_folds == 1:
            raise ValueError("all tracks are in one group, so none can be held out")
        kind: Callable[..., Task] = RatingTask if isinstance(labels, Ratings) else ComparisonTask
        self.tasks, self.skipped = {}, []
        for dimension in labels.dimensions:
            try:
                self.tasks[dimension] = kind(labels, dimension, groups, settings)
            except ValueError as error:
                self.skipped.append(f'dimension "{dimension}": {error}')
        if not self.tasks:
            raise ValueError("\n".join(self.skipped))

    def run(self, models: Contenders, progress: Progress, participants: Sequence[Participant] = ()) -> Evaluation:
        """Each model's kernels are made once, and kept only while it is the best on some dimension."""
        if not models or BASELINE in models:
            raise ValueError(f'give at least one model, and none named "{BASELINE}"')
        outcomes: dict[str, dict[str, list[Outcome]]] = {dimension: {} for dimension in self.tasks}
        best: dict[str, tuple[float, str, Kernels | StoredScores]] = {}
        seconds, trained = {}, []
        notes = [f"{dimension}: {note}" for dimension, task in self.tasks.items() for note in task.notes]
        for done, (name, make) in enumerate(models.items()):
            started = perf_counter()
            model = make()
            made = perf_counter()
            if isinstance(model, StoredScores):
                found = {d: t.test_scores(model.scores[d][0]) for d, t in self.tasks.items() if d in model.scores}
                if model.heard:
                    notes.append(f"{name} was trained on at least {model.heard} of these tracks, which flatters it")
            elif self.settings.protocol == NO_TRAINING:
                raise ValueError(f"model {name}: has to be trained, so the protocol is {' or '.join(PROTOCOLS)}")
            else:
                if self.settings.protocol == LEAVE_OUT and isinstance(model, LandmarkKernels):
                    model = model.flipped()
                found = self._cross_validate(model, done, len(models), progress)
                trained.append(name)
            seconds[name] = {"kernels": made - started, "learning": perf_counter() - made}
            for dimension, own in found.items():
                outcomes[dimension][name], test = own, self.tasks[dimension].tests[0]
                error = float(test.weight @ own[0].loss[test.rows])
                if dimension not in best or error < best[dimension][0]:
                    best[dimension] = error, name, model
            del model
        tasks = {dimension: task for dimension, task in self.tasks.items() if dimension in best}
        skipped = self.skipped + [f'dimension "{d}": the model does not score it' for d in self.tasks if d not in best]
        if not tasks:
            raise ValueError("\n".join(skipped))
        if any(person.flag and not person.excluded for person in participants):
            notes.append(f"flagged participants still count; to leave them out, add --exclude {FLAGGED}")

        def refit(dimension: str) -> Scores:
            (_, name, model), task = best[dimension], tasks[dimension]
            found = Estimates(*model.scores[dimension]) if isinstance(model, StoredScores) else task.fit_all(model)
            return Scores.of(name, found)

        without_audio = {}
        for dimension, task in tasks.items():
            with one_blas_thread():
                name, values, doubts = task.without_audio()
            without_audio[dimension] = Scores.of(name, values)
            notes += [f"{dimension}: {note}" for note in doubts]
        baseline = self._cross_validate(None, len(models), len(models), progress)
        compared = [studies(d, task, outcomes[d] | {BASELINE: baseline[d]}, trained) for d, task in tasks.items()]
        return Evaluation(
            settings=self.settings,
            method=self._method(),
            studies=[study for own in compared for study in own],
            tracks=list(self.labels.tracks),
            scores=dict(zip(tasks, self._map(refit, list(tasks), [best[d][2] for d in tasks]), strict=True)),
            seconds=seconds,
            notes=notes,
            skipped=skipped,
            source={"affetto": version("affetto")},
            panels=[self._panel(dimension, participants) for dimension in tasks if participants],
            without_audio=without_audio,
            held_out={dimension: self._held_out(task, outcomes[dimension]) for dimension, task in tasks.items()},
        )

    def _cross_validate(
        self, model: Kernels | None, done: int, total: int, progress: Progress
    ) -> dict[str, list[Outcome]]:
        jobs = [(dimension, fold) for dimension, task in self.tasks.items() for fold in range(len(task.folds))]
        by_fold: dict[str, list[Any]] = {dimension: [] for dimension in self.tasks}
        results = self._map(lambda job: self.tasks[job[0]].run_fold(model, job[1]), jobs, [model])
        for number, result in enumerate(results):
            by_fold[jobs[number][0]].append(result)
            if model is not None:
                progress("evaluating", done * len(jobs) + number + 1, total * len(jobs))
        return {d: list(map(task.collect, zip(*by_fold[d], strict=True))) for d, task in self.tasks.items()}

    def _map(self, work: Callable[[Item], Result], jobs: Sequence[Item], models: Iterable[object]) -> Iterator[Result]:
        """Yield `work` of each job: side by side, unless the `models` are so small that it all holds the GIL."""
        rows = max(each.n_windows if isinstance(each, LandmarkKernels) else len(self.labels.tracks) for each in models)
        pairs = max(len(task.pairs) for task in self.tasks.values())
        if rows <= _FEW_ROWS and pairs <= _FEW_PAIRS and not self.settings.fractions:
            with one_blas_thread():
                yield from map(work, jobs)
        else:
            spread: Any = parallel_map if len(jobs) > 1 else map  # a lone job uses the cores itself
            yield from spread(work, jobs)

    def _panel(self, dimension: str, everyone: Sequence[Participant]) -> Panel:
        kind = "ratings" if isinstance(self.labels, Ratings) else "comparisons"
        alpha, shared = self.tasks[dimension].alpha()
        own = [person for person in everyone if person.dimension == dimension]
        return Panel(dimension, kind, None if np.isnan(alpha) else alpha, own, shared)

    def _held_out(self, task: Task, outcomes: dict[str, list[Outcome]]) -> HeldOut:
        excerpts = self.labels.excerpts or [None] * len(task.groups)
        start = np.array([excerpt[0] if excerpt else np.nan for excerpt in excerpts])
        return HeldOut({name: own[0].predicted for name, own in outcomes.items()}, task.fold_of, task.observed, start)

    def _method(self) -> str:
        if self.settings.protocol == NO_TRAINING:
            return "No training: a stored model learns nothing here, so all the labels test it. The baseline guesses."
        if self.settings.protocol == LEAVE_OUT:
            return (
                "Leave-one-excerpt-out: one track of a test pair is new and its rival is known, which is "
                "easier than two unseen tracks. One cross-validated gamma (and choice of kernel) serves all "
                "folds, so tuning has seen the test comparisons; the paper reports that only for its YANG data. "
                "The baseline scores a track by its wins minus its losses in the training fold."
            ) + (" Groups are not held out; they only set what is resampled." if self.grouped else "")
        folds, splits = self.n_folds, self.settings.splits
        units = f"{self.n_groups:,} groups" if self.grouped else "tracks"
        repeated = f", dealt {splits} times" if splits > 1 and self.n_groups > self.settings.folds else ""
        return (
            f"Unseen tracks: {folds} folds over {units}{repeated}, with both tracks of a test pair held out. "
            "All tuning is inside the training folds. The baseline has no features, so it can only guess."
        )
