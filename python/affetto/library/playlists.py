"""Playlist files: reading M3U, PLS and XSPF, and writing M3U."""

import codecs
import math
import os
import re
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from .._types import StrPath
from ..audio.errors import AudioError, system_cause
from ..audio.names import Folders
from ..files.atomic import replacing
from .tags import tag_text
from .tracks import Cue, Tags, Track

SUFFIXES = (".m3u8", ".m3u", ".pls", ".xspf")

_MOST_BYTES = 64 << 20
_BREAKS_A_LINE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_LINE_END = re.compile("[\r\n]\n?\ufeff|\r\n?|\ufeff(?=#EXT)")  # files that were joined keep their byte order marks
_ADDRESS = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_OF_ANOTHER_SYSTEM = re.compile(r"/(?!/)" if os.name == "nt" else r"/?[a-zA-Z]:[\\/]|\\|//")
_MUSIC_FOLDER = "#AFFETTO-MUSIC-FOLDER:"  # a comment to players
_TIME = re.compile(r"#EXTVLCOPT:(start|stop)-time=(\d{1,8}(?:\.\d+)?)")  # how VLC plays a part of a file


def write_playlist(path: StrPath, tracks: Iterable[Track], *, relative: bool | StrPath = False) -> None:
    """Write an M3U playlist. `relative` is as in `m3u`."""
    content = m3u(tracks, relative, Path(path).parent)
    with replacing(path) as file:
        file.write(content)


def check_relative(relative: bool | StrPath) -> None:
    if not isinstance(relative, int | None) and not Path(relative).is_dir():
        raise ValueError(f"{relative}: is not a folder; name the server's music folder as this computer sees it")


def m3u(tracks: Iterable[Track], relative: bool | StrPath = False, folder: Path = Path()) -> bytes:
    """An extended M3U playlist in UTF-8, to be kept in `folder`.

    Its paths are absolute, unless they are `relative` to that folder, or `relative` names a server's music folder.
    A comment then names it, for `read_playlist`. A path that one line of UTF-8 cannot hold is written as a file URI.
    """
    lines, here = ["#EXTM3U"], cache(os.getcwd)
    if isinstance(relative, str | os.PathLike):
        lines.append(_MUSIC_FOLDER + Path(relative).resolve().as_uri())
    for track in tracks:
        seconds = -1 if math.isnan(track.tags.duration) else round(track.tags.duration)
        lines.append(f"#EXTINF:{seconds},{_BREAKS_A_LINE.sub(' ', track.label)}")
        if track.cue:
            times = {"start": track.cue.start, "stop": track.cue.end}
            lines += [f"#EXTVLCOPT:{name}-time={time:.3f}" for name, time in times.items() if time is not None]
        # For a long list, `Path.absolute` takes most of the time.
        line = path = os.path.join("" if track.path.is_absolute() else here(), track.path)  # noqa: PTH118
        if isinstance(relative, str | os.PathLike):
            line = _inside(Path(path), Path(relative))
        elif relative:
            line = _relative(Path(path), folder)
        lines.append(Path(path).as_uri() if _BREAKS_A_LINE.search(line) or line != line.strip() else line)
    return "\n".join([*lines, ""]).encode()


def _relative(path: Path, folder: Path) -> str:
    try:
        relative = os.path.relpath(path, folder)
        if not (folder / relative).exists():  # `..` leads somewhere else from a linked folder
            relative = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
    except ValueError:  # on Windows, no relative path leads to another drive
        return str(path)
    return _entry(Path(relative))


def _inside(path: Path, music: Path) -> str:
    """The path from a server's music folder. A link inside it keeps its name, by which the server knows the track."""
    path = Path(os.path.abspath(path)) if Path(os.path.abspath(path)).exists() else path.resolve()  # noqa: PTH100
    for each in path, path.parent.resolve() / path.name, path.resolve():
        if root := next((parent for parent in each.parents if parent.samefile(music)), None):
            return _entry(each.relative_to(root))
    raise ValueError(f"{path}: is not under the music folder {music}, so the server could not play it")


def _entry(relative: Path) -> str:
    return ("./" if re.match(r"[#\s\ufeff]", str(relative)) else "") + relative.as_posix()


def read_playlist(path: Path, folders: Folders, on_skip: Callable[[AudioError], None]) -> list[tuple[Path, Cue | None]]:
    """The files that a playlist lists, each with its part if only that is played. Other entries go to `on_skip`."""
    entries: list[tuple[Path, Cue | None]] = []
    times: dict[str, float] = {}
    title, music = "", path.parent
    for line in map(str.strip, _lines(path)):
        if time := _TIME.fullmatch(line):
            times[time[1]] = float(time[2])
        elif line.startswith("#EXTINF:"):
            title = tag_text(line.partition(",")[2])
        elif line.startswith(_MUSIC_FOLDER):
            music = Path(local_name(line.removeprefix(_MUSIC_FOLDER)))
        elif line and not line.startswith("#"):
            try:
                entries.append((_listed_file(path, line, music, folders), _cue(times, title) if times else None))
            except AudioError as error:
                on_skip(error)
            times, title = {}, ""
    return entries


def _cue(times: dict[str, float], title: str) -> Cue:
    artist, _, name = title.partition(" - ") if " - " in title else ("", "", title)
    return Cue(times.get("start", 0.0), times.get("stop"), Tags(artist, name))


def _lines(path: Path) -> list[str]:
    """A playlist as the lines of an M3U."""
    text = read_text(path)
    if path.suffix.lower() == ".pls":
        return re.findall(r"(?im)^[ \t]*File\d+=(.*)", text)
    if path.suffix.lower() != ".xspf":
        return text.split("\n")
    from xml.etree import ElementTree

    try:
        places = ElementTree.fromstring(text).iterfind(".//{*}track/{*}location")
    except ElementTree.ParseError as error:
        raise AudioError(path, f"is not an XSPF playlist: {error}") from None
    uris = ((place.text or "").strip() for place in places)
    return [uri if ":" in uri else "file:" + quote(unquote(uri)) for uri in uris if uri]


def _listed_file(playlist: Path, entry: str, music: Path, folders: Folders) -> Path:
    """The file that an entry means, from the playlist's folder or else from that of the `music`. It may be missing."""
    name = local_name(entry)
    if _ADDRESS.match(name):
        raise AudioError(playlist, f"{entry} is an address, and only files are read")
    if os.path.lexists(path := playlist.parent / name) or os.path.lexists(path := music / name):
        return path
    if _OF_ANOTHER_SYSTEM.match(name):
        raise AudioError(playlist, f"{entry} is a path from another system; save the playlist with relative paths")
    return folders.follow(music, name)


def local_name(entry: str) -> str:
    """The path in a `file:` address. Any other entry stays as it is."""
    if entry.lower().startswith("file:"):
        from urllib.request import url2pathname

        with suppress(ValueError):
            _, host, name, *_ = urlsplit(entry, allow_fragments=False)
            name = name.replace("%00", "%2500")  # no file's name has a NUL
            name = name if host in ("", "localhost") else f"//{host}{name}"
            return url2pathname(name) if os.name == "nt" else unquote(name, errors="surrogateescape")
    return entry


def read_text(path: Path) -> str:
    """The text of a playlist or a cue sheet, with plain line feeds. Old ones are in their maker's code page."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):  # opening a pipe would wait for ever
            raise AudioError(path, "not a regular file")
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise AudioError(path, system_cause(error)) from None
    if len(data) > _MOST_BYTES or "\0" in (text := _decoded(data)):
        raise AudioError(path, f"is not a text file of at most {_MOST_BYTES >> 20} MB")
    return _LINE_END.sub("\n", text)


def _decoded(data: bytes) -> str:
    with suppress(UnicodeDecodeError):
        return data.decode("utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    western = data.decode("cp1252", "replace")
    if not re.search(rb"[\x80-\xff]{3}", data):  # accents stand among plain letters; other scripts come in runs
        return western
    import charset_normalizer

    guess = charset_normalizer.from_bytes(data, cp_isolation=["cp1251", "cp932", "gb18030", "cp949"]).best()
    return str(guess or western)
