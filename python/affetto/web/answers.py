"""The table of answers on disk. Any number of threads and processes may add to one table.

An editor does not take their lock, and can save an old copy over newer answers. So every answer is also in a backup
beside the table, NAME.backup, from which only the table's own methods take one away.
"""

import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from .._types import StrPath
from ..audio.names import loose_name
from ..files.atomic import check_writable
from .answer import COLUMNS, COMPARISONS, FIRST_COLUMNS, STUDY_COLUMNS, Answer
from .answer_file import AnswerFile, read_header

_LOCK_SECONDS = 10


def backup_path(table: StrPath) -> Path:
    return Path(f"{Path(table).resolve()}.backup")


class AnswerTable:
    """A CSV file for one `kind` of labels, made if need be. A change is on the disk when its method returns.

    The files are the only state, and are read again under a lock. `of`, `firsts` and `add` skip that while nothing else
    has changed them, so an answer's cost does not grow with the table. `duration` is that of the excerpts to come.
    With `restore`, answers that only the backup has are put back. With `study`, a new table has a study's columns.
    """

    def __init__(self, path: StrPath, kind: str, duration: float, restore: bool = False, study: bool = False) -> None:
        check_writable(path)
        self.path, target = Path(path), Path(path).resolve()
        if self.path.exists() and not self.path.is_file():
            raise ValueError(f"{path}: not a regular file; answers need one, to undo and to resume")
        backup = backup_path(path)
        header = read_header(target) or read_header(backup)
        is_ours = header in (COLUMNS[kind], STUDY_COLUMNS.get(kind)) or (kind, header) == (COMPARISONS, FIRST_COLUMNS)
        self.columns = header if is_ours else (STUDY_COLUMNS if study else COLUMNS)[kind]
        # Both are read before the lock is taken, so that a refusal leaves nothing behind.
        self._table = AnswerFile(self.path, self.columns, duration)
        self._backup = AnswerFile(backup, self.columns, duration)
        self._threads = threading.Lock()
        self._processes = FileLock(target.with_name(f".{target.name}.lock"), _LOCK_SECONDS)
        self.notice = ""
        """What the user must be told about saved answers that the table has lost."""
        self._lost: set[str] = set()  # the questions of those answers
        self.restored: list[Answer] = []
        with self._threads, self._processes:
            answers = self._table.read(mend=True)
            if restore:
                self.restored = _lost(self._backed_up(answers), answers)
                self._put(self.restored, answers)
        self.read()

    def read(self) -> list[Answer]:
        with self._current() as (answers, _):
            return answers

    def of(self, participant: str) -> list[Answer]:
        """One participant's answers."""
        with self._threads:
            self._catch_up()
            return self._table.of(loose_name(participant))

    def firsts(self) -> dict[str, Answer]:
        """The first answer of each participant, by their loose name, even if only the backup has it."""
        with self._threads:
            self._catch_up()
            return self._backup.firsts() | self._table.firsts()

    def add(self, answer: Answer) -> bool:
        """Append `answer`, unless its question has an answer already. Tell whether the table then holds this one."""
        with self._threads, self._processes:
            self._catch_up()
            who = answer.asked_of[1]
            earlier = _to_questions_of([answer], self._table.of(who))
            if any(other.complete for other in earlier):
                return not _lacking([answer], earlier)
            self._table.change(earlier, [answer])  # that is a curve that was cut short; the backup keeps it
            self._backup.change([], _lacking([answer], self._backup.of(who)))
            self._lost.discard(answer.question)
            self._tell()
            return True

    def undo(self, answer: Answer) -> bool:
        """Remove `answer` if it is its participant's last in its dimension. Tell whether it is gone."""
        with self._current() as (answers, kept):
            own = [other for other in answers if other.asked_of == answer.asked_of]
            if not own or own[-1].identity != answer.identity:
                return bool(_lacking([answer], own))
            # The backup first: if the table then fails, the answer is simply not undone.
            self._backup.change([other for other in kept if other.identity == answer.identity], [])
            self._table.change(own[-1:], [])
            return True

    def revise(self, new: list[Answer]) -> None:
        """Put the `new` answers in place of any others to their questions. Only the backup keeps a removal."""
        with self._current() as (answers, kept):
            self._put(new, answers)
            self._backup.change(_to_questions_of(new, kept), new)

    def relabel(self, relabelled: Callable[[Answer], Answer]) -> None:
        """Put each answer of the table and of the backup through a function. Of two that meet, the later stays."""
        with self._current() as (answers, kept):
            for file, held in (self._table, answers), (self._backup, kept):
                pairs = [(answer, relabelled(answer)) for answer in held]
                changed = {new.question for old, new in pairs if new != old}
                pairs = [(old, new) for old, new in pairs if new.question in changed]
                file.change([old for old, _ in pairs], list(_latest(new for _, new in pairs).values()))

    def _put(self, new: list[Answer], answers: list[Answer]) -> None:
        self._table.change(_to_questions_of(new, answers), [answer for answer in new if not answer.is_removal])

    @contextmanager
    def _current(self) -> Iterator[tuple[list[Answer], list[Answer]]]:
        """Take the lock, bring the backup up to date, and yield the answers of the table and of the backup."""
        with self._threads, self._processes:
            yield self._reread()

    def _catch_up(self) -> None:
        if not (self._table.is_known() and self._backup.is_known()):
            with self._processes:
                self._reread()

    def _reread(self) -> tuple[list[Answer], list[Answer]]:
        answers = self._table.read(mend=False)
        kept = self._backed_up(answers)
        self._lost = {answer.question for answer in _lost(kept, answers)}
        self._tell()
        return answers, kept

    def _backed_up(self, answers: list[Answer]) -> list[Answer]:
        """Add the table's `answers` to the backup, and return all that the backup holds."""
        kept = self._backup.read(mend=True)
        if not (new := _lacking(answers, kept)):
            return kept
        self._backup.change([], new)
        return self._backup.read(mend=True)

    def _tell(self) -> None:
        notice = ""
        if lost := len(self._lost):
            notice = (
                f"{self.path} no longer holds {lost:,} of the saved answers and changes. They are in "
                f"{self._backup.path}. Run the same command with --restore to put them back, or delete the backup "
                "if you changed the table on purpose."
            )
        if notice and notice != self.notice:
            warnings.warn(notice, stacklevel=1)
        self.notice = notice


def _lacking(answers: list[Answer], others: list[Answer]) -> list[Answer]:
    """The distinct `answers` that are not among `others`."""
    known = {other.identity for other in others}
    return list({answer.identity: answer for answer in answers if answer.identity not in known}.values())


def _to_questions_of(some: list[Answer], answers: list[Answer]) -> list[Answer]:
    """The `answers` to a question that one of `some` answers too."""
    questions = {answer.question for answer in some}
    return [answer for answer in answers if answer.question in questions]


def _latest(answers: Iterable[Answer]) -> dict[str, Answer]:
    """The last answer that was given to each question. Of those from one moment, the longest, or the last row."""
    latest: dict[str, Answer] = {}
    for answer in answers:
        other = latest.get(answer.question, answer)
        latest[answer.question] = max(answer, other, key=lambda each: (each.moment, len(each.values)))
    return latest


def _lost(kept: list[Answer], answers: list[Answer]) -> list[Answer]:
    """The backup's latest answers that the table lacks, has only in part, or has from an earlier moment.

    A choice or rating that was edited in the table keeps its moment, and so is not a loss.
    """
    if not (lacking := _lacking(kept, answers)):
        return []
    present, lost = _latest(_to_questions_of(lacking, answers)), []
    for question, saved in _latest(_to_questions_of(lacking, kept)).items():
        held = present.get(question)
        if held is None:
            if not saved.is_removal:
                lost.append(saved)
        elif held.moment < saved.moment and held.values != saved.values:
            lost.append(saved)
        elif held.moment == saved.moment and len(held.values) < len(saved.values):
            lost.append(Answer(saved.cells, {**saved.values, **held.values}))
    return lost
