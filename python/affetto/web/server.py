"""The one local server: it listens on the loopback address, and answers only its own pages."""

import io
import re
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from flask import Blueprint, Flask, Response, abort, request, send_file
from werkzeug.exceptions import HTTPException
from werkzeug.serving import WSGIRequestHandler, make_server

from .._checks import whole_number
from ..audio.errors import AudioError
from ..files.cells import printable

Json = dict[str, Any]

_ADDRESS = "127.0.0.1"
_USUAL_PORT = 8765
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # any port, for a forwarded one
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}
# Windows takes these from a registry that other programs edit, and browsers refuse a script of the wrong type.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def local_app(module: str, *, largest_request: int) -> Flask:
    """An application under the safety rules, to which the caller adds its routes.

    It serves `static/index.html` from beside `module` at /, the rest of that folder under /static, and what all pages
    use under /shared. A request may hold `largest_request` bytes. Errors are sent as `{"error": message}`.

    It is closed to other websites, and to this computer's other users: its address holds a token, new at each start.
    """
    app, token = Flask(module), secrets.token_urlsafe()
    app.config.update(MAX_CONTENT_LENGTH=largest_request, TOKEN=token)
    app.register_blueprint(Blueprint("shared", __name__, static_folder="static", static_url_path="/shared"))

    @app.before_request
    def refuse_others() -> None:
        host = request.headers.get("Host", "")
        if not _HOST.fullmatch(host) or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Only this computer's own Affetto page may use this server.")
        given = request.args.get("token", ""), request.cookies.get(_cookie(), "")
        if not any(secrets.compare_digest(each.encode(), token.encode()) for each in given):
            abort(403, "Open the whole address that Affetto last printed in the terminal, in a new tab.")

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if response.status_code == 200 and (kind := _TYPES.get("." + request.path.rpartition(".")[2])):
            response.mimetype = kind
        return response

    @app.get("/")
    def page() -> Response:
        response = app.send_static_file("index.html")
        response.set_cookie(_cookie(), token, httponly=True, samesite="Strict")
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Json, int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(AudioError)
    def unreadable(error: AudioError) -> tuple[Json, int]:
        return {"error": f"A track can no longer be read: {error.cause}."}, 404

    @app.errorhandler(RecursionError)
    def too_deep(_: RecursionError) -> tuple[Json, int]:
        return {"error": "the request's JSON is nested too deeply"}, 400

    @app.errorhandler(ValueError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> tuple[Json, int]:
        return {"error": printable(str(error))}, 500 if isinstance(error, OSError) else 400

    return app


def sent_json() -> Json:
    """The body of the current request. It must be declared as JSON, which a form on another site cannot do."""
    body = request.get_json()
    if not isinstance(body, dict):
        raise ValueError("the request must be a JSON object")
    return body


def sent_number(value: Any, what: str, low: float, high: float, digits: int) -> float:
    """A number from a request, rounded. It is a float, and never -0."""
    if type(value) not in (int, float) or not low <= value <= high:
        raise ValueError(f"{what} must be a number from {low:.3g} to {high:.3g}")
    return round(value, digits) + 0.0


def send_wav(data: bytes) -> Response:
    """Answer with a WAV file, or with the range of it that the browser asks for when it seeks."""
    return send_file(io.BytesIO(data), "audio/wav", conditional=True)


def _cookie() -> str:
    """The name of the token's cookie. It holds the port, because all the servers of one host share their cookies."""
    return f"affetto-{request.host.partition(':')[2]}"


def listen(port: int | None) -> socket.socket:
    """A socket on the loopback address; port 0 is any free one, and None prefers the usual one."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((_ADDRESS, _USUAL_PORT))
        port = 0
    try:
        return socket.create_server((_ADDRESS, whole_number(port, "the port", 0, 65_535)))
    except OSError as error:
        raise ValueError(f"cannot listen on port {port} ({error.strerror}); choose another with --port") from None


@contextmanager
def serving(app: Flask, listener: socket.socket) -> Iterator[str]:
    """Answer requests in the background, and yield the page's URL."""
    port = listener.getsockname()[1]
    server = make_server(_ADDRESS, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno())
    threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
    try:
        yield f"http://{_ADDRESS}:{port}/?token={app.config['TOKEN']}"
    finally:
        server.shutdown()


class _Quiet(WSGIRequestHandler):
    disable_nagle_algorithm = True

    def log_request(self, *_: object, **__: object) -> None:
        """The terminal is kept for skipped files and faults."""
