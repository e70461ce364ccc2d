"""What a row filter does: the alternatives under which it shows a row, or why that cannot be said."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class _Arm:
    narrowed: bool = field(default=False, kw_only=True)
    """A further condition applies, so the arm shows at most what it says."""


@dataclass(frozen=True)
class Exempt(_Arm):
    """Members of `group` see every row."""

    group: str


@dataclass(frozen=True)
class KeyGroup(_Arm):
    """Members of the group `prefix + key + suffix` see the rows with that key."""

    prefix: str
    suffix: str = ""


@dataclass(frozen=True)
class FixedKey(_Arm):
    """Members of any of `groups` see the rows with `key`. With no groups, everyone who may read the table does."""

    key: str
    groups: tuple[str, ...]


@dataclass(frozen=True)
class Mapped(_Arm):
    """A row of `table` that `applies` shows the rows with its key to its principal. Names are in lower case."""

    table: str
    key_column: str
    principal_column: str
    by_group: bool = False
    """The principal is an account group, and otherwise the name of a user or service principal."""
    ignores_case: bool = False
    """The comparison with the caller's name lowers one side or both, so compare in lower case."""
    flags: tuple[tuple[str, bool], ...] = ()
    """Boolean columns, and the value that each must have."""

    def applies(self, row: Mapping[str, object]) -> bool:
        """Takes booleans as they are, or as the text that the statement API returns."""
        return all(str(row[column]).lower() == str(wanted).lower() for column, wanted in self.flags)


Arm = Exempt | KeyGroup | FixedKey | Mapped


@dataclass(frozen=True)
class FilterVerdict:
    arms: tuple[Arm, ...] = ()
    """A row is visible only under one of these. Empty, without a problem, for a filter that shows nothing."""
    problem: str | None = None
    leaks: bool = False
    """The problem certainly shows other tenants' rows. Otherwise the filter only cannot be shown safe."""
