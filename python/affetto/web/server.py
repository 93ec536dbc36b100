"""The one server: it listens on the loopback address, and answers only those who have the address that it printed."""

import io
import logging
import re
import secrets
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from wsgiref.types import StartResponse, WSGIEnvironment

from flask import Blueprint, Flask, Response, abort, redirect, request
from waitress import create_server, wasyncore
from waitress.channel import HTTPChannel
from werkzeug.exceptions import HTTPException
from werkzeug.wsgi import wrap_file
from xxhash import xxh3_64_hexdigest

from .._checks import whole_number
from ..audio.errors import AudioError
from ..files.cells import printable

Json = dict[str, Any]

_ADDRESS = "127.0.0.1"
USUAL_PORT = 8765
_SERVER = {
    "threads": 16,  # a browser that has buffered enough of a long track holds one
    "connection_limit": 500,  # Windows can watch 512
    "asyncore_use_poll": True,
    "max_request_body_size": 1 << 26,  # bytes; each application has a lower limit of its own
    "outbuf_overflow": 1 << 24,  # bytes of a reply that wait in memory, and not in a temporary file
}
_LAST_SECONDS = 1  # for the requests that are being answered when the server stops
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")  # any port, for a forwarded one
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; media-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
_NO_STUDY = """<!doctype html><meta name="viewport" content="width=device-width"><title>Affetto</title>
<p>There is no study at this address. Please use the whole link that you were given."""
# Windows takes these from a registry that other programs edit, and browsers refuse a script of the wrong type.
_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def local_app(module: str, *, largest_request: int) -> Flask:
    """An application for this computer, to which the caller adds its routes.

    It serves `static/index.html` from beside `module` at /, the rest of that folder under /static, and what all pages
    use under /shared. A request may hold `largest_request` bytes. Errors are sent as `{"error": message}`.

    It is closed to other websites, and to this computer's other users: its address holds a token, new at each start.
    """
    app, token = _app(module, largest_request), secrets.token_urlsafe()
    app.config["ENTRANCE"], app.config["TOKEN"] = f"?token={token}", token

    @app.before_request
    def refuse_others() -> None:
        host = request.headers.get("Host", "")
        if not _HOST.fullmatch(host) or request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            abort(403, "Only this computer's own Affetto page may use this server. Behind a proxy, give --public.")
        given = request.args.get("token", ""), request.cookies.get(_cookie(), "")
        if not any(secrets.compare_digest(each.encode(), token.encode()) for each in given):
            abort(403, "Open the whole address that Affetto last printed in the terminal, in a new tab.")

    @app.after_request
    def remember_token(response: Response) -> Response:
        if request.path == "/" and response.status_code < 400:
            response.set_cookie(_cookie(), token, httponly=True, samesite="Strict")
        return response

    return app


def public_app(module: str, secret: str, *, largest_request: int) -> Flask:
    """As `local_app`, for a proxy to show to the world. All of it lies in a folder named `secret`.

    That folder may be under any path, so it does not matter whether the proxy takes its own part of the path off.
    There is no cookie, and so nothing that another website could make a browser send.
    """
    app = _app(module, largest_request)
    app.config["ENTRANCE"], inner = f"{secret}/", app.wsgi_app

    def enter(environ: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        parts = environ["PATH_INFO"].split("/")
        found = [i for i, part in enumerate(parts) if secrets.compare_digest(part.encode(), secret.encode())]
        if not found:
            return Response(_NO_STUDY, 404, _HEADERS)(environ, start)
        if not (inside := parts[found[0] + 1 :]):
            return redirect(f"{secret}/?{environ.get('QUERY_STRING', '')}")(environ, start)
        return inner(environ | {"PATH_INFO": "/" + "/".join(inside)}, start)

    app.wsgi_app = enter  # type: ignore[method-assign,assignment]
    return app


def _app(module: str, largest_request: int) -> Flask:
    app = Flask(module)
    app.config["MAX_CONTENT_LENGTH"] = largest_request
    app.register_blueprint(Blueprint("shared", __name__, static_folder="static", static_url_path="/shared"))

    @app.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        if not response.cache_control.private:
            response.headers["Cache-Control"] = "no-store"
        if response.status_code == 200 and (kind := _TYPES.get("." + request.path.rpartition(".")[2])):
            response.mimetype = kind
        return response

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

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


def send_wav(data: bytes, *, keep: bool = False) -> Response:
    """Answer with a WAV file, or the range of it that is asked for. With `keep`, a browser need fetch it only once."""
    # Flask's `send_file` would copy all of the data, even for a browser that has it.
    response = Response(wrap_file(request.environ, io.BytesIO(data)), mimetype="audio/wav", direct_passthrough=True)
    response.content_length = len(data)
    if keep:
        response.set_etag(xxh3_64_hexdigest(data))
        response.cache_control.private = response.cache_control.no_cache = True
    response.make_conditional(request, accept_ranges=True, complete_length=len(data))
    return response


def _cookie() -> str:
    """The name of the token's cookie. It holds the port, because all the servers of one host share their cookies."""
    return f"affetto-{request.host.partition(':')[2]}"


def listen(port: int | None) -> socket.socket:
    """A socket on the loopback address; port 0 is any free one, and None prefers the usual one."""
    if port is None:
        with suppress(OSError):
            return socket.create_server((_ADDRESS, USUAL_PORT))
        port = 0
    try:
        return socket.create_server((_ADDRESS, whole_number(port, "the port", 0, 65_535)))
    except OSError as error:
        raise ValueError(f"cannot listen on port {port} ({error.strerror}); choose another with --port") from None


class _Channel(HTTPChannel):
    def writable(self) -> bool:
        """Leave the sending to a request's own thread until it ends, or waits for room.

        Waitress's loop would spin until that thread had sent, and keep the GIL from it for milliseconds.
        """
        is_sending = self.requests and self.total_outbufs_len <= self.adj.outbuf_high_watermark
        return self.will_close if is_sending else super().writable()


@contextmanager
def serving(app: Flask, listener: socket.socket, public: str | None = None) -> Iterator[str]:
    """Answer requests in the background, and yield the page's URL, under the `public` one if that is given.

    No request is logged, and Waitress drops the headers in which a proxy tells whom it forwards for.
    """
    logging.getLogger("waitress").setLevel(logging.ERROR)  # it warns whenever a request waits for a thread
    channels: dict[int, Any] = {}
    server = create_server(app, channels, sockets=[listener.dup()], **_SERVER)
    server.channel_class = _Channel
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        root = public or f"http://{_ADDRESS}:{listener.getsockname()[1]}"
        yield f"{root.rstrip('/')}/{app.config['ENTRANCE']}"
    finally:
        server.task_dispatcher.shutdown(timeout=_LAST_SECONDS)
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join()
