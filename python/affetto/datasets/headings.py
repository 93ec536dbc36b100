"""The table of aliases: what the name of a column says about it."""

import re
from collections.abc import Collection
from functools import lru_cache

from .rows import column_name

TRACK_COLUMNS = ("track", "song_id", "track_id", "song", "file", "filename", "id")
"""The usual names for the column of tracks, the best first."""
USUAL_DIMENSIONS = ("valence", "arousal")
MEAN = frozenset({"mean", "avg", "average", "m"})
STATISTICS = frozenset(
    "std sd stdev stddev standard deviation dev se sem stderr error var variance ci ci95 iqr min max median n count "  # noqa: SIM905
    "lower upper".split()
)
QUALIFIERS = frozenset({"low", "high", "lo", "hi", "bound", "95"})
"""Words that count as part of a statistic's name when they stand beside one, as in `ci_low`."""

_S, _MS, _MIN = "s|secs?|seconds?", "ms|msecs?|millis(econds?)?", "mins?|minutes?"
_UNIT = f"{_S}|{_MS}|{_MIN}"


def _with_word(choices: str) -> str:
    return rf"(.*_)?({choices})(_.*)?"


ALIASES = {
    "track": r"(stim(ulus|uli)?|clip|excerpt|song|file|track)(_?(id|no|nr|num|number|name|file))?"
    r"|(music|audio|sound)_?(id|no|nr|num|number|name|file)",
    "identifier": r"(.*_)?(id|no|nr|num|number)",
    "participant": r"(participant|rater|annotator|worker|subj(ect)?|listener|user|judge|respondent)"
    r"(_private|_public)?_?(id|no|nr|number|name|code)?|(prolific_)?pid|responseid",
    "time": rf"time_?({_S})?",
    "curve time": rf"(((frame|sample|song|track)_?)?time(_?stamp)?|t|onset)(_in)?_?({_UNIT}|(h+_)?m+_ss)?"
    rf"|(position_)?({_UNIT})",
    "time_s": rf"(.*_|time)?({_S})",
    "time_ms": rf"(.*_|time)?({_MS})",
    "time_min": rf"(.*_|time)?({_MIN})",
    "usual dimension": _with_word("|".join(USUAL_DIMENSIONS)),
    # Columns that are no dimensions
    "index": r"(.*_)?(index|idx|order|row|fold|session|block|repetition)|n(_.*)?|count|group|unnamed_\d+",
    "trial": _with_word(r"trials?|rt|latency|elapsed|(response|reaction|rating)_?time"),
    "other time": "frames?|steps?|start|end|length|"
    + _with_word(r"[a-z]*time(stamp)?|duration|onset|offset|started|stopped|date|ms|msec|secs?|seconds"),
    "survey": r"submitdate|lastpage|startlanguage|seed|status|progress|finished|location_l(at|ong)itude|q_.*score"
    r"|.*(first_click|last_click|page_submit|click_count).*",
    # Columns that would change the labels if they were what they seem
    "maybe time": r"time_.*|(frame|step|sample)s?(_.*)?",
    "maybe dimension": _with_word(
        "dim|dimensions?|emotion|mood|affect|attribute|aspect|axis|criterion|measure|property|quality|question|scale|"
        "feeling|item|q|task|trait|type|variable"
    ),
    "feeling": _with_word(
        "valence|arousal|pleasant(ness)?|energ(y|etic)|tension|happ(y|ier|iness)|sad(der|ness)?|calm(er)?|liking|joy|"
        "awe|anger|fear"
    ),
}
"""For each meaning, a pattern for the whole name, in the form that `words` gives."""
BOOKKEEPING = ("index", "trial", "time", "curve time", "other time", "survey", "participant")


@lru_cache(4096)
def meanings(text: str) -> frozenset[str]:
    """The keys of `ALIASES` that fit a name."""
    forms = {words(text), words(text.lower())}
    return frozenset(key for key, pattern in ALIASES.items() if any(re.fullmatch(pattern, form) for form in forms))


def heading(text: str) -> str:
    """The name under which a column is kept: in lower case, and with no full stop or colon after it."""
    return column_name(text).rstrip(".: ")


def words(text: str) -> str:
    """Turn `frameTime`, `Frame time` and `frame (time)` into `frame_time`."""
    return "_".join(re.findall(r"[^\W_]+", column_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", text))))


def identifier(name: str) -> str:
    """A column's name with underscores between its words."""
    return re.sub("[ -]", "_", name)


def compares(names: Collection[str]) -> bool:
    """Whether these are the columns of comparisons."""
    return {"winner", "loser"} <= set(names) or {"a", "b", "choice"} <= set(names)
