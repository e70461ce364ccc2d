"""A system table as a relation. Its rows are kept outside DuckDB, since a failed statement must not undo its event."""

from ..state import SystemTable
from .datatypes import parse_type
from .spelling import identifier, literal


def system_rows(table: SystemTable) -> str:
    types = {column.name: parse_type(column.type_text).duckdb() for column in table.columns}
    # An empty table still needs one row to give its columns their types.
    rows = (
        ", ".join(f"CAST({_value(row.get(name))} AS {types[name]})" for name in types) for row in table.rows or [{}]
    )
    values = f"(VALUES ({'), ('.join(rows)})) AS records({', '.join(map(identifier, types))})"
    return f"(FROM {values} LIMIT {len(table.rows)})"


def _value(value: object) -> str:
    """A tuple is a struct, and a dict a map."""
    if isinstance(value, tuple):
        return f"ROW({', '.join(map(_value, value))})"
    if isinstance(value, dict):
        return f"MAP([{', '.join(map(_value, value))}], [{', '.join(map(_value, value.values()))}])"
    return "NULL" if value is None else literal(str(value))
