"""Dataclasses as the trees of JSON values and arrays that a model file holds.

A dataclass is stored as a dict of its fields, without any leading underscore, so their names are part of the format.
A dict is stored as a list of pairs, which keeps its order.
"""

from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from .._types import Array


def to_content(value: Any) -> Any:
    """`value` as a tree of dicts and lists, whose leaves are JSON values or arrays."""
    if is_dataclass(value):
        return {key: to_content(getattr(value, name)) for name, key in _keys(value).items()}
    if isinstance(value, dict):
        return to_content(list(value.items()))
    return list(map(to_content, value)) if isinstance(value, list | tuple) else value


def from_content(annotation: Any, content: Any) -> Any:
    """The inverse of `to_content`, for a value of the type `annotation`. Content of another type raises an error."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if content is None and NoneType in arguments:
        return None
    if origin in (Union, UnionType):
        return from_content(_meant(arguments, content), content)
    if origin in (list, tuple):
        return origin(from_content(arguments[0], item) for item in content)
    if origin is dict:
        return {key: from_content(arguments[1], item) for key, item in content}
    if annotation in (str, int, float):
        return annotation(content)
    if annotation == Array:
        if not isinstance(content, np.ndarray):
            raise ValueError(f"it has a {type(content).__name__} in place of an array")
        return content
    hints = get_type_hints(annotation)
    return annotation(**{name: from_content(hints[name], content[key]) for name, key in _keys(annotation).items()})


def _keys(dataclass: Any) -> dict[str, str]:
    """The stored key of each field."""
    return {field.name: field.name.removeprefix("_") for field in fields(dataclass)}


def _meant(options: tuple[Any, ...], content: Any) -> Any:
    """The dataclass among `options` that has the keys of `content`, or else the first option."""
    return next((each for each in options if is_dataclass(each) and {*_keys(each).values()} == {*content}), options[0])
