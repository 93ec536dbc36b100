"""What the page is told: the rules, the next trial and the progress, from the table as it is now."""

from pathlib import Path
from urllib.parse import quote

from ..._runtime import LOCAL, Runtime
from ..._types import StrPath
from ...datasets.rows import column_name
from ...datasets.trials import PRACTICE
from ...files.cells import command_line, printable
from ..answer import COMPARISONS, FIRST_COLUMNS, SAMPLE_RATE, Answer
from ..answers import AnswerTable, backup_path
from ..server import Json
from .lists import Trial, TrialList
from .opening import check_answers, prepare, settle
from .pairs import OpenPairs
from .plan import Plan
from .record import record
from .roster import Roster
from .stimuli import Stimuli
from .study import StudyDesign


class Session:
    """One study on one folder. The table is its only memory, so a participant can always go on where they were.

    `output` and `restore` are for the `AnswerTable`. A study file's faults raise ValueError before a table is made.
    """

    def __init__(
        self, study: StudyDesign, stimuli: Stimuli, output: StrPath, restore: bool = False, runtime: Runtime = LOCAL
    ) -> None:
        self.study, self.stimuli = study, stimuli
        trials = TrialList(study, stimuli) if study.file or study.collect != COMPARISONS else None
        settings = output, study.collect, study.seconds, restore, study.file is not None
        begun = AnswerTable(*settings) if Path(output).exists() or backup_path(output).exists() else None
        if trials and study.file:
            settle(study, trials, begun)
            prepare(study, stimuli, trials, runtime)
            if begun:
                check_answers(study, stimuli, trials, begun)
        self.table = begun or AnswerTable(*settings)
        self.roster = Roster(study, self.table)
        self.asker = Plan(study, stimuli, trials, self.roster) if trials else OpenPairs(study, stimuli)

    def rules(self) -> Json:
        """What stays the same throughout."""
        study = self.study
        copied = "collect seconds title instructions consent participant blind forced undo points online parameter"
        return {name: getattr(study, name) for name in copied.split()} | {
            "controlled": study.file is not None,
            "practice": bool(study.practice),
            "listen": study.least_listening,
            "sample_rate": SAMPLE_RATE,
        }

    def state(self, participant: str, *, choose: bool = True, trial: Trial | None = None) -> Json:
        """Return all that the page shows. With `choose`, that includes a trial if one is available, or else `trial`."""
        study, own = self.study, self._own(participant)
        chosen, progress = self.asker.next(participant, own, choose)
        trial = chosen or trial
        question = trial.question if trial else study.questions[0]
        tracks = [
            {"id": track.id, "start": self.stimuli.start(track), "name": None if study.blind else track.name}
            for track in (trial.tracks if trial else ())
        ]
        counted = [answer for answer in own if answer.phase != PRACTICE]
        skips = sum(answer.skipped for answer in counted)
        state = {
            "question": printable(question.text),
            "dimension": question.dimension,
            "ends": [question.low, question.high],
            "instructions": question.instructions,
            "participant": participant,
            "pair": tracks if len(tracks) == 2 else None,
            "track": tracks[0] if len(tracks) == 1 else None,
            "answered": len(counted) - skips,
            "skipped": skips,
            "last": own[-1].identity if own else None,
            "left_out": self.stimuli.left_out,
            "notice": printable(_if_renamed(participant, own) or ("" if study.blind else self.table.notice)) or None,
            "command": None if study.blind else printable(self.next_command()),
        } | progress
        return self._with_ending(state) if study.online else state

    def answer(self, participant: str, body: Json) -> Json:
        """Save an answer, once however often it is sent."""
        trial, number = self.asker.answered(participant, body), len(self._own(participant)) + 1
        answer = record(self.study, self.stimuli, trial, participant, number, body)
        answer = answer.changed(self.asker.design(participant))
        if self.table.columns == FIRST_COLUMNS:  # with one duration for both sides, a track must always get the same
            answer = answer.changed({"duration": self.study.seconds})
        is_kept = self.table.add(answer)
        state = self._with_ending(self.state(participant))
        return state if is_kept else state | {"notice": "That one had been answered already. Your first answer stands."}

    def undo(self, participant: str, last: object) -> Json:
        """Remove the participant's last answer, if `last` is its identity, and ask its trial again."""
        if not self.study.undo:
            raise ValueError("This study does not let an answer be taken back.")
        answer = next((answer for answer in reversed(self._own(participant)) if answer.identity == last), None)
        if answer is None:
            return self.state(participant)
        if not self.table.undo(answer):
            return self.state(participant) | {"notice": "Nothing was undone: you have answered in another tab since."}
        trial = self.asker.again(answer)
        return self.state(participant, choose=trial is None, trial=trial)

    def next_command(self) -> str:
        """What to do with the answers: a report for a study file, or else a model."""
        paths = str(self.stimuli.folder), str(self.table.path)
        if self.study.file:
            return command_line(["affetto", "evaluate", *paths, "--report", "report.html"])
        start = ["--start-from", "bundled"] if self.study.collect == COMPARISONS else []
        return command_line(["affetto", "train", *paths, *start, "-o", "mine.affetto"])

    def _with_ending(self, state: Json) -> Json:
        """Add what a finisher is told. It may hold the code that pays, so a name alone must not open it."""
        address = self.study.completion.replace("{participant}", quote(state["participant"], safe=""))
        return state | {"thanks": self.study.thanks, "completion": address} if state["finished"] else state

    def _own(self, participant: str) -> list[Answer]:
        asked = self.study.dimensions
        return [answer for answer in self.table.of(participant) if answer.asked_of[0] in asked and answer.complete]


def _if_renamed(participant: str, own: list[Answer]) -> str:
    """A code such as 1 goes on with the answers of 01, because a spreadsheet may have respelt it."""
    known = own[-1].cells["participant"] if own else participant
    if column_name(known) == column_name(participant):
        return ""
    return f'Going on as "{known}". If that is someone else, open the page in a new tab and give another name.'
