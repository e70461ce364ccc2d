"""Picking one of an environment's own catalogs from its stack's outputs."""

from collections.abc import Mapping
from typing import Any

from tenancy.model.problems import Problem, Refused, suggest

Outputs = Mapping[str, Any]


def is_shared(catalog: Outputs) -> bool:
    """A SharedCatalog is read through an access group, where EnvironmentCatalogs have readers."""
    return "access" in catalog["groups"]


def environment_catalog(environment: str, outputs: Outputs, chosen: str | None) -> Outputs | None:
    """The outputs of the EnvironmentCatalogs called `chosen`, else of the only one. None if there is none to pick."""
    own: dict[str, Outputs] = {name: each for name, each in outputs["catalogs"].items() if not is_shared(each)}
    if chosen is None:
        if len(own) > 1:
            what = f"it has {len(own)} EnvironmentCatalogs"
            raise Refused([Problem(f"stack {environment}", what, f"Give --catalog one of: {', '.join(sorted(own))}.")])
        return next(iter(own.values()), None)
    for name, each in own.items():
        if chosen.lower() in (name, each["catalog"]):
            return each
    raise Refused(
        [Problem("--catalog", f"{chosen!r} is no EnvironmentCatalogs of {environment}", suggest(chosen, own))]
    )
