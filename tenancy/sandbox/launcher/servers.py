"""Start and stop the sandbox's two servers, each a process of its own."""

import contextlib
import fcntl
import json
import os
import select
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from tenancy.sandbox.launcher.errors import SandboxError

NAMES = ("aws", "databricks")
START_SECONDS = 120


class Servers:
    """Each server holds a lock on its pid file for life, so any process can tell that the ID is still the server's."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._children: list[subprocess.Popen[str]] = []

    def start(self, environment: Mapping[str, str], *, detached: bool) -> dict[str, str]:
        """Returns the endpoints and the deployer's credentials, once both servers listen."""
        self._folder.mkdir()
        # Binding here tells the port to both servers at once, so that they load side by side.
        with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
            aws_endpoint = f"http://127.0.0.1:{listener.getsockname()[1]}"
            aws = ["tenancy.sandbox.launcher.aws", str(listener.fileno())]
            self._spawn("aws", aws, environment, detached, listener.fileno())
        self._spawn("databricks", ["tenancy.sandbox.databricks", "--aws-endpoint", aws_endpoint], environment, detached)
        announced = {"aws_endpoint": aws_endpoint}
        for name, child in zip(NAMES, self._children, strict=True):
            announced |= self._announcement(name, child)
        return announced

    def are_running(self) -> bool:
        return all(self._pid(name) for name in NAMES)

    def stop(self) -> None:
        for name in NAMES:
            if pid := self._pid(name):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)  # They keep everything in memory: there is nothing to save.
                with (self._folder / f"{name}.pid").open() as pid_file:
                    fcntl.flock(pid_file, fcntl.LOCK_SH)
        for child in self._children:
            child.communicate()
        self._children.clear()

    def _spawn(self, name: str, module: list[str], environment: Mapping[str, str], detached: bool, *fds: int) -> None:
        tether = [] if detached else ["tenancy.sandbox.launcher.tether"]
        with (self._folder / f"{name}.pid").open("w") as pid_file, (self._folder / f"{name}.log").open("w") as log:
            fcntl.flock(pid_file, fcntl.LOCK_EX)
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", *tether, *module],
                stdin=subprocess.DEVNULL if detached else subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=environment,
                cwd=self._folder,
                pass_fds=(pid_file.fileno(), *fds),
                start_new_session=True,  # After Ctrl-C, Pulumi needs the servers to finish its running steps.
            )
            pid_file.write(str(child.pid))
        self._children.append(child)

    def _announcement(self, name: str, child: subprocess.Popen[str]) -> dict[str, str]:
        assert child.stdout is not None
        readable, _, _ = select.select([child.stdout], [], [], START_SECONDS)
        if not (line := readable and child.stdout.readline()):
            log = (self._folder / f"{name}.log").read_text().strip().splitlines()
            raise SandboxError(f"The {name} server did not start: {log[-1] if log else 'it gave no reason'}")
        return dict(json.loads(line))

    def _pid(self, name: str) -> int | None:
        try:
            with (self._folder / f"{name}.pid").open() as pid_file:
                try:
                    fcntl.flock(pid_file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    return int(pid_file.read())
        except FileNotFoundError:
            pass
        return None
