"""The Databricks REST API as plain JSON, over the SDK's authentication and retries: one client and token per host."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any
from urllib.parse import quote

from databricks.sdk.config import Config
from databricks.sdk.core import ApiClient
from databricks.sdk.errors import NotFound

Json = dict[str, Any]

UNITY_CATALOG = "/api/2.1/unity-catalog"
_RETRY_SECONDS = 120
_making_client = threading.RLock()


@dataclass(frozen=True)
class Api:
    client: ApiClient
    prefix: str = ""

    def request(self, method: str, path: str, body: Json | None = None, **query: Any) -> Json:
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        response = self.client.do(method, self.prefix + quote(path), query=query, headers=headers, body=body)
        return {"items": response} if isinstance(response, list) else dict(response)

    def get(self, path: str, **query: Any) -> Json:
        return self.request("GET", path, **query)

    def find(self, path: str, **query: Any) -> Json | None:
        try:
            return self.get(path, **query)
        except NotFound:
            return None

    def pages(self, path: str, key: str, **query: Any) -> Iterator[Json]:
        """Every item of a Unity Catalog list. An empty page is not the end; a page without a token is."""
        query = {"max_results": 0, **query}
        while True:
            page = self.get(path, **query)
            yield from page.get(key, ())
            if not page.get("next_page_token"):
                return
            query["page_token"] = page["next_page_token"]

    def under(self, path: str) -> "Api":
        return Api(self.client, self.prefix + path)


def account_config(account_id: str) -> Config:
    with _making_client:
        return _account_config(account_id)


def account(account_id: str) -> Api:
    with _making_client:
        return Api(_client(account_id, None), f"/api/2.0/accounts/{account_id}")


def workspace(account_id: str, url: str) -> Api:
    with _making_client:
        return Api(_client(account_id, url))


def grants_on(unity_catalog: Api, securable_type: str, name: str) -> dict[str, set[str]]:
    granted: dict[str, set[str]] = {}
    for assignment in unity_catalog.pages(f"/permissions/{securable_type}/{name}", "privilege_assignments"):
        granted.setdefault(assignment["principal"], set()).update(assignment.get("privileges", ()))
    return granted


@cache
def _account_config(account_id: str) -> Config:
    return Config(account_id=account_id, retry_timeout_seconds=_RETRY_SECONDS, product="tenancy")


@cache
def _client(account_id: str, workspace_url: str | None) -> ApiClient:
    config = _account_config(account_id)
    if workspace_url:
        # What the SDK's `get_workspace_client` does, but with the URL that the workspace itself reported.
        config = config.deep_copy()  # type: ignore[no-untyped-call]
        config.host, config.account_id = workspace_url, None
        config.init_auth()
    return ApiClient(config)
