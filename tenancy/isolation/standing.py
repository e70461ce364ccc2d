"""Who each principal is to the tenants: whose own, trusted by whom, and visiting whom."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from tenancy.isolation.estate import ACCOUNT_USERS
from tenancy.isolation.holdings import Holdings, Stake
from tenancy.isolation.ownership import Crossing, Ownership, Party, Trust
from tenancy.isolation.reach import Reach


@dataclass(slots=True)
class Standing:
    listed: tuple[Party, ...]
    """Every party that names it."""
    homes: tuple[Party, ...]
    """Those of them that it belongs to."""
    tenants: tuple[str, ...]
    trusts: tuple[Trust, ...]
    """Those that count: a tenant's own principal can be trusted with that tenant only."""
    crossings: tuple[Crossing, ...]
    environment: str | None
    """The one that it must stay inside."""

    def is_trusted_with(self, stake: Stake) -> bool:
        return bool(self.trusts) and all(
            self.environment in (None, head.environment) and any(trust.covers(head) for trust in self.trusts)
            for head in stake.heads
        )

    @property
    def is_trusted_everywhere(self) -> bool:
        return not self.environment and any(not (trust.environment or trust.parties) for trust in self.trusts)


class Standings:
    def __init__(self, reach: Reach, ownership: Ownership, holdings: Holdings) -> None:
        self._reach, self._ownership = reach, ownership
        self.trusts = list(dict.fromkeys([*ownership.trusts, *_appointed(reach, holdings)]))
        self.trusted_principals = {trust.principal for trust in self.trusts}
        self._standings: dict[str, Standing] = {}
        self._tenants_among: dict[str, dict[str, str]] = {}
        self._listed: dict[str, list[Party]] = defaultdict(list)
        self._trusts: dict[str, list[Trust]] = defaultdict(list)
        self._crossings: dict[str, list[Crossing]] = defaultdict(list)
        for party in ownership.parties.values():
            for actor in self._own_actors(party):
                self._listed[actor].append(party)
        for trust in self.trusts:
            for actor in reach.actors(trust.principal):
                self._trusts[actor].append(trust)
        for crossing in ownership.crossings:
            for actor in {actor for member in crossing.members for actor in reach.actors(member)}:
                self._crossings[actor].append(crossing)
        self._environments = {
            actor: environment
            for principal, environment in ownership.service_principals.items()
            for actor in reach.actors(principal)
        }

    def of(self, actor: str) -> Standing:
        if actor not in self._standings:
            self._standings[actor] = self._settle(actor)
        return self._standings[actor]

    def tenants_among(self, principal: str) -> Mapping[str, str]:
        """The tenants that have what is granted to the principal, each with one of its actors that does."""
        if principal not in self._tenants_among:
            actors = reversed(self._reach.actors(principal))
            self._tenants_among[principal] = {tenant: actor for actor in actors for tenant in self.of(actor).tenants}
        return self._tenants_among[principal]

    @cached_property
    def actors_by_tenant(self) -> Mapping[str, list[str]]:
        actors = defaultdict(list)
        for actor in self._listed:
            for tenant in self.of(actor).tenants:
                actors[tenant].append(actor)
        return actors

    @cached_property
    def actors_by_environment(self) -> Mapping[str, list[str]]:
        actors = defaultdict(list)
        for actor in self._environments:
            if environment := self.of(actor).environment:
                actors[environment].append(actor)
        return actors

    def _own_actors(self, party: Party) -> Iterator[str]:
        for member in party.members:
            yield from (actor for actor in self._reach.actors(member) if actor != ACCOUNT_USERS)
        yield from filter(self._reach.is_empty_group, party.groups)

    def _settle(self, actor: str) -> Standing:
        listed = homes = tuple(self._listed.get(actor, ()))
        trusts, crossings = tuple(self._trusts.get(actor, ())), tuple(self._crossings.get(actor, ()))
        if crossings:
            # A crossing settles where someone belongs who is in two places: at the end from which it starts.
            elsewhere = tuple(home for home in homes if all(crossing.to is not home for crossing in crossings))
            homes = elsewhere if elsewhere or trusts else homes
        # Someone who moved on from a suspended tenant no longer belongs to it.
        homes = tuple([home for home in homes if home.status == "active" or home.kind != "tenant"]) or homes
        tenants = tuple({home.name: None for home in homes if home.kind == "tenant"})
        if tenants and trusts:
            trusts = tuple(trust for trust in trusts if len(tenants) == 1 and trust.parties == frozenset(tenants))
        environment = self._environments.get(actor)
        if any(trust.role in ("deployer", "admin") and not trust.environment for trust in trusts):
            environment = None
        return Standing(listed, homes, tenants, trusts, crossings, environment)


def _appointed(reach: Reach, holdings: Holdings) -> Iterator[Trust]:
    """Account and metastore admins can take anything, so every analysis has to trust them, and says so."""
    yield from (Trust(admin, "account admin") for admin in sorted(reach.estate.account_admins))
    for ref, metastore in reach.estate.securables.items():
        if ref.kind == "metastore" and metastore.owner and (stake := holdings.stake(ref)):
            for environment in sorted({head.environment for head in stake.heads}):
                names = frozenset(head.name for head in stake.heads if head.environment == environment)
                yield Trust(metastore.owner, "metastore admin", environment, names)
