"""Telling what a path leads to, without decoding anything: whether it is audio, and whether two are one file."""

import os
import re
from pathlib import Path

from .._types import StrPath

AUDIO_NAME = re.compile(
    r".\.(aa[3cx]?|e?ac3|ec3|aif[cf]?|alac|amr|ape|au|caf|d[fs]f|dts|dtshd|flac|m4[abpr]|mka|mlp|mp[1234ac]|ofr"
    r"|og[ag]|oma|opus|ra|rf64|shn|spx|tak|thd|tta|w64|wave?|web[am]|wma|wv)\Z",
    re.IGNORECASE | re.DOTALL,
)
_AUDIO_START = re.compile(
    rb"(RIFF|RF64)....WAVE|FORM....AIF[FC]|fLaC|OggS|ID3[\2-\4]|....ftypM4[AB]|\xff[\xfb\xfa\xf3\xf2\xe3]"
    rb"|FRM8|DSD \x1c\0|\x7f\xfe\x80\x01|DTSHDHDR|MAC .[\x0e-\x10]|wvpk|TTA1|tBaK|MPCK|caff\0|#!AMR",
    re.DOTALL,
)

Identity = tuple[int, int] | Path


def identity(path: StrPath) -> Identity:
    """Equal for two paths that lead to one file or folder. WebDAV and some cloud drives number every file 0."""
    status = Path(path).stat()
    return (status.st_dev, status.st_ino) if status.st_ino else Path(path).resolve()


def is_audio(entry: os.DirEntry[str] | Path) -> bool:
    """Whether a file's extension, or else its first bytes, are those of audio."""
    if AUDIO_NAME.search(entry.name):
        return True
    if not entry.is_file():
        return False
    try:
        with Path(entry).open("rb", buffering=0) as file:
            return bool(_AUDIO_START.match(file.read(12)))
    except OSError:  # nothing says that it is audio
        return False
