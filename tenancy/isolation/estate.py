"""The facts about an account, in the same shape whether a plan or the live system supplied them.

A principal is spelled as `tenancy.model.people` describes: an e-mail address in lower case, an application ID,
`group:NAME`, or `service_principal:NAME` for one that has no application ID yet. A sharing recipient is
`recipient:NAME`. Privileges, entitlements and permission levels are spelled as the REST API spells them.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeVar

from tenancy.model.plan import Attachment

if TYPE_CHECKING:
    from tenancy.isolation.iam import Bucket, IamRole

ACCOUNT_USERS = "group:account users"
"""Contains every user and service principal, without listing them."""
SQL_ACCESS = "databricks-sql-access"
WORKSPACE_ACCESS = "workspace-access"

Kind = Literal[
    "metastore", "catalog", "schema", "table", "volume", "function", "storage_credential", "external_location", "share"
]
Binding = Literal["read_write", "read_only"]
Held = dict[str, set[str]]
"""Privileges, entitlements or permission levels, by the principal that holds them."""


@dataclass(slots=True)
class Principal:
    name: str
    display_name: str = ""
    active: bool = True
    members: set[str] | None = None
    """A group's direct members. None if they are not known, as for a synced group offline."""
    users: frozenset[str] = frozenset()
    """Who may run workloads as this service principal."""
    managers: frozenset[str] = frozenset()
    """Who may change this group's members, this service principal's secrets, or this recipient's token."""


class Ref(NamedTuple):
    """A securable's address. `name` is its full name in lower case; a metastore's is its ID."""

    metastore: str
    kind: Kind
    name: str

    def __str__(self) -> str:
        return f"{self.kind.replace('_', ' ')} {self.name}"

    @property
    def in_catalog(self) -> bool:
        return self.kind in ("catalog", "schema", "table", "volume", "function")

    @property
    def lineage(self) -> tuple[Ref, ...]:
        """Its catalog, its schema and itself: everything from which it inherits grants, outermost first."""
        if self.kind == "catalog" or not self.in_catalog:
            return (self,)
        catalog, schema, *_ = self.name.split(".")
        outer = Ref(self.metastore, "catalog", catalog), Ref(self.metastore, "schema", f"{catalog}.{schema}")
        return outer if self.kind == "schema" else (*outer, self)


@dataclass(slots=True)
class Securable:
    ref: Ref
    owner: str | None = None
    grants: Held = field(default_factory=dict)
    """Direct grants only. Those of a share are to recipients."""
    isolated: bool = False
    """For a catalog, location or credential. Its bindings count only if this is set."""
    bindings: dict[str, Binding] = field(default_factory=dict)
    """By workspace ID."""
    url: str | None = None
    """A location's URL, a catalog's or schema's storage root, or the path of an external table or volume."""
    tags: dict[str, str] = field(default_factory=dict)

    def grant(self, principal: str, privileges: Iterable[str]) -> None:
        self.grants.setdefault(principal, set()).update(privileges)


@dataclass(slots=True)
class Credential(Securable):
    role_arn: str | None = None
    external_id: str | None = None


@dataclass(slots=True)
class Location(Securable):
    credential: str | None = None


@dataclass(slots=True)
class Table(Securable):
    """Anything that `SELECT` reads. A streaming table counts as materialized."""

    form: Literal["table", "view", "materialized", "search_index"] = "table"
    columns: dict[str, str] = field(default_factory=dict)
    """Types by column name."""
    column_tags: dict[str, dict[str, str]] = field(default_factory=dict)
    row_filter: Attachment | None = None
    masks: tuple[Attachment, ...] = ()
    """The first column of each is the masked one."""
    definition: str | None = None
    dependencies: tuple[Ref, ...] | None = None
    """What a view or index reads. If None, the analysis works it out from `definition`."""
    keys: set[str] | None = None
    """In a row pool, the distinct tenant keys of its rows, as text. None if they were not read."""
    mapping_rows: list[Mapping[str, object]] | None = None
    """If `pools.mapping_tables` lists it, its rows: values, as they are or as text, by lower-case column name."""


@dataclass(slots=True)
class Function(Securable):
    parameters: tuple[tuple[str, str], ...] = ()
    """Names and types."""
    body: str | None = None
    """None if it could not be read."""
    is_sql: bool = True


@dataclass(slots=True)
class Share(Securable):
    objects: tuple[Ref, ...] = ()


@dataclass(slots=True)
class AbacPolicy:
    name: str
    on: Ref
    kind: Literal["row_filter", "column_mask"]
    function: str
    to: tuple[str, ...]
    exempt: tuple[str, ...] = ()
    when: str | None = None
    match_columns: dict[str, str] = field(default_factory=dict)
    """Conditions by alias."""
    using: tuple[str, ...] = ()
    """The function's arguments: aliases, or constants as SQL."""


@dataclass(slots=True)
class WorkspaceObject:
    kind: Literal["warehouse", "cluster", "job", "pipeline", "secret_scope", "instance_profile"]
    name: str
    permissions: Held = field(default_factory=dict)
    """Any level at all on an instance profile means that the principal may use it."""
    run_as: str | None = None
    """Of a job or pipeline."""
    role_arn: str | None = None
    """Of an instance profile, or of the one that a cluster or warehouse carries."""
    separates_users: bool = False
    """A cluster in standard access mode."""


@dataclass(slots=True)
class Workspace:
    """The built-in `users` and `admins` groups are not principals here: list their members in their place."""

    id: str
    name: str
    metastore: str | None
    users: set[str] = field(default_factory=set)
    admins: set[str] = field(default_factory=set)
    entitlements: Held = field(default_factory=dict)
    legacy_access: bool | None = None
    """Whether the Hive metastore or the DBFS root is usable. None if that is not known."""
    objects: list[WorkspaceObject] = field(default_factory=list)


@dataclass(frozen=True)
class Gap:
    """Something that could not be read or understood. One is enough to keep the verdict from being "isolated"."""

    what: str
    why: str


S = TypeVar("S", bound=Securable)


@dataclass
class Estate:
    """Mutable while it is being built. A metastore is a securable, and its owner is its admin."""

    live: bool = False
    principals: dict[str, Principal] = field(default_factory=dict)
    account_admins: set[str] = field(default_factory=set)
    workspaces: dict[str, Workspace] = field(default_factory=dict)
    securables: dict[Ref, Securable] = field(default_factory=dict)
    metastore_names: dict[str, str] = field(default_factory=dict)
    """By ID."""
    policies: list[AbacPolicy] = field(default_factory=list)
    roles: dict[str, IamRole] = field(default_factory=dict)
    """By ARN."""
    buckets: dict[str, Bucket] = field(default_factory=dict)
    gaps: list[Gap] = field(default_factory=list)

    def add(self, securable: S) -> S:
        self.securables[securable.ref] = securable
        return securable

    def principal(self, name: str) -> Principal:
        """The principal of that name, added if it is new."""
        if name not in self.principals:
            self.principals[name] = Principal(name)
        return self.principals[name]

    def add_members(self, group: str, members: Iterable[str]) -> None:
        """Makes the group's members known. For a synced group, use it only with all of them."""
        principal = self.principal(group)
        principal.members = {*(principal.members or ()), *members}

    def every(self, kind: type[S]) -> Iterator[S]:
        return (securable for securable in self.securables.values() if isinstance(securable, kind))

    def get(self, ref: Ref, kind: type[S]) -> S | None:
        securable = self.securables.get(ref)
        return securable if isinstance(securable, kind) else None

    def find(self, name: str, kind: Kind | None = None) -> list[Ref]:
        """Every securable with this full name. A catalog often shares its name with a location and a credential."""
        return [ref for ref in self.securables if ref.name == name.lower() and kind in (None, ref.kind)]


def is_group(principal: str) -> bool:
    return principal.startswith("group:")


def is_person(principal: str) -> bool:
    return "@" in principal and not principal.startswith(("group:", "recipient:"))
