"""Telling whether an audio file has changed since something was computed from it."""

import os
import sys
import zlib
from pathlib import Path

from .decode import REVISION

_COARSE_NS = 10_000_000  # FAT, exFAT and many network drives count time in multiples of this
_SAMPLES, _SAMPLE_BYTES = 8, 4096


def file_state(path: Path) -> str:
    """Changes whenever the file does, even if its size and modification time are put back; or its decoding does.

    That rests on the time of the last change, which programs do not put back. Drives with coarse times do not keep
    that one, so there some of the content is read as well.
    """
    try:
        status = path.stat()
        changed = _change_time(path, status)
        content = _checksum(path, status.st_size) if changed % _COARSE_NS == 0 and path.is_file() else 0
    except OSError:
        return ""
    return f"{REVISION} {status.st_size} {status.st_mtime_ns} {changed} {content}"


def _checksum(path: Path, size: int) -> int:
    """Of pieces spread evenly from the file's first byte to its last."""
    checksum = 0
    with path.open("rb", buffering=0) as file:
        for number in range(_SAMPLES):
            file.seek(max(0, size - _SAMPLE_BYTES) * number // (_SAMPLES - 1))
            checksum = zlib.crc32(file.read(_SAMPLE_BYTES), checksum)
    return checksum


if sys.platform == "win32":
    import ctypes
    import msvcrt

    _file_information = ctypes.WinDLL("kernel32").GetFileInformationByHandleEx
    _FILE_BASIC_INFO = 0

    def _change_time(path: Path, status: os.stat_result) -> int:
        """In nanoseconds, or 0 if the drive does not tell. Here `st_ctime` is the time of creation."""
        fields = (ctypes.c_int64 * 5)()  # four times in units of 100 ns, of which this is the last; the attributes
        with path.open("rb", buffering=0) as file:
            handle = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno()))
            _file_information(handle, _FILE_BASIC_INFO, fields, ctypes.sizeof(fields))
        return 100 * fields[3]

else:

    def _change_time(path: Path, status: os.stat_result) -> int:
        return status.st_ctime_ns
