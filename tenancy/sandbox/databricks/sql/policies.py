"""Row filters and column masks: their clauses, what they must fit, and the features that they rule out."""

from sqlglot import exp

from ..errors import DatabricksError, NotFound, PermissionDenied, Unsupported
from ..state import Argument, Column, Function, Policy, Table
from .conditions import failure
from .session import Session, column_if_exists
from .syntax import Name, Reader


def is_protected(table: Table) -> bool:
    return table.row_filter is not None or _is_masked(table)


def read_row_filter(reader: Reader, session: Session) -> Policy:
    """What follows ROW FILTER: `f ON (argument, ...)`."""
    name = reader.name()
    reader.expect("ON")
    return _policy(session, name, _read_arguments(reader))


def read_mask(reader: Reader, session: Session) -> Policy:
    """What follows MASK: `f [USING COLUMNS (argument, ...)]`."""
    name = reader.name()
    return _policy(session, name, _read_arguments(reader) if reader.accept("USING COLUMNS") else ())


def function_of(session: Session, table: Table, policy: Policy) -> Function:
    """Whoever reads the table needs no privilege on the function."""
    try:
        return session.find(Function, tuple(policy.function_name.split(".")))
    except (NotFound, PermissionDenied) as error:  # the second is how a missing one looks from outside its schema
        message = f"The function {policy.function_name}, on which {table.full_name} depends, does not exist."
        raise failure("UC_DEPENDENCY_DOES_NOT_EXIST", message) from error


def arguments_of(policy: Policy, masked: Column | None) -> tuple[Argument, ...]:
    return (Argument(column=masked.name), *policy.arguments) if masked else policy.arguments


def incompatibility(table: Table, policy: Policy, function: Function, masked: Column | None) -> str | None:
    """Why the function cannot be the table's filter or mask. Replacing either can undo a fit, so each query asks."""
    arguments = arguments_of(policy, masked)
    if len(arguments) != len(function.parameters):
        return f"{function.full_name} takes {len(function.parameters)} arguments and is given {len(arguments)}."
    if not masked and function.return_type != "boolean":
        return f"The row filter {function.full_name} returns {function.return_type}, not boolean."
    for argument in arguments:
        if argument.column and not column_if_exists(table, argument.column):
            return f"{function.full_name} is given the column {argument.column}, which {table.full_name} lacks."
    return None


def columns_passed(table: Table) -> set[str]:
    """The lower-case names of the columns that the table's filter and masks take as further arguments."""
    attached = [table.row_filter, *(column.mask for column in table.columns)]
    return {each.column.lower() for policy in attached if policy for each in policy.arguments if each.column}


def time_travel_refusal(table: Table) -> DatabricksError:
    if not is_protected(table):
        return Unsupported("time travel")
    both = table.row_filter and _is_masked(table)
    feature = "ROW_LEVEL_SECURITY_COLUMN_MASK" if both else _feature(table)
    message = f"Time travel is not supported for {table.full_name}, which has a row filter or a column mask."
    return failure(f"{feature}_FEATURE_NOT_SUPPORTED.TIME_TRAVEL", message)


def require_cloneable(table: Table, role: str) -> None:
    if is_protected(table):
        message = f"{table.full_name} has a row filter or a column mask, and cannot be the {role} of a clone."
        raise failure(f"{_feature(table)}_TABLE_CLONE_{role.upper()}_NOT_SUPPORTED", message)


def _is_masked(table: Table) -> bool:
    return any(column.mask for column in table.columns)


def _feature(table: Table) -> str:
    return "ROW_LEVEL_SECURITY" if table.row_filter else "COLUMN_MASKS"


def _policy(session: Session, function_name: Name, arguments: tuple[Argument, ...]) -> Policy:
    function = session.find(Function, function_name)
    session.caller.require("EXECUTE", function)
    return Policy(function.full_name, arguments)


def _read_arguments(reader: Reader) -> tuple[Argument, ...]:
    return tuple(map(_argument, reader.parenthesized(reader.list_item)))


def _argument(node: exp.Expr) -> Argument:
    if isinstance(node, exp.Column) and not node.table:
        return Argument(column=node.name)
    if node.is_number or isinstance(node, exp.Literal | exp.Boolean | exp.Null):
        return Argument(constant=node.sql("databricks"))
    raise failure("PARSE_SYNTAX_ERROR", "Syntax error: a filter or mask takes only column names and literals.")
