"""Running a user's command so that a signal ends the command, and leaves this process alive to clean up."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Self

_SIGNALS = [getattr(signal, name) for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM") if hasattr(signal, name)]
_KILLED_BY = 128


class Supervisor:
    """Inside its block no signal interrupts this process, so whatever is set up there is also torn down."""

    def __init__(self) -> None:
        self._child: subprocess.Popen[bytes] | None = None
        self._early_signal: int | None = None

    def __enter__(self) -> Self:
        heeded = [number for number in _SIGNALS if signal.getsignal(number) is not signal.SIG_IGN]  # as under nohup
        self._handlers = {number: signal.signal(number, self._forward) for number in heeded}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def run(self, command: Sequence[str], variables: Mapping[str, str]) -> int:
        """The exit code as a shell reports it. A command that was cancelled already is not started."""
        if self._early_signal:
            return _KILLED_BY + self._early_signal
        self._child = subprocess.Popen(command, env={**os.environ, **variables})
        if self._early_signal:  # It came while the command was starting.
            self._child.send_signal(self._early_signal)
        code = self._child.wait()
        return code if code >= 0 else _KILLED_BY - code

    def _forward(self, number: int, frame: FrameType | None) -> None:
        if self._child is None:
            self._early_signal = number
        elif number != signal.SIGINT or not _shares_ctrl_c():
            self._child.send_signal(number)


def _shares_ctrl_c() -> bool:
    """A terminal sends it to the command too, and many commands skip their own clean-up on a second one."""
    if os.name != "posix":
        return True
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
