"""What the map's page asks of the server."""

import secrets
from functools import lru_cache
from typing import NoReturn

from flask import Blueprint, Flask, Response, abort, send_file

from ..server import Json, local_app, send_wav, sent_json
from .session import MapSession

_SMALL_REQUEST = 1 << 12  # bytes
_BYTES_A_ROW = 10  # in a request for a playlist


def create_app(session: MapSession) -> Flask:
    """The page, the library's contents at /api/contents, and all that names a track under /api/OPENING.

    OPENING is new at each start. In a tab that is left from an earlier start, a row may mean another track.
    """
    app = local_app(__name__, largest_request=_SMALL_REQUEST + _BYTES_A_ROW * len(session))
    opening = secrets.token_hex(8)
    tracks = Blueprint("tracks", __name__, url_prefix=f"/api/{opening}")
    wav = lru_cache(2)(session.piece)

    @app.post("/api/contents")
    def contents() -> Json:
        return session.contents() | {"opening": opening}

    @tracks.post("/rate")
    def rate() -> Json:
        body = sent_json()
        return session.rate(body.get("row"), body.get("place", []))

    @tracks.post("/learn")
    def learn() -> Json:
        return session.learn(go_back=sent_json().get("go_back") is True)

    @tracks.post("/curve")
    def curve() -> Json:
        return session.curve(sent_json().get("row"))

    @tracks.post("/like")
    def like() -> Json:
        return session.like(sent_json().get("row"))

    @tracks.post("/playlist")
    def playlist() -> Json:
        return session.playlist(sent_json().get("rows"))

    @tracks.get("/audio/<int:row>")
    def file(row: int) -> Response:
        return send_file(*session.file(row), download_name="track", etag=False)

    @tracks.get("/audio/<int:row>/<int:number>")
    def piece(row: int, number: int) -> Response:
        return send_wav(wav(row, number))

    @app.route("/api/<earlier>/<path:rest>", methods=["GET", "POST"])
    def stale(**_: str) -> NoReturn:
        abort(409, "Affetto has been started again since this page was opened. Open the address that it printed.")

    app.register_blueprint(tracks)
    return app
