"""A sandbox that keeps running for a project, found again through `.sandbox/` in the project's folder."""

import os
import shutil
from pathlib import Path

from tenancy.sandbox.launcher.environment import SANDBOX_VARIABLE
from tenancy.sandbox.launcher.errors import SandboxError
from tenancy.sandbox.launcher.files import Layout, locked, write
from tenancy.sandbox.launcher.project import Project
from tenancy.sandbox.launcher.sandbox import Sandbox

_POINTER = Path(".sandbox", "location")


def start(folder: Path) -> Sandbox:
    project = Project.containing(folder)
    pointer = (project.folder if project else folder) / _POINTER
    write(pointer.with_name(".gitignore"), "*\n")
    with locked(pointer.with_name("lock")):
        if previous := _pointed_at(pointer):
            if previous.is_running:
                raise SandboxError("A sandbox is running for this project already. `tenancy sandbox stop` ends it.")
            previous.stop()
        sandbox = Sandbox.start(folder, detached=True)
        write(pointer, str(sandbox.root))
    return sandbox


def stop(folder: Path) -> bool:
    """Returns whether there was a sandbox to stop."""
    pointer = _nearest_pointer(folder)
    if pointer is None:
        return False
    if sandbox := _pointed_at(pointer):
        sandbox.stop()
    shutil.rmtree(pointer.parent)
    return sandbox is not None


def current(folder: Path) -> Sandbox:
    """The sandbox that this process is in, or else the one that was started for the folder."""
    inside, pointer = os.environ.get(SANDBOX_VARIABLE), _nearest_pointer(folder)
    for sandbox in (inside and Sandbox(Path(inside)), pointer and _pointed_at(pointer)):
        if sandbox and sandbox.is_running:
            return sandbox
    raise SandboxError("No sandbox is running here. Start one with `tenancy sandbox start`.")


def _nearest_pointer(folder: Path) -> Path | None:
    return next((parent / _POINTER for parent in (folder, *folder.parents) if (parent / _POINTER).is_file()), None)


def _pointed_at(pointer: Path) -> Sandbox | None:
    # Stopping deletes the folder, so a pointer to anything but a sandbox counts as none.
    if pointer.is_file() and Layout(root := Path(pointer.read_text().strip())).record.is_file():
        return Sandbox(root)
    return None
