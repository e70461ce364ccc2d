"""Judges what a row filter function does."""

from collections.abc import Mapping, Sequence

from tenancy.isolation.arms import Arm, Exempt, FilterVerdict, FixedKey, KeyGroup, Mapped

__all__ = ["Arm", "Exempt", "FilterVerdict", "FixedKey", "KeyGroup", "Mapped", "judge_filter"]


def judge_filter(
    body: str,
    parameters: Sequence[tuple[str, str]],
    arguments: Sequence[str],
    key_column: str,
    key_type: str,
    table_columns: Mapping[str, Sequence[tuple[str, str]]] | None = None,
    function: str = "",
) -> FilterVerdict:
    """Judges a function with (name, type) `parameters` that is attached ON the columns `arguments`.

    `table_columns` has (name, type) pairs by lower-case full table name. A mapping table that is not in it cannot be
    shown safe: one of its columns could shadow a parameter, or compare with the key as another type.
    `function` is the function's name, by which its body may qualify a parameter.
    """
    # Imported here, so that an estate without filters does not pay for sqlglot.
    from tenancy.isolation.filter_verdicts import Filter, judge

    return judge(Filter(body, parameters, arguments, key_column, key_type, function), table_columns or {})
