"""Access across a boundary that is intended."""

from collections.abc import Iterable
from datetime import date
from typing import Literal, TypedDict, Unpack

from tenancy.components.catalogs import EnvironmentCatalogs
from tenancy.components.component import Component
from tenancy.components.environment import Environment
from tenancy.components.pools import RowPool
from tenancy.components.tenant import Tenant
from tenancy.model.declaration import call_site
from tenancy.model.fields import as_tuple
from tenancy.model.people import Group
from tenancy.model.program import Declared
from tenancy.model.specs import CrossingSpec

Visitor = str | Group | Tenant


class CrossingOptions(TypedDict, total=False):
    to: Tenant | EnvironmentCatalogs | RowPool | str
    reason: str
    expires: date | str
    """Its last day, in UTC. The first update after it takes the access away."""
    access: Literal["read", "write"]
    key: object
    """Picks a tenant on the roster, when `to` is a RowPool."""
    environments: str | Iterable[str]


class Crossing:
    """Makes `who` readers (or writers) of `to`, and lists that in every report. `to` and `reason` are required."""

    def __init__(self, who: Visitor | Iterable[Visitor], **options: Unpack[CrossingOptions]) -> None:
        visitors = as_tuple(who)
        target = {"to": to.name} if isinstance(to := options.get("to"), Component) else {}
        arguments = {
            "people": [visitor for visitor in visitors if not isinstance(visitor, Tenant)],
            "tenants": tuple(visitor.name for visitor in visitors if isinstance(visitor, Tenant)),
            **options,
            **target,
        }
        Environment.current().declare(Declared(CrossingSpec, f"{call_site()}, Crossing", arguments))
