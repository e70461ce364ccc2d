"""What a workspace exposes apart from Unity Catalog: its entrance, its admins, and the objects in it."""

from collections.abc import Iterable, Iterator

from tenancy.isolation.estate import Workspace, WorkspaceObject, is_person
from tenancy.isolation.exposure import Exposure
from tenancy.isolation.findings import Finding
from tenancy.isolation.holdings import Stake
from tenancy.isolation.ownership import Party
from tenancy.isolation.privileges import Level
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey

_CREATES_COMPUTE = frozenset({"allow-cluster-create", "allow-instance-pool-create"})


def workspace_exposures(survey: Survey) -> Iterator[Exposure]:
    for workspace, host in _declared(survey):
        subject = f"workspace {workspace.name}"
        alone = survey.holdings.alone(host)
        for user in sorted(workspace.users):
            yield Exposure(user, alone, Level.BROWSE, subject, (f"user of {subject}",), rule=Rule.FOREIGN_WORKSPACE)
        # An admin reads every query, and can run jobs as the workspace's other principals.
        everyone = alone if host.kind == "tenant" else Stake([*_tenants(survey, workspace.users, host), host])
        for admin in sorted(workspace.admins):
            yield Exposure(admin, everyone, Level.MANAGE, subject, (f"admin of {subject}",), rule=Rule.TENANT_ADMIN)
        for shared in workspace.objects:
            yield from _through_object(survey, shared, workspace, host)


def _through_object(survey: Survey, shared: WorkspaceObject, workspace: Workspace, host: Party) -> Iterator[Exposure]:
    prying = {holder: levels for holder, held in shared.permissions.items() if (levels := held - _private(shared))}
    if not prying:
        return
    users = [host] if host.kind == "tenant" else _tenants(survey, shared.permissions, host)
    if users:
        stake, subject = Stake(users), f"{shared.kind.replace('_', ' ')} {shared.name} in workspace {workspace.name}"

        def barrier(actor: str, party: Party) -> str | None:
            enters = not (workspace.users | workspace.admins).isdisjoint(survey.reach.identities(actor))
            return None if enters else f"{survey.reach.label(actor)} cannot enter workspace {workspace.name}"

        for holder, levels in prying.items():
            steps = (f"{', '.join(sorted(levels))} on {subject}",)
            yield Exposure(holder, stake, Level.READ, subject, steps, barrier, Rule.WORKSPACE_OBJECT)


def _private(shared: WorkspaceObject) -> set[str]:
    """The permission levels that show nothing of what others do with the object."""
    if shared.kind in ("warehouse", "instance_profile"):
        return {"CAN_USE"}
    return {"CAN_ATTACH_TO", "CAN_RESTART"} if shared.kind == "cluster" and shared.separates_users else set()


def _tenants(survey: Survey, principals: Iterable[str], host: Party) -> list[Party]:
    names = (name for principal in sorted(principals) for name in survey.standings.tenants_among(principal))
    return list(filter(None, (survey.ownership.parties.get((name, host.environment)) for name in names)))


def workspace_findings(survey: Survey) -> Iterator[Finding]:
    for workspace, host in _declared(survey):
        subject = f"workspace {workspace.name}"
        for workload in workspace.objects:
            if workload.run_as and is_person(workload.run_as):
                name = f"{workload.kind} {workload.name}"
                yield Rule.RUNS_AS_PERSON.finding(name, f"{name} in {subject} runs as {workload.run_as}", host)
        if host.kind == "tenant":
            for admin in sorted(workspace.admins):
                actor = survey.standings.tenants_among(admin).get(host.name)
                if actor and admin not in survey.standings.trusted_principals:
                    route = (*survey.reach.path(actor, admin), f"admin of {subject}")
                    yield Rule.OWN_WORKSPACE_ADMIN.finding(subject, f"{route[0]} administers {subject}", host, route)
        else:
            yield from _left_open(survey, workspace, host)
    metastores = {workspace.metastore for workspace, _ in _declared(survey)} - {None}
    for workspace in survey.estate.workspaces.values():
        if workspace.id not in survey.ownership.workspaces and workspace.metastore in metastores:
            subject = f"workspace {workspace.name}"
            yield Rule.UNDECLARED.finding(subject, f"{subject} is on the tenants' metastore, but is not declared")


def _left_open(survey: Survey, workspace: Workspace, host: Party) -> Iterator[Finding]:
    subject = f"workspace {workspace.name}"
    creators = {who: held & _CREATES_COMPUTE for who, held in workspace.entitlements.items() if held & _CREATES_COMPUTE}
    if not (workspace.legacy_access or creators) or len(set(_tenants(survey, workspace.users, host))) < 2:
        return
    if workspace.legacy_access:
        message = f"tenants can pass data to one another through the Hive metastore or DBFS root of {subject}"
        yield Rule.WORKSPACE_DEFAULTS.finding(subject, message, host)
    for holder, entitlements in creators.items():
        for tenant, actor in list(survey.standings.tenants_among(holder).items())[:1]:
            route = (*survey.reach.path(actor, holder), f"{', '.join(sorted(entitlements))} in {subject}")
            message = f"{route[0]} of tenant {tenant} can create compute in {subject}"
            yield Rule.WORKSPACE_DEFAULTS.finding(subject, message, host, route, source=tenant)


def _declared(survey: Survey) -> Iterator[tuple[Workspace, Party]]:
    """Each workspace with the tenant or environment that it serves. No other may be bound to anything of theirs."""
    hosts = survey.ownership.workspaces
    return (
        (workspace, hosts[workspace.id]) for workspace in survey.estate.workspaces.values() if workspace.id in hosts
    )
