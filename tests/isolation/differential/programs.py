"""Random legal programs, as plans."""

from datetime import timedelta

from tenancy.model import specs
from tenancy.model.people import Group
from tenancy.model.program import Declared
from tenancy.model.tables import DynamicView, Mask, RowFilter, Table
from tests.isolation.differential.account import ACCOUNT_ID, DEPLOYER
from tests.isolation.estates import SETTINGS, TODAY, declare, plan_of, tenant

ENVIRONMENTS = ("dev", "prod")
COLUMNS = {"tenant_id": "STRING", "origin": "STRING", "card": "STRING"}
"""Those of every table and view. `origin` says whose a row is, wherever it turns up."""
ENGINEER, STRANGER = "eng@platform.example", "eve@elsewhere.example"

_NAMES = ("acme", "globex", "initech", "hooli")
_LAYERS = ("silver", "gold")
_STRATEGIES = ("metastore", "catalog", "catalog", "schema", "schema", "rows", "rows")
_REGIONS = dict(zip(_NAMES, ("eu-central-1", "eu-west-1", "us-west-2", "ca-central-1"), strict=True))


def person_of(name):
    return f"{name}@tenants.example"


def random_plan(random):
    names = _NAMES[: random.randint(2, len(_NAMES))]
    strategies = dict(zip(names, random.choices(_STRATEGIES, k=len(names)), strict=True))
    lines = [_tenant(random, name, strategy) for name, strategy in strategies.items()]
    if "schema" in strategies.values():
        lines.append(declare(specs.SchemaPoolSpec, "teams"))
    if "rows" in strategies.values():
        lines.append(_row_pool(random))
    if random.random() < 0.3:
        lines.append(declare(specs.SharedCatalogSpec, "shared", writers=ENGINEER, tables=[_table(random)]))
    if random.random() < 0.2:
        lines.append(
            declare(specs.EnvironmentCatalogsSpec, "dwh", writers=ENGINEER, layers=["gold"], tables=[_table(random)])
        )
    if random.random() < 0.4:
        lines.append(_crossing(random, strategies))
    return plan_of(lines, ENVIRONMENTS, SETTINGS | {"databricksAccountId": ACCOUNT_ID, "deployers": [DEPLOYER]})


def _tenant(random, name, strategy):
    people = Group(f"{name}_staff") if random.random() < 0.25 else person_of(name)
    # The first is everywhere, so that dev always has something to lose.
    arguments = {"environments": ENVIRONMENTS if name == _NAMES[0] or random.random() < 0.3 else ["prod"]}
    if random.random() < 0.08:
        arguments["status"] = "suspended"
    if strategy == "rows":
        return tenant(name, isolation=specs.InPool("selfserve"), readers=people, **arguments)
    arguments[random.choice(["readers", "writers"])] = people
    if strategy == "schema":
        return tenant(name, isolation=specs.InPool("teams"), tables=[_table(random)], **arguments)
    if strategy == "metastore":
        arguments["isolation"] = specs.OwnMetastore(_REGIONS[name])
    elif random.random() < 0.35:
        arguments["workspace"] = {"prod": "dedicated"}
    return tenant(name, layers=_LAYERS, **_contents(random), **arguments)


def _row_pool(random):
    roster = [("piper", person_of("piper")), ("soylent", person_of("soylent"), random.choice(["active", "suspended"]))]
    return declare(
        specs.RowPoolSpec,
        "selfserve",
        membership=random.choice([None, "groups", "mapping"]),
        roster={"prod": roster[: random.randint(1, 2)]} if random.random() < 0.7 else None,
        probe=random.random() < 0.1,
        **_contents(random),
    )


def _contents(random):
    if random.random() < 0.75:
        return {"tables": [_table(random)]}
    view = DynamicView("recent", source="silver.orders", masks={"card": Mask("redact")})
    return {"tables": [_table(random, "silver.orders")], "views": [view]}


def _table(random, name="orders"):
    masks = {"card": Mask(random.choice(["last_four", "null"]))} if random.random() < 0.2 else {}
    # It passes every row, since filters inside one tenant are not the analysis's to judge.
    row_filter = RowFilter("origin <> ''") if random.random() < 0.15 else None
    return Table(name, columns=COLUMNS, masks=masks, filter=row_filter)


def _crossing(random, strategies):
    source, target = random.sample(list(strategies), 2)
    who = random.choice([{"people": [person_of(source)]}, {"people": [STRANGER]}, {"tenants": (source,)}])
    arguments = {
        "people": [],
        "tenants": (),
        **who,
        "to": target,
        "access": "read" if strategies[target] == "rows" else random.choice(["read", "write"]),
        "expires": TODAY + timedelta(days=random.choice([-1, 0, 30])),
        "reason": "support",
        "environments": ["prod"],
    }
    return Declared(specs.CrossingSpec, "Crossing", arguments)
