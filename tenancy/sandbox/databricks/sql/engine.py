"""Runs one statement as one caller, wholly or not at all."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

from sqlglot import exp

from ..access import Caller
from ..errors import DatabricksError, Unsupported
from ..state import Account, Securable
from . import alteration, dml, functions, governance, listings, tables, views
from .compiler import Compiler
from .conditions import reword_for_sql
from .database import Database
from .datatypes import parse_type
from .results import Result
from .session import Session
from .syntax import Name, Reader

# By opening words, the longer first. A handler gets the reader just after them.
_HANDLERS: dict[str, Callable[[Reader, Session], Result]] = {
    "INSERT": dml.insert,
    "TRUNCATE TABLE": dml.truncate,
    "CREATE TABLE": tables.create_table,
    "CREATE OR REPLACE TABLE": partial(tables.create_table, or_replace=True),
    "CREATE VIEW": views.create_view,
    "CREATE OR REPLACE VIEW": partial(views.create_view, or_replace=True),
    "CREATE FUNCTION": functions.create_function,
    "CREATE OR REPLACE FUNCTION": partial(functions.create_function, or_replace=True),
    "CREATE SCHEMA": governance.create_schema,
    "CREATE DATABASE": governance.create_schema,
    "ALTER TABLE": alteration.alter_table,
    "ALTER VIEW": alteration.alter_view,
    "ALTER": governance.alter_owner,
    "DROP": governance.drop,
    "COMMENT ON": governance.comment_on,
    "GRANT": governance.grant,
    "REVOKE": governance.revoke,
    "SHOW GRANTS": governance.show_grants,
    "SHOW GRANT": governance.show_grants,
    "SHOW CATALOGS": listings.show_catalogs,
    "SHOW SCHEMAS": listings.show_schemas,
    "SHOW DATABASES": listings.show_schemas,
    "SHOW TABLES": listings.show_tables,
    "DESCRIBE": listings.describe_table,
    "DESC": listings.describe_table,
}
_PARSED_BY_SQLGLOT = ("SELECT", "WITH", "VALUES", "(", "UPDATE", "DELETE FROM", "MERGE INTO")
_OTHER_VERBS = """ANALYZE BEGIN CACHE CALL COPY CREATE DECLARE DENY EXECUTE EXPLAIN FROM LIST MERGE MSCK OPTIMIZE
    REFRESH REORG REPLACE RESET RESTORE SET SHOW SYNC TABLE UNDROP USE VACUUM"""


class Engine:
    def __init__(self, account: Account) -> None:
        self._database = Database()
        self._defining_namespaces: WeakKeyDictionary[Securable, Name] = WeakKeyDictionary()
        account.on_table_dropped.append(self._database.discard)

    def execute(
        self,
        caller: Caller,
        statement: str,
        *,
        catalog: str | None = None,
        schema: str | None = None,
        parameters: Iterable[Mapping[str, Any]] = (),
    ) -> Result:
        """`parameters` are as in the REST API: each has a `name`, and may have a `value` and a `type`."""
        namespace = ((catalog or caller.workspace.default_catalog).lower(), (schema or "default").lower())
        session = Session(caller, namespace, self._database, self._defining_namespaces)
        try:
            reader = Reader(statement, {parameter["name"]: _constant(parameter) for parameter in parameters})
            with self._database.transaction():
                return _dispatch(reader, session)
        except DatabricksError as error:
            reword_for_sql(error)
            raise


def _dispatch(reader: Reader, session: Session) -> Result:
    if opening := reader.accept(*_HANDLERS):
        return _HANDLERS[opening](reader, session)
    if not reader.at(*_PARSED_BY_SQLGLOT):
        raise Unsupported(f"this {reader.expect(*_OTHER_VERBS.split())} statement")
    match tree := reader.rest():
        case exp.Update():
            return dml.update(tree, session)
        case exp.Delete():
            return dml.delete(tree, session)
        case exp.Merge():
            return dml.merge(tree, session)
        case exp.Insert():
            raise Unsupported("WITH before INSERT")
    return session.database.fetch(Compiler.of(session).query(tree))


def _constant(parameter: Mapping[str, Any]) -> exp.Expr:
    value = exp.null() if parameter.get("value") is None else exp.Literal.string(parameter["value"])
    type_text = parse_type(parameter.get("type") or "string").text
    if value.is_string and type_text == "string":
        return value  # left bare for IDENTIFIER()
    return exp.Cast(this=value, to=exp.DataType.build(type_text, dialect="databricks"))
