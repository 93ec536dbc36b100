"""An evaluation as CSV files with one observation a row, for R and the like."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._types import StrPath
from ..files.guard import OutputKind, check_output
from ..files.table import Table

COLUMNS = {
    "results": "dimension,model,error,low,high,tested,p_baseline,r_squared,correlation,log_loss,ceiling,"
    "gain,gain_low,gain_high,p_paper",
    "predictions": "track,dimension,model,fold,predicted,observed,split,start",
    "scores": "track,dimension,model,score,standard_error,low,high,interval_of,part,start",
    "participants": "participant,dimension,answers,agreement,flag,excluded,repeats,self_agreement,"
    "triads,circular_triads,side_a,side_p,dropped_out,catch_trials,catch_failed,too_quick",
    "flagged_answers": "participant,dimension,trial,response_time,flag",
    "participant_models": "dimension,model,scope,error,low,high,tested,pooled_error,p_pooled,ceiling,"
    "p_baseline,gain,gain_low,gain_high,p_paper",
    "contrasts": "dimension,scope,better,worse,difference,p,p_adjusted",
    "learning_curves": "dimension,scope,model,fraction,error,deviation",
    "properties": "dimension,model,property,slope,share,coverage",
}
"""Each file's header. Every run writes every file, so that none is left over from an earlier one."""
_FIRST_COLUMNS = 10

Rows = list[dict[str, Any]]
"""Each dict is one row, or several if it holds arrays. A column that it lacks is empty."""
Tidy = dict[str, Rows]
"""Tables by name. Their rows may hold more than the files' columns, for the text and the page."""


def tidy_table(name: str, parts: Rows) -> Table:
    columns: dict[str, list[Any]] = {column: [] for column in COLUMNS[name].split(",")}
    for part in parts:
        count = next((len(value) for value in part.values() if isinstance(value, np.ndarray)), 1)
        for column, cells in columns.items():
            value = part.get(column)
            cells += value.tolist() if isinstance(value, np.ndarray) else [np.nan if value is None else value] * count
    return Table(columns)


def check_folder(folder: StrPath | None, force: bool, inputs: Iterable[StrPath | None] = ()) -> None:
    """Refuse a folder that cannot be made, or in which the tables would replace a file of the user's."""
    if folder is None:
        return
    folder, inputs = Path(folder), list(inputs)
    if not folder.exists():
        check_output(folder, OutputKind("a folder", (), Path.is_dir), force)
        return
    if not folder.is_dir():
        raise ValueError(f"{folder}: is a file; name a folder to write the tables in")
    for name, header in COLUMNS.items():
        kind = OutputKind("an evaluation's table", (), partial(_has_header, header))
        check_output(folder / f"{name}.csv", kind, force, inputs)


def _has_header(header: str, path: Path) -> bool:
    with path.open(encoding="utf-8") as file:
        found = file.readline(len(header) + 1).removesuffix("\n").split(",")
    # The widest tables have gained columns at their ends, and an older one may be replaced too.
    return found == header.split(",")[: max(len(found), _FIRST_COLUMNS)]
