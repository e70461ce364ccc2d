"""What a statement returns, with values as the Statement Execution API writes them."""

import base64
import json
import math
import struct
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from .datatypes import DataType


@dataclass(frozen=True)
class Result:
    columns: list[tuple[str, str]] = field(default_factory=list)  # name and type_text
    rows: list[list[str | None]] = field(default_factory=list)


def counts(**count_by_column: int) -> Result:
    return Result([(name, "bigint") for name in count_by_column], [[str(n) for n in count_by_column.values()]])


def formatted(value: Any, data_type: DataType) -> str | None:
    plain = _plain(value, data_type)
    if plain is None or isinstance(plain, str):
        return plain
    return json.dumps(plain, separators=(",", ":"), ensure_ascii=False)


def _plain(value: Any, data_type: DataType) -> Any:
    """Scalars become strings, also inside arrays, maps and structs."""
    if value is None:
        return None
    members = data_type.members
    match data_type.name:
        case "array":
            return [_plain(element, members[0]) for element in value]
        case "map":
            pairs = zip(value["key"], value["value"], strict=True) if members[0].members and value else value.items()
            return {formatted(key, members[0]): _plain(item, members[1]) for key, item in pairs}
        case "struct":
            return dict(zip(data_type.field_names, map(_plain, value.values(), members), strict=True))
        case "boolean":
            return "true" if value else "false"
        case "binary":
            return base64.b64encode(value).decode()
        case "decimal":
            return format(value, "f")
        case "float" | "double":
            return _java_number(value, single=data_type.name == "float")
        case "timestamp":
            return f"{value.isoformat(timespec='milliseconds')}Z"
        case "timestamp_ntz":
            return value.isoformat(timespec="milliseconds")
    return str(value)


def _java_number(value: float, *, single: bool) -> str:
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if single:
        shortened = (float(f"{value:.{digits}g}") for digits in range(1, 10))
        value = next(short for short in shortened if struct.pack("f", short) == struct.pack("f", value))
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return repr(value)
    mantissa, exponent = f"{Decimal(repr(value)).normalize():E}".split("E")
    return f"{mantissa if '.' in mantissa else mantissa + '.0'}E{int(exponent)}"
