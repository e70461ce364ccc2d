"""Serves one account on loopback: a port for the account host, and one for each workspace."""

import asyncio
import socket
import threading
from concurrent.futures import Future
from typing import Self

import uvicorn

from .api import oauth
from .app import App
from .aws import Aws
from .backend import LOOPBACK, Backend, url_of
from .state import Account, ServicePrincipal, Workspace, new_uuid


class Server:
    """Runs on a thread of its own for the length of a `with` block.

    with Server(aws_endpoint="http://127.0.0.1:5000") as server:
        account = AccountClient(**server.credentials)
    """

    def __init__(self, *, aws_endpoint: str | None = None, account_id: str | None = None) -> None:
        account = Account(id=account_id or new_uuid())
        deployer = ServicePrincipal(name=new_uuid(), display_name="deployer", roles={"account_admin"})
        account.add_principal(deployer)
        self.backend = Backend(account=account, deployer=deployer, aws=Aws(aws_endpoint), open_port=self._open_port)
        self._deployer_secret = oauth.issue_secret(self.backend, deployer).value
        self._listeners: list[tuple[uvicorn.Server, asyncio.Task[None]]] = []
        self._stopping = asyncio.Event()
        self._started: Future[asyncio.AbstractEventLoop] = Future()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), name="databricks", daemon=True)
        self.host = ""

    @property
    def credentials(self) -> dict[str, str]:
        """The deployer's, as arguments for `AccountClient`."""
        return {
            "host": self.host,
            "account_id": self.backend.account.id,
            "client_id": self.backend.deployer.name,
            "client_secret": self._deployer_secret,
        }

    def __enter__(self) -> Self:
        self._thread.start()
        self._started.result()
        return self

    def __exit__(self, *_: object) -> None:
        self._started.result().call_soon_threadsafe(self._stopping.set)
        self._thread.join()

    async def _serve(self) -> None:
        try:
            self.host = url_of(self._open_port(None))
        except Exception as error:
            self._started.set_exception(error)
            return
        self._started.set_result(asyncio.get_running_loop())
        await self._stopping.wait()
        await asyncio.gather(*(startup for _, startup in self._listeners))
        await asyncio.gather(*(listener.shutdown() for listener, _ in self._listeners))

    def _open_port(self, workspace: Workspace | None) -> int:
        # asyncio disables Nagle's algorithm, and its 40 ms stalls, only if the protocol is named.
        listening = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        listening.bind((LOOPBACK, 0))
        listening.listen()  # connections queue from here on, before uvicorn has started
        port: int = listening.getsockname()[1]
        config = uvicorn.Config(
            App(self.backend, port, workspace),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            timeout_keep_alive=3600,
            timeout_graceful_shutdown=1,
        )
        config.load()
        # `serve` would give every port a timer that fires ten times a second, so only its first step is run.
        listener = uvicorn.Server(config)
        listener.lifespan = config.lifespan_class(config)
        self._listeners.append((listener, asyncio.create_task(listener.startup([listening]))))
        return port
