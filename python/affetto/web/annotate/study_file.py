"""Reading a study file, which is TOML. Every mistake is refused, since a setting that is ignored spoils a study."""

import difflib
import re
import tomllib
from pathlib import Path
from typing import Any

from ..._checks import whole_number
from ..._types import StrPath
from ..answer import COMPARISONS, CURVES, RATINGS
from .study import LEVELLED, MOST_SECONDS, MOST_TRIALS, ORIGINAL, Question, StudyDesign

_TEXT, _SWITCH = ((str,), "text in quotation marks"), ((bool,), "true or false")
_WHOLE, _TRIALS = ((int,), "a whole number"), ((int, list), "a whole number or a list")
_SETTINGS = {
    **dict.fromkeys(("collect", "title", "instructions", "consent", "thanks"), _TEXT),
    **dict.fromkeys(("sound", "parameter", "completion"), _TEXT),
    **dict.fromkeys(("start", "seconds", "seed", "repeats", "points", "participants", "arrivals"), _WHOLE),
    **dict.fromkeys(("trials", "practice"), _TRIALS),
    **dict.fromkeys(("forced", "undo", "same_trials"), _SWITCH),
    "listen": ((int, float), "a number of seconds"),
    "question": ((list,), "a section headed [[question]]"),
}
_QUESTION = dict.fromkeys(Question.__dataclass_fields__, _TEXT) | {"catch": ((list,), "a list")}
_ONLY_FOR = {"points": (RATINGS,), "listen": (COMPARISONS, RATINGS)}
_SHORT = 60  # seconds
_LARGEST = 1 << 24  # bytes
_MOST_DOTS = 100  # the parser's cost grows with the square of a key's dots; a study needs only that of a number
_TEXTS_AND_COMMENTS = re.compile(
    r"""
      "{3} (?: [^"\\] | \\. | "(?!"") )*+ "{,5}
    | '{3} (?: [^'] | '(?!'') )*+ '{,5}
    | " (?: [^"\\\n] | \\. )*+ "?
    | ' [^'\n]* '?
    | \# [^\n]*
    """,
    re.DOTALL | re.VERBOSE,
)


def read_study(path: StrPath, participant: str = "", online: bool = False) -> StudyDesign:
    """The design in a study file. `participant` is the name that a page begins with, and `online` says it is public."""
    with Path(path).open("rb") as file:
        data = file.read(_LARGEST + 1)
    try:
        settings = _parsed(data)
        _check(settings, _SETTINGS, _QUESTION, "it belongs under a line [[question]]")
        questions = settings.pop("question", [{}])
        for question in questions:
            if not isinstance(question, dict):
                raise ValueError("question must be a section headed [[question]]")
            _check(question, _QUESTION, _SETTINGS, "it belongs above the first [[question]]")
        settings = {"forced": True, "undo": False, "questions": [Question(**q) for q in questions], **settings}
        settings["longest"] = _longest(settings)
        study = StudyDesign(**settings, file=str(path), blind=True, participant=participant, online=online)
        for name, kinds in _ONLY_FOR.items():
            if name in settings and study.collect not in kinds:
                raise ValueError(f"{name} does not apply to {study.collect}")
        for name, least in (("trials", 1), ("practice", 0)):
            if name in settings:
                _check_trials(settings[name], name, least, pairs=study.collect == COMPARISONS)
        if study.same_trials is False and not isinstance(study.trials, int):
            raise ValueError("same_trials = false needs the number to draw for each participant, as trials = N")
        for question in study.questions:
            _check_catch(question, study)
    except RecursionError:
        raise ValueError(f"{path}: its brackets are nested too deeply; a list of pairs needs two levels") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    return study


def _parsed(data: bytes) -> dict[str, Any]:
    if len(data) > _LARGEST:
        raise ValueError("is too large for a study file")
    try:
        text = data.decode("utf-8-sig")
        if _TEXTS_AND_COMMENTS.sub("", text).count(".") > _MOST_DOTS:
            raise ValueError(f"has over {_MOST_DOTS} dots outside quotation marks; is one missing, or is a key dotted?")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; save the study file as plain text in UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}") from None


def _check(settings: dict[str, Any], known: dict[str, Any], elsewhere: dict[str, Any], where: str) -> None:
    """Check the names and the types. A name that is known `elsewhere` is told `where` to go."""
    for name, value in settings.items():
        if name not in known:
            close = difflib.get_close_matches(name, known, 1)
            hint = f'did you mean "{close[0]}"?' if close else f"the settings are {', '.join(known)}"
            raise ValueError(f'there is no setting "{name:.60}" here; {where if name in elsewhere else hint}')
        types, described = known[name]
        if type(value) not in types:
            raise ValueError(f"{name} must be {described}, not {value!r:.60}")


def _longest(settings: dict[str, Any]) -> int:
    """How long a file may be to be played whole. A `start` alone asks for excerpts."""
    sound, start = settings.get("sound"), settings.get("start")
    if sound == ORIGINAL and start:
        raise ValueError(f'start does not apply to sound = "{ORIGINAL}", which plays whole files')
    if sound == LEVELLED:
        return 0
    return settings.get("seconds", MOST_SECONDS if sound == ORIGINAL else 0 if start else _SHORT)


def _check_catch(question: Question, study: StudyDesign) -> None:
    name = f"catch for {question.dimension}"
    if question.catch and study.collect == CURVES:
        raise ValueError("catch does not apply to curves")
    if study.collect == COMPARISONS:
        _check_trials(list(question.catch), name, 0, pairs=True)
        return
    for number, trial in enumerate(question.catch, 1):
        track, *points = trial if isinstance(trial, list) and len(trial) > 1 else [None]
        if not isinstance(track, str) or any(type(p) is not int or not 1 <= p <= study.points for p in points):
            wanted = f'a name and the points from 1 to {study.points} that pass, such as ["x.wav", 1, 2]'
            raise ValueError(f"item {number} of {name} must be {wanted}, not {trial!r:.60}")


def _check_trials(trials: int | list[Any], name: str, least: int, *, pairs: bool) -> None:
    if isinstance(trials, int):
        whole_number(trials, name, least, MOST_TRIALS)
        return
    whole_number(len(trials), f"the length of {name}", least, MOST_TRIALS)
    for number, trial in enumerate(trials, 1):
        fits = isinstance(trial, list) and list(map(type, trial)) == [str, str] if pairs else isinstance(trial, str)
        if not fits:
            wanted = 'two names, such as ["x.wav", "y.wav"]' if pairs else 'a name, such as "x.wav"'
            raise ValueError(f"item {number} of {name} must be {wanted}, not {trial!r:.60}")
