"""Who takes part in a run: each tenant with its service principal and canaries, and who is left out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from tenancy.audit.probes.proof import NotProbed, Party
from tenancy.model import names, sql
from tenancy.model.people import service_principal_member, split_member
from tenancy.model.plan import ComponentPlan, CrossingPlan, StackPlan, TenantPlan
from tenancy.model.planning.rules import key_literal

Outputs = Mapping[str, Any]

CANARY_COLUMN = "tenant_key"
_NO_SIGN_IN = {
    "user": "a person, with no service principal",
    "group": "a synced group, with no service principal",
    "application": "a service principal that the stack did not create",
}


@dataclass(frozen=True)
class Workspace:
    name: str
    account_id: str
    url: str
    warehouse_id: str


@dataclass(frozen=True, eq=False)
class CanaryTable:
    """The table that a run creates in one owner's readable schema. All tenants of a row pool share one."""

    full_name: str
    workspace: Workspace
    row_pool: ComponentPlan | None = None
    access_group: str = ""
    """The row pool's."""


@dataclass(frozen=True)
class Canary:
    """A row that stands for a target's data: in its canary table, or in one of its row pool's own tables."""

    home: CanaryTable
    table: str
    column: str
    key: str
    """As SQL."""
    view_of: str | None = None
    """Set if `table` is a view: the table that holds the row."""
    tenant_reads: bool = True
    """Otherwise no tenant is meant to read it, and the deployer shows that it is there."""

    @property
    def select(self) -> str:
        return f"SELECT count(*) FROM {sql.full_name(self.table)} WHERE {sql.identifier(self.column)} = {self.key}"

    @property
    def stored_in(self) -> str:
        return self.view_of or self.table

    def insert(self, *keys: str) -> str:
        rows = ", ".join(f"({key})" for key in keys or [self.key])
        return f"INSERT INTO {sql.full_name(self.stored_in)} ({sql.identifier(self.column)}) VALUES {rows}"


@dataclass(frozen=True, eq=False)
class Subject:
    party: Party
    workspace: Workspace
    canaries: tuple[Canary, ...]
    crossings: tuple[CrossingPlan, ...] = ()
    """Those into it that have not expired."""
    application_id: str = ""
    """Only a tenant has one, so only a tenant probes."""
    aliases: frozenset[str] = frozenset()
    """How a crossing may name its service principal."""
    pool: str | None = None


@dataclass
class Environment:
    tenants: list[Subject] = field(default_factory=list)
    catalogs: list[Subject] = field(default_factory=list)
    not_probed: list[NotProbed] = field(default_factory=list)


class Survey:
    """Reads one deployed environment. `table_name` is what this run calls its canary tables."""

    def __init__(self, stack: StackPlan, outputs: Outputs, table_name: str) -> None:
        self._stack, self._outputs, self._table_name = stack, outputs, table_name
        self._pool_tables: dict[str | None, CanaryTable] = {}
        self._found = Environment()

    def environment(self) -> Environment:
        for plan in self._stack.components:
            if plan.tenant or plan.catalog:
                self._add(plan)
        for kind, name in sorted(self._outside_identities()):
            self._leave_out(name, _NO_SIGN_IN[kind])
        return self._found

    def _add(self, plan: ComponentPlan) -> None:
        sections = (self._outputs.get(name) or {} for name in ("tenants", "synthetic_tenants", "pools", "catalogs"))
        deployed = next((section[plan.name] for section in sections if plan.name in section), None)
        if deployed is None:
            self._leave_out(plan.name, "not deployed")
        elif inactive := {plan.status, deployed.get("status", "active")} - {"active"}:
            self._leave_out(plan.name, min(inactive))
        elif plan.tenant and not plan.tenant.probe:
            self._leave_out(plan.name, "opted out")
        elif plan.tenant:
            self._add_tenant(plan, plan.tenant, deployed)
        elif plan.pool:
            self._add_row_pool(plan)
        else:
            is_internal = plan.kind in ("EnvironmentCatalogs", "CentralAnalytics")
            party = Party(self._stack.stack, plan.name, "internal" if is_internal else "shared")
            canary = _in_own_table(
                self._canary_table(plan, deployed if plan.workspace else self._outputs),
                sql.literal(plan.name),
                tenant_reads=False,
            )
            self._found.catalogs.append(Subject(party, canary.home.workspace, (canary,), self._crossings_into(plan)))

    def _add_row_pool(self, plan: ComponentPlan) -> None:
        assert plan.pool
        access = names.group("pool", plan.name, self._stack.stack, "access")
        table = self._canary_table(plan, self._outputs)
        self._pool_tables[plan.name] = replace(table, row_pool=plan, access_group=access)
        for tenant in plan.pool.roster or ():
            self._leave_out(f"{plan.name}/{tenant.key}", "on a roster, with no service principal")
        if not plan.pool.probe:
            self._leave_out(plan.name, "its tables opted out of canary rows")
            return
        for view in plan.views:
            if not _shows(view.unmasked_columns, plan.pool.key_column):
                self._leave_out(view.full_name, "a view that does not show the key, so no canary can be told apart")

    def _add_tenant(self, plan: ComponentPlan, tenant: TenantPlan, deployed: Outputs) -> None:
        assert plan.service_principal
        if tenant.key is None:
            canaries = [_in_own_table(self._canary_table(plan, deployed), sql.literal(plan.name))]
        else:
            canaries = list(self._in_row_pool(self._pool_tables[tenant.pool], tenant))
        application_id = deployed["service_principal"]
        subject = Subject(
            Party(self._stack.stack, plan.name, tenant.strategy, tenant.synthetic),
            canaries[0].home.workspace,
            tuple(canaries),
            self._crossings_into(plan),
            application_id,
            frozenset([application_id, service_principal_member(plan.service_principal.name)]),
            tenant.pool,
        )
        self._found.tenants.append(subject)

    def _in_row_pool(self, home: CanaryTable, tenant: TenantPlan) -> Iterator[Canary]:
        """Only a synthetic key enters the pool's own tables, so no real tenant ever finds a canary in its data."""
        plan = home.row_pool
        assert plan
        assert plan.pool
        key, column = key_literal(tenant.key or "", plan.pool.key_type), plan.pool.key_column
        yield _in_own_table(home, key)
        if not (tenant.synthetic and plan.pool.probe):
            return
        access = home.access_group
        for table in plan.tables:
            if table.row_filter:
                yield Canary(home, table.full_name, column, key, tenant_reads=access in table.grants)
        for view in plan.views:
            if _shows(view.unmasked_columns, column):
                yield Canary(home, view.full_name, column, key, view.source, tenant_reads=access in view.grants)

    def _canary_table(self, plan: ComponentPlan, host: Outputs) -> CanaryTable:
        account_id = self._stack.settings.databricks_account_id
        workspace = Workspace(plan.home, account_id, host["workspace_url"], host["warehouse_id"])
        schemas = [schema.full_name for schema in plan.schemas]
        *_, readable = (name for name in schemas if name.partition(".")[2] != names.GOVERNANCE_SCHEMA)
        return CanaryTable(f"{readable}.{self._table_name}", workspace)

    def _crossings_into(self, plan: ComponentPlan) -> tuple[CrossingPlan, ...]:
        return tuple(c for c in self._stack.crossings if c.to == plan.name and c.key is None and not c.expired)

    def _outside_identities(self) -> set[tuple[str, str]]:
        groups = [group for plan in self._stack.components for group in plan.groups]
        members = {member for group in groups for member in group.members} - set(self._stack.settings.deployers)
        ours = {group.name for group in groups}
        return {(kind, name) for kind, name in map(split_member, members) if kind in _NO_SIGN_IN and name not in ours}

    def _leave_out(self, name: str, reason: str) -> None:
        self._found.not_probed.append(NotProbed(self._stack.stack, name, reason))


def _in_own_table(home: CanaryTable, key: str, tenant_reads: bool = True) -> Canary:
    return Canary(home, home.full_name, CANARY_COLUMN, key, tenant_reads=tenant_reads)


def _shows(columns: tuple[str, ...], column: str) -> bool:
    return column.lower() in map(str.lower, columns)
