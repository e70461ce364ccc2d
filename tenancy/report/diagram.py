"""An environment's workspaces, catalogs and buckets as boxes and lines. In a crowded one, like is drawn with like."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass, field

from tenancy.isolation.estate import Binding, Estate, Securable
from tenancy.isolation.ownership import Ownership, Party
from tenancy.report.text import count, some

MOST_BOXES = 14
"""In one column, before they are bundled."""
_EVERY_WORKSPACE = "Every workspace"
_PURPOSES = {"shared": "read by every tenant", "internal": "internal", "row_pool": "row pool", "tenant": "tenant {}"}


@dataclass(frozen=True)
class Box:
    label: str
    detail: str
    row: float
    violated: bool = False


@dataclass(frozen=True)
class Diagram:
    environment: str
    workspaces: list[Box]
    catalogs: list[Box]
    buckets: list[Box]
    bindings: list[tuple[Box, Box, Binding]]
    storage: list[tuple[Box, Box]]

    @property
    def rows(self) -> float:
        return max((box.row for box in (*self.workspaces, *self.catalogs, *self.buckets)), default=0) + 1


@dataclass
class _Bundle:
    """What one box stands for."""

    details: dict[str, str] = field(default_factory=dict)
    """By name."""
    catalogs: dict[Hashable, Binding] = field(default_factory=dict)
    """The bundles to which it is joined."""
    violated: bool = False

    def box(self, noun: str, row: float) -> Box:
        if len(self.details) == 1:
            return Box(*next(iter(self.details.items())), row, self.violated)
        return Box(count(len(self.details), noun), some(sorted(self.details), 1), row, self.violated)


def diagram(estate: Estate, ownership: Ownership, environment: str, violated: Collection[str]) -> Diagram:
    """`violated` holds the subjects of the violations."""
    held = sorted(_catalogs(estate, ownership, environment), key=lambda it: (it[1].kind == "tenant", it[0].ref.name))
    buckets_of = _buckets_by_catalog(estate)
    stored_in = {bucket for catalog, _ in held for bucket in buckets_of[catalog.ref.name]}
    open_buckets = {_bucket(subject) for subject in violated if subject.startswith("s3://")}
    pools = {tenant.pool for tenant in ownership.of_kind("tenant")}
    crowded = max(len(held), len(stored_in)) > MOST_BOXES
    dedicated = {id for id, party in ownership.workspaces.items() if party.kind == "tenant"} if crowded else set()
    workspaces, catalogs, buckets = (defaultdict[Hashable, _Bundle](_Bundle) for _ in range(3))

    def workspace_key(id: str) -> Hashable:
        return ("dedicated", ownership.workspaces[id].environment) if id in dedicated else id

    for catalog, party in held:
        name, is_violated = catalog.ref.name, str(catalog.ref) in violated
        bindings: dict[str, Binding] = catalog.bindings if catalog.isolated else {_EVERY_WORKSPACE: "read_write"}
        likeness = frozenset((workspace_key(id), binding) for id, binding in bindings.items()), is_violated
        key = likeness if crowded and party.kind == "tenant" else name
        purpose = "schema pool" if party.kind == "internal" and party in pools else _PURPOSES[party.kind]
        catalogs[key].details[name] = purpose.format(party.name)
        catalogs[key].violated = is_violated
        for id, binding in sorted(bindings.items()):
            workspace = workspaces[workspace_key(id)]
            workspace.details[estate.workspaces[id].name if id in estate.workspaces else id] = _use(ownership, id)
            workspace.catalogs[key] = binding
        for bucket_name, holder in sorted(buckets_of[name].items()):
            is_open = bucket_name in open_buckets
            bucket = buckets[(key, is_open) if crowded else bucket_name]
            bucket.details[bucket_name] = f"holds {holder}"
            bucket.catalogs[key], bucket.violated = "read_write", is_open
    return _laid_out(environment, list(workspaces.values()), catalogs, list(buckets.values()))


def _laid_out(
    environment: str, workspaces: list[_Bundle], catalogs: dict[Hashable, _Bundle], buckets: list[_Bundle]
) -> Diagram:
    middle, row = {}, 0
    # Catalogs that share their workspaces are neighbours, so that few lines cross.
    for key in sorted(catalogs, key=lambda key: [w.catalogs.get(key) != "read_write" for w in workspaces]):
        height = max(1, sum(key in bucket.catalogs for bucket in buckets))
        middle[key] = catalogs[key].box("catalog", row + (height - 1) / 2)
        row += height

    def column(bundles: list[_Bundle], noun: str) -> Iterator[tuple[Box, _Bundle]]:
        def centre(bundle: _Bundle) -> float:
            own = [key for key, binding in bundle.catalogs.items() if binding == "read_write"] or bundle.catalogs
            return sum(middle[key].row for key in own) / len(own)

        free = 0.0
        for bundle in sorted(bundles, key=centre):
            box = bundle.box(noun, max(free, centre(bundle)) if noun == "workspace" else free)
            free = box.row + 1
            yield box, bundle

    left, right = list(column(workspaces, "workspace")), list(column(buckets, "bucket"))
    return Diagram(
        environment,
        [box for box, _ in left],
        list(middle.values()),
        [box for box, _ in right],
        [(box, middle[key], binding) for box, bundle in left for key, binding in bundle.catalogs.items()],
        [(middle[key], box) for box, bundle in right for key in bundle.catalogs],
    )


def _catalogs(estate: Estate, ownership: Ownership, environment: str) -> Iterator[tuple[Securable, Party]]:
    for ref, catalog in estate.securables.items():
        if ref.kind == "catalog" and (party := ownership.holder(ref.name)) and party.environment == environment:
            yield catalog, party


def _buckets_by_catalog(estate: Estate) -> dict[str, dict[str, str]]:
    """With the outermost thing that each bucket holds."""
    buckets: dict[str, dict[str, str]] = defaultdict(dict)
    stored = (securable for securable in estate.securables.values() if securable.ref.in_catalog)
    for name, url in sorted((securable.ref.name, securable.url) for securable in stored if securable.url):
        buckets[name.partition(".")[0]].setdefault(_bucket(url), name)
    return buckets


def _bucket(url: str) -> str:
    return url.rpartition("://")[2].partition("/")[0]


def _use(ownership: Ownership, workspace_id: str) -> str:
    if (party := ownership.workspaces.get(workspace_id)) is None:
        return "of its metastore" if workspace_id == _EVERY_WORKSPACE else "not declared"
    return f"dedicated to {party}" if party.kind == "tenant" else f"shared in {party}"
