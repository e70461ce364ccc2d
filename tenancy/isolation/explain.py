"""Questions about one securable: who can reach it, why someone can or cannot, and what exactly a query returns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tenancy.isolation.delegation import chains, delegations
from tenancy.isolation.estate import ACCOUNT_USERS, SQL_ACCESS, Estate, Ref, Securable, Share, Table, Workspace
from tenancy.isolation.findings import Route
from tenancy.isolation.indirect import Indirections, readers
from tenancy.isolation.ownership import Ownership
from tenancy.isolation.privileges import ALL_PRIVILEGES, OWNERSHIP, Level, holders, level_of, step, to_read
from tenancy.isolation.reach import spoken
from tenancy.isolation.survey import Survey

_APPLY_TO = {
    "table": {"BROWSE", "MODIFY", "REFRESH", "SELECT"},
    "volume": {"BROWSE", "READ_VOLUME", "WRITE_VOLUME"},
    "function": {"BROWSE", "EXECUTE"},
}
_APPLY_TO_ALL = {ALL_PRIVILEGES, "MANAGE", OWNERSHIP}
_RUNS_QUERIES = frozenset({"CAN_MANAGE", "CAN_MONITOR", "CAN_USE", "IS_OWNER"})


@dataclass(frozen=True)
class Access:
    principal: str
    """A user or service principal, or a group whose members are not known."""
    tenant: str | None
    """The principal's own."""
    object: Ref
    access: str
    """One of browse, read, write and manage."""
    route: Route
    barrier: str | None = None
    keys: frozenset[str] | None = None
    """In a pool's table, the keys of the rows that it reads. None for all rows."""


@dataclass(frozen=True)
class Explanation:
    principal: str
    object: Ref
    routes: tuple[Access, ...]
    """Open ones first."""
    barriers: tuple[str, ...]
    """Why it cannot read the object. Empty if it can."""

    @property
    def allowed(self) -> bool:
        return not self.barriers


@dataclass(frozen=True)
class Selection:
    """What `SELECT * FROM` a table or view does for a principal with the privileges that it has now."""

    workspaces: tuple[str, ...] = ()
    """The IDs of those from which Unity Catalog allows it."""
    with_warehouse: tuple[str, ...] = ()
    """Those of them in which the principal also has SQL access and a warehouse."""
    keys: frozenset[str] | None = None
    """In a pool, the keys of the rows that pass the filter. None for all rows, or if the filter is not proven."""
    barrier: str | None = None

    @property
    def allowed(self) -> bool:
        return self.barrier is None


class Explainer:
    """Keeps its indexes between questions. The functions below ask one each."""

    def __init__(self, estate: Estate, ownership: Ownership) -> None:
        self.survey = Survey(estate, ownership)
        self._reach, self._estate = self.survey.reach, estate
        self._sources = Indirections(self.survey).sources

    def who_can(self, ref: Ref) -> list[Access]:
        """Each principal's best open route to the securable or to anything in it, the most powerful first."""
        best: dict[str, Access] = {}
        for access in sorted(self._routes(ref), key=_rank):
            if access.barrier is None:
                best.setdefault(access.principal, access)
        return list(best.values())

    def why(self, principal: str, ref: Ref) -> Explanation:
        """For a group, the routes of everyone in it."""
        actors = set(self._reach.actors(principal))
        routes = tuple(sorted((a for a in self._routes(ref, also=actors) if a.principal in actors), key=_rank))
        to_data = [access for access in routes if access.access != str(Level.BROWSE)]
        if any(access.barrier is None for access in to_data):
            return Explanation(principal, ref, routes, ())
        barriers = [access.barrier for access in to_data]
        if not barriers:
            lacks = f"{spoken(principal)} lacks {to_read(ref.kind).replace('_', ' ')} on {ref}"
            barriers = [self._reach.barrier(principal, ref), lacks]
        return Explanation(principal, ref, routes, tuple(dict.fromkeys(filter(None, barriers))))

    def direct_select(self, principal: str, ref: Ref) -> Selection:
        if ref not in self._estate.securables:
            return Selection(barrier=f"{ref} does not exist")
        table = self._estate.get(ref, Table)
        sources = [s for s in self._sources.get(ref, ()) if not s.copy] if table and table.form == "view" else []
        barriers = [self._deactivated(principal), self._reach.barrier_to_reading(principal, ref)]
        if barrier := next(filter(None, [*barriers, *(source.barrier for source in sources)]), None):
            return Selection(barrier=barrier)
        workspaces = self._reach.workspaces(principal, ref)
        with_warehouse = tuple(workspace.id for workspace in workspaces if self._runs_sql(principal, workspace))
        return Selection(tuple(workspace.id for workspace in workspaces), with_warehouse, self._keys(principal, ref))

    def granted_on(self, securable: Securable, ref: Ref, also: Iterable[str] = ()) -> Iterator[Access]:
        """The access to `ref` that the owner and the grantees of `securable`, which is it or contains it, have."""
        for grantee, held in holders(securable):
            applicable = held & (_APPLY_TO[ref.kind] | _APPLY_TO_ALL) if ref.kind in _APPLY_TO else held
            if not (privileges := applicable - {"USE_CATALOG", "USE_SCHEMA"}):
                continue
            level, last = level_of(privileges), step(privileges, securable)
            for actor in self._actors(grantee, also):
                keys = self._keys(actor, ref) if level is Level.READ else None
                barrier = self._barrier(actor, level, securable.ref, ref)
                if keys is not None and not keys:
                    barrier = barrier or f"the row filter shows {spoken(actor)} no rows of {ref}"
                yield self._access(actor, grantee, ref, level, (last,), barrier, keys)

    def admins(self, ref: Ref) -> Iterator[Access]:
        metastore = self._estate.securables.get(Ref(ref.metastore, "metastore", ref.metastore))
        admins = dict.fromkeys(sorted(self._estate.account_admins), "account admin")
        if metastore and metastore.owner:
            admins[metastore.owner] = f"admin of {metastore.ref}"
        for admin, role in admins.items():
            yield from (self._access(actor, admin, ref, Level.MANAGE, (role,)) for actor in self._actors(admin))

    def _routes(self, ref: Ref, also: Iterable[str] = ()) -> Iterator[Access]:
        inside = list(self._inside(ref))
        direct = [
            *(access for securable in self._reach.lineage(ref) for access in self.granted_on(securable, ref, also)),
            *(access for securable in inside for access in self.granted_on(securable, securable.ref, also)),
            *self._passed_on({ref, *(securable.ref for securable in inside)}, also),
            *self.admins(ref),
        ]
        yield from direct
        # By each step of a route, since whoever acts as, or joins, a principal on it has the rest.
        onward: dict[str, Access] = {}
        for access in sorted((access for access in direct if access.barrier is None), key=_rank):
            for name in access.route[:-1]:
                onward.setdefault(name, access)
        for delegation in chains(self.survey, delegations(self._estate)):
            if borrowed := onward.get(name := self._reach.label(delegation.principal)):
                level = min(Level[borrowed.access.upper()], delegation.level)
                steps = (*delegation.steps, *borrowed.route[borrowed.route.index(name) :])
                keys = borrowed.keys and self._keys(delegation.principal, borrowed.object)
                for actor in self._actors(delegation.holder, also):
                    yield self._access(actor, delegation.holder, borrowed.object, level, steps, keys=keys)

    def _passed_on(self, refs: set[Ref], also: Iterable[str]) -> Iterator[Access]:
        for outer, sources in self._sources.items():
            for source in (source for source in sources if source.ref in refs and outer not in refs):
                for grantee, privileges, on in readers(self.survey, outer):
                    steps = (step(privileges, on), *([] if on.ref == outer else [str(outer)]), *source.steps)
                    for actor in self._actors(grantee, also):
                        barrier = source.barrier or self._barrier(actor, level_of(privileges), on.ref, outer)
                        keys = None if source.copy else self._keys(actor, source.ref)
                        yield self._access(actor, grantee, source.ref, Level.READ, steps, barrier, keys)
        around = {outer for ref in refs for outer in ref.lineage}
        for share in self._estate.every(Share):
            for shared in around.intersection(share.objects):
                for grantee, privileges in holders(share):
                    steps = (step(privileges, share), str(shared))
                    yield from (self._access(a, grantee, shared, Level.READ, steps) for a in self._actors(grantee))

    def _inside(self, ref: Ref) -> Iterator[Securable]:
        for child in self._reach.children(ref):
            yield child
            yield from self._inside(child.ref)

    def _actors(self, grantee: str, also: Iterable[str] = ()) -> list[str]:
        """`also` are asked about by name: an empty group, or a user that the estate does not list."""
        reach = self._reach
        real = (actor for actor in reach.actors(grantee) if actor != ACCOUNT_USERS and not reach.is_empty_group(actor))
        return list(dict.fromkeys([*real, *(actor for actor in also if grantee in reach.identities(actor))]))

    def _barrier(self, actor: str, level: Level, on: Ref, ref: Ref) -> str | None:
        if level is Level.BROWSE:
            return None
        if level is Level.MANAGE:
            return self._reach.barrier_to_managing(actor, on)
        barrier = self._reach.barrier(actor, ref)
        schemas = [child.ref for child in self._reach.children(ref)] if ref.kind == "catalog" else []
        if not barrier and schemas and not any(self._reach.holds(actor, "USE_SCHEMA", schema) for schema in schemas):
            return f"{spoken(actor)} lacks USE SCHEMA on every schema of {ref}"
        return barrier

    def _access(
        self,
        actor: str,
        grantee: str,
        ref: Ref,
        level: Level,
        steps: Route,
        barrier: str | None = None,
        keys: frozenset[str] | None = None,
    ) -> Access:
        tenant = ", ".join(self.survey.standings.of(actor).tenants) or None
        route = (*self._reach.path(actor, grantee), *steps)
        return Access(actor, tenant, ref, str(level), route, self._deactivated(actor) or barrier, keys)

    def _deactivated(self, actor: str) -> str | None:
        return None if self._reach.is_active(actor) else f"{spoken(actor)} is deactivated"

    def _keys(self, actor: str, ref: Ref) -> frozenset[str] | None:
        """A filter sees the caller through any number of views."""
        pools = self.survey.pools
        tables = [ref, *(source.ref for source in self._sources.get(ref, ()) if not source.copy)]
        seen = [pools.keys_seen(actor, pools.protections[table]) for table in tables if table in pools.protections]
        return None if not seen or None in seen else frozenset(key for keys in seen for key in keys or ())

    def _runs_sql(self, actor: str, workspace: Workspace) -> bool:
        identities = self._reach.identities(actor)
        warehouses = [shared.permissions for shared in workspace.objects if shared.kind == "warehouse"]
        if not workspace.admins.isdisjoint(identities):
            return bool(warehouses)
        entitled = any(SQL_ACCESS in workspace.entitlements.get(name, ()) for name in identities)
        return entitled and any(_RUNS_QUERIES & held.get(name, set()) for held in warehouses for name in identities)


def _rank(access: Access) -> tuple[bool, int, int, str]:
    return access.barrier is not None, -Level[access.access.upper()], len(access.route), access.principal


def who_can(estate: Estate, ownership: Ownership, ref: Ref) -> list[Access]:
    return Explainer(estate, ownership).who_can(ref)


def why(estate: Estate, ownership: Ownership, principal: str, ref: Ref) -> Explanation:
    return Explainer(estate, ownership).why(principal, ref)


def direct_select(estate: Estate, ownership: Ownership, principal: str, ref: Ref) -> Selection:
    return Explainer(estate, ownership).direct_select(principal, ref)
