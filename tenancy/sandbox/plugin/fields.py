"""What a resource's arguments are, and how they are checked, planned and refreshed. No I/O."""

import operator
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

Values = dict[str, Any]
Comparison = Callable[[Any, Any], bool]

UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"  # how the engine spells a value that a preview cannot know


@dataclass(frozen=True)
class Field:
    kind: type = str
    required: bool = False
    default: Any = None
    choices: tuple[str, ...] = ()
    replaces: bool = False
    computed: bool = False
    """If it is omitted, the server chooses."""
    output: bool = False
    """Only the server sets it."""
    sticky: bool = False
    """Removing it from the program is not a change."""
    same: Comparison = operator.eq
    """Whether a new value means the same as the old one. Neither is empty or unknown."""
    block: "Fields | None" = None
    """The fields of this object, or of each object in this list. A `dict` without them is a free-form map."""


Fields = Mapping[str, Field]

TEXT = Field()
FLAG = Field(bool)
MAP = Field(dict)
COMPUTED = Field(computed=True)
OUTPUT = Field(output=True)
KEY = Field(required=True, replaces=True)


def ignoring_case(old: str, new: str) -> bool:
    return old.lower() == new.lower()


def ignoring_trailing_slash(old: str, new: str) -> bool:
    return old in (new, f"{new}/") or new == f"{old}/"


def as_set(identity: Callable[[Any], Hashable] = str) -> Comparison:
    return lambda old, new: set(map(identity, old)) == set(map(identity, new))


def is_unknown(value: Any) -> bool:
    """Whether the value is unknown, wholly or in part."""
    if isinstance(value, dict):
        return any(map(is_unknown, value.values()))
    if isinstance(value, list):
        return any(map(is_unknown, value))
    return bool(value == UNKNOWN)


def problems(fields: Fields, values: Values, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each path that is wrong, with the reason."""
    arguments = [name for name, field in fields.items() if not field.output]
    for name in sorted(values.keys() - arguments):
        yield prefix + name, f"is not an argument that the sandbox models. It takes: {', '.join(arguments)}"
    for name in arguments:
        field, value, path = fields[name], values.get(name), prefix + name
        if value in (None, []):
            if field.required:
                yield path, "is required"
        elif value == UNKNOWN:
            continue
        elif not isinstance(value, field.kind):
            yield path, f"must be of type {field.kind.__name__}, not {value!r}"
        elif field.choices and value not in field.choices:
            yield path, f"must be one of {', '.join(field.choices)}, not {value!r}"
        elif field.block:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    yield from problems(field.block, item, f"{path}.")
                elif item != UNKNOWN:
                    yield path, f"must hold objects, not {item!r}"


def plan(fields: Fields, state: Values, inputs: Values, *, unset: str | None = None) -> Values:
    """The state that the inputs ask for. What the server has yet to choose becomes `unset`."""
    planned = {}
    for name, field in fields.items():
        old, new = state.get(name), inputs.get(name, field.default)
        if new is None and (field.computed or field.output):
            new = state.get(name, unset)
        elif new is None and field.sticky:
            new = old
        elif field.block and isinstance(new, dict):
            new = plan(field.block, old or {}, new, unset=unset)
        elif old is not None and not differs(field, old, new):
            new = old
        if new is not None:
            planned[name] = new
    return planned


def differs(field: Field, old: Any, new: Any) -> bool:
    if is_unknown(new):
        return True
    if field.block and field.kind is dict:
        return bool(changes(field.block, old or {}, new or {}))
    if not old or not new:  # As in Terraform, an empty value equals an absent one.
        return bool(old or new)
    return not field.same(old, new)


def changes(fields: Fields, state: Values, planned: Values) -> set[str]:
    return {name for name, field in fields.items() if differs(field, state.get(name), planned.get(name))}


def absorb(fields: Fields, state: Values, remote: Values, *, everything: bool = False) -> Values:
    """The state after a read. Like the real provider, it ignores optional values that the program never set."""
    merged = dict(state)
    for name, field in fields.items():
        value = remote.get(name)
        watched = name in state or field.required or field.computed or field.output or field.kind is bool
        if value is None or not (watched or everything):
            continue
        if field.block and field.kind is dict:
            merged[name] = absorb(field.block, state.get(name, {}), value, everything=everything or field.output)
        elif field.block:
            merged[name] = [absorb(field.block, {}, item, everything=True) for item in value]
        else:
            merged[name] = str(value) if field.kind is str else value  # IDs overflow Pulumi's float64.
    return merged


def arguments_of(fields: Fields, state: Values) -> Values:
    """The inputs that would describe an imported object."""
    return {name: state[name] for name, field in fields.items() if state.get(name) and not field.output}
