"""One workspace, as an administrator of the environment who migrates in it."""

import io
import json
from collections.abc import Iterable
from typing import Any

from databricks.sdk.errors import BadRequest, NotFound, PermissionDenied, TooManyRequests, Unauthenticated

from tenancy.clients import CloudError, databricks
from tenancy.clients.databricks import UNITY_CATALOG, Api, Json
from tenancy.clients.polling import NotYet, poll
from tenancy.clients.warehouse import Row, StatementFailed, Warehouse
from tenancy.operations.migrations.targets import Workspace

_THROTTLED_SECONDS = 120


class Connection:
    def __init__(self, workspace: Workspace, admin_group: str, admins: Iterable[str]) -> None:
        api = databricks.workspace(workspace.account_id, workspace.url)
        self.admin_group = admin_group
        self.unity_catalog = api.under(UNITY_CATALOG)
        self._admins = {name.lower() for name in (*admins, api.get("/api/2.0/preview/scim/v2/Me")["userName"])}
        self._warehouse = Warehouse(api, workspace.warehouse_id)
        self._once = Warehouse(_SubmittingOnce(api.client), workspace.warehouse_id)

    def execute(self, statement: str) -> list[Row]:
        """It may run twice."""
        return self._warehouse.execute(statement)

    def execute_once(self, statement: str) -> None:
        """After `StatementFailed` it has had no effect. After any other error that is not known."""
        try:
            self._once.execute(statement)
        except StatementFailed as failure:
            if failure.reason in ("CANCELED", "CLOSED"):  # Either can follow a commit.
                raise CloudError(f"The statement was {failure.reason.lower()}") from None
            raise

    def give_to_admins(self, path: str) -> Json:
        return self.unity_catalog.request("PATCH", path, {"owner": self.admin_group})

    def hand_over(self, path: str) -> None:
        """Not what a tenant made under that name beforehand: its view would come to read with the admins' rights."""
        found = self.unity_catalog.find(path)
        if found and found["owner"].lower() in self._admins:
            self.give_to_admins(path)


class _SubmittingOnce(Api):
    """The SDK repeats a POST whose connection drops, which would run a statement twice."""

    def request(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        if body is None:
            return super().request(method, path, **query)
        try:
            return poll(_THROTTLED_SECONDS)(self._submit, path, body)
        except (NotYet, BadRequest, NotFound, PermissionDenied, Unauthenticated) as refusal:
            status = {"state": "FAILED", "error": {"message": databricks.reason(refusal)}}
            raise StatementFailed(body["statement"], status) from None

    def _submit(self, path: str, body: Json) -> Json:
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        try:
            return dict(self.client.do("POST", path, headers=headers, data=_OneWay(json.dumps(body).encode())))
        except TooManyRequests as throttled:
            raise NotYet(str(throttled)) from None


class _OneWay(io.BytesIO):
    """The SDK never retries a request whose body it cannot rewind."""

    def seekable(self) -> bool:
        return False
