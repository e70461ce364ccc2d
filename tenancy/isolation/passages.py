"""The answer for one ordered pair, worked out when it is asked for."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from tenancy.isolation.estate import Ref
from tenancy.isolation.exposure import Exposure
from tenancy.isolation.findings import Finding, Passage, Route
from tenancy.isolation.ownership import Crossing, Party
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey

MOST_ROUTES = 10


class LazyPassages:
    def __init__(self, survey: Survey, leaks: Sequence[Exposure], findings: Sequence[Finding]) -> None:
        """`findings` are those that do not come from `leaks`."""
        self._survey = survey
        self._unverified = any(finding.severity == "unverified" for finding in findings)
        self._leaks: dict[str, list[Exposure]] = defaultdict(list)
        for leak in leaks:
            self._leaks[leak.grantee].append(leak)
        violations = [finding for finding in findings if finding.severity == "violation"]
        self._between_environments = [finding for finding in violations if finding.source_environment]
        self._by_role = [finding for finding in violations if finding.rule == Rule.ROLE_REACH.id]
        self._open_storage = {
            (finding.target, finding.environment)
            for finding in violations
            if finding.rule in (Rule.BUCKET_OPEN.id, Rule.ROLE_TRUST.id, Rule.FOREIGN_STORAGE.id)
        }
        self._entrances: dict[str, set[str]] = {}

    def of_tenants(self, source: str, target: str, environment: str | None) -> Passage:
        for name in (source, target):
            if name not in self._tenants:
                raise KeyError(f"{name!r} is not a tenant")
        targets = [party for party in self._tenants[target] if environment in (None, party.environment)]
        if not targets or source == target:
            raise KeyError(f"{target!r} is not a tenant other than {source!r} in {environment or 'any environment'}")
        holders = {(holder.name, party.environment) for party in targets for holder in (party, party.pool or party)}
        routes, blocked = self._follow(self._survey.standings.actors_by_tenant.get(source, ()), targets)
        routes += [f.route for f in self._by_role if f.source == source and (f.target, f.environment) in holders]
        crossings = tuple(c for c in self._crossings.get((source, target), ()) if c.to in targets)
        if routes:
            return Passage(source, target, "yes", tuple(routes[:MOST_ROUTES]), crossings)
        # Storage that is open to someone is open to whoever that is, which the estate does not tell.
        unknown = self._unverified or not holders.isdisjoint(self._open_storage)
        if crossings:
            return Passage(source, target, "unknown" if unknown else "declared", crossings=crossings)
        barriers = [*blocked, *(barrier for party in targets for barrier in self._barriers(source, party))]
        return Passage(source, target, "unknown" if unknown else "no", barriers=tuple(dict.fromkeys(barriers)))

    def of_environments(self, source: str, target: str) -> Passage:
        if source == target:
            raise KeyError(f"{target!r} is not an environment other than {source!r}")
        targets = [party for party in self._survey.ownership.parties.values() if party.environment == target]
        routes, blocked = self._follow(self._survey.standings.actors_by_environment.get(source, ()), targets)
        for finding in self._between_environments:
            if (finding.source_environment, finding.environment) == (source, target):
                if finding.barrier:
                    blocked.append(finding.barrier)
                else:
                    routes.append(finding.route)
        if routes:
            return Passage(source, target, "yes", tuple(routes[:MOST_ROUTES]))
        barriers = [
            f"no workspace of {source} is bound to a catalog, location or credential of {target}",
            *(blocked or [f"no service principal of {source} has a privilege in {target}"]),
        ]
        if any(folder.party.environment == target for folder in self._survey.ownership.folders):
            barriers.append(f"no IAM role of {source} reaches the storage of {target}")
        unknown = self._unverified or any(environment == target for _, environment in self._open_storage)
        return Passage(source, target, "unknown" if unknown else "no", barriers=tuple(dict.fromkeys(barriers)))

    def _follow(self, actors: Iterable[str], targets: list[Party]) -> tuple[list[Route], list[str]]:
        """The open routes from the actors to the targets, and what blocks the others."""
        survey, wanted = self._survey, dict.fromkeys(targets)
        routes: dict[Route, None] = {}
        blocked: dict[str, None] = {}
        for actor in actors if self._leaks else ():
            for leak in (leak for name in survey.reach.identities(actor) for leak in self._leaks.get(name, ())):
                fewer, more = sorted((wanted, leak.stake.parties), key=len)
                for party in fewer:
                    if party in more and leak.offence(survey, actor, party):
                        if not (barrier := leak.blocked(survey, actor, party)):
                            routes[*survey.reach.path(actor, leak.grantee), *leak.steps] = None
                            break
                        blocked[barrier] = None
            if len(routes) >= MOST_ROUTES:
                break
        return list(routes), list(blocked)[:MOST_ROUTES]

    def _barriers(self, source: str, party: Party) -> Iterator[str]:
        """What stands between a tenant that has no route and the party, outermost first."""
        survey, in_rows = self._survey, party.key is not None
        holder = party.pool if party.pool and in_rows else party
        entered = [survey.estate.workspaces[workspace_id] for workspace_id in self._workspaces(source)]
        granted = any(
            party in leak.stake.parties
            for actor in (survey.standings.actors_by_tenant.get(source, ()) if self._leaks else ())
            for name in survey.reach.identities(actor)
            for leak in self._leaks.get(name, ())
        )
        for held in self._held.get(holder, ()):
            if entered and all(workspace.metastore != held.metastore for workspace in entered):
                yield f"metastore: {held.lineage[0]} is in a metastore that no workspace of {source} is on"
            elif not any(survey.reach.sees(workspace, held) for workspace in entered):
                yield f"binding: {held.lineage[0]} is bound to no workspace that {source} can enter"
            if in_rows and not granted:
                yield f"row filter: every table in {held} hides the rows of {party.name} from {source}"
            elif not granted:
                yield f"grants: {source} has no privilege on {held}"
        if party in self._with_storage and (party.name, party.environment) not in self._open_storage:
            yield f"storage: the bucket policy of {party} admits no role of {source}"

    def _workspaces(self, tenant: str) -> set[str]:
        if tenant not in self._entrances:
            reach, actors = self._survey.reach, self._survey.standings.actors_by_tenant.get(tenant, ())
            self._entrances[tenant] = {workspace.id for actor in actors for workspace in reach.entered_by(actor)}
        return self._entrances[tenant]

    @cached_property
    def _tenants(self) -> Mapping[str, list[Party]]:
        tenants = defaultdict(list)
        for party in self._survey.ownership.of_kind("tenant"):
            tenants[party.name].append(party)
        return tenants

    @cached_property
    def _held(self) -> Mapping[Party, list[Ref]]:
        held = defaultdict(list)
        for ref in self._survey.estate.securables:
            if ref.in_catalog and (party := self._survey.ownership.holdings.get(ref.name)):
                held[party].append(ref)
        return held

    @cached_property
    def _with_storage(self) -> set[Party]:
        return {
            folder.party for folder in self._survey.ownership.folders if folder.bucket in self._survey.estate.buckets
        }

    @cached_property
    def _crossings(self) -> Mapping[tuple[str, str], list[Crossing]]:
        crossings = defaultdict(list)
        for crossing in self._survey.ownership.crossings:
            if not crossing.expired and crossing.to.status == "active":
                among = self._survey.standings.tenants_among
                for tenant in {tenant for member in crossing.members for tenant in among(member)}:
                    crossings[tenant, crossing.to.name].append(crossing)
        return crossings
