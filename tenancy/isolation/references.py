"""The tables and functions that a view's query or a function's body names."""

import re
from dataclasses import dataclass
from functools import lru_cache

_MAY_REFER = re.compile(r"\b(from|table|identifier)\b|\.\s*(\w+|`[^`]+`)\s*\(|/\*|--", re.IGNORECASE)
_CALL = re.compile(r"(\w+)`?\s*\(")
_ROW_SOURCES = frozenset({"explode", "explode_outer", "inline", "posexplode", "range", "stack", "variant_explode"})


class NotUnderstood(Exception):
    pass


@dataclass(frozen=True)
class References:
    """Names in lower case, with as many parts as the text gives."""

    tables: frozenset[str] = frozenset()
    functions: frozenset[str] = frozenset()
    """Built-in ones too: only the catalog can tell which bare names are the user's own."""


def may_refer(text: str) -> bool:
    """False for SQL that plainly names no table and no function of another schema, which then needs no parser."""
    return _MAY_REFER.search(text) is not None


@lru_cache(maxsize=4096)
def references(text: str) -> References:
    """Raises `NotUnderstood`."""
    bare_calls = frozenset(name.lower() for name in _CALL.findall(text))
    if not may_refer(text):
        return References(functions=bare_calls)

    import sqlglot
    from sqlglot import exp

    try:
        tree = sqlglot.parse_one(text, read="databricks")
    except (sqlglot.errors.SqlglotError, RecursionError):
        raise NotUnderstood("its SQL cannot be parsed") from None
    if tree.find(exp.Command) or "identifier" in bare_calls:
        raise NotUnderstood("its SQL does not name what it reads")
    common_tables = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    tables, functions = set(), set(bare_calls)
    for table in tree.find_all(exp.Table):
        qualifiers = [part.lower() for part in (table.catalog, table.db) if part]
        if isinstance(call := table.this, exp.Func):
            name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
            if not qualifiers and name not in _ROW_SOURCES and not isinstance(call, exp.GenerateSeries):
                raise NotUnderstood(f"it reads from {name}(), whose source is not known")
            functions.add(".".join([*qualifiers, name]))
        elif "/" in table.name or not table.name:
            raise NotUnderstood(f"it reads from {table.sql('databricks')}, which is not a table")
        elif qualifiers or table.name.lower() not in common_tables:
            tables.add(".".join([*qualifiers, table.name.lower()]))
    for dot in tree.find_all(exp.Dot):
        if isinstance(call := dot.expression, exp.Func):
            name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
            qualifiers = [part.name for part in dot.this.find_all(exp.Identifier, bfs=False)]
            functions.add(".".join([*qualifiers, name]).lower())
    return References(frozenset(tables), frozenset(functions))
