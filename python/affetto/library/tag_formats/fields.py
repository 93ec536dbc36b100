"""What the formats share: a tag is a list of fields, and only Affetto's own are ever changed."""

import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from mutagen.apev2 import APENoHeaderError, APEv2

PREFIX = "AFFETTO_"
STANDARD = MOOD, GROUPING = "MOOD", "GROUPING"
"""The fields that players show, and that may be the user's."""
FROM_ID3V1 = PREFIX + "FROM_ID3V1"
"""Marks a tag whose other fields are copies of an ID3v1 tag's."""

REMEDY = "save it once with a title in a tag editor"

_ID3V1_BYTES = 128

Changes = Mapping[str, str | None]
"""The new text of some fields, by their names. None removes one."""


class Field(NamedTuple):
    """A field's bytes. One that holds text also has its name in upper case, and its values."""

    raw: bytes
    name: str = ""
    values: tuple[str, ...] = ()

    @property
    def texts(self) -> list[str]:
        """The values that are not blank."""
        return [value for value in self.values if value.strip()]

    @property
    def is_ours(self) -> bool:
        """Whether it is one that Affetto may change."""
        return self.name in STANDARD or self.name.startswith(PREFIX)


class Tag(ABC):
    """The main tag of an open file. A damaged one raises ValueError."""

    container: str
    """FFmpeg's name for the format."""
    fields: list[Field]

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        file.seek(max(0, file.seek(0, os.SEEK_END) - _ID3V1_BYTES))
        ending = file.read()
        self._id3v1 = ending if len(ending) == _ID3V1_BYTES and ending.startswith(b"TAG") else b""
        self._older = "ID3v1" if self._id3v1 else ""
        self._elsewhere: dict[str, list[str]] = {}  # standard fields in places that Affetto does not write to
        with suppress(APENoHeaderError):
            file.seek(0)
            ape, self._older = APEv2(file), "APE"
            self._elsewhere = {name: [text] for name in STANDARD if (text := str(ape.get(name, "")))}

    def read(self) -> dict[str, list[str]]:
        """The texts of Affetto's fields and of the standard ones, even if those are in an older tag."""
        found: dict[str, list[str]] = {}
        for field in self.fields:
            if field.is_ours and field.texts and field.name != FROM_ID3V1:
                found.setdefault(field.name, []).extend(field.texts)
        return self._elsewhere | found

    def write(self, changes: Changes, copy: BinaryIO) -> None:
        """Write the whole file to `copy`, with these changes."""
        added = [self._field(name, text) for name, text in changes.items() if text is not None]
        kept = [field for field in self.fields if field.name not in changes]
        # Players show an older tag only while the main one is empty.
        if added and self._older and not any(field.texts for field in kept if not field.is_ours):
            kept += self._stand_ins()
        self._write(added, kept, copy)

    def has_only_stand_ins(self) -> bool:
        """Whether all the other fields are Affetto's copies from an older tag, which the user has not changed."""
        return False

    def _stand_ins(self) -> list[Field]:
        """Fields that show players all that the older tag did."""
        raise ValueError(f"tagging would hide its {self._older} tag from players; {REMEDY}")

    def _bytes(self, start: int, count: int) -> bytes:
        self._file.seek(start)
        if len(data := self._file.read(count)) < count:
            raise ValueError("is cut off inside its tag")
        return data

    def _splice(self, start: int, stop: int, new: bytes, copy: BinaryIO) -> None:
        """Copy the file, with `new` in place of its bytes from `start` to `stop`."""
        self._file.seek(0)
        for position in range(0, start, 1 << 20):
            copy.write(self._file.read(min(1 << 20, start - position)))
        copy.write(new)
        self._file.seek(stop)
        shutil.copyfileobj(self._file, copy, 1 << 20)

    @abstractmethod
    def _field(self, name: str, text: str) -> Field: ...

    @abstractmethod
    def _write(self, added: list[Field], kept: list[Field], copy: BinaryIO) -> None: ...
