"""Run one command in a throwaway sandbox."""

import os
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path
from types import FrameType

from tenancy.sandbox.launcher.errors import SandboxError
from tenancy.sandbox.launcher.sandbox import Sandbox

_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def run_in_sandbox(command: Sequence[str], project_dir: Path) -> int:
    """Returns the command's exit code as a shell would report it. Signals go to the command, whose end cleans up."""
    child: subprocess.Popen[bytes] | None = None

    def relay(number: int, frame: FrameType | None) -> None:
        if child is None:
            raise SystemExit(128 + number)
        # Ctrl-C has reached the command already, and a second one makes Pulumi quit without saving its state.
        if not (number == signal.SIGINT and _has_the_terminal()):
            child.send_signal(number)

    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # as under nohup
            signal.signal(number, relay)
    with Sandbox.start(project_dir) as sandbox:
        try:
            child = subprocess.Popen(command, env=sandbox.env)
        except OSError as error:
            raise SandboxError(f"Cannot run {command[0]!r}: {error.strerror}.") from None
        code = child.wait()
    return code if code >= 0 else 128 - code


def _has_the_terminal() -> bool:
    try:
        with Path(os.ctermid()).open("rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
