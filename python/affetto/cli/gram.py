"""The log probability product kernel between all tracks, or each track's nearest neighbours under it.

Each track gets one density, from up to eight windows spread over it, or with `--window whole` from all of it.
"""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..files.guard import GRAM_ARCHIVE, MATRIX, NEIGHBOURS, TRACKS, check_output
from .console import progress_bars, report_skipped, say
from .options import add_densities, add_force, add_paths, add_scheduler, add_window

if TYPE_CHECKING:
    from .._types import Array
    from ..densities import Batch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_paths(parser)
    add("--representation", metavar="SPEC", default="dar:10", help="such as gmm-diag or hmm:16 (default: dar:10)")
    add_window(parser)
    add(
        "-o",
        "--output",
        metavar="OUT",
        required=True,
        help="OUT.npz holds track, path and log_gram. OUT.npy is written in tiles, need not fit in memory, resumes "
        "after an interruption, and has its tracks in OUT.tracks.csv",
    )
    add(
        "--neighbours",
        "--neighbors",
        metavar="K",
        type=int,
        help="write each track's K nearest, as .npz, .csv, .json or .xlsx",
    )
    add(
        "--approximate",
        action="store_true",
        help="with --neighbours: miss a few of the nearest, and be much faster on tens of thousands of tracks or more",
    )
    add("--q", type=float, default=0.5, help="the kernel's power (default: 0.5)")
    add("--steps", type=int, default=10, help="transitions, for Markov chains and HMMs (default: 10)")
    add("--no-normalize", action="store_true", help="do not divide by the tracks' kernels with themselves")
    add("--float32", action="store_true", help="store the matrix at half the size")
    add(
        "--precision",
        choices=("double", "single"),
        default="double",
        help="single is faster, and within 0.001 * (1 + |log k|) (default: double)",
    )
    add_force(parser)
    add_densities(parser)
    add_scheduler(parser)


def run(options: argparse.Namespace) -> int:

    from .._runtime import Runtime
    from .._runtime.cluster import connected
    from ..library.sources import find_files
    from ..library.tracks import file_columns
    from ..models.views.corpus import Corpus

    _take_settings(options)
    _check(options)
    files, skipped = find_files(options.paths)
    try:
        _check_room(options, len(files))
        with connected(options.scheduler) as client, progress_bars() as progress:
            runtime = Runtime(client, progress, skipped.append)
            corpus = Corpus(
                files,
                [options.representation],
                window=options.window,
                pooled=True,
                store=options.densities,
                runtime=runtime,
            )
            (batch,) = corpus.tracks.densities.values()
            paths = [files[index] for index in corpus.kept]
            write = _write_matrix if options.neighbours is None else _write_neighbours
            how = {"client": client, "progress": progress}
            how |= {name: getattr(options, name) for name in ("q", "steps", "precision")}
            write(options, batch, file_columns(paths), how)
    finally:
        status = report_skipped(skipped)
    say(f"wrote {options.output}: {len(paths)} tracks")
    return status


def _suffix(options: argparse.Namespace) -> str:
    return Path(options.output).suffix.lower()


def _tracks_file(options: argparse.Namespace) -> Path:
    return Path(options.output).with_suffix(".tracks.csv")


def _take_settings(options: argparse.Namespace) -> None:
    """Check the SPEC, and let its own q and steps stand for the options."""
    from ..models.views.recipe import KernelRecipe
    from ..models.views.specs import USUAL, unusual

    choices = KernelRecipe.of(options.representation).choices
    if len({(choice.view, choice.settings) for choice in choices}) > 1:
        raise ValueError(f"gram needs one representation of one size, such as dar:10, not {options.representation}")
    for name, value in unusual(choices[0].settings).items():
        if getattr(options, name) not in (value, getattr(USUAL, name)):
            raise ValueError(f"--{name} and the representation {options.representation} disagree; give only one")
        setattr(options, name, value)


def _check(options: argparse.Namespace) -> None:
    from .._checks import whole_number
    from ..kernels.settings import KernelSettings

    KernelSettings(options.q, options.steps)
    allowed = (".npz", ".npy") if options.neighbours is None else (".npz", *NEIGHBOURS.suffixes)
    if _suffix(options) not in allowed:
        raise ValueError(f"{options.output}: the output must end in {' or '.join(allowed)}")
    if options.approximate and options.neighbours is None:
        raise ValueError("--approximate is for finding neighbours; add --neighbours K")
    if options.neighbours is not None:
        whole_number(options.neighbours, "--neighbours")
        if options.no_normalize:
            raise ValueError("neighbours are found under the normalised kernel; leave out --no-normalize")
    kind = {".npy": MATRIX, ".npz": GRAM_ARCHIVE}.get(_suffix(options), NEIGHBOURS)
    check_output(options.output, kind, options.force, options.paths)
    if _suffix(options) == ".npy":
        check_output(_tracks_file(options), TRACKS, options.force)


def _check_room(options: argparse.Namespace, count: int) -> None:
    from .._runtime.resources import require_disk, require_memory
    from ..kernels.gram_file import is_unfinished

    if options.neighbours is not None or is_unfinished(options.output):
        return
    size = (4 if options.float32 else 8) * count**2
    if _suffix(options) == ".npz":
        require_memory(size, f"the Gram matrix of {count:,} tracks", "write a .npy file, or use --neighbours")
    require_disk(size, options.output, "use --float32, another disk, or --neighbours")


def _write_matrix(options: argparse.Namespace, batch: "Batch", names: dict[str, "Array"], how: dict[str, Any]) -> None:
    from ..files.table import Table
    from ..kernels.gram import log_gram
    from ..library.tags import read_tags
    from ..library.tracks import tag_columns

    how |= {"normalize": not options.no_normalize, "dtype": "float32" if options.float32 else "float64"}
    if _suffix(options) == ".npy":
        log_gram(batch, out=options.output, **how)
        tags = tag_columns([read_tags(Path(path)) for path in names["path"]])
        Table(names | tags).write(_tracks_file(options))
    else:
        _write_npz(options.output, {**names, "log_gram": log_gram(batch, **how)})


def _write_neighbours(
    options: argparse.Namespace, batch: "Batch", names: dict[str, "Array"], how: dict[str, Any]
) -> None:
    import numpy as np

    from ..files.table import Table
    from ..kernels.neighbours import nearest_neighbours

    index, value = nearest_neighbours(batch, k=options.neighbours, exact=not options.approximate, **how)
    if _suffix(options) == ".npz":
        _write_npz(options.output, {**names, "neighbours": index, "log_kernel": value})
        return
    own, rank = np.indices(index.shape).reshape(2, -1)
    columns = {name: column[own] for name, column in names.items()} | {"rank": rank + 1}
    columns |= {"neighbour": names["track"][index.ravel()], "neighbour_path": names["path"][index.ravel()]}
    Table(columns | {"log_kernel": value.ravel()}).write(options.output)


def _write_npz(path: str, arrays: dict[str, Any]) -> None:
    import numpy as np

    from ..files.atomic import replacing

    with replacing(path) as file:
        np.savez(file, **arrays)
