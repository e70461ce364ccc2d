"""Which boundary to choose. It hangs on what a leak would cost; numbers and features can only rule options out."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from tenancy.model.vocabulary import NEEDS, PUBLISHED_QUOTAS, Need

LeakCost = Literal["regulatory", "high", "recoverable"]
Choice = Literal["metastore", "dedicated", "catalog", "schema", "rows"]

# Fewer tenants than this are cheap enough to separate properly, whatever a leak costs.
MANY_TENANTS = 300


@dataclass(frozen=True)
class Strategy:
    title: str
    costs: tuple[str, ...]
    lines: tuple[str, ...]
    per_environment: dict[str, int]
    """How much of each quota one tenant uses in one environment."""


_OWN_CATALOG = {"catalogs": 1, "storage_credentials": 1, "iam_roles": 1, "groups": 2, "principals": 1}
_MIGRATIONS = "Every schema change is applied once per tenant."

STRATEGIES: dict[Choice, Strategy] = {
    "metastore": Strategy(
        "A metastore per tenant",
        (
            "A platform per tenant: its own workspaces, and no shared catalog.",
            "Reports across tenants need data to be moved.",
            "An account has one metastore per region unless Databricks raises the limit.",
        ),
        ('Tenant("acme", env, isolation=OwnMetastore(region="eu-central-1"))',),
        {"workspaces": 1, "groups": 2, "iam_roles": 1},
    ),
    "dedicated": Strategy(
        "A catalog, workspace, key and AWS account per tenant",
        ("A workspace per tenant and environment.", "The metastore's admins can reach every tenant.", _MIGRATIONS),
        (
            'Tenant("acme", env, workspace="dedicated",',
            '       storage=Storage(kms_key=True, deploy_role="arn:aws:iam::111122223333:role/deploy"))',
        ),
        {"workspaces": 1, **_OWN_CATALOG},
    ),
    "catalog": Strategy(
        "A catalog per tenant",
        ("A catalog, bucket and role per tenant and environment.", _MIGRATIONS),
        ('Tenant("acme", env)',),
        _OWN_CATALOG,
    ),
    "schema": Strategy(
        "A schema per tenant",
        (
            "One careless grant on the catalog reaches every tenant.",
            "Tenants share a bucket, a role and a workspace.",
            _MIGRATIONS,
        ),
        ('teams = SchemaPool("teams", env)', 'Tenant("acme", env, isolation=teams)'),
        {"groups": 2, "principals": 1},
    ),
    "rows": Strategy(
        "Rows in shared tables",
        (
            "The boundary is a predicate, which must be right on every table.",
            f"No {', '.join(NEEDS.values())}.",
            "Tenants only read; a loader writes.",
        ),
        (
            'RowPool("selfserve", env, roster="tenants.csv",',
            '        tables=[Table("orders", columns={"tenant_id": "STRING", "total": "DECIMAL(18,2)"})])',
        ),
        {},
    ),
}


@dataclass(frozen=True)
class Headroom:
    quota: str
    needed: int
    limit: int

    @property
    def exceeded(self) -> bool:
        return self.needed > self.limit


@dataclass(frozen=True)
class Advice:
    choice: Choice
    reasons: tuple[str, ...]
    headroom: tuple[Headroom, ...]

    @property
    def strategy(self) -> Strategy:
        return STRATEGIES[self.choice]


def advise(
    leak_cost: LeakCost, tenants: int, shared_data: bool, needs: Collection[Need] = (), environments: int = 3
) -> Advice:
    """`shared_data` means reference data that must be in the same catalog as each tenant's own."""

    def answer(choice: Choice, *reasons: str) -> Advice:
        return Advice(choice, reasons, headroom(choice, tenants, environments))

    def fits(choice: Choice) -> bool:
        return not any(row.exceeded for row in headroom(choice, tenants, environments))

    if leak_cost == "regulatory":
        why = "A leak would break a contract or a regulation, so tenants should share as little as possible."
        if shared_data:
            return answer("dedicated", why, "A tenant with its own metastore could not see the shared data.")
        return answer("metastore", why, "If Databricks will not raise the limits, use a dedicated workspace instead.")
    reasons = []
    if leak_cost == "high":
        reasons.append("A leak would be costly, so the boundary should be one that only an explicit grant can cross.")
    elif tenants < MANY_TENANTS:
        reasons.append(f"{tenants:,} tenants are few enough for a structural boundary, which is easier to keep right.")
    elif needs:
        reasons.append(f"A row filter rules out {' and '.join(NEEDS[need] for need in needs)}.")
    else:
        return answer("rows", f"A leak is recoverable, and {tenants:,} tenants are too many for objects of their own.")
    if shared_data:
        return answer("schema", *reasons, "The reference data must be in the tenants' own catalog.")
    if not fits("catalog") and fits("schema"):
        return answer("schema", *reasons, "A catalog each would exceed the quotas; raise them if you can.")
    return answer("catalog", *reasons)


def headroom(choice: Choice, tenants: int, environments: int) -> tuple[Headroom, ...]:
    needed = {quota: each * tenants * environments for quota, each in STRATEGIES[choice].per_environment.items()}
    if "workspaces" in needed:
        needed["workspaces"] += environments
    if choice == "metastore":
        needed = {"metastores_per_region": tenants + 1, **needed}
    elif choice == "schema":
        needed["schemas_per_catalog"] = tenants
    elif choice == "rows":
        needed["principals"] = tenants
    return tuple(Headroom(quota, count, PUBLISHED_QUOTAS[quota]) for quota, count in needed.items())
