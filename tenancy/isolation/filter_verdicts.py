"""Turns a filter's terms into arms, or into the problem of a term that is tied to no tenant."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from textwrap import shorten
from typing import NamedTuple

from sqlglot import exp

from tenancy.isolation.arms import Arm, Exempt, FilterVerdict, FixedKey, KeyGroup, Mapped
from tenancy.isolation.filter_terms import Loose, Opaque, Reader, Term, Unreadable, parse
from tenancy.isolation.filter_values import Names, plain_type
from tenancy.model.roster import KEY_BITS

_LEAKS: Mapping[Term, str] = {
    (): "is true for every row and every caller",
    (Loose.KEY_IS_SET,): "shows every row that has a key to every caller",
    (Loose.KEY_IS_NULL,): "shows rows whose key is NULL to every caller",
    (Loose.ANY_MAPPED_CALLER,): "shows every tenant's rows to anyone in its mapping table",
    (Loose.ANY_MAPPED_KEY,): "shows the rows of every key in its mapping table, whoever asks",
}


class Filter(NamedTuple):
    body: str
    parameters: Sequence[tuple[str, str]]
    arguments: Sequence[str]
    key_column: str
    key_type: str
    function: str


def judge(attached: Filter, table_columns: Mapping[str, Sequence[tuple[str, str]]]) -> FilterVerdict:
    parameters = {name.lower(): plain_type(kind) for name, kind in attached.parameters}
    if not len(parameters) == len(attached.parameters) == len(attached.arguments):
        return _problem("is not given one column for each of its parameters")
    key_type, key_column = plain_type(attached.key_type), attached.key_column.lower()
    keys = [name for name, column in zip(parameters, attached.arguments, strict=True) if column.lower() == key_column]
    for name in keys:
        if parameters[name] != key_type:
            mismatch = f"takes the {key_type.upper()} key as {parameters[name].upper()}"
            return _problem(f"{mismatch}, and a key that is cast can become NULL or another tenant's", leaks=True)
    if key_type != "string" and key_type not in KEY_BITS:
        return _problem(f"has a key of type {key_type.upper()}, in which different keys can compare as equal")

    names = Names(attached.function.rpartition(".")[2].lower(), frozenset(parameters), frozenset(keys), key_type)
    try:
        body = parse(attached.body)
        terms = Reader(names, table_columns).terms(body)
    except Unreadable as reason:
        return _problem(str(reason))
    except RecursionError:
        return _problem("is nested too deeply to be judged")

    arms = [_arm(term) for term in terms]
    if all(arms):
        return FilterVerdict(_merged(filter(None, arms)))
    used = names.parameters.intersection(column.name.lower() for column in body.find_all(exp.Column))
    if not keys or (used and used.isdisjoint(keys)):
        return _problem(f"does not look at the key column {attached.key_column}", leaks=True)
    problems = (_untied(term) for term, arm in zip(terms, arms, strict=True) if not arm)
    return max(problems, key=lambda verdict: verdict.leaks)


def _arm(term: Term) -> Arm | None:
    """The test that says most about who sees which key. The term's other tests can only narrow it."""
    by_key = [test for test in term if isinstance(test, KeyGroup | Mapped)]
    fixed = [test for test in term if isinstance(test, FixedKey)]
    groups = [test for test in term if isinstance(test, Exempt)]
    arm: Arm
    if by_key:
        arm, tests = by_key[0], 1
    elif fixed and groups:
        arm, tests = FixedKey(fixed[0].key, (groups[0].group,)), 2
    elif groups:
        arm, tests = groups[0], 1
    elif fixed and not any(isinstance(test, Opaque) for test in term):
        arm, tests = fixed[0], 1
    else:
        return None
    # No arm but an exemption shows a row without a key.
    implied = Loose.KEY_IS_SET in term and not isinstance(arm, Exempt)
    return replace(arm, narrowed=True) if len(term) > tests + implied else arm


def _merged(arms: Iterable[Arm]) -> tuple[Arm, ...]:
    distinct = dict.fromkeys(arms)
    merged: dict[object, Arm] = {}
    for arm in distinct:
        if arm.narrowed and replace(arm, narrowed=False) in distinct:
            continue
        if isinstance(arm, FixedKey) and arm.groups:
            earlier = merged.get((arm.key, arm.narrowed))
            groups = earlier.groups if isinstance(earlier, FixedKey) else ()
            merged[arm.key, arm.narrowed] = replace(arm, groups=groups + arm.groups)
        else:
            merged[arm] = arm
    return tuple(merged.values())


def _untied(term: Term) -> FilterVerdict:
    if Loose.SHADOWED_KEY in term:
        shadowed = "names its key parameter like a column of its mapping table, and in a subquery the column wins"
        return _problem(f"{shadowed}, so the row's key is never compared", leaks=True)
    if term in _LEAKS:
        return _problem(_LEAKS[term], leaks=True)
    doubts = "".join(f": it depends on {shorten(test.sql, 160)}" for test in term if isinstance(test, Opaque))
    return _problem(f"cannot be shown to keep each row to its tenant{doubts}")


def _problem(predicate: str, leaks: bool = False) -> FilterVerdict:
    return FilterVerdict(problem=f"The filter {predicate}.", leaks=leaks)
