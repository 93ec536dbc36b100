"""The figures of docs/gpu.md. Needs an NVIDIA GPU, the cuda extra and PyTorch."""

import argparse
import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch

import affetto
from affetto.densities import Batch
from affetto.kernels.cuda.card import open_card
from affetto.kernels.records import gaussian_offset, own_couplings

from .races import torch_baselines as peers
from .races.harness import seconds
from .suite.inputs import densities, distinct

# Family, dimension, size and tracks: enough to keep a large card busy for about a second.
FAMILIES = [
    ("gaussian-diag", 20, 0, 200_000),
    ("gaussian-full", 20, 0, 70_000),
    ("dar", 20, 10, 70_000),
    ("var", 20, 4, 10_000),
    ("gmm-diag", 20, 8, 40_000),
    ("gmm-full", 20, 8, 8_000),
    ("markov", 0, 32, 24_000),
    ("hmm", 0, 8, 40_000),
    ("vq", 0, 256, 100_000),
]
SHAPES = [
    ("gaussian-full", 5, 0, 200_000),
    ("gaussian-full", 40, 0, 20_000),
    ("dar", 12, 20, 50_000),
    ("var", 64, 3, 2_000),
    ("gmm-full", 32, 4, 8_000),
    ("markov", 0, 16, 30_000),
    ("markov", 0, 128, 3_000),
    ("hmm", 0, 3, 80_000),
    ("hmm", 0, 32, 5_000),
]
FULL = [peers.library_cholesky, peers.blocked_cholesky, peers.elementwise_cholesky]
PEERS = {
    "gaussian-diag": [peers.diagonal_gaussians],
    "gaussian-full": FULL,
    "dar": [peers.schur],
    "var": FULL[:2],
    "gmm-diag": [partial(peers.mixtures, peers.diagonal_gaussians)],
    "gmm-full": [partial(peers.mixtures, component) for component in FULL],
    "markov": [peers.markov_chains],
    "hmm": [peers.hidden_markov_models],
    "vq": [peers.histograms],
}
FUSIBLE = ("gaussian-diag", "dar", "gmm-diag", "markov")
TILE_BYTES = 24e6, 1.5e9  # one that stays in the card's cache, and one that needs few launches


def best_seconds(job: Callable[[], object], rounds: int = 2) -> float:
    return min(seconds(lambda: (job(), torch.cuda.synchronize())) for _ in range(rounds))


def peer_input(batch: Batch) -> tuple[list[np.ndarray], np.ndarray]:
    """The arrays that the peers take, and the term of each track that they leave out."""
    if isinstance(batch, affetto.Mixtures):
        own = peer_input(batch.components())[1].reshape(batch.weight.shape)
        return [np.log(batch.weight) / 2 + own, batch.mean, batch.covariance], np.zeros(len(batch))
    if not hasattr(batch, "mean"):
        return [np.sqrt(array) for array in batch.arrays], np.zeros(len(batch))
    own = gaussian_offset(batch, own_couplings(batch), 0.5)
    if isinstance(batch, affetto.Autoregressions) and not batch.diagonal:
        return [np.tile(batch.mean, batch.order + 1), batch.stacked_covariance], own
    return list(batch.arrays), own


def peer_rates(family: str, batch: Batch, fused: bool = False) -> Iterator[float]:
    """Pairs a second of each peer on a tile whose input is on the card. Its values are checked, and then dropped."""
    pair_bytes = sum(array.nbytes for array in peer_input(batch[:1])[0]) * batch.sizes.get("L", 1)
    for tile_bytes in TILE_BYTES[fused:]:
        side = max(8, int(math.sqrt(tile_bytes / (8 if family == "vq" else pair_bytes))) // 8 * 8)
        arrays, own = peer_input(batch[: 2 * side])
        a, b = ([torch.tensor(x[part], device="cuda") for x in arrays] for part in (slice(side), slice(side, None)))
        expected = affetto.log_gram(batch[:8], batch[side : side + 8], normalize=False)
        for peer in PEERS[family]:
            job = partial(torch.compile(peer, dynamic=False) if fused else peer, a, b)
            values = job()[:8, :8].cpu().numpy() + own[:8, None] + own[side : side + 8]
            np.testing.assert_allclose(values, expected, rtol=0, atol=1e-7)
            if tile_bytes == TILE_BYTES[0] and not {peer, *getattr(peer, "args", ())} & set(FULL[:2]):
                graph = torch.cuda.CUDAGraph()  # or launching would take longer than the work
                with torch.cuda.graph(graph):
                    job()
                job = graph.replay
            yield 4 * side**2 / best_seconds(lambda job=job: [job() is None for _ in range(4)])
    torch.cuda.empty_cache()


def neighbour_rate(batch: Batch, precision: str) -> float:
    job = partial(affetto.nearest_neighbours, device="cuda", precision=precision)
    job(batch[:64])  # compiles
    return len(batch) * (len(batch) + 1) / 2 / best_seconds(partial(job, batch))


def race(shapes: list[tuple[str, int, int, int]], fused: bool = False) -> None:
    print("| family | D, size | tracks | double | single | PyTorch | ratio | torch.compile |")
    for family, dimension, size, count in shapes:
        batch = distinct(densities(family, 256, dimension, size), count)
        double, single = (neighbour_rate(batch, precision) / 1e6 for precision in ("double", "single"))
        peer = max(peer_rates(family, batch)) / 1e6
        compiled = f"{max(peer_rates(family, batch, True)) / 1e6:.4g} M" if fused and family in FUSIBLE else ""
        cells = f"{double:.4g} M | {single:.4g} M | {peer:.4g} M | {double / peer:.3g}× | {compiled}"
        print(f"| {family} | {dimension}, {size} | {count:,} | {cells} |", flush=True)


def peak() -> None:
    x = torch.randn(8192, 8192, dtype=torch.float64, device="cuda")
    print(f"float64 matrix product: {2 * len(x) ** 3 / best_seconds(lambda: x @ x, 5) / 1e12:.1f} TFLOP/s")


def neighbours(count: int, precisions: tuple[str, ...]) -> None:
    batch = distinct(densities("dar", 256), count)
    for precision in precisions:
        job = partial(affetto.nearest_neighbours, device="cuda", precision=precision)
        job(batch[:64])
        found = []
        spent = seconds(lambda job=job, found=found: found.extend(job(batch)))
        rows = np.linspace(0, count - 1, 16, dtype=int)
        index, value = (x[:, 1:] for x in affetto.nearest_neighbours(batch[rows], batch, k=11))
        same, error = (found[0][rows] == index).mean(), abs(found[1][rows] - value).max()
        check = f"on 16 rows, {same:.0%} are the processor's, within {error:.0e}"
        print(f"ten neighbours of {count:,} DAR(10), {precision}: {spent:.1f} s; {check}", flush=True)


def matrices() -> None:
    batch = distinct(densities("dar", 256), 30_000)
    for count in (100, 300, 1000, 3000, 10_000):
        times = (best_seconds(partial(affetto.log_gram, batch[:count], device=device), 3) for device in ("cuda", "cpu"))
        print("Gram of {:,} DAR(10): {:.4f} s, and {:.4f} s on the processor".format(count, *times), flush=True)
    out = np.empty((len(batch), len(batch)))
    for name, options in (("a new array", {}), ("an array used before", {"out": out})):
        spent = best_seconds(partial(affetto.log_gram, batch, device="cuda", **options))
        print(f"Gram of {len(batch):,} DAR(10) into {name}: {spent:.2f} s", flush=True)


JOBS = {
    "peak": peak,
    "families": partial(race, FAMILIES, fused=True),
    "shapes": partial(race, SHAPES),
    "matrices": matrices,
    "neighbours": partial(neighbours, 300_000, ("double", "single")),
    "million": partial(neighbours, 1_000_000, ("double",)),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"{', '.join(JOBS)} (default: all)")
    names = parser.parse_args().jobs or JOBS
    print(f"{open_card().name}, PyTorch {torch.__version__}")
    for name in names:
        JOBS[name]()


if __name__ == "__main__":
    main()
