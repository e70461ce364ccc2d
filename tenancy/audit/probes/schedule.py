"""Who tries what against whom. Unless all pairs are asked for, the number of pairs is linear in that of tenants."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, product, zip_longest

from tenancy.audit.probes.proof import Action, ExpectedAccess
from tenancy.audit.probes.subjects import Canary, Environment, Subject, Workspace
from tenancy.model.plan import CrossingPlan

Pair = tuple[Subject, Subject]
"""A prober and its target."""

_ACTIONS: tuple[Action, ...] = ("read", "write")


@dataclass(frozen=True)
class Attempt:
    prober: Subject
    target: Subject
    canary: Canary
    action: Action
    workspace: Workspace

    @property
    def statement(self) -> str:
        return self.canary.select if self.action == "read" else self.canary.insert()


def schedule(own: Environment, others: Sequence[Environment], all_pairs: bool) -> list[Attempt]:
    within, across = (_all_pairs, _all_pairs) if all_pairs else (_sample_within, _sample_across)
    pairs = chain(within(own, own), *(chain(across(own, other), across(other, own)) for other in others))
    return [attempt for pair in dict.fromkeys(pairs) for attempt in _attempts(*pair)]


def expected_access(own: Environment, others: Sequence[Environment]) -> Iterator[ExpectedAccess]:
    for source, destination in [(own, own), *((own, other) for other in others), *((other, own) for other in others)]:
        visited = [target for target in _targets(destination) if target.crossings]
        for prober, target, action in product(source.tenants, visited, _ACTIONS):
            if prober is not target and (crossing := _crossing(prober, target, action)):
                yield ExpectedAccess(prober.party, target.party, action, crossing.reason)


def _attempts(prober: Subject, target: Subject) -> Iterator[Attempt]:
    workspaces = dict.fromkeys([prober.workspace, target.workspace])
    for canary, action, workspace in product(target.canaries, _ACTIONS, workspaces):
        if _is_forbidden(prober, target, action) and not (canary.view_of and action == "write"):
            yield Attempt(prober, target, canary, action, workspace)


def _is_forbidden(prober: Subject, target: Subject, action: Action) -> bool:
    shared_with_it = target.party.kind == "shared" and prober.party.environment == target.party.environment
    return not (prober is target or (shared_with_it and action == "read") or _crossing(prober, target, action))


def _crossing(prober: Subject, target: Subject, action: Action) -> CrossingPlan | None:
    allowing = (crossing for crossing in target.crossings if crossing.access in (action, "write"))
    return next((crossing for crossing in allowing if prober.aliases.intersection(crossing.members)), None)


def _all_pairs(source: Environment, destination: Environment) -> Iterator[Pair]:
    return product(source.tenants, _targets(destination))


def _sample_within(environment: Environment, _: Environment) -> Iterator[Pair]:
    strategies = _grouped(environment.tenants, lambda tenant: tenant.party.kind)
    mixed = [tenant for row in zip_longest(*strategies) for tenant in row if tenant]
    yield from _ring(mixed, mixed)
    yield from _one_prober_each(mixed, environment.catalogs)
    # Neighbours in a pool have the thinnest wall between them, and a mixed ring seldom makes them meet.
    for pool in _grouped([tenant for tenant in mixed if tenant.pool], lambda tenant: tenant.pool):
        yield from _ring(pool, pool)
        # Only synthetic tenants have rows in a pool's own tables, so each neighbour must try one of them.
        yield from _one_target_each(pool, [t for t in pool if t.party.synthetic and t.party.kind == "rows"])
    for probers, targets in product(strategies, strategies):
        yield from _one_target_each(probers[:1], targets)


def _sample_across(source: Environment, destination: Environment) -> Iterator[Pair]:
    # The likeliest mistake is to let a tenant's dev identity into its prod data.
    namesakes = {target.party.name: target for target in destination.tenants}
    yield from ((prober, namesakes[prober.party.name]) for prober in source.tenants if prober.party.name in namesakes)
    yield from _ring(source.tenants, _targets(destination))


def _ring(probers: Sequence[Subject], targets: Sequence[Subject]) -> Iterator[Pair]:
    yield from _one_target_each(probers, targets)
    yield from _one_prober_each(probers, targets)


def _one_target_each(probers: Sequence[Subject], targets: Sequence[Subject]) -> Iterator[Pair]:
    for position, prober in enumerate(probers):
        yield from _until_apart((prober, targets[(position + step) % len(targets)]) for step in range(len(targets)))


def _one_prober_each(probers: Sequence[Subject], targets: Sequence[Subject]) -> Iterator[Pair]:
    for position, target in enumerate(targets):
        yield from _until_apart((probers[(position - step) % len(probers)], target) for step in range(len(probers)))


def _until_apart(candidates: Iterable[Pair]) -> Iterator[Pair]:
    """A pair that a crossing joins cannot show a barrier to reading, so the search goes on past it."""
    for prober, target in candidates:
        if prober is not target:
            yield prober, target
            if not _crossing(prober, target, "read"):
                return


def _targets(environment: Environment) -> list[Subject]:
    return [*environment.tenants, *environment.catalogs]


def _grouped(tenants: Iterable[Subject], key: Callable[[Subject], object]) -> list[list[Subject]]:
    groups = defaultdict(list)
    for tenant in tenants:
        groups[key(tenant)].append(tenant)
    return list(groups.values())
