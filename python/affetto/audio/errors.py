"""The error for a file that gives no usable audio."""

from pathlib import Path

from .._types import StrPath


class AudioError(ValueError):
    """A file or folder that cannot be used: its `path`, and the `cause` in words."""

    def __init__(self, path: StrPath, cause: str) -> None:
        super().__init__(path, cause)
        self.path = Path(path)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.path}: {self.cause}"


def system_cause(error: OSError) -> str:
    """The operating system's reason, as the cause of an `AudioError`."""
    return (error.strerror or str(error)).lower()
