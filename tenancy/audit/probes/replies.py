"""What became of a statement, in words that are safe to keep."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from databricks.sdk.errors import PermissionDenied

from tenancy.audit.probes.subjects import Workspace
from tenancy.clients import CLOUD_ERRORS, databricks
from tenancy.clients.databricks import Api
from tenancy.clients.warehouse import StatementFailed, Warehouse

# Long enough for a serverless warehouse to start.
STATEMENT_TIMEOUT_SECONDS = 120.0

_ERROR_CLASS = re.compile(r"\[?([A-Z][A-Z_]+)[\].:]")
_PERMISSION_ERRORS = ("INSUFFICIENT_PERMISSIONS", "PERMISSION_DENIED")
_NOT_FOUND_ERRORS = ("TABLE_OR_VIEW_NOT_FOUND", "CATALOG_NOT_FOUND", "NO_SUCH_CATALOG_EXCEPTION")


@dataclass(frozen=True)
class Reply:
    kind: Literal["answered", "no permission", "turned away", "not found", "failed"]
    """`no permission` comes from Unity Catalog; `turned away` from the workspace, before any SQL ran."""
    text: str
    """An answer's one value, which is a count or the caller's name, or else what went wrong."""

    @property
    def found_rows(self) -> bool:
        return self.kind == "answered" and self.text != "0"


def ask(connect: Callable[[], Api], workspace: Workspace, statement: str) -> Reply:
    try:
        rows = Warehouse(connect(), workspace.warehouse_id, STATEMENT_TIMEOUT_SECONDS).execute(statement)
    except StatementFailed as failure:
        return failed_statement(failure.reason)
    except CLOUD_ERRORS as error:
        return Reply("turned away" if isinstance(error, PermissionDenied) else "failed", describe(error))
    return Reply("answered", str(rows[0][0]) if rows else "")


def ask_as_deployer(workspace: Workspace, statement: str) -> Reply:
    return ask(lambda: databricks.workspace(workspace.account_id, workspace.url), workspace, statement)


def failed_statement(message: str) -> Reply:
    """Other errors can quote a row, as a failed cast does, so only their class is kept."""
    error_class = found[1] if (found := _ERROR_CLASS.match(message)) else "an error of no known class"
    if error_class in _PERMISSION_ERRORS:
        return Reply("no permission", message.partition("\n")[0])
    return Reply("not found" if error_class in _NOT_FOUND_ERRORS else "failed", error_class)


def describe(error: Exception) -> str:
    """Without the configuration and the request log that the SDK appends."""
    return re.split(r"\.? Config: |\n", str(error))[0] or type(error).__name__
