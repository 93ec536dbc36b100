"""What the listening page asks of the server."""

from functools import lru_cache

from flask import Flask, Response

from ..server import Json, local_app, send_wav, sent_json
from .session import Session
from .study import cell_text

_LARGEST_REQUEST = 1 << 16  # bytes; the longest curve takes 36,000


def create_app(session: Session) -> Flask:
    """The page, its JSON interface under /api, and the excerpts under /audio."""
    app = local_app(__name__, largest_request=_LARGEST_REQUEST)
    wav = lru_cache(8)(session.stimuli.wav)

    def sent() -> tuple[str, Json]:
        """The participant, and the rest of the request."""
        body = sent_json()
        name = body.get("participant")
        return session.study.participant if name is None else cell_text(name, "a participant's name"), body

    @app.get("/audio/<track_id>")
    def audio(track_id: str) -> Response:
        return send_wav(wav(session.stimuli.find(track_id)))

    @app.post("/api/rules")
    def rules() -> Json:
        return session.rules()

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
