"""Rules about a securable itself, whoever has access: its bindings, its owner, its storage, and the commons."""

from collections.abc import Iterator

from tenancy.isolation.estate import Ref, Securable, is_person
from tenancy.isolation.findings import Finding
from tenancy.isolation.holdings import Stake, is_built_in
from tenancy.isolation.ownership import Party
from tenancy.isolation.privileges import Level, holders, level_of, step
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey

_BINDABLE = ("catalog", "external_location", "storage_credential")
_DATABRICKS_CATALOGS = ("system", "samples")
_PUBLIC_SYSTEM_SCHEMAS = ("system.ai", "system.builtin")
_HARMLESS_ON_METASTORE = frozenset({"USE_MARKETPLACE_ASSETS"})


def securable_findings(survey: Survey) -> Iterator[Finding]:
    dedicated = {party for party in survey.ownership.workspaces.values() if party.kind != "environment"}
    for ref, securable in survey.estate.securables.items():
        if is_built_in(ref):
            continue
        if securable.url and ref.in_catalog:
            yield from _stored_elsewhere(survey, securable, securable.url)
        if (stake := survey.holdings.stake(ref)) is None:
            yield from _undeclared(survey, securable)
        elif ref.kind == "metastore":
            yield from _metastore_privileges(survey, securable, stake)
        else:
            holder = survey.holdings.holder(ref) or stake.heads[0]
            if ref.kind in _BINDABLE:
                yield from _bindings(survey, securable, stake, dedicated)
            if securable.owner and is_person(securable.owner):
                is_boundary = ref.kind in _BINDABLE or holder.kind == "row_pool"
                rule = Rule.PERSON_OWNS_BOUNDARY if is_boundary else Rule.PERSON_OWNS_DATA
                yield rule.finding(ref, f"{ref} is owned by {securable.owner}", holder)


def _bindings(survey: Survey, securable: Securable, stake: Stake, dedicated: set[Party]) -> Iterator[Finding]:
    ref, ownership = securable.ref, survey.ownership
    workspaces = survey.estate.workspaces
    if securable.isolated:
        seen_from, how = sorted(securable.bindings), "is bound to"
    else:
        seen_from, how = [ws.id for ws in workspaces.values() if ws.metastore == ref.metastore], "is open to"
    by_environment = {head.environment: head for head in stake.heads}
    reported = set()
    for workspace_id in seen_from:
        name = f"workspace {workspaces[workspace_id].name if workspace_id in workspaces else workspace_id}"
        host, route = ownership.workspaces.get(workspace_id), (name, f"{ref}, which {how} it")
        for environment, party in by_environment.items() if host else ():
            if host and host.environment != environment and (host.environment, environment) not in reported:
                reported.add((host.environment, environment))
                rule = Rule.CROSS_ENVIRONMENT if securable.isolated else Rule.OPEN_SECURABLE
                message = f"{ref} of {party} {how} {name} of {host.environment}"
                yield rule.finding(ref, message, party, route, source_environment=host.environment)
        in_place = host is None or host.environment in by_environment
        is_meant = host and (_may_serve(host, stake, dedicated) or _publishes(survey, securable, workspace_id))
        if securable.isolated and in_place and not is_meant:
            whose = "is not declared" if host is None else f"serves {host}"
            message = f"{ref} of {stake.heads[-1]} {how} {name}, which {whose}"
            yield Rule.FOREIGN_BINDING.finding(ref, message, stake.heads[-1], route)
    if not securable.isolated and not reported:
        message = f"{ref} of {stake.heads[-1]} is open to every present and future workspace of its metastore"
        yield Rule.OPEN_SECURABLE.finding(ref, message, stake.heads[-1])


def _may_serve(host: Party, stake: Stake, dedicated: set[Party]) -> bool:
    if host.kind != "environment":
        return host in stake.parties or all(head.kind == "shared" for head in stake.heads)
    return not dedicated.issuperset(stake.heads)


def _publishes(survey: Survey, catalog: Securable, workspace_id: str) -> bool:
    """Central analytics reads its views from its own workspace, to which their tables' catalog must be bound."""
    ownership = survey.ownership
    if (
        catalog.bindings.get(workspace_id) != "read_only"
        or ownership.workspaces[workspace_id] not in ownership.centrals
    ):
        return False
    return any(not each.expired and each.source.startswith(f"{catalog.ref.name}.") for each in ownership.agreements)


def _stored_elsewhere(survey: Survey, securable: Securable, url: str) -> Iterator[Finding]:
    ref, holdings = securable.ref, survey.holdings
    holder, around = holdings.holder(ref), holdings.holder(ref.lineage[0])
    for party in dict.fromkeys(holdings.in_folders(url)):
        if party is not holder and party is not around and not (holder and party is holder.pool):
            crosses = holder.environment if holder and holder.environment != party.environment else None
            message = f"{ref} is stored at {url}, in the storage of {party}"
            yield Rule.FOREIGN_STORAGE.finding(ref, message, party, (str(ref), url), source_environment=crosses)


def _metastore_privileges(survey: Survey, metastore: Securable, stake: Stake) -> Iterator[Finding]:
    if len({head.name for head in stake.heads}) == 1 and stake.heads[0].kind == "tenant":
        return
    for grantee, held in metastore.grants.items():
        # A tenant among the admins is a finding already.
        if (privileges := held - _HARMLESS_ON_METASTORE) and grantee not in survey.standings.trusted_principals:
            yield from _if_a_tenants(survey, Rule.METASTORE_PRIVILEGE, grantee, privileges, metastore)


def _undeclared(survey: Survey, securable: Securable) -> Iterator[Finding]:
    ref = securable.ref
    if ref.in_catalog and ref.lineage[0].name in _DATABRICKS_CATALOGS:
        if _describes_tenants(ref):
            for grantee, privileges in holders(securable):
                if level_of(privileges) >= Level.READ and privileges != {"EXECUTE"}:
                    yield from _if_a_tenants(survey, Rule.SYSTEM_TABLES, grantee, privileges, securable)
        return
    if survey.holdings.stake(Ref(ref.metastore, "metastore", ref.metastore)) is None:
        return
    if ref.kind in _BINDABLE and not securable.isolated:
        yield Rule.UNDECLARED.finding(ref, f"{ref} is not declared, and is open to every workspace")
    for grantee, privileges in holders(securable):
        if level_of(privileges) >= Level.WRITE:
            yield from _if_a_tenants(survey, Rule.UNDECLARED, grantee, privileges, securable)


def _describes_tenants(ref: Ref) -> bool:
    return ref.lineage[0].name == "system" and not any(outer.name in _PUBLIC_SYSTEM_SCHEMAS for outer in ref.lineage)


def _if_a_tenants(
    survey: Survey, rule: Rule, grantee: str, privileges: set[str], securable: Securable
) -> Iterator[Finding]:
    tenants = survey.standings.tenants_among(grantee)
    if tenants:
        tenant = min(tenants)
        route = (*survey.reach.path(tenants[tenant], grantee), step(privileges, securable))
        others = f" (and {len(tenants) - 1:,} more)" if len(tenants) > 1 else ""
        yield rule.finding(securable.ref, f"tenant {tenant}{others} has {route[-1]}", None, route, source=tenant)
