"""What the names and values in a filter's body stand for, by Databricks' rules of name resolution."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlglot import exp

from tenancy.model import sql
from tenancy.model.problems import Invalid
from tenancy.model.roster import KEY_BITS

# Without parentheses these are still functions, unless something else has the name.
_CALLER_FUNCTIONS = {"current_user", "session_user", "user"}


@dataclass(frozen=True)
class Key:
    """The tenant key of the row being judged."""

    type: str


@dataclass(frozen=True)
class Caller:
    lowered: bool = False


@dataclass(frozen=True)
class Constant:
    text: str
    type: str

    def suits(self, key_type: str) -> bool:
        """Equal to exactly one key, whose text is this one's."""
        if key_type in KEY_BITS:
            return re.fullmatch(r"0|-?[1-9][0-9]*", self.text) is not None
        return self.type == "string"


@dataclass(frozen=True)
class Cell:
    """A column of the table in a subquery."""

    column: str
    type: str | None
    lowered: bool = False
    shadows_key: bool = False


Value = Key | Caller | Constant | Cell


def plain_type(written: str) -> str:
    """One spelling for each type. VARCHAR compares as STRING does; CHAR and collated strings do not."""
    if re.fullmatch(r"(?i)varchar\(\d+\)", written):
        return "string"
    try:
        return written.lower() if re.search(r"(?i)char|collate", written) else sql.data_type(written)
    except Invalid:
        return written.lower()


@dataclass(frozen=True)
class Source:
    """The table in a subquery."""

    name: str
    alias: str
    columns: Mapping[str, str | None]
    complete: bool

    @classmethod
    def of(cls, table: exp.Table, query: exp.Select, known: Mapping[str, Sequence[tuple[str, str]]]) -> "Source":
        name, alias = ".".join(part.name.lower() for part in table.parts), table.alias_or_name.lower()
        if columns := known.get(name):
            return cls(name, alias, {column.lower(): plain_type(kind) for column, kind in columns}, complete=True)
        # The query itself gives some columns away, which is enough to see a parameter shadowed.
        evident = [column for column in query.find_all(exp.Column) if column.table.lower() == alias]
        for test in query.find_all(exp.EQ):
            if isinstance(test.this, exp.Column) and not test.this.table and test.this == test.expression:
                evident.append(test.this)
        return cls(name, alias, dict.fromkeys(column.name.lower() for column in evident), complete=False)


@dataclass(frozen=True)
class Names:
    """All in lower case."""

    function: str
    parameters: frozenset[str]
    key_parameters: frozenset[str]
    key_type: str
    source: Source | None = None

    def value(self, node: exp.Expr) -> Value | None:
        match node:
            case exp.Paren():
                return self.value(node.this)
            case exp.Column(this=exp.Identifier()):
                return self._resolve([part.name.lower() for part in node.parts])
            case exp.Literal():
                return Constant(node.name, "string" if node.is_string else "number")
            case exp.Neg(this=exp.Literal(is_string=False)):
                return Constant(f"-{node.this.name}", "number")
            case exp.Boolean():
                return Constant(str(node.this).lower(), "boolean")
            case exp.CurrentUser(this=None) | exp.SessionUser():
                taken = self.parameters.union(self.source.columns if self.source else ())
                return None if taken & (_CALLER_FUNCTIONS - {"user"}) else Caller()
            case exp.Anonymous(expressions=[]) if node.name.lower() == "user":
                return Caller()
            case exp.Cast() if node.to == exp.DataType.build("text"):
                return Key("string") if isinstance(self.value(node.this), Key) else None
            case exp.Lower():
                inner = self.value(node.this)
                return replace(inner, lowered=True) if isinstance(inner, Caller | Cell) else None
        return None

    def pieces(self, node: exp.Expr) -> list[str | Value | None]:
        """A concatenation as text, value, text, ..., text. Not `concat_ws`, which would skip a NULL key."""
        node = node.unnest() if isinstance(node, exp.Paren) else node
        if type(node) not in (exp.Concat, exp.DPipe):
            value = self.value(node)
            return [value.text] if isinstance(value, Constant) and value.type == "string" else ["", value, ""]
        parts = list(node.iter_expressions())
        if isinstance(node, exp.Concat) and all(part.is_string for part in parts):
            # This is also how 'a''b' is parsed, which runtimes read in different ways.
            return ["", None, ""]
        joined: list[str | Value | None] = [""]
        for part in parts:
            first, *rest = self.pieces(part)
            joined[-1:] = [f"{joined[-1]}{first}", *rest]
        return joined

    def _resolve(self, parts: list[str]) -> Value | None:
        *qualifier, name = parts
        if source := self.source:
            if name in source.columns and qualifier in ([], [source.alias]):
                return Cell(name, source.columns[name], shadows_key=not qualifier and name in self.key_parameters)
            # A column wins over a parameter, and so does a field of a column that is named like the function.
            if not source.complete or parts[0] in source.columns:
                return None
        is_parameter = qualifier == [self.function] or (not qualifier and name not in _CALLER_FUNCTIONS)
        return Key(self.key_type) if is_parameter and name in self.key_parameters else None
