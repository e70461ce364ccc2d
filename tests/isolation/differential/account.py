"""A sandbox account whose REST API is called as a function. Sockets and the SDK would cost ten times as much."""

import json
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count
from types import SimpleNamespace
from unittest import mock
from urllib.parse import unquote, urlencode

from tenancy.clients import CloudError, databricks
from tenancy.clients.databricks import Api
from tenancy.sandbox.databricks.app import App
from tenancy.sandbox.databricks.aws import Aws
from tenancy.sandbox.databricks.backend import Backend, url_of
from tenancy.sandbox.databricks.state import Account, ServicePrincipal

ACCOUNT_ID = "00000000-0000-0000-0000-000000000001"
DEPLOYER = "00000000-0000-0000-0000-00000000000d"
_ACCOUNT_PORT = 1


class RequestRefused(CloudError):
    pass


class LocalAccount:
    def __init__(self):
        account = Account(id=ACCOUNT_ID)
        deployer = ServicePrincipal(name=DEPLOYER, display_name="deployer", roles={"account_admin"})
        account.add_principal(deployer)
        self._backend = Backend(account=account, deployer=deployer, aws=Aws(None), open_port=self._add_host)
        self._hosts = {None: App(self._backend, _ACCOUNT_PORT)}
        self._ports, self._tokens = count(_ACCOUNT_PORT + 1), {}
        # Stands in for the server's event loop, which is all that guards the backend from the audit's threads.
        self._one_at_a_time = threading.Lock()

    def api(self, url=None, principal=DEPLOYER):
        """A workspace's API, or without a URL the account host's."""
        if principal not in self._tokens:
            issued = self.call(None, "", "POST", "/sandbox/tokens", {}, {"principal": principal})
            self._tokens[principal] = issued["access_token"]
        return Api(_Client(self, url, self._tokens[principal]))

    @contextmanager
    def as_the_products_account(self):
        """Inside, `tenancy.clients.databricks` talks to this account as its deployer."""
        with (
            mock.patch.dict("os.environ", {databricks.WORKSPACE_URL_VARIABLE: url_of("{deployment_name}")}),
            mock.patch.object(databricks, "_client", lambda _, url: self.api(url).client),
            mock.patch.object(databricks, "_account_config", return_value=SimpleNamespace(host=url_of(_ACCOUNT_PORT))),
        ):
            yield

    def call(self, url, token, method, path, query, body):
        scope = {
            "type": "http",
            "method": method,
            "path": unquote(path),
            "query_string": urlencode(query).encode(),
            "headers": [(b"authorization", f"Bearer {token}".encode())],
        }
        sent = {}

        async def receive():
            return {"type": "http.request", "body": b"" if body is None else json.dumps(body).encode()}

        async def send(message):
            sent.update(message)

        # With no faults injected and no storage to validate, a handler never suspends.
        with self._one_at_a_time, suppress(StopIteration):
            self._hosts[url](scope, receive, send).send(None)
        assert sent["status"] < 500, (method, path, body, sent)
        if sent["status"] >= 400:
            raise RequestRefused(sent["body"].decode())
        return json.loads(sent["body"])

    def _add_host(self, workspace):
        port = next(self._ports)
        self._hosts[url_of(port)] = App(self._backend, port, workspace)
        return port


@dataclass(frozen=True)
class _Client:
    """What `Api` uses of the SDK's `ApiClient`."""

    account: LocalAccount
    url: str | None
    token: str

    def do(self, method, path, query, headers, body):
        return self.account.call(self.url, self.token, method, path, query, body)
