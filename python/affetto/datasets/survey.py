"""Tables that survey tools export: a row for each person, and a column for each track and question."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from .dimensions import DEAM_STEP, DEFAULT_DIMENSION, dimension_column, leave_out
from .doubts import refuse_hidden_time
from .headings import BOOKKEEPING, MEAN, STATISTICS, USUAL_DIMENSIONS, compares, heading, meanings
from .numerals import parse_number
from .sheet import Sheet, holds_text, mapped, where
from .steps import TIME_ROLES
from .tracks import Audio, track_aliases

Fits = Callable[[str], object]
"""Whether a text names an audio file."""

_BRACKETS = re.compile(r"(.*?)\s*\[(.+)\]", re.DOTALL)
_JOINT = re.compile(r"[\s_.:-]+")
_NUMBERED = re.compile(r"(.*[^\W\d])(\d+)")
_TOTAL = re.compile("(grand )?(totals?|sum|mean|average|median|sd):?", re.IGNORECASE)
_LONGEST_HEADING = 500


def unpivot(sheet: Sheet, named: Mapping[str, str], audio: Audio) -> Sheet:
    """If the header names the tracks, return a row for each person and track, with a column for each question."""
    free = [name for name in sheet.names if name not in named.values() and not DEAM_STEP.fullmatch(name)]
    if named.get("track") or compares([*named, *sheet.names]) or not sheet.header:
        return sheet
    if "track" not in named and track_aliases(sheet, free):
        return sheet
    fits: Fits = audio().fits if audio else lambda _: False
    if not (answers := _answers(sheet, free, fits) or _numbered_answers(sheet, free, fits, "track" in named)):
        if "track" in named:
            raise sheet.unclear("no heading names an audio file", "track=NAME, or write headings as QUESTION [TRACK]")
        return sheet
    others = [name for name in free if name not in answers]
    rivals = [name for name in others if not sheet.says(name, *BOOKKEEPING) and where(sheet[name], fits).mean() > 0.5]
    if rivals and "track" not in named:
        if not any(fits(track) for track, _ in answers.values()) and any(holds_text(sheet[name]) for name in rivals):
            return sheet
        if not any(map(_BRACKETS.fullmatch, answers)) and not any(sheet.says(name, "survey") for name in others):
            spelt = sheet.spelling[rivals[0]]
            cause = f'both the header and column "{spelt}" name audio files'
            raise sheet.unclear(cause, f"track={spelt}, or track= if the header names the tracks")
    totals = where(sheet[sheet.names[0]], _TOTAL.fullmatch)
    sheet.refuse(totals, lambda _: "this row sums up the others, and would count as a person; delete it")

    times, keys = _row_keys(sheet, others, named)
    unused = [name for name in others if name not in keys and not sheet.says(name, "identifier", *BOOKKEEPING)]
    leave_out(sheet, {name: "no track's answers" for name in unused if not holds_text(sheet[name])})
    people = {name: sheet[name] for name in keys}
    is_timed = times or any(map(named.get, TIME_ROLES))  # its rows are steps, and not people
    if not (is_timed or named.get("participant") or any(sheet.says(name, "participant") for name in keys)):
        people["participant"] = np.array([sheet.place(row) for row in sheet.rows], object)
    blocks: dict[str, dict[str, object]] = {}
    for name, (track, question) in answers.items():
        block = blocks.setdefault(track, {"track": track, **people})
        if heading(question) in block:
            raise ValueError(f'{sheet.path}: two columns hold "{question}" for "{track}"')
        block[heading(question)] = sheet[name]
    cells = pd.concat(pd.DataFrame(block, sheet.rows, dtype=object) for block in blocks.values())
    spelling = {heading(question): question for _, question in answers.values()}
    spelling = {"participant": "(each row)"} | sheet.spelling | spelling | {"track": "(the header)"}
    return replace(sheet, cells=cells.where(cells.notna(), ""), spelling=spelling)


def _row_keys(sheet: Sheet, others: list[str], named: Mapping[str, str]) -> tuple[list[str], list[str]]:
    """The columns of times; and all that may say what a row is, which go on to be given roles as in any table."""
    people = [name for name in sheet.names if name == named.get("participant")]
    people += [name for name in others if sheet.says(name, "participant")]
    series = pd.factorize(sheet[people[0]])[0] if people else np.zeros(len(sheet.rows), int)
    people_recur = bool(people) and series.max() + 1 < len(series)
    numeric = [name for name in others if not holds_text(sheet[name], clock=True)]
    times = []
    if not named.keys() & TIME_ROLES:
        # Forms has a timestamp for each person.
        times = [name for name in numeric if sheet.says(name, "time", "curve time") and (people or "stamp" not in name)]
        fractions = [name for name in numeric if (mapped(sheet[name], parse_number, float) % 1 > 0).any()]
        refuse_hidden_time(sheet, [] if times else [name for name in fractions if "stamp" not in name], series)
    texts = [name for name in others if name not in numeric]
    questions = [name for name in texts if people_recur or sheet.says(name, "maybe dimension")]
    keys = {*named.values(), "dimension", *people, *times, *questions, dimension_column(sheet, others)}
    return times, [name for name in sheet.names if name in keys]


def _answers(sheet: Sheet, names: list[str], fits: Fits) -> dict[str, tuple[str, str]]:
    """The track and question of each column that has them. A question must be asked of two tracks or more."""
    texts = {name: sheet.spelling[name] for name in names}
    texts |= {name: sheet.questions.get(name) or name for name in names if re.match(r"(\d+_)?q\d", name)}
    found = {name: parts for name, text in texts.items() if (parts := _split(sheet, text, fits))}
    # A column that is worded like the others belongs to a track whose audio is missing.
    for before, _, after in {texts[name].partition(track) for name, (track, _) in found.items()}:
        question, wording = (before + after).strip(" _.:-[]"), f"{re.escape(before)}(.+){re.escape(after)}"
        for name in [name for name in texts if name not in found]:
            if question and (match := re.fullmatch(wording, texts[name])) and not holds_text(sheet[name]):
                found[name] = match[1], question
    asked = Counter(question for _, question in set(found.values()))
    heard = {question for track, question in found.values() if fits(track)} or set(asked)  # not those on the person
    return {name: (track, q or DEFAULT_DIMENSION) for name, (track, q) in found.items() if asked[q] > 1 and q in heard}


def _numbered_answers(sheet: Sheet, names: list[str], fits: Fits, is_said: bool) -> dict[str, tuple[str, str]]:
    """As `_answers`, for headings such as `song1`. Questions are numbered like that too, so the caller must say so."""
    matches = {name: match for name in names if (match := _NUMBERED.fullmatch(name)) and fits(match[2])}
    asked = Counter(match[1] for match in matches.values())
    questions = {text: DEFAULT_DIMENSION if "track" in meanings(text) else text for text in asked if asked[text] > 1}
    answers = {name: (match[2], questions[match[1]]) for name, match in matches.items() if match[1] in questions}
    if is_said or not answers:
        return answers
    if any(holds_text(sheet[name]) and where(sheet[name], fits).mean() > 0.5 for name in names):
        return {}
    cause = f'headings such as "{sheet.spelling[next(iter(answers))]}" may name the numbered audio files'
    raise sheet.unclear(cause, "track=NAME, or track= if the header names the tracks")


def _split(sheet: Sheet, text: str, fits: Fits) -> tuple[str, str] | None:
    """Split a heading into the track and the question. The track is in brackets, or is the longest end that fits."""
    if fits(text):
        return text, ""
    if (match := _BRACKETS.fullmatch(text)) and heading(match[2]) not in MEAN | STATISTICS:
        outside, inside = match.groups()
        swapped = not fits(inside) and (fits(outside) or heading(inside) in USUAL_DIMENSIONS)
        return (outside, inside) if swapped else (inside, outside)
    joints = list(_JOINT.finditer(text)) if len(text) < _LONGEST_HEADING else []
    starts = [(text[: joint.start()], text[joint.end() :]) for joint in reversed(joints)]
    ends = [(text[joint.end() :].rstrip("?"), text[: joint.start()]) for joint in joints]
    start, end = (next((parts for parts in side if fits(parts[0])), None) for side in (starts, ends))
    if start and end and start[0] != end[0]:
        raise ValueError(f'{sheet.path}: column "{text}" names two tracks; write it as QUESTION [TRACK]')
    return start or end
