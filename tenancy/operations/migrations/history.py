"""What a target remembers. It is stored in users' accounts: a change to its fields needs a new format."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel, ConfigDict

from tenancy.model.problems import Problem
from tenancy.operations.migrations.files import FOLDER, Migration
from tenancy.operations.migrations.statements import Statement

FORMAT = 1


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Applied(Stored):
    version: int
    name: str
    checksum: str
    at: datetime


class History(Stored):
    applied: tuple[Applied, ...] = ()
    finished: tuple[str, ...] = ()
    """Checksums of the next migration's statements that have run."""
    started: str | None = None
    """The checksum of the statement after those, from before it is sent until its outcome is recorded."""

    @property
    def version(self) -> int:
        return len(self.applied)

    def starting(self, statement: Statement) -> Self:
        return self.model_copy(update={"started": statement.checksum})

    def settled(self, *, ran: bool) -> Self:
        finished = (*self.finished, self.started) if ran and self.started else self.finished
        return self.model_copy(update={"finished": finished, "started": None})

    def completing(self, migration: Migration) -> "History":
        applied = Applied(version=migration.version, name=migration.name, checksum=migration.checksum, at=now())
        return History(applied=(*self.applied, applied))

    def pending(self, series: Sequence[Migration]) -> tuple[Migration, ...]:
        return tuple(migration for migration in series if migration.version > self.version)

    def contradictions(self, folder: str, series: Sequence[Migration]) -> Iterator[Problem]:
        """Where the files no longer say what has run."""
        restore = "Restore it, and make the change in a new file. If this checkout is out of date, update it."
        by_version = {migration.version: migration for migration in series}
        for applied in self.applied:
            if applied.version not in by_version:
                yield Problem(f"{FOLDER}/{folder}/{applied.name}", "it is missing, but has been applied", restore)
            elif by_version[applied.version].checksum != applied.checksum:
                yield Problem(by_version[applied.version].path, "it has changed since it was applied", restore)
        if not (self.finished or self.started):
            return
        if (migration := by_version.get(self.version + 1)) is None:
            yield Problem(f"{FOLDER}/{folder}", f"version {self.version + 1} is missing, but has been begun", restore)
        elif tuple(each.checksum for each in migration.statements[: len(self.finished)]) != self.finished:
            what = f"it has changed up to statement {len(self.finished)}, which has run"
            yield Problem(migration.path, what, "Restore that part. The statements after it may change.")


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)
