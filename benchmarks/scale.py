"""The large jobs of docs/speed.md. Each job runs in a process of its own, so that its peak memory is its own.

python -m benchmarks.scale DATA [JOB...]
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import affetto
from affetto._runtime.threads import parallel_map
from affetto._types import Array
from affetto.datasets.join import join
from affetto.densities import Batch
from affetto.models.views.front_end import FrontEnd
from affetto.models.views.recipe import KernelRecipe

from .races.harness import seconds

TRACKS = 100_000
SPECS = (
    "mean",
    "gaussian-diag",
    "gaussian-full",
    "gmm-diag",
    "gmm-full",
    "dar:10",
    "var:4",
    "vq:256",
    "markov:16",
    "hmm:16",
)


def prepare(data: Path, folder: Path) -> None:
    """DAR(10) fits to random windows of real frames, with noise and a tilt; each inherits its clip's arousal."""
    joined = join(affetto.read_labels(data / "deam/ratings.csv"), data / "deam/excerpts")
    frames = list(parallel_map(lambda path: affetto.mfcc(affetto.load(path)), joined.paths))
    rng, dar = np.random.default_rng(0), affetto.DAR(10).fit(frames)
    source = rng.integers(len(frames), size=TRACKS)
    noise = rng.standard_normal((5000, 20), np.float32)

    def variant(clip: Array) -> Array:
        start, offset = rng.integers(len(clip) - 500), rng.integers(4500)
        return clip[start : start + 500] + 0.5 * noise[offset : offset + 500] + noise[offset - 1]

    parts = [dar.transform([variant(frames[i]) for i in chunk]) for chunk in np.array_split(source, 100)]
    affetto.save_densities(folder / "tracks.npy", affetto.concatenate(parts))
    np.save(folder / "arousal.npy", joined.labels.values[source, joined.labels.dimensions.index("arousal")])


def train(folder: Path, count: int) -> str:
    tracks, arousal = affetto.load_densities(folder / "tracks.npy")[:count], np.load(folder / "arousal.npy")
    rng = np.random.default_rng(0)
    first = rng.integers(count, size=10 * count)
    pairs = np.column_stack([first, (first + rng.integers(1, count, len(first))) % count])
    pairs = np.take_along_axis(pairs, np.argsort(-arousal[pairs] - rng.normal(0, 0.1, pairs.shape)), 1)
    kernel, learner, start = affetto.PPK(), affetto.PairwiseKGLM(), time.perf_counter()
    K = kernel.fit_transform(tracks)
    middle = time.perf_counter()
    learner.fit(K, pairs)
    return (
        f"train on {count:,}: kernel {middle - start:.1f} s, learner with γ by CV {time.perf_counter() - middle:.1f} s"
    )


def series(count: int) -> str:
    noise = np.random.default_rng(0).standard_normal((count, 200))
    return f"features of {count:,} series: {seconds(lambda: affetto.MultiscalePPK().fit_transform(noise)):.1f} s"


def gram(folder: Path, count: int, on_disk: bool, dtype: str) -> str:
    tracks, out = affetto.load_densities(folder / "tracks.npy")[:count], folder / "gram.npy"
    spent = seconds(lambda: affetto.log_gram(tracks, out=out if on_disk else None, dtype=dtype))
    out.unlink(missing_ok=True)
    return f"{dtype} Gram of {count:,} {'to disk' if on_disk else 'in memory'}: {spent:.1f} s"


def threads(folder: Path) -> str:
    tracks, best = affetto.load_densities(folder / "tracks.npy")[:3000], {"1": np.inf, "2": np.inf}
    affetto.log_gram(tracks[:1])  # OpenMP reads its limit once, at import
    for count in "121212":
        os.environ["OMP_NUM_THREADS"] = count
        best[count] = min(best[count], seconds(lambda: affetto.log_gram(tracks)))
    return f"Gram of 3,000: one thread {best['1']:.3f} s, two {best['2']:.3f} s, {best['1'] / best['2']:.2f}×"


def cluster(folder: Path, data: Path) -> str:
    from distributed import LocalCluster

    tracks, lines = affetto.load_densities(folder / "tracks.npy")[:10_000], []
    model, clips = affetto.load_model(), sorted((data / "deam/clips").iterdir())
    jobs: dict[str, Callable] = {
        "Gram of 10,000": lambda client: affetto.log_gram(tracks, client=client),
        f"scoring {len(clips)} clips": lambda client: model.score(clips, client=client),
    }
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    # First, because starting a local cluster sets OMP_NUM_THREADS=1 in this process too.
    alone = {name: seconds(partial(job, None)) for name, job in jobs.items()}
    with LocalCluster(**options) as workers, workers.get_client() as client:
        model.score(clips[:16], client=client)  # the workers' imports
        for name, job in jobs.items():
            local, remote = alone[name], seconds(partial(job, client))
            lines.append(f"{name}: local {local:.1f} s, two Dask workers {remote:.1f} s, {local / remote:.0%}")
    return "\n".join(lines)


def costs(data: Path) -> str:
    sources = sorted((data / "deam/excerpts").iterdir())[::3]
    front_end = FrontEnd(tuple(KernelRecipe.of(",".join(SPECS)).views))
    frames = list(parallel_map(front_end.read, sources))
    parts = list(parallel_map(front_end.fitted(frames).describe, frames))
    tracks, lines = parts[0].join(parts), ["| SPEC | bytes | fit, ms of one core | pairs/s |"]
    for view, batch in tracks.densities.items():
        rate = len(batch) * (len(batch) + 1) / 2 / min(_gram_seconds(batch) for _ in range(3))
        lines.append(
            f"| `{view}` | {batch[0].nbytes:,} | {1000 * tracks.seconds[view] / len(batch):.2g} | {rate / 1e6:.2g} M |"
        )
    return "\n".join(lines)


def _gram_seconds(batch: Batch) -> float:
    return seconds(lambda: affetto.log_gram(batch))


def _with_memory(job: Callable[..., str | None], *arguments: object) -> str:
    result = job(*arguments)
    return f"{result or job.__name__} (peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB)"


def plan(names: list[str], data: Path, folder: Path) -> Iterator[tuple]:
    jobs = {
        "train": [(train, folder, count) for count in (10_000, 30_000, TRACKS)],
        "disk": [(gram, folder, 30_000, *how) for how in ((False, "float64"), (True, "float64"), (True, "float32"))],
        "series": [(series, TRACKS)],
        "threads": [(threads, folder)],
        "cluster": [(cluster, folder, data)],
        "costs": [(costs, data)],
    }
    if not (folder / "arousal.npy").exists():
        yield prepare, data, folder
    for name in names or jobs:
        yield from jobs[name]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds deam/")
    parser.add_argument("jobs", nargs="*", help="train, series, disk, threads, cluster, costs (default: all)")
    parser.add_argument("--folder", type=Path, help="keep the 100,000 densities here between runs")
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as temporary:
        for job in plan(options.jobs, options.data, options.folder or Path(temporary)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(pool.submit(_with_memory, *job).result(), flush=True)


if __name__ == "__main__":
    main()
