"""Bounded parallelism, with signals held back until the run has cleaned up."""

import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

PARALLELISM = 8
_SIGNALS = [signal.Signals[name] for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_CHECK_SECONDS = 0.1


class Workers:
    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(PARALLELISM, thread_name_prefix="prove")
        self._received: list[int] = []

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        """Results in order. After a signal it raises `KeyboardInterrupt`, here and nowhere else."""
        for future in [self._pool.submit(work, item) for item in items]:
            while not (self._received or wait([future], _CHECK_SECONDS).done):
                pass
            if self._received:
                raise KeyboardInterrupt
            yield future.result()

    def stop(self, *, wait: bool) -> None:
        """Cancels what has not started."""
        self._pool.shutdown(wait=wait, cancel_futures=True)

    @contextmanager
    def holding_signals(self) -> Iterator[None]:
        """A signal that arrives inside has its usual effect on the way out. Only the main thread receives any."""
        on_main_thread = threading.current_thread() is threading.main_thread()
        held = [each for each in _SIGNALS if on_main_thread and signal.getsignal(each) not in (signal.SIG_IGN, None)]
        before = {each: signal.signal(each, lambda number, _: self._received.append(number)) for each in held}
        try:
            yield
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)
            if self._received:
                signal.raise_signal(self._received[0])


def gather(work: Callable[[T], Iterable[R]], items: Iterable[T]) -> list[R]:
    """Everything that `work` yields for every item. No signal cuts it short."""
    with ThreadPoolExecutor(PARALLELISM) as pool:
        return [result for results in pool.map(lambda item: list(work(item)), items) for result in results]
