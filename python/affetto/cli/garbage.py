"""Keeping Python from searching imported libraries for garbage, which would take a fifth of a short command's time."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def whole_command() -> Iterator[None]:
    """Around a command. Its `large_imports` are searched again after it, but nothing is when Python ends."""
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.unfreeze()


@contextmanager
def large_imports() -> Iterator[None]:
    """Around imports that make many objects, all of which stay in use."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
