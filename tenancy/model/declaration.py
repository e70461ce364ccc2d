"""Frozen, validated values that keep their mistakes for later, so that a program reports all of them at once."""

import dataclasses
import sys
from collections.abc import Iterator, Mapping
from functools import wraps
from pathlib import Path
from typing import Any, TypeVar, dataclass_transform

import pydantic

from tenancy.model.problems import Problem, problems_in

T = TypeVar("T")

_LIBRARIES = ("tenancy", "pulumi", "pulumi_databricks")


def call_site() -> str:
    """The user's line that led here, such as `__main__.py:12`."""
    frame = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
        frame = frame.f_back
    return f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}"


def mistakes_in(value: object) -> Iterator[Problem]:
    """The problems of every declaration in `value`, however it is nested."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        for item in value:
            yield from mistakes_in(item)
    else:
        yield from getattr(value, "_mistakes", ())


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def declaration(cls: type[T]) -> type[T]:
    """Makes a frozen pydantic dataclass. An invalid instance has no fields, and `mistakes_in` says why."""
    config = pydantic.ConfigDict(extra="forbid")
    declared: Any = pydantic.dataclasses.dataclass(cls, frozen=True, eq=False, repr=False, config=config)
    validate = declared.__init__
    fields = [field.name for field in dataclasses.fields(declared)]

    @wraps(validate)
    def keep_mistakes(self: Any, *args: Any, **kwargs: Any) -> None:
        mistakes = list(mistakes_in([args, kwargs]))
        try:
            validate(self, *args, **kwargs)
        except pydantic.ValidationError as error:
            mistakes += problems_in(error, kwargs.get("where") or f"{call_site()}, {cls.__name__}", fields)
        except AttributeError:
            # A rule that spans fields looked inside an invalid argument, which is reported already.
            if not mistakes:
                raise
        if mistakes:
            object.__setattr__(self, "_mistakes", tuple(mistakes))

    declared.__init__ = keep_mistakes
    declared.__repr__ = lambda self: f"{cls.__name__}(...)"
    return cls
