"""What a report is about, and where it came from."""

import subprocess
from dataclasses import dataclass, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Literal

Command = Literal["check", "audit", "prove"]

SANDBOX_NOTICE = "Produced against the sandbox, a local stand-in. It says nothing about a real account."
DECLARATION_NOTICE = "This judged the declaration only. No account was read, so what is deployed may differ."


@dataclass(frozen=True)
class Commit:
    id: str
    dirty: bool
    """The working tree had changed or untracked files."""

    @classmethod
    def of(cls, folder: Path) -> "Commit | None":
        """None outside a git repository."""

        def git(*arguments: str) -> str:
            command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
            return subprocess.run(command, capture_output=True, text=True, errors="replace", check=True).stdout

        try:
            return cls(git("rev-parse", "HEAD").strip(), bool(git("status", "--porcelain")))
        except (OSError, subprocess.CalledProcessError):
            return None

    def __str__(self) -> str:
        return f"{self.id[:12]}, {'with uncommitted changes' if self.dirty else 'clean'}"


@dataclass(frozen=True)
class Provenance:
    command: Command
    project: str
    sandbox: bool
    described: bool = False
    """The estate was built some other way, and `project` is the file that describes it."""
    commit: Commit | None = None
    account: str | None = None
    caller: str | None = None
    time: datetime = field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))
    tool_version: str = field(default_factory=lambda: version("tenancy"))

    @property
    def basis(self) -> str:
        """The notices in a few words, for formats with no room for a sentence."""
        if self.command == "check":
            return "declaration only, in the sandbox" if self.sandbox else "declaration only"
        return "sandbox" if self.sandbox else "live account"

    @property
    def notices(self) -> list[str]:
        """What a reader must know before believing the verdict."""
        return [SANDBOX_NOTICE] * self.sandbox + [DECLARATION_NOTICE] * (self.command == "check")
