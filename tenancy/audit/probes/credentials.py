"""Short-lived OAuth secrets for tenants' service principals. Their values stay inside the SDK's configuration."""

import copy
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from databricks.sdk.config import Config
from databricks.sdk.core import ApiClient
from databricks.sdk.errors import NotFound
from requests.adapters import HTTPAdapter

from tenancy.audit.probes.proof import Leftover, Party
from tenancy.audit.probes.replies import Reply, ask, describe
from tenancy.audit.probes.subjects import Subject, Workspace
from tenancy.clients import CLOUD_ERRORS, CloudError, databricks
from tenancy.clients.databricks import Api
from tenancy.clients.directory import Directory

LONGEST_LIFETIME = timedelta(hours=12)
_RETRY_SECONDS = 30


@dataclass(frozen=True)
class Secret:
    owner: Party
    id: str
    collection: Api


class Keyring:
    """Holds one secret for each tenant that has signed in. Safe to use from many threads."""

    def __init__(self, account_id: str, expires: datetime) -> None:
        self._account_id, self._expires = account_id, expires
        self._configs: dict[Subject, Config] = {}
        self._secrets: list[Secret] = []
        self._lock = threading.Lock()
        self._connections = HTTPAdapter()

    def sign_in(self, tenant: Subject) -> str | None:
        """Returns why the tenant cannot run SQL as itself in its own workspace, if it cannot."""
        try:
            self._configs[tenant] = self._config(tenant, self._create_secret(tenant))
        except CLOUD_ERRORS as error:
            return f"{tenant.party} could not sign in: {describe(error)}"
        reply = self.ask(tenant, tenant.workspace, "SELECT session_user()")
        return None if reply.text == tenant.application_id else f"{tenant.party} could not run SQL: {reply.text}"

    def ask(self, tenant: Subject, workspace: Workspace, statement: str) -> Reply:
        def connect() -> Api:
            # The account's token, which every workspace can judge. Asked for a token of its own, a foreign workspace
            # answers as it would to a wrong secret, and that proves nothing.
            config = copy.deepcopy(self._configs[tenant])
            config.host, config.http_adapter = workspace.url, self._connections
            return Api(ApiClient(config))

        return ask(connect, workspace, statement)

    def take_secrets(self) -> list[Secret]:
        with self._lock:
            taken, self._secrets = self._secrets, []
        return taken

    def revoke(self, secret: Secret) -> Iterator[Leftover]:
        try:
            _delete(secret.collection, secret.id)
        except CLOUD_ERRORS as error:
            what = f"secret {secret.id} of {secret.owner}, which expires at {self._expires:%H:%M} UTC"
            yield Leftover(what, describe(error))

    def _create_secret(self, tenant: Subject) -> str:
        application_id = tenant.application_id
        if not (scim_id := Directory(self._account_id).ids("application", [application_id]).get(application_id)):
            raise CloudError(f"the account has no service principal {application_id}")
        collection = databricks.account(self._account_id).under(f"/servicePrincipals/{scim_id}/credentials/secrets")
        _sweep(collection)
        seconds = (self._expires - datetime.now(UTC)).total_seconds()
        created = collection.request("POST", "", {"lifetime": f"{seconds:.0f}s"})
        with self._lock:
            self._secrets.append(Secret(tenant.party, created["id"], collection))
        return str(created["secret"])

    def _config(self, tenant: Subject, secret: str) -> Config:
        return Config(
            host=databricks.account_config(self._account_id).host,
            account_id=self._account_id,
            # Named, so that the deployer's credentials in the environment cannot win.
            auth_type="oauth-m2m",
            client_id=tenant.application_id,
            client_secret=secret,
            retry_timeout_seconds=_RETRY_SECONDS,
            product="tenancy",
        )


def _sweep(collection: Api) -> None:
    """A killed run's secret expires, but still counts towards a service principal's limit of five."""
    for secret in collection.get("").get("secrets", ()):
        if "expire_time" in secret:
            created, expires = (datetime.fromisoformat(secret[time]) for time in ("create_time", "expire_time"))
            if expires < datetime.now(UTC) and expires - created <= LONGEST_LIFETIME:
                _delete(collection, secret["id"])


def _delete(collection: Api, secret_id: str) -> None:
    with suppress(NotFound):
        collection.request("DELETE", f"/{secret_id}")
