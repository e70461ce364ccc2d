"""A small Databricks REST client for one loopback host. It uses no proxy and follows no redirect."""

import base64
import http.client
import ipaddress
import json
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from tenancy.sandbox.plugin.errors import ApiError, NotFound, ProviderError

UNITY_CATALOG = "/api/2.1/unity-catalog"
RETRY_SECONDS = 300
HTTP_TIMEOUT_SECONDS = 65
TOKEN_MARGIN_SECONDS = 40


@dataclass(frozen=True)
class Credentials:
    """A token, or a service principal's OAuth client ID and secret."""

    token: str = field(default="", repr=False)
    client_id: str = ""
    client_secret: str = field(default="", repr=False)


class Api:
    """The account host if `account_id` is given, otherwise a workspace host. Safe to share between threads."""

    def __init__(self, url: str, credentials: Credentials, account_id: str = "") -> None:
        self._address = loopback_address(url)
        self.url = url.rstrip("/")
        self.account_id = account_id
        self._credentials = credentials
        self._token, self._token_expiry = "", 0.0
        self._token_lock = threading.Lock()
        self._idle: list[http.client.HTTPConnection] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        while self._idle:
            self._idle.pop().close()

    @property
    def account(self) -> str:
        return f"/api/2.0/accounts/{self.account_id}"

    @property
    def scim(self) -> str:
        return f"{self.account}/scim/v2" if self.account_id else "/api/2.0/preview/scim/v2"

    def get(self, path: str, /, **query: Any) -> Any:
        return self.call("GET", path, **query)

    def call(self, method: str, path: str, /, body: Any = None, **query: Any) -> Any:
        """Send an authenticated request. A query value of None or False is left out."""
        given = {name: value for name, value in query.items() if value is not None and value is not False}
        parameters = urlencode({name: "true" if value is True else value for name, value in given.items()})
        target = quote(path) + (f"?{parameters}" if parameters else "")
        headers = {"Authorization": f"Bearer {self._bearer()}", "Content-Type": "application/json"}
        return self._send(method, target, None if body is None else json.dumps(body), headers)

    def metadata(self) -> dict[str, Any]:
        """What the host says about itself, to anyone."""
        return dict(self._send("GET", "/.well-known/databricks-config", None, {}))

    def _bearer(self) -> str:
        if self._credentials.token:
            return self._credentials.token
        with self._token_lock:
            if time.monotonic() >= self._token_expiry:
                pair = f"{self._credentials.client_id}:{self._credentials.client_secret}"
                grant = self._send(
                    "POST",
                    f"/oidc/accounts/{quote(self.account_id)}/v1/token" if self.account_id else "/oidc/v1/token",
                    "grant_type=client_credentials&scope=all-apis",
                    {
                        "Authorization": f"Basic {base64.b64encode(pair.encode()).decode()}",
                        "Content-Type": "application/x-www-form-urlencoded",
                    },
                )
                self._token = grant["access_token"]
                self._token_expiry = time.monotonic() + grant["expires_in"] - TOKEN_MARGIN_SECONDS
            return self._token

    def _send(self, method: str, target: str, body: str | None, headers: Mapping[str, str]) -> Any:
        deadline = time.monotonic() + RETRY_SECONDS
        pauses = _pauses()
        while True:
            response, content = self._exchange(method, target, body, headers)
            if response.status not in (429, 503) or time.monotonic() > deadline:
                break
            time.sleep(float(response.getheader("Retry-After") or next(pauses)))
        try:
            answer = json.loads(content or "{}")
        except ValueError:
            answer = {"message": f"{method} {target}: {content.decode(errors='replace')}"}
        if response.status == 404:
            raise NotFound(answer)
        if response.status >= 300:
            raise ApiError(response.status, answer)
        return answer

    def _exchange(
        self, method: str, target: str, body: str | None, headers: Mapping[str, str]
    ) -> tuple[http.client.HTTPResponse, bytes]:
        while True:
            try:
                connection, reused = self._idle.pop(), True
            except IndexError:
                connection, reused = http.client.HTTPConnection(*self._address, timeout=HTTP_TIMEOUT_SECONDS), False
            try:
                connection.request(method, target, body, headers)
                response = connection.getresponse()
                content = response.read()
            except (OSError, http.client.HTTPException) as error:
                connection.close()
                if reused and isinstance(error, ConnectionError):
                    continue  # The server had closed the connection while it was idle.
                raise ProviderError(f"cannot reach {self.url}: {error}. Is the sandbox still running?") from None
            self._idle.append(connection)
            return response, content


def loopback_address(url: str) -> tuple[str, int]:
    """The address of a loopback URL. Any other URL is refused without a look-up."""
    try:
        parts = urlsplit(url)
        host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname or ""
        if parts.scheme == "http" and ipaddress.ip_address(host).is_loopback:
            return host, parts.port or 80
    except ValueError:
        pass
    raise ProviderError(
        f"the sandbox talks only to http://127.0.0.1:PORT, not to {url!r}. To use a real account, leave the sandbox."
    )


def workspace_url(workspace: Mapping[str, Any]) -> str:
    """In the sandbox a workspace's deployment name is its port."""
    return f"http://127.0.0.1:{workspace['deployment_name']}"


def wait_until(done: Callable[[], object], what: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    pauses = _pauses()
    while not done():
        if time.monotonic() > deadline:
            raise ProviderError(f"timed out after {seconds:g} s waiting for {what}")
        time.sleep(next(pauses))


def _pauses() -> Iterator[float]:
    pause = 0.02
    while True:
        yield pause
        pause = min(pause * 2, 1.0)
