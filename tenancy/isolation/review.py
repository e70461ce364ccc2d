"""Everyone's access as rows: for an access review, and for what a change gives and takes away."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from tenancy.isolation.estate import Estate
from tenancy.isolation.explain import Access, Explainer
from tenancy.isolation.ownership import Ownership


@dataclass(frozen=True, order=True)
class AccessChange:
    change: Literal["gains", "loses"]
    object: str
    """Such as "schema acme_prod.gold", or "table pool_prod.gold.orders (key 'hooli')"."""
    access: str
    principals: tuple[str, ...]


def access_review(estate: Estate, ownership: Ownership) -> Iterator[Access]:
    """A row for each principal and each grant or ownership that it has on what is declared, blocked ones included.

    A grant is listed where it was made, and not again for everything that inherits it.
    """
    explainer = Explainer(estate, ownership)
    for ref, securable in estate.securables.items():
        if explainer.survey.holdings.stake(ref):
            yield from explainer.admins(ref) if ref.kind == "metastore" else explainer.granted_on(securable, ref)


def access_changes(before: tuple[Estate, Ownership], after: tuple[Estate, Ownership]) -> list[AccessChange]:
    """Compares what principals can do, so a route that merely runs through another group is no change."""
    old, new = _open_access(*before), _open_access(*after)
    changes = []
    for subject in old.keys() | new.keys():
        had, has = old.get(subject, set()), new.get(subject, set())
        if gained := has - had:
            changes.append(AccessChange("gains", *subject, tuple(sorted(gained))))
        if lost := had - has:
            changes.append(AccessChange("loses", *subject, tuple(sorted(lost))))
    return sorted(changes)


def _open_access(estate: Estate, ownership: Ownership) -> dict[tuple[str, str], set[str]]:
    principals = defaultdict(set)
    for access in access_review(estate, ownership):
        if access.barrier is None:
            for rows in [""] if access.keys is None else [f" (key {key!r})" for key in access.keys]:
                principals[f"{access.object}{rows}", access.access].add(access.principal)
    return principals
