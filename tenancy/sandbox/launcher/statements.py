"""Run one SQL statement on a workspace's warehouse."""

from typing import Any

from tenancy.sandbox.launcher.errors import SandboxError, StatementRefused
from tenancy.sandbox.plugin.errors import ApiError
from tenancy.sandbox.plugin.rest import Api, wait_until

Row = list[str | None]

STATEMENTS = "/api/2.0/sql/statements"
STATEMENT_SECONDS = 300


def first_warehouse(workspace: Api) -> str:
    warehouses = workspace.get("/api/2.0/sql/warehouses").get("warehouses")
    if not warehouses:
        raise SandboxError(f"The workspace at {workspace.url} has no SQL warehouse. Run `pulumi up` first.")
    return str(warehouses[0]["id"])


def execute(workspace: Api, warehouse_id: str, statement: str) -> list[Row]:
    try:
        request = {"warehouse_id": warehouse_id, "statement": statement, "wait_timeout": "50s"}
        execution: dict[str, Any] = workspace.call("POST", STATEMENTS, request)
    except ApiError as error:
        raise StatementRefused(str(error)) from None
    path = f"{STATEMENTS}/{execution['statement_id']}"

    def has_ended() -> bool:
        if execution["status"]["state"] in ("PENDING", "RUNNING"):
            execution.update(workspace.get(path))
        return execution["status"]["state"] not in ("PENDING", "RUNNING")

    wait_until(has_ended, "the statement to end", STATEMENT_SECONDS)
    status = execution["status"]
    if status["state"] != "SUCCEEDED":
        raise StatementRefused(status.get("error", {}).get("message") or f"The statement is {status['state']}.")
    chunk = execution.get("result", {})
    rows = list(chunk.get("data_array", []))
    while "next_chunk_index" in chunk:
        chunk = workspace.get(f"{path}/result/chunks/{chunk['next_chunk_index']}")
        rows += chunk.get("data_array", [])
    return rows
