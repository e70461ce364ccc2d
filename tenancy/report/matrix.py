"""Who reaches whom, as a grid that stays small: beyond a page's worth of tenants, like is grouped with like."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product

from tenancy.isolation.estate import Estate
from tenancy.isolation.findings import Analysis, Passage
from tenancy.isolation.ownership import Ownership, Party
from tenancy.isolation.survey import Survey
from tenancy.model.names import synthetic_tenant
from tenancy.report.text import count

MOST_ROWS = 16
MOST_SINGLED_OUT = 6
MOST_PAIRS_PER_CELL = 500
BARRIERS = {
    "metastore": "the data is in a metastore that none of the tenant's workspaces is on",
    "binding": "the catalog is bound to no workspace that the tenant can enter",
    "grants": "the tenant has no privilege on the data",
    "row filter": "every shared table hides the other's rows",
    "storage": "the bucket policy admits none of the tenant's roles",
}
"""By the words with which the analysis begins each barrier, outermost first."""
_WORST_FIRST = ("yes", "declared", "unknown", "no")

Pair = tuple[str, str]


@dataclass(frozen=True)
class Group:
    label: str
    boundary: str
    members: tuple[str, ...]


@dataclass(frozen=True)
class Cell:
    passage: Passage
    """Of the worst pair among those examined."""
    barriers: tuple[str, ...]
    """The kinds that all of them have."""
    pairs: int = 1
    examined: int = 1


@dataclass(frozen=True)
class Matrix:
    environment: str | None
    """None for the matrix of the environments themselves."""
    groups: tuple[Group, ...]
    cells: dict[tuple[int, int], Cell]
    """By the positions of the source and the target."""

    @property
    def grouped(self) -> bool:
        return any(len(group.members) > 1 for group in self.groups)


def tenants_of(ownership: Ownership, environment: str) -> list[str]:
    """Without the two that each pool has for the probes. The rules still judge those."""
    return sorted(
        tenant.name
        for tenant in ownership.of_kind("tenant")
        if tenant.environment == environment
        and not (tenant.pool and tenant.name in (synthetic_tenant(tenant.pool.name, number) for number in (1, 2)))
    )


def tenant_matrix(estate: Estate, ownership: Ownership, analysis: Analysis, environment: str) -> Matrix:
    tenants = tenants_of(ownership, environment)
    boundaries = _boundaries(estate, ownership, environment)
    if len(tenants) <= MOST_ROWS:
        notable, groups = [], [Group(name, boundaries[name], (name,)) for name in tenants]
    else:
        notable = list(dict.fromkeys(_notable_pairs(estate, ownership, analysis, environment)))
        named = [name for name in dict.fromkeys(name for pair in notable for name in pair) if name in tenants]
        groups = _grouped(tenants, boundaries, named[:MOST_SINGLED_OUT])

    position = {name: index for index, group in enumerate(groups) for name in group.members}
    notable_in = defaultdict(list)
    for source, target in notable:
        if source in position and target in position and source != target:
            notable_in[position[source], position[target]].append((source, target))
    cells = {}
    for (row, sources), (column, targets) in product(enumerate(groups), repeat=2):
        if total := len(sources.members) * (len(targets.members) - (row == column)):
            pairs = dict.fromkeys([*notable_in[row, column], *_pairs(sources.members, targets.members, total)])
            cells[row, column] = _cell([analysis.between(*pair, environment) for pair in pairs], total)
    return Matrix(environment, tuple(groups), cells)


def environment_matrix(analyses: Sequence[tuple[Analysis, str]]) -> Matrix:
    """Each analysis speaks for the pairs that include the environment that it was made for."""
    names = list(dict.fromkeys(name for analysis, _ in analyses for name in analysis.environments))
    cells = {}
    for (row, source), (column, target) in permutations(enumerate(names), 2):
        concerned = (a for a, name in analyses if name in (source, target) and {source, target} <= a.tenants.keys())
        if passages := [analysis.between(source, target) for analysis in concerned]:
            cells[row, column] = Cell(worst(passages), ())
    return Matrix(None, tuple(Group(name, "environment", (name,)) for name in names), cells)


def _boundaries(estate: Estate, ownership: Ownership, environment: str) -> dict[str, str]:
    dedicated = set(ownership.workspaces.values())
    common = (estate.workspaces.get(id) for id, party in ownership.workspaces.items() if party.kind == "environment")
    common_metastores = {workspace.metastore for workspace in common if workspace}
    homes = {ownership.holdings.get(ref.name): ref.metastore for ref in estate.securables if ref.kind == "catalog"}

    def boundary(tenant: Party) -> str:
        if tenant.pool:
            words = f"{'schema' if tenant.key is None else 'rows'} in {tenant.pool.name}"
        elif tenant not in homes:
            words = "no catalog of its own"
        else:
            words = "own metastore" if common_metastores and homes[tenant] not in common_metastores else "own catalog"
        notes = ["own workspace"] * (tenant in dedicated) + [tenant.status] * (tenant.status != "active")
        return ", ".join([words, *notes])

    return {party.name: boundary(party) for party in ownership.of_kind("tenant") if party.environment == environment}


def _notable_pairs(estate: Estate, ownership: Ownership, analysis: Analysis, environment: str) -> Iterator[Pair]:
    """The ends of each violation and crossing. An end need not be a tenant."""
    for finding in analysis.findings:
        if finding.severity == "violation" and finding.environment == environment:
            yield finding.source or "", finding.target or ""
    if crossings := [crossing for crossing in analysis.crossings if crossing.to.environment == environment]:
        tenants_among = Survey(estate, ownership).standings.tenants_among
        for crossing in crossings:
            sources = {source for member in crossing.members for source in tenants_among(member)}
            yield from ((source, crossing.to.name) for source in sorted(sources))


def _grouped(tenants: list[str], boundaries: dict[str, str], singled_out: list[str]) -> list[Group]:
    alike = defaultdict(list)
    for name in tenants:
        if name not in singled_out:
            alike[boundaries[name]].append(name)
    kinds = sorted(alike.items(), key=lambda kind: (-len(kind[1]), kind[0]))
    if len(kinds) > (room := MOST_ROWS - len(singled_out)):
        kinds[room - 1 :] = [("various", [name for _, names in kinds[room - 1 :] for name in names])]
    return [
        Group(names[0] if len(names) == 1 else count(len(names), "tenant"), boundary, tuple(names))
        for boundary, names in [*((boundaries[name], [name]) for name in singled_out), *kinds]
    ]


def _pairs(sources: Sequence[str], targets: Sequence[str], total: int) -> list[Pair]:
    """All of them, or else an even spread over both sides."""
    if total <= MOST_PAIRS_PER_CELL:
        return [(source, target) for source, target in product(sources, targets) if source != target]
    steps = min(MOST_PAIRS_PER_CELL, max(len(sources), len(targets)))
    # Each target is one place behind, so that within a group nobody is paired with itself.
    return [(sources[i * len(sources) // steps], targets[i * len(targets) // steps - 1]) for i in range(steps)]


def _cell(passages: list[Passage], total: int) -> Cell:
    kinds = [{barrier.partition(":")[0] for barrier in passage.barriers} for passage in passages]
    common = tuple(kind for kind in BARRIERS if all(kind in found for found in kinds))
    return Cell(worst(passages), common, total, len(passages))


def worst(passages: list[Passage]) -> Passage:
    return min(passages, key=lambda passage: _WORST_FIRST.index(passage.answer))
