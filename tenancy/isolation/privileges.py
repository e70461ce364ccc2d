"""How far each Unity Catalog privilege goes."""

from collections.abc import Iterable, Iterator
from enum import IntEnum

from tenancy.isolation.estate import Securable

ALL_PRIVILEGES = "ALL_PRIVILEGES"
OWNERSHIP = "ownership"
"""Stands among privileges, although no API lists it there."""


class Level(IntEnum):
    BROWSE = 0
    """Names, or a way in, but no data."""
    READ = 1
    WRITE = 2
    MANAGE = 3
    """Can grant itself, or anyone, the rest."""

    def __str__(self) -> str:
        return self.name.lower()


_LEVELS = {
    **dict.fromkeys(["BROWSE", "USE_CATALOG", "USE_SCHEMA"], Level.BROWSE),
    **dict.fromkeys(["EXECUTE", "EXTERNAL_USE_SCHEMA", "READ_FILES", "READ_VOLUME", "SELECT"], Level.READ),
    **dict.fromkeys(["MANAGE", OWNERSHIP], Level.MANAGE),
}
_TO_READ = {"volume": "READ_VOLUME", "function": "EXECUTE", "external_location": "READ_FILES"}


def level_of(privileges: Iterable[str]) -> Level:
    """A privilege that Databricks adds later counts as a write, so that it is never overlooked."""
    return max(_LEVELS.get(privilege, Level.WRITE) for privilege in privileges)


def to_read(kind: str) -> str:
    return _TO_READ.get(kind, "SELECT")


def holders(securable: Securable) -> Iterator[tuple[str, set[str]]]:
    """Its owner and its direct grantees, each with what it holds."""
    if securable.owner:
        yield securable.owner, {OWNERSHIP}
    yield from ((grantee, privileges) for grantee, privileges in securable.grants.items() if privileges)


def step(privileges: Iterable[str], securable: Securable) -> str:
    held = ", ".join(sorted(privileges))
    return f"owner of {securable.ref}" if held == OWNERSHIP else f"{held.replace('_', ' ')} on {securable.ref}"
