"""Where one target stands, and what the user can do about it."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from tenancy.operations.migrations.files import Migration
from tenancy.operations.migrations.ledger import Ledger
from tenancy.operations.migrations.targets import Target

State = Literal["current", "pending", "held back", "not deployed", "failed", "locked", "in doubt", "unreachable"]


@dataclass(frozen=True)
class Standing:
    target: Target
    state: State
    version: int | None = None
    """The last that is wholly applied. None if the history could not be read."""
    pending: tuple[Migration, ...] = ()
    detail: str = ""
    applied: tuple[Migration, ...] = ()
    """By this run."""


def standing_of(target: Target, ledger: Ledger, series: Sequence[Migration], stack: str) -> Standing:
    history, lease = ledger.history, ledger.lease
    pending = history.pending(series)

    def standing(state: State, detail: str = "") -> Standing:
        return Standing(target, state, history.version, pending, detail)

    if lease:
        since = f", and last wrote at {lease.renewed_at:%Y-%m-%d %H:%M:%S} UTC" if lease.renewed_at else ""
        command = f"tenancy migrate unlock {shlex.quote(lease.run)} -s {stack}"
        return standing("locked", f"Run {lease.run} holds the lease{since}. If it is dead: `{command}`.")
    if not pending:
        return standing("current")
    migration, finished = pending[0], len(history.finished)
    upcoming = migration.statements[finished : finished + 1]
    where = migration.where(upcoming[0]) if upcoming else migration.path
    if not history.started:
        return standing("pending", f"It resumes at {where}." if finished else "")
    if upcoming and upcoming[0].checksum == history.started and upcoming[0].is_repeatable:
        return standing("pending", f"{where} may have run. It is safe to repeat, and will be.")
    return standing(
        "in doubt",
        f"{where} was sent, and its outcome is not known. Look for `/* tenancy migrate {target.name}` in the "
        f"warehouse's query history, then run `tenancy migrate resolve {target.name} -s {stack}` "
        "with --ran or --not-ran.",
    )
