"""What the listening page asks of the server."""

import warnings
from functools import lru_cache

from flask import Flask, Response

from ..answer_file import TableError
from ..server import Json, local_app, public_app, send_wav, sent_json
from .gate import Gate
from .session import Session
from .study import cell_text

_LARGEST_REQUEST = 1 << 16  # bytes; the longest curve takes 36,000


def create_app(session: Session, gate: Gate | None = None) -> Flask:
    """The page, its JSON interface under /api, and the excerpts under /audio. With a `gate` it is public."""
    app = _public(gate) if gate else local_app(__name__, largest_request=_LARGEST_REQUEST)
    wav = lru_cache(8)(session.stimuli.wav)

    def sent() -> tuple[str, Json]:
        """The participant, and the rest of the request."""
        body = sent_json()
        if gate:
            return gate.participant(body), body
        name = body.get("participant")
        return session.study.participant if name is None else cell_text(name, "a participant's name"), body

    @app.get("/audio/<track_id>")
    def audio(track_id: str) -> Response:
        return send_wav(wav(session.stimuli.find(track_id)), keep=gate is not None)

    @app.post("/api/rules")
    def rules() -> Json:
        return session.rules() | {"refusal": gate.refusal() if gate else ""}

    @app.post("/api/state")
    def state() -> Json:
        participant, body = sent()
        return session.state(participant, choose=not body.get("keep_pair"))

    @app.post("/api/answer")
    def answer() -> Json:
        return session.answer(*sent())

    @app.post("/api/undo")
    def undo() -> Json:
        participant, body = sent()
        return session.undo(participant, body.get("last"))

    return app


def _public(gate: Gate) -> Flask:
    app = public_app(__name__, gate.secret, largest_request=_LARGEST_REQUEST)

    @app.post("/api/join")
    def join() -> Json:
        return {"participant": gate.join(sent_json())}

    @app.errorhandler(TableError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> tuple[Json, int]:
        """The cause is for the researcher alone, since it names files and may quote another participant's row."""
        warnings.warn(f"participants are waiting: {error}", stacklevel=1)
        return {"error": "The server cannot save answers just now."}, 503

    return app
