"""The inputs of hand-written resources as plain values, without waiting for any resource that is being held."""

import asyncio
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import pulumi
from pulumi import _types
from pulumi.output import UNKNOWN
from pydantic.alias_generators import to_snake

from tenancy.isolation.handwritten.resource import HandWritten, Inputs, NotKnownYet, Unknown, issued


@dataclass(frozen=True, eq=False)
class Written:
    resource: pulumi.Resource
    kind: str
    name: str
    where: str
    props: Mapping[str, Any]


class Tracer:
    """An output that is another resource's input, ID or name is recognised by identity. Any other has to resolve."""

    def __init__(self, stand_ins: Mapping[int, Any]) -> None:
        self.written: list[Written] = []
        self._stand_ins = stand_ins
        self._sources: dict[int, tuple[Written, str]] = {}
        self._resolving: dict[int, asyncio.Future[Any]] = {}

    def plain(self) -> list[HandWritten]:
        self._index()
        return [HandWritten(w.kind, w.name, w.where, Inputs(self._value(w.props))) for w in self.written]

    def groups(self) -> dict[str, pulumi.Output[str]]:
        """The IDs of the groups that the program makes by hand, by name."""
        named = ((each.props.get("display_name"), each.resource) for each in self.written if each.kind == "Group")
        return {name: vars(group)["id"] for name, group in named if isinstance(name, str)}

    def unresolved(self, written: Written) -> list[asyncio.Future[Any]]:
        self._index()
        pending: list[asyncio.Future[Any]] = []
        self._value(written.props, pending)
        return pending

    def _index(self) -> None:
        self._sources = {id(output): source for output, source in self._outputs()}

    def _outputs(self) -> Iterator[tuple[object, tuple[Written, str]]]:
        for written in self.written:
            for attribute, output in vars(written.resource).items():
                if isinstance(output, pulumi.Output):
                    yield output, (written, attribute)

    def _value(self, value: Any, pending: list[asyncio.Future[Any]] | None = None) -> Any:
        if isinstance(value, pulumi.Output) or inspect.isawaitable(value):
            return self._resolved(value, pending)
        if _types.is_input_type(type(value)):
            value = _types.input_type_to_untranslated_dict(value)
        if isinstance(value, Mapping):
            return {to_snake(str(key)): self._value(item, pending) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._value(item, pending) for item in value]
        return Unknown() if value is UNKNOWN or isinstance(value, type(UNKNOWN)) else value

    def _resolved(self, output: Any, pending: list[asyncio.Future[Any]] | None) -> Any:
        if id(output) in self._stand_ins:
            return self._stand_ins[id(output)]
        if source := self._sources.get(id(output)):
            written, attribute = source
            if written.props.get(attribute) is not None:
                return self._value(written.props[attribute], pending)
            try:
                if stand_in := issued(written.kind, Inputs(self._value(written.props))).get(attribute):
                    return stand_in
            except NotKnownYet:
                pass
        if id(output) not in self._resolving:
            self._resolving[id(output)] = asyncio.ensure_future(_known_value(output))
        future = self._resolving[id(output)]
        if not future.done() and pending is not None:
            pending.append(future)
        return self._value(future.result(), pending) if future.done() and not future.exception() else Unknown()


async def _known_value(output: Any) -> Any:
    # A coroutine can be awaited once only, and that is for the resource itself to do.
    if inspect.iscoroutine(output):
        return UNKNOWN
    if not isinstance(output, pulumi.Output):
        return await output
    return await output.future(with_unknowns=True) if await output.is_known() else UNKNOWN
