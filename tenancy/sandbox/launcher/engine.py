"""Find the Pulumi engine, or install it once."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from tenancy.sandbox.launcher.environment import IN_VIRTUAL_ENVIRONMENT, outside_path
from tenancy.sandbox.launcher.errors import SandboxError
from tenancy.sandbox.launcher.files import locked


def find_engine() -> Path:
    if on_path := shutil.which("pulumi", path=outside_path(os.environ)):
        return Path(on_path).absolute()
    folder = _cache() / "pulumi"
    finished = folder / ".installed"
    with locked(folder.with_suffix(".lock")):
        if not finished.exists():
            print(f"Installing the Pulumi engine into {folder} ...", file=sys.stderr)
            shutil.rmtree(folder, ignore_errors=True)  # what an interrupted installation left
            _install(folder)
            finished.touch()
    return folder / "bin" / "pulumi"


def _cache() -> Path:
    if IN_VIRTUAL_ENVIRONMENT and os.access(sys.prefix, os.W_OK):
        return Path(sys.prefix, "share", "tenancy")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tenancy")


def _install(folder: Path) -> None:
    if micromamba := shutil.which("micromamba"):
        # The programs are static binaries. Their one dependency is a Python, which the sandbox would not use.
        options = ["--yes", "--quiet", "--no-deps", "--override-channels", "--channel", "conda-forge"]
        command = [micromamba, "create", *options, "--prefix", str(folder), "pulumi-core", "pulumi-sdk-python"]
        result = subprocess.run(command, capture_output=True, text=True)
        if result.returncode:
            raise _not_installed(result.stderr or result.stdout)
        return
    from pulumi.automation import PulumiCommand

    try:
        PulumiCommand.install(root=str(folder))
    except Exception as error:  # It raises whatever its download or its shell script does.
        raise _not_installed(str(error)) from None


def _not_installed(reason: str) -> SandboxError:
    return SandboxError(f"Could not install the Pulumi engine: {reason.strip()}\nInstall `pulumi` and put it on PATH.")
