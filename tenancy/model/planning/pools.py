"""Catalogs that tenants share. Nothing but USE CATALOG is granted on one, since any other privilege is inherited."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tenancy.model import names, sql
from tenancy.model.fields import Status, is_id
from tenancy.model.people import group_member, service_principal_member
from tenancy.model.plan import (
    ComponentPlan,
    FunctionPlan,
    Grants,
    GroupPlan,
    MappingRow,
    PoolPlan,
    RosterTenant,
    SchemaPlan,
    ServicePrincipalPlan,
    TablePlan,
)
from tenancy.model.planning.catalogs import access_group, catalog_on, governance_schema, same_names, with_contents
from tenancy.model.planning.rules import Rules, Spell, in_key_group, in_mapping, key_literal
from tenancy.model.planning.scope import ADMINISTER, ENTER_CATALOG, READ, WRITE, Scope
from tenancy.model.planning.synthetic import canary_keys
from tenancy.model.planning.tables import Place
from tenancy.model.problems import Invalid, Problem
from tenancy.model.roster import check_key_type, folded
from tenancy.model.specs import RowPoolSpec, SchemaPoolSpec, key_type_of

READABLE_LAYER = "gold"


def plan_schema_pool(scope: Scope, spec: SchemaPoolSpec, tenants: Sequence[ComponentPlan]) -> ComponentPlan:
    access, writers = (names.group("pool", spec.name, scope.environment, role) for role in ("access", "writers"))
    storage = scope.storage(spec)
    reference = SchemaPlan(
        f"{storage.name}.{names.REFERENCE_SCHEMA}",
        f"{storage.url}/{names.REFERENCE_SCHEMA}",
        {scope.admin_group: ADMINISTER, access: READ, writers: WRITE},
    )
    plan = ComponentPlan(
        "SchemaPool",
        spec.name,
        spec.where,
        scope.status(spec),
        home=scope.workspace,
        tags=scope.tags(spec),
        groups=(
            access_group(access, (group.name for tenant in tenants for group in tenant.groups)),
            GroupPlan(writers, spec.writers),
        ),
        storage=storage,
        catalog=catalog_on(storage, dict.fromkeys([scope.admin_group, access, writers], ENTER_CATALOG)),
        schemas=(reference, governance_schema(scope, storage.name, removable=False)),
    )
    place = Place(storage.name, same_names([names.REFERENCE_SCHEMA]), Rules({"writers": writers}))
    return with_contents(scope, spec, plan, place)


@dataclass(frozen=True)
class _Resident:
    """A tenant of a row pool, whether it is a `Tenant` line or a row of the roster."""

    key: str
    members: tuple[str, ...]
    status: Status
    by_group: bool
    where: str
    synthetic: bool = False
    publishers: str | None = None

    @property
    def viewers(self) -> tuple[str, ...]:
        """Whom the filter admits. It sees the caller even through a view, so that includes the publisher."""
        return (*self.members, group_member(self.publishers)) if self.publishers else self.members


def plan_row_pool(scope: Scope, spec: RowPoolSpec, tenants: Sequence[ComponentPlan]) -> ComponentPlan:
    access, maintenance = (names.group("pool", spec.name, scope.environment, r) for r in ("access", "maintenance"))
    storage, status = scope.storage(spec), scope.status(spec)
    loader = ServicePrincipalPlan(names.loader_principal(spec.name, scope.environment), status == "active")
    residents = list(_residents(scope, spec, [plan for plan in tenants if not plan.synthetic]))
    residents += _synthetic_residents(spec, [plan for plan in tenants if plan.synthetic], residents)
    pool = _plan_membership(scope, spec, residents, storage.name, maintenance)

    key_groups = [
        GroupPlan(pool.key_group_prefix + r.key, r.viewers if r.status == "active" else (), removable=True)
        for r in residents
        if r.by_group
    ]
    declared = [*(table.name for table in spec.tables), *(view.name for view in spec.views)]
    layers = sorted({name.rpartition(".")[0] for name in declared} - {"", READABLE_LAYER})
    if reserved := names.RESERVED_SCHEMAS.intersection(layers):
        scope.refuse(spec, "tables", f"the layer name {min(reserved)!r} is reserved", "Call the layer something else.")
    enter = {scope.admin_group: ADMINISTER, maintenance: ("USE_SCHEMA",)}
    schemas = [SchemaPlan(f"{storage.name}.{layer}", f"{storage.url}/{layer}", enter) for layer in layers]
    readable = f"{storage.name}.{READABLE_LAYER}", f"{storage.url}/{READABLE_LAYER}"
    schemas.append(SchemaPlan(*readable, enter | {access: ("USE_SCHEMA",)}))

    plan = ComponentPlan(
        "RowPool",
        spec.name,
        spec.where,
        status,
        home=scope.workspace,
        tags=scope.tags(spec),
        pool=pool,
        groups=(
            access_group(access, (), (member for r in residents if r.status == "active" for member in r.members)),
            # The deployer is here to purge: a filter binds a table's owner too.
            GroupPlan(maintenance, (*spec.loaders, *scope.settings.deployers, service_principal_member(loader.name))),
            *key_groups,
        ),
        service_principal=loader,
        storage=storage,
        catalog=catalog_on(storage, dict.fromkeys([scope.admin_group, access, maintenance], ENTER_CATALOG)),
        schemas=(*schemas, governance_schema(scope, storage.name, removable=False)),
        tables=tuple(_mapping_table(pool)),
    )

    def grants(readable: bool, is_table: bool) -> Grants:
        """Table by table, so that one which someone adds without a filter is readable by no tenant."""
        load = {maintenance: ("MODIFY", "SELECT")} if is_table else {}
        return {scope.admin_group: ADMINISTER, **load, **({access: ("SELECT",)} if readable else {})}

    def tenant_test(key: str, key_type: str) -> str:
        if check_key_type(key_type) != pool.key_type:
            what = f"its {spec.key_column} is {key_type.upper()}, but the pool's key is {pool.key_type.upper()}"
            raise Invalid(what, "Give the key one type in all tables: a key that is cast can match the wrong tenant.")
        return _tenant_test(pool, key)

    def is_canary(spell: Spell) -> str:
        keys = (key_literal(key, check_key_type(pool.key_type)) for key in canary_keys(spec))
        return f"{spell(spec.key_column)} IN ({', '.join(keys)})"

    for table in spec.tables:
        if table.existing or table.tenant_column not in (None, spec.key_column):
            what = "a pool creates its own tables, and all of them carry its key_column"
            scope.refuse(spec, f"Table({table.name!r})", what, "Remove existing= and tenant_column=.")
    by_layer = same_names([*layers, READABLE_LAYER])
    place = Place(storage.name, by_layer, Rules({}, maintenance, is_canary), tenant_test, spec.key_column, grants)
    plan = with_contents(scope, spec, plan, place)
    return replace(plan, functions=(*plan.functions, _canary_filter(pool, storage.name)))


def _tenant_test(pool: PoolPlan, key: str) -> str:
    by_group = [in_key_group(key, pool.key_type, pool.group_keys, pool.key_group_prefix)] if pool.group_keys else []
    return " OR ".join([*by_group, *([in_mapping(key, pool.mapping_table)] if pool.mapping_table else [])])


def _canary_filter(pool: PoolPlan, catalog: str) -> FunctionPlan:
    """The tenant test alone, for the table in which `tenancy prove` keeps canaries that carry real tenants' keys."""
    key = names.parameter(1, "key")
    body = f"{sql.is_member(pool.maintenance_group)} OR ({_tenant_test(pool, sql.identifier(key))})"
    return FunctionPlan(names.canary_filter(catalog), ((key, pool.key_type),), "boolean", body)


def _residents(scope: Scope, spec: RowPoolSpec, tenants: Sequence[ComponentPlan]) -> Iterator[_Resident]:
    for plan in tenants:
        if plan.tenant and (key := plan.tenant.key) is not None:
            by_group = spec.membership == "groups" or (spec.membership is None and is_id(key))
            readers, publishers = group_member(plan.tenant.readers_group), scope.publishers(plan.name)
            yield _Resident(key, (readers,), plan.status, by_group, plan.where, publishers=publishers)
    for entry in spec.roster or ():
        if scope.crossings.writes_to((spec.name, entry.key)):
            scope.refuse(spec, "roster", f"a crossing would write to {entry.key!r}", "No one but loaders may write.")
        members = scope.crossings.admitted((spec.name, entry.key), "read", entry.members)
        status = "purging" if scope.status(spec) == "purging" else entry.status
        yield _Resident(entry.key, members, status, spec.membership == "groups", entry.where)


def _synthetic_residents(spec: RowPoolSpec, plans: list[ComponentPlan], real: list[_Resident]) -> list[_Resident]:
    """Where the filter knows both groups and the mapping table, one enters by each."""
    by_group = (spec.membership != "mapping", not _has_mapping(spec, real))
    return [
        _Resident(key, (group_member(plan.groups[0].name),), plan.status, grouped, plan.where, synthetic=True)
        for plan, key, grouped in zip(plans, canary_keys(spec), by_group, strict=True)
    ]


def _has_mapping(spec: RowPoolSpec, residents: list[_Resident]) -> bool:
    if spec.membership:
        return spec.membership == "mapping"
    return spec.roster is not None or not all(resident.by_group for resident in residents)


def _plan_membership(
    scope: Scope, spec: RowPoolSpec, residents: list[_Resident], catalog: str, maintenance: str
) -> PoolPlan:
    seen: dict[str, _Resident] = {}
    for resident in residents:
        first = seen.setdefault(folded(resident.key), resident)
        if first is not resident and resident.synthetic:
            what = f"the key {first.key!r} is reserved for the pool's canary rows"
            scope.problems.append(Problem(first.where, what, "Give the tenant another key."))
        elif first is not resident:
            what = f"the key {resident.key!r} is, but for case, spaces or Unicode form, that of {first.where}"
            scope.problems.append(Problem(resident.where, what, "Give each tenant a key of its own."))
        if resident.by_group and not is_id(resident.key):
            what = f"the key {resident.key!r} cannot be part of a group's name"
            scope.problems.append(Problem(resident.where, what, "Remove the pool's membership='groups'."))
    mapped = [resident for resident in residents if not resident.by_group]
    roster = None
    if spec.roster is not None:
        roster = tuple(
            RosterTenant(entry.key, scope.crossings.own((spec.name, entry.key), entry.members), entry.status)
            for entry in spec.roster
        )
    return PoolPlan(
        key_column=spec.key_column,
        key_type=key_type_of(spec.tables, spec.key_column),
        key_group_prefix=names.key_group_prefix(spec.name, scope.environment),
        group_keys=tuple(sorted(r.key for r in residents if r.by_group and is_id(r.key))),
        maintenance_group=maintenance,
        mapping_table=f"{catalog}.{names.GOVERNANCE_SCHEMA}.{names.MAPPING_TABLE}" if mapped else None,
        mapping_rows=tuple(MappingRow(r.key, member, r.status == "active") for r in mapped for member in r.viewers),
        roster=roster,
        confirm_removals=spec.confirm_removals,
        probe=spec.probe,
    )


def _mapping_table(pool: PoolPlan) -> Iterator[TablePlan]:
    if pool.mapping_table:
        columns = {"tenant_key": pool.key_type, "principal": "string", "is_group": "boolean", "active": "boolean"}
        # Its rows come from the declaration, so dropping it loses nothing.
        yield TablePlan(pool.mapping_table, tuple(columns.items()), purging=True)
