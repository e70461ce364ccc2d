"""Running one SQL statement to its end. The API reports a failure in the response body, not as an HTTP error."""

from dataclasses import dataclass

from tenancy.clients import CloudError
from tenancy.clients.databricks import Api, Json
from tenancy.clients.polling import NotYet, poll

Row = list[str | None]

_STATEMENTS = "/api/2.0/sql/statements"
# Long enough for a stopped warehouse to start, and for a purge to rewrite a large table.
_TIMEOUT_SECONDS = 3600
_UNFINISHED = ("PENDING", "RUNNING")


class StatementFailed(CloudError):
    def __init__(self, statement: str, status: Json) -> None:
        self.reason = str(status.get("error", {}).get("message", status["state"]))
        super().__init__(f"{self.reason}\nin: {statement[:500]}")


@dataclass(frozen=True)
class Warehouse:
    workspace: Api
    id: str
    timeout_seconds: float = _TIMEOUT_SECONDS

    def execute(self, statement: str) -> list[Row]:
        body = {"warehouse_id": self.id, "statement": statement, "wait_timeout": "30s"}
        response = self.workspace.request("POST", _STATEMENTS, body)
        path = f"{_STATEMENTS}/{response['statement_id']}"
        if response["status"]["state"] in _UNFINISHED:
            try:
                response = poll(self.timeout_seconds)(self._finished, path)
            except NotYet:
                self.workspace.request("POST", f"{path}/cancel")
                raise
        if response["status"]["state"] != "SUCCEEDED":
            raise StatementFailed(statement, response["status"])
        if response.get("manifest", {}).get("truncated"):
            raise CloudError(f"The result of this statement is too large to read whole: {statement[:500]}")
        chunk = response.get("result") or {}
        rows = list(chunk.get("data_array", ()))
        while (index := chunk.get("next_chunk_index")) is not None:
            chunk = self.workspace.get(f"{path}/result/chunks/{index}")
            rows += chunk.get("data_array", ())
        return rows

    def _finished(self, path: str) -> Json:
        response = self.workspace.get(path)
        if response["status"]["state"] in _UNFINISHED:
            raise NotYet(f"A statement did not finish in {self.timeout_seconds:g} s. Check warehouse {self.id}.")
        return response
