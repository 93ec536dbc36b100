"""Who is let in to a public study.

The link's secret lets anyone ask for a place. A browser asks with a random code that it has made and kept, so that it
can ask again if the reply is lost. From then on only that code stands for the participant, and never their name.
"""

import json
import re
import secrets
import time
from collections import defaultdict, deque
from pathlib import Path

from filelock import FileLock, Timeout
from werkzeug.exceptions import Forbidden, TooManyRequests

from ...audio.names import loose_name
from ...files.atomic import replacing
from ..answers import AnswerTable
from ..server import Json
from .roster import Place, Roster
from .study import StudyDesign, cell_text

_LETTERS = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"
_CODE = re.compile(f"[{_LETTERS}]{{12}}")  # 60 bits
_PLACEHOLDER = re.compile(r"[{}\[\]<>%]")  # as in {{%PROLIFIC_PID%}}, if nobody has filled it in
_REQUESTS = 600  # of one participant in a minute
_FULL = "Thank you for coming. This study has all the participants that it needs."


class Gate:
    """Keeps the `secret` and the participants' codes in NAME.online, beside `table`. One server can have it open."""

    def __init__(self, study: StudyDesign, roster: Roster, table: AnswerTable) -> None:
        self._study, self._roster, self.path = study, roster, Path(f"{table.path.resolve()}.online")
        self._only_server = FileLock(self.path.with_name(f".{self.path.name}.lock"), 0, thread_local=False)
        try:
            self._only_server.acquire()
        except Timeout:
            raise ValueError(f"{table.path}: is online already; stop the other server first") from None
        self._arrivals: deque[float] = deque()
        self._requests: dict[str, deque[float]] = defaultdict(deque)
        self.secret = secrets.token_hex(12)
        if self.path.exists():
            self._load()
        for who, answer in table.firsts().items():
            if who not in roster.places:  # they began before the study was online, or the file was lost
                code = "".join(secrets.choice(_LETTERS) for _ in range(12))
                roster.places[who] = Place(answer.cells["participant"], int(answer.cells.get("list") or 0), code)
        self._names = {place.code: who for who, place in roster.places.items()}
        self._save()

    def close(self) -> None:
        self._only_server.release()

    def refusal(self) -> str:
        """What a newcomer would be told, if there is no room."""
        return _FULL if len(self._roster.taken()) >= self._study.participants else ""

    def join(self, body: Json) -> str:
        """The participant that a request's `code` stands for. A new code gets a place, unless it is to `resume`."""
        code, name = _code(body), self._name(body)
        with self._roster.lock:
            if place := self._place(code):
                if name and loose_name(name) != loose_name(place.participant):
                    raise Forbidden("That code belongs to another ID.")
                return self.participant(body)
            if body.get("resume") or not _CODE.fullmatch(code):
                raise Forbidden("That code is not known. If you have not answered yet, leave it out and begin again.")
            if name and loose_name(name) in self._roster.taken():
                raise Forbidden(
                    "This ID has begun the study in another browser. Go on there, or give its resume code. "
                    "If you have neither, the researcher can send you the code."
                )
            if refusal := self.refusal():
                raise Forbidden(refusal)
            _count(
                self._arrivals,
                self._study.arrivals,
                "Many people are arriving just now, and you may have to wait a minute.",
            )
            name = name or f"p{secrets.token_hex(6)}"
            self._roster.seat(name, code)
            try:
                self._save()
            except OSError:
                del self._roster.places[loose_name(name)]
                raise
            self._names[code] = loose_name(name)
            return name

    def participant(self, body: Json) -> str:
        """Whose request this is."""
        if not (place := self._place(_code(body))):
            raise Forbidden("Your place was given up after a long pause. Reload the page.")
        place.seen = time.monotonic()
        _count(self._requests[place.code], _REQUESTS, "That was too fast, and you may have to wait a minute.")
        return place.participant

    def _place(self, code: str) -> Place | None:
        place = self._roster.places.get(self._names.get(code, ""))
        return place if place and place.code == code else None

    def _name(self, body: Json) -> str:
        if not self._study.parameter:
            return ""
        name = cell_text(body.get("participant"), "Your ID")
        if not loose_name(name) or _PLACEHOLDER.search(name):
            raise ValueError("That is not an ID. Please give your own.")
        return name

    def _load(self) -> None:
        try:
            stored = json.loads(self.path.read_text("utf-8-sig"))
            self.secret = stored["secret"]
            if not re.fullmatch(r"[-\w]{16,}", self.secret, re.ASCII):
                raise ValueError("the secret must be at least 16 letters or digits")
            for name, entry in stored["participants"].items():
                self._roster.places[loose_name(name)] = Place(name, int(entry["list"]), entry["code"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{self.path}: is damaged ({error}); without it, the link and all codes change") from None

    def _save(self) -> None:
        places = {p.participant: {"code": p.code, "list": p.number} for p in self._roster.places.values() if p.code}
        with replacing(self.path, keep=False) as file:
            Path(file.name).chmod(0o600)
            file.write(json.dumps({"secret": self.secret, "participants": places}, indent=1).encode())


def _code(body: Json) -> str:
    """A request's code, however it was typed."""
    return re.sub(r"[-\s]", "", str(body.get("code"))).upper().translate(str.maketrans("OIL", "011"))


def _count(times: deque[float], most: int, excuse: str) -> None:
    """Note a request among the `times` of the last minute, unless there are too many."""
    now = time.monotonic()
    if len(times) >= most:
        if times[0] > now - 60:
            raise TooManyRequests(excuse)
        times.popleft()
    times.append(now)
