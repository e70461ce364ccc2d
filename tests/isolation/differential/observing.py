"""What the sandbox really lets each principal read, and which of that the program forbids. It uses no analysis."""

from collections import defaultdict
from dataclasses import dataclass

from tenancy.clients.warehouse import StatementFailed
from tenancy.model.people import service_principal_member
from tests.isolation.differential.account import RequestRefused
from tests.isolation.differential.deployment import Relation, Workspace
from tests.isolation.differential.programs import ENVIRONMENTS


@dataclass(frozen=True)
class Read:
    member: str
    workspace: Workspace
    relation: Relation
    rows: list[list[str]] | None = None
    """Each one's key and origin. None if the query was refused."""
    refusal: str = ""


@dataclass(frozen=True)
class Leak:
    member: str
    relation: str
    pair: tuple[str, ...] | None
    """The arguments of `Analysis.between`, unless one end is neither a tenant nor an environment."""


def try_every_read(deployment):
    actors = {member: each.name for member, each in deployment.principals.items() if each.collection != "Groups"}
    for member, name in actors.items():
        for workspace in deployment.workspaces.values():
            for relation in deployment.relations.values():
                try:
                    rows = deployment.execute(workspace, f"SELECT tenant_id, origin FROM {relation.name}", name)
                except RequestRefused:
                    break  # It cannot use this warehouse, whatever the statement.
                except StatementFailed as failure:
                    yield Read(member, workspace, relation, refusal=failure.reason)
                else:
                    yield Read(member, workspace, relation, rows)


class Intent:
    """Who may read whose rows, straight from the plan."""

    def __init__(self, deployment):
        self._deployment = deployment
        self._tenant_of, self._environment_of = {}, {}
        self._active, self._visitors, self._trusted = {}, defaultdict(set), defaultdict(set)
        for environment in ENVIRONMENTS:
            self._note(environment, deployment.plan.stacks[environment])

    def leaks(self, reads):
        found = {}
        for read in reads:
            for _, origin in read.rows or ():
                for pair in self._crossed(read, *origin.split()):
                    found[Leak(read.member, read.relation.name, pair)] = None
        return list(found)

    def _crossed(self, read, holder, environment):
        member, home = read.member, self._tenant_of.get(read.member)
        starts = {read.workspace.environment, self._environment_of.get(member, environment)}
        yield from ((start, environment) for start in starts - {environment})
        is_tenants = (holder, environment) in self._active
        is_admitted = home == holder or member in self._visitors[holder, environment]
        if is_tenants and is_admitted:
            yield from [] if self._active[holder, environment] or self._is_staff(read, holder, environment) else [None]
        elif is_tenants and home:
            yield home, holder, environment
        elif (is_tenants and not self._is_staff(read, holder, environment)) or (home and holder == "dwh"):
            yield None

    def _is_staff(self, read, holder, environment):
        if read.member in self._tenant_of:
            return False
        name = self._deployment.principal(read.member).name
        me = self._deployment.api(read.workspace, name).get("/api/2.0/preview/scim/v2/Me")
        groups = {group["display"] for group in me.get("groups", ())}
        return not groups.isdisjoint(self._trusted[holder, environment])

    def _note(self, environment, stack):
        for component in stack.components:
            if own := component.service_principal:
                self._environment_of[service_principal_member(own.name)] = environment
            if component.tenant:
                metastore = self._metastore_admins(self._deployment.workspaces[component.home])
                self._note_tenant(component.name, environment, component.tenant.members, component.status)
                self._trusted[component.name, environment] |= {stack.admin_group, metastore}
            if pool := component.pool:
                metastore = self._metastore_admins(self._deployment.workspaces[component.home])
                for each in pool.roster or ():
                    self._note_tenant(f"{component.name}/{each.key}", environment, each.members, each.status)
                for name in self._deployment.residents(environment, component).values():
                    self._trusted[name, environment] |= {stack.admin_group, metastore, pool.maintenance_group}
        for crossing in stack.crossings:
            if not crossing.expired:
                self._visitors[crossing.to, environment] |= self._people(crossing.members)

    def _note_tenant(self, name, environment, members, status):
        self._active[name, environment] = status == "active"
        self._tenant_of |= dict.fromkeys(self._people(members), name)

    def _people(self, members):
        return {self._deployment.synced_groups.get(member, member) for member in members}

    def _metastore_admins(self, workspace):
        return self._deployment.account.get(f"/metastores/{workspace.metastore}")["metastore_info"]["owner"]
