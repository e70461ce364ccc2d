"""A configured provider: its credentials, and one client for each host that it has been routed to."""

import threading
from collections.abc import Mapping
from typing import Any

from tenancy.sandbox.plugin.errors import ApiError, ProviderError
from tenancy.sandbox.plugin.rest import Api, Credentials, loopback_address, workspace_url


class Provider:
    def __init__(self, config: Mapping[str, Any], environ: Mapping[str, str]) -> None:
        def setting(name: str, variable: str) -> str:
            return str(config.get(name) or environ.get(f"DATABRICKS_{variable}", ""))

        self._host = setting("host", "HOST")
        if not self._host:
            raise ProviderError("the provider has no host: set `host` or DATABRICKS_HOST")
        loopback_address(self._host)
        self._account_id = setting("accountId", "ACCOUNT_ID")
        self.workspace_id = setting("workspaceId", "WORKSPACE_ID")
        self._credentials = Credentials(
            setting("token", "TOKEN"), setting("clientId", "CLIENT_ID"), setting("clientSecret", "CLIENT_SECRET")
        )
        self._lock = threading.Lock()
        self._home: Api | None = None
        self._workspaces: dict[str, Api] = {}
        # The real provider reads each group's members once per run, however many GroupMembers ask.
        self.group_members: dict[str, set[str]] = {}
        self.group_locks: dict[str, threading.Lock] = {}

    def home(self) -> Api:
        """The configured host. Every sandbox host is 127.0.0.1, so only its metadata tells which kind it is."""
        with self._lock:
            if self._home is None:
                api = Api(self._host, self._credentials)
                if own_id := api.metadata().get("workspace_id"):
                    self.workspace_id = self.workspace_id or str(own_id)
                    self._workspaces[str(own_id)] = api
                elif self._account_id:
                    api = Api(self._host, self._credentials, self._account_id)
                else:
                    raise ProviderError("an account host needs an account: set `account_id` or DATABRICKS_ACCOUNT_ID")
                self._home = api
            return self._home

    def account(self) -> Api:
        if not self.home().account_id:
            raise ProviderError(f"this resource needs the account host, but {self._host} is a workspace")
        return self.home()

    def workspace(self, workspace_id: str | None) -> Api:
        home = self.home()
        workspace_id = workspace_id or self.workspace_id
        if not workspace_id:
            raise ProviderError(
                "a workspace-level resource requires a workspace_id: set it in the resource's provider_config"
            )
        with self._lock:
            if workspace_id not in self._workspaces:
                if not home.account_id:
                    raise ProviderError(f"workspace_id mismatch: {self._host} is not workspace {workspace_id}")
                try:
                    workspace = home.get(f"{home.account}/workspaces/{workspace_id}")
                except ApiError as error:  # Not a NotFound, which would drop the resource from state.
                    raise ProviderError(f"cannot route to workspace {workspace_id}: {error}") from None
                return self.workspace_at(workspace)
            return self._workspaces[workspace_id]

    def workspace_at(self, workspace: Mapping[str, Any]) -> Api:
        """The client for a workspace as the account API describes it."""
        api = Api(workspace_url(workspace), self._credentials)
        return self._workspaces.setdefault(str(workspace["workspace_id"]), api)
