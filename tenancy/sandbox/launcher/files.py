"""The layout of a sandbox's folder, and safe ways for several processes to share files."""

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Layout:
    root: Path

    @property
    def shims(self) -> Path:
        return self.root / "bin"

    @property
    def backend(self) -> Path:
        return self.root / "state"

    @property
    def pulumi_home(self) -> Path:
        return self.root / "pulumi"

    @property
    def shadows(self) -> Path:
        return self.root / "projects"

    @property
    def servers(self) -> Path:
        return self.root / "servers"

    @property
    def empty_file(self) -> Path:
        return self.root / "empty"

    @property
    def record(self) -> Path:
        return self.root / "sandbox.json"

    @property
    def seeds(self) -> Path:
        return self.root / "seeds.json"

    @property
    def lock(self) -> Path:
        return self.root / "lock"


@dataclass(frozen=True)
class Record:
    """What any process needs in order to use a running sandbox."""

    engine: str
    aws_endpoint: str
    host: str
    account_id: str
    client_id: str
    client_secret: str
    shadow: str | None = None
    """Of the project for which it was started."""

    @classmethod
    def load(cls, layout: Layout) -> "Record":
        return cls(**json.loads(layout.record.read_text()))

    def save(self, layout: Layout) -> None:
        write(layout.record, json.dumps(asdict(self)))


@contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def write(path: Path, text: str, *, executable: bool = False) -> None:
    """Replace a file in one step, so that a running engine never reads half of it."""
    if path.exists() and path.read_text() == text:
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text)
    if executable:
        draft.chmod(0o755)
    draft.replace(path)
