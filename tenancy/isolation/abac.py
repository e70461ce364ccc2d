"""Which tables an ABAC policy applies to, and on which columns."""

from collections.abc import Mapping

from tenancy.isolation.estate import AbacPolicy, Table
from tenancy.isolation.reach import Reach
from tenancy.isolation.references import NotUnderstood


def arguments_of(policy: AbacPolicy, table: Table, reach: Reach) -> tuple[str, ...] | None:
    """The columns that the policy passes to its function, or None if it does not apply. Raises `NotUnderstood`."""
    # A table inherits the tags of its catalog and schema; a column inherits none.
    tags = {key: value for securable in reach.lineage(table.ref) for key, value in securable.tags.items()}
    if policy.when and not _holds(policy.when, tags):
        return None
    columns = {}
    for alias, condition in policy.match_columns.items():
        matching = [column for column in table.columns if _holds(condition, table.column_tags.get(column, {}))]
        if not matching:
            return None
        if len(matching) > 1:
            raise NotUnderstood(f"{alias!r} matches both {matching[0]} and {matching[1]}")
        columns[alias] = matching[0]
    if constants := [argument for argument in policy.using if argument not in columns]:
        raise NotUnderstood(f"it passes the constant {constants[0]}")
    return tuple(columns[alias] for alias in policy.using)


def _holds(condition: str, tags: Mapping[str, str]) -> bool:
    import sqlglot
    from sqlglot import exp

    def evaluate(node: object) -> bool:
        if isinstance(node, exp.Paren | exp.Not):
            return evaluate(node.this) != isinstance(node, exp.Not)
        if isinstance(node, exp.And | exp.Or):
            sides = [evaluate(node.this), evaluate(node.expression)]
            return all(sides) if isinstance(node, exp.And) else any(sides)
        if isinstance(node, exp.Boolean):
            return bool(node.this)
        if isinstance(node, exp.Anonymous) and all(argument.is_string for argument in node.expressions):
            arguments: list[str] = [argument.name for argument in node.expressions]
            match node.name.lower().replace("_", ""), arguments:
                case "hastag", [key]:
                    return key in tags
                case "hastagvalue", [key, value]:
                    return tags.get(key) == value
        raise NotUnderstood(f"its condition {condition!r} is not a test of tags")

    try:
        return evaluate(sqlglot.parse_one(condition, read="databricks"))
    except sqlglot.errors.SqlglotError:
        raise NotUnderstood(f"its condition {condition!r} cannot be parsed") from None
