"""How each participant went about a study, from the listening page's log: catch trials, haste and dropping out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..audio.names import loose_name
from .dimensions import dimension_names
from .kinds import Conduct, DoubtfulAnswer
from .numerals import parse_number
from .sheet import Sheet, is_missing, mapped, where
from .trials import CATCH, FAILED_CATCH, PRACTICE, TOO_QUICK

_QUICK_SHARE, _QUICK_SECONDS = 0.4, 1.0  # an answer is too quick under this share of the usual time, or under this time
_PASSED = {"1": 1.0, "true": 1.0, "0": 0.0, "false": 0.0}


def read_log(sheet: Sheet) -> pd.DataFrame | None:
    """A row for each trial in one of the page's tables, practice included. Curves, which have `time`, give none."""
    if "time" in sheet or not all(name in sheet for name in ("participant", "dimension")):
        return None
    sheet = sheet.take(sheet["dimension"] != "")

    def text(name: str) -> np.ndarray:
        return sheet[name] if name in sheet else np.full(len(sheet.rows), "", object)

    # A cell of the log that a spreadsheet has spoilt is unknown, and no reason to refuse the answers.
    numbers = {name: mapped(text(name), parse_number, float) for name in ("trial", "planned", "response_time")}
    a, b = (text(side if side in sheet else "track") for side in "ab")
    skipped = where(text("choice" if "choice" in sheet else "rating"), lambda x: x.lower() == "skip" or is_missing(x))
    return pd.DataFrame(
        {"participant": sheet["participant"], "person": mapped(sheet["participant"], loose_name), **numbers}
        | {"dimension": np.asarray(dimension_names(sheet)), "phase": mapped(sheet["phase"], str.lower)}
        | {"passed": mapped(text("correct"), lambda x: _PASSED.get(x.lower().removesuffix(".0")), float)}
        | {"first": np.minimum(a, b), "second": np.maximum(a, b), "skipped": skipped}
    )


def conduct_of(logs: Sequence[pd.DataFrame | None]) -> list[Conduct]:
    """Sum up the logs of a study's tables, for each participant in each dimension."""
    if all(log is None for log in logs):
        return []
    log = pd.concat(logs, ignore_index=True)
    caught = (log["phase"] == CATCH) & log["passed"].notna()
    timed = ~log["phase"].isin([PRACTICE, CATCH]) & ~log["skipped"] & log["response_time"].notna()
    usual = log[timed].groupby(["dimension", "person"])["response_time"].median().groupby("dimension").median()
    least = np.maximum(_QUICK_SHARE * log["dimension"].map(usual).astype(float), _QUICK_SECONDS)
    causes = [timed & (log["response_time"] < least), caught & (log["passed"] == 0)]
    log["doubt"] = np.select(causes, [TOO_QUICK, FAILED_CATCH], "")

    doubtful: dict[tuple[str, str], list[DoubtfulAnswer]] = {}
    for row in log[log["doubt"] != ""].itertuples():
        trial, time = (None if np.isnan(number) else number for number in (row.trial, row.response_time))
        answer = DoubtfulAnswer(trial and int(trial), time, row.doubt)
        doubtful.setdefault((row.person, row.dimension), []).append(answer)
    counts = timed.groupby([log["person"], log["dimension"]]).sum().to_dict()
    catches, failures = (marked.groupby(log["person"]).sum().to_dict() for marked in (caught, causes[1]))
    left = _dropped_out(log)
    return [
        Conduct(name, dimension, left.get(p), catches[p], failures[p], counts.get(key, 0), doubtful.get(key, []))
        for p, name in log.groupby("person", sort=False)["participant"].first().items()
        for dimension in log["dimension"].unique()
        for key in [(p, dimension)]
    ]


def _dropped_out(log: pd.DataFrame) -> dict[str, bool]:
    """Whether each person stopped early, where that can be told.

    Without a planned number, they did if someone who went further was asked all that they were, since people who
    annotate freely get pairs of their own and stop when they like.
    """
    done, planned = (log.groupby("person")[name].max() for name in ("trial", "planned"))
    left = (done < planned)[done.notna() & planned.notna()].to_dict()
    if len(unplanned := done[done.notna() & planned.isna()]) > 1:
        asked = log.groupby(["dimension", "first", "second"]).ngroup()
        shared = asked.isin(asked[log["person"] == unplanned.idxmax()]).groupby(log["person"]).all()
        if shared[unplanned.index].sum() > 1:
            left |= (unplanned < unplanned.max())[shared[unplanned.index]].to_dict()
    return left
