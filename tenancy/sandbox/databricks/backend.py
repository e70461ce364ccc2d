"""What all of a sandbox's hosts share."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .aws import Aws
from .faults import Faults
from .state import Account, ServicePrincipal, Workspace

if TYPE_CHECKING:
    from .sql import Engine

T = TypeVar("T")

LOOPBACK = "127.0.0.1"


def url_of(port: int | str) -> str:
    return f"http://{LOOPBACK}:{port}"


@dataclass(kw_only=True)
class Backend:
    """Only the server's event loop touches it, so it needs no locks."""

    account: Account
    deployer: ServicePrincipal
    aws: Aws
    open_port: Callable[[Workspace], int]
    faults: Faults = field(default_factory=Faults)
    request_log: list[tuple[str, str, str, int]] = field(default_factory=list)
    statement_log: list[str] = field(default_factory=list)
    _stores: dict[type, Any] = field(default_factory=dict)

    def store(self, store_type: type[T]) -> T:
        """The one instance of a class in which a service keeps state that only it needs."""
        if store_type not in self._stores:
            self._stores[store_type] = store_type()
        return cast("T", self._stores[store_type])

    @cached_property
    def engine(self) -> "Engine":
        from .sql import Engine  # DuckDB and sqlglot would double the time to start

        return Engine(self.account)
