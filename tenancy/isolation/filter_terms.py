"""Reads a filter's body as an OR of terms, each an AND of tests. Wherever the body is true, so is one of the terms."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import lru_cache

import sqlglot
from sqlglot import exp

from tenancy.isolation.arms import Exempt, FixedKey, KeyGroup, Mapped
from tenancy.isolation.filter_values import Caller, Cell, Constant, Key, Names, Source, Value

_MOST_TERMS = 2_000
_EVERYONE = "account users"
# Databricks reads these differently from our parser: a variable, and two ways to move the end of a line comment.
_AMBIGUOUS = re.compile(r"\$\{|\\\n|\r(?!\n)")

_LONGEST_LIST = 16


class Unreadable(Exception):
    """Its text completes the sentence "The filter ..."."""


@dataclass(frozen=True)
class Opaque:
    """A test that is not understood. All are equal, so that they do not multiply terms."""

    sql: str = field(compare=False)


class Loose(Enum):
    """Tests that are understood, and that do not tie a row to the caller."""

    KEY_IS_NULL = auto()
    KEY_IS_SET = auto()
    SHADOWED_KEY = auto()
    ANY_MAPPED_CALLER = auto()
    ANY_MAPPED_KEY = auto()


@dataclass(frozen=True)
class _HoldsKey:
    column: str


@dataclass(frozen=True)
class _HoldsCaller:
    column: str
    by_group: bool = False
    ignores_case: bool = False


@dataclass(frozen=True)
class _Flag:
    column: str
    value: bool


_RowTest = _HoldsKey | _HoldsCaller | _Flag
Test = Exempt | FixedKey | KeyGroup | Mapped | Loose | Opaque | _RowTest
Term = tuple[Test, ...]

_ALWAYS: list[Term] = [()]


@lru_cache(maxsize=4096)
def parse(body: str) -> exp.Expr:
    try:
        statements = [] if _AMBIGUOUS.search(body) else sqlglot.parse(body, read="databricks")
    except (sqlglot.errors.SqlglotError, ValueError):
        statements = []
    if len(statements) != 1 or statements[0] is None:
        raise Unreadable("is not one plain SQL expression")
    return statements[0]


@dataclass(frozen=True)
class Reader:
    names: Names
    table_columns: Mapping[str, Sequence[tuple[str, str]]]

    def terms(self, node: exp.Expr | None) -> list[Term]:
        match node:
            case None | exp.Null():
                return []
            case exp.Boolean():
                return _ALWAYS if node.this else []
            case exp.Paren() | exp.Subquery() if _has_only(node, "this"):
                return self.terms(node.this)
            case exp.Select(expressions=[only]) if _has_only(node, "expressions"):
                return self.terms(only)
            case exp.And():
                return _all_of(map(self.terms, node.flatten(unnest=False)))
            case exp.Or():
                return _any_of(map(self.terms, node.flatten(unnest=False)))
            case exp.If():
                return self._branches([(self.terms(node.this), node)], node.args.get("false"))
            case exp.Case():
                branches = [(self._when(node.this, branch), branch) for branch in node.args["ifs"]]
                return self._branches(branches, node.args.get("default"))
            case exp.Coalesce():
                fallbacks = _all_of([_opaque(node), _any_of(map(self.terms, node.expressions))])
                return _any_of([self.terms(node.this), fallbacks])
            case exp.EQ(expression=exp.Boolean(this=True)) | exp.Is(expression=exp.Boolean(this=True)) if _has_only(
                node, "this", "expression"
            ):
                return self.terms(node.this)
            case exp.EQ():
                return self._equal(self.names.value(node.this), node.expression, node)
            # A long list is left opaque: it can then only narrow, and does not multiply the alternatives.
            case exp.In() if _has_only(node, "this", "expressions") and len(node.expressions) <= _LONGEST_LIST:
                return _any_of(self._equal(self.names.value(node.this), item, node) for item in node.expressions)
            case exp.In() if _has_only(node, "this", "query") and _has_only(node.args["query"], "this"):
                return self._lookup(node, node.args["query"].this)
            case exp.Exists() if _has_only(node, "this"):
                return self._lookup(node, node.this)
            case exp.Anonymous(expressions=[group]) if node.name.lower() == "is_account_group_member":
                return self._member_of(group, node)
        return [(self._simple_test(node) or Opaque(_sql(node)),)]

    def _when(self, subject: exp.Expr | None, branch: exp.If) -> list[Term]:
        return self._equal(self.names.value(subject), branch.this, branch.this) if subject else self.terms(branch.this)

    def _branches(self, branches: Sequence[tuple[list[Term], exp.If]], default: exp.Expr | None) -> list[Term]:
        later = self.terms(default)
        for condition, branch in reversed(branches):
            result = self.terms(branch.args.get("true"))
            # A branch keeps its rows from the later ones, which makes no difference if it shows them all itself.
            skipped = _ALWAYS if result == _ALWAYS else _opaque(branch.this)
            later = _any_of([_all_of([condition, result]), _all_of([skipped, later])])
        return later

    def _simple_test(self, node: exp.Expr) -> Test | None:
        negated = isinstance(node, exp.Not)
        if negated:
            node = node.this.unnest()
        if isinstance(node, exp.Is) and isinstance(node.expression, exp.Null) and _has_only(node, "this", "expression"):
            is_key = isinstance(self.names.value(node.this), Key)
            return None if not is_key else Loose.KEY_IS_SET if negated else Loose.KEY_IS_NULL
        cell = self.names.value(node)
        return _Flag(cell.column, not negated) if isinstance(cell, Cell) and cell.type == "boolean" else None

    def _equal(self, left: Value | None, right_node: exp.Expr, whole: exp.Expr) -> list[Term]:
        right = self.names.value(right_node)
        for pair in ((left, right), (right, left)):
            match pair:
                case Cell(shadows_key=True), Cell():
                    return [(Loose.SHADOWED_KEY,)]
                case Constant(), Constant() if left == right:
                    return _ALWAYS
                case Key(), Key():
                    return [(Loose.KEY_IS_SET,)]
                case Key() as key, Constant() as constant if constant.suits(key.type):
                    return [(FixedKey(constant.text, ()),)]
                # Compared across types, `01` and `1` would be one key.
                case Key() as key, Cell(lowered=False) as cell if cell.type == key.type:
                    return [(_HoldsKey(cell.column),)]
                case Caller() as caller, Cell(type="string") as cell:
                    return [(_HoldsCaller(cell.column, ignores_case=caller.lowered or cell.lowered),)]
                case Cell(type="boolean") as cell, Constant(type="boolean") as constant:
                    return [(_Flag(cell.column, constant.text == "true"),)]
        return _opaque(whole)

    def _member_of(self, group: exp.Expr, whole: exp.Expr) -> list[Term]:
        match self.names.pieces(group):
            case [str(name)]:
                return _ALWAYS if name == _EVERYONE else [(Exempt(name),)]
            case [str(prefix), Key(), str(suffix)]:
                return [(KeyGroup(prefix, suffix),)]
            case ["", Cell(type="string", lowered=False) as cell, ""]:
                return [(_HoldsCaller(cell.column, by_group=True),)]
        return _opaque(whole)

    def _lookup(self, node: exp.Exists | exp.In, query: exp.Expr) -> list[Term]:
        """Only a plain selection from one table: an aggregate, for one, returns a row even where none matches."""
        # One row is as good as many to EXISTS, but not to IN.
        one_row = isinstance(node, exp.Exists) and _sql(query.args.get("limit") or query).strip() == "LIMIT 1"
        if not (
            self.names.source is None
            and isinstance(query, exp.Select)
            and _has_only(query, "expressions", "from_", "where", "distinct", *(["limit"] if one_row else []))
            and (table := _plain_table(query))
            and all(isinstance(item, exp.Literal | exp.Star | exp.Column | exp.Boolean) for item in query.expressions)
            and (isinstance(node, exp.Exists) or len(query.expressions) == 1)
        ):
            return _opaque(node)
        source = Source.of(table, query, self.table_columns)
        inner = replace(self, names=replace(self.names, source=source))
        conditions = [inner.terms(where.this)] if (where := query.args.get("where")) else []
        if isinstance(node, exp.In):
            conditions.append(inner._equal(self.names.value(node.this), query.expressions[0], node))
        doubt = Opaque(_sql(node) if source.complete else f"{source.name}, whose columns are not known")
        return _any_of([_for_some_row(term, source.name, doubt)] for term in _all_of(conditions))


def _for_some_row(term: Term, table: str, doubt: Opaque) -> Term:
    """Folds the tests of one mapping row into one, so that they are never mixed with those of another subquery."""
    keys = [test for test in term if isinstance(test, _HoldsKey)]
    callers = [test for test in term if isinstance(test, _HoldsCaller)]
    flags = tuple((test.column, test.value) for test in term if isinstance(test, _Flag))
    rest = tuple(doubt if isinstance(test, Opaque) else test for test in term if not isinstance(test, _RowTest))
    if keys and callers:
        key, caller = keys[0], callers[0]
        narrowed = len(keys) + len(callers) > 2
        by_group, ignores_case = caller.by_group, caller.ignores_case
        return Mapped(table, key.column, caller.column, by_group, ignores_case, flags, narrowed=narrowed), *rest
    return Loose.ANY_MAPPED_KEY if keys else Loose.ANY_MAPPED_CALLER if callers else doubt, *rest


def _plain_table(query: exp.Select) -> exp.Table | None:
    """Named in full, as it is now, and with its columns under their own names."""
    table = query.args["from_"].this if query.args.get("from_") else None
    if not isinstance(table, exp.Table) or not _has_only(table, "this", "db", "catalog", "alias"):
        return None
    alias = table.args.get("alias")
    words = [table.args.get("catalog"), table.args.get("db"), table.this, *([alias.this] if alias else [])]
    plain = all(isinstance(word, exp.Identifier) for word in words) and (not alias or _has_only(alias, "this"))
    return table if plain else None


def _has_only(node: exp.Expr, *parts: str) -> bool:
    return all(name in parts for name, part in node.args.items() if part)


def _sql(node: exp.Expr) -> str:
    return node.sql("databricks", comments=False, unsupported_level=sqlglot.ErrorLevel.IGNORE)


def _opaque(node: exp.Expr) -> list[Term]:
    return [(Opaque(_sql(node)),)]


def _any_of(alternatives: Iterable[list[Term]]) -> list[Term]:
    terms = list(dict.fromkeys(term for alternative in alternatives for term in alternative))
    return _ALWAYS if () in terms else terms


def _all_of(conditions: Iterable[list[Term]]) -> list[Term]:
    terms = _ALWAYS
    for condition in conditions:
        if len(terms) * len(condition) > _MOST_TERMS:
            raise Unreadable("has too many alternatives to be judged")
        terms = _any_of([tuple(dict.fromkeys(left + right))] for left in terms for right in condition)
    return terms
