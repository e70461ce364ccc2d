"""Translate between the engine's property bags (camelCase, floats) and values as the REST API names them."""

import re
from collections.abc import Callable
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.struct_pb2 import Struct

from tenancy.sandbox.plugin.fields import Fields, Values


def camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def snake_case(name: str) -> str:
    return re.sub(r"[A-Z]", lambda match: f"_{match[0].lower()}", name)


def decode(fields: Fields, properties: Struct) -> Values:
    return _rename(fields, MessageToDict(properties), snake_case)


def encode(fields: Fields, values: Values) -> Struct:
    properties = Struct()
    properties.update(_rename(fields, values, camel_case))
    return properties


def _rename(fields: Fields, values: Values, spell: Callable[[str], str]) -> Values:
    renamed = {}
    for name, value in values.items():
        if value is None or name.startswith("__"):
            continue
        field = fields.get(snake_case(name))
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if field and field.kind is str and type(value) is int:
            value = str(value)
        renamed[spell(name)] = _rename_block(field.block, value, spell) if field and field.block else value
    return renamed


def _rename_block(block: Fields, value: Any, spell: Callable[[str], str]) -> Any:
    if isinstance(value, list):
        return [_rename_block(block, item, spell) for item in value]
    return _rename(block, value, spell) if isinstance(value, dict) else value
