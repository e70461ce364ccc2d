"""Many reads at once, into one estate. A read that fails leaves a gap in it."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVarTuple

from tenancy.clients import CloudError
from tenancy.clients.databricks import CONNECTIONS_PER_HOST, reason
from tenancy.isolation.estate import Estate, Gap

Arguments = TypeVarTuple("Arguments")


class Reading:
    """Reads may start further reads. Each writes only its own part of the estate, so they need no lock."""

    def __init__(self) -> None:
        self.estate = Estate(live=True)
        self._threads = ThreadPoolExecutor(CONNECTIONS_PER_HOST, "audit")
        self._progress = threading.Condition()
        self._unfinished = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def start(self, what: object, read: Callable[[*Arguments], object], *arguments: *Arguments) -> None:
        with self._progress:
            self._unfinished += 1
        self._threads.submit(self._run, what, read, arguments)

    def gap(self, what: object, why: str) -> None:
        self.estate.gaps.append(Gap(str(what), why))

    def finish(self) -> None:
        """Waits for every read, and orders the estate so that no report depends on which came back first."""
        with self._progress:
            self._progress.wait_for(lambda: not self._unfinished)
        estate = self.estate
        estate.principals = dict(sorted(estate.principals.items()))
        estate.securables = dict(sorted(estate.securables.items()))
        estate.roles = dict(sorted(estate.roles.items()))
        estate.policies.sort(key=lambda policy: (policy.on, policy.name))
        estate.gaps = sorted(set(estate.gaps), key=lambda gap: (gap.what, gap.why))
        for workspace in estate.workspaces.values():
            workspace.objects.sort(key=lambda each: (each.kind, each.name))

    def _run(self, what: object, read: Callable[..., object], arguments: tuple[object, ...]) -> None:
        try:
            read(*arguments)
        except Exception as error:  # An answer of an unexpected shape is as unread as a 403.
            self.gap(what, str(error) if isinstance(error, CloudError) else f"{type(error).__name__}: {reason(error)}")
        finally:
            with self._progress:
                self._unfinished -= 1
                if not self._unfinished:
                    self._progress.notify_all()
