"""A project with every kind of boundary, as an estate that a test can tamper with."""

from datetime import date

from tenancy.isolation.analysis import analyse
from tenancy.isolation.estate import Function, Ref, Table
from tenancy.isolation.planned import planned
from tenancy.model import specs, tables
from tenancy.model.people import Group
from tenancy.model.planning import plan_project
from tenancy.model.program import Declared, Program
from tenancy.model.settings import load_project

TODAY = date(2030, 1, 1)
METASTORE = "region_us_east_1"
SETTINGS = {
    "databricksAccountId": "00000000-0000-0000-0000-000000000001",
    "awsAccountId": "111122223333",
    "region": "us-east-1",
    "bucketPrefix": "ex",
    "deployers": ["deployer@platform.example"],
}
ANN, GUS, IAN, UMA = "ann@acme.example", "gus@globex.example", "ian@initech.example", "uma@umbrella.example"
HAL, PAT, SUE, VIC = "hal@hooli.example", "pat@piper.example", "sue@soylent.example", "vic@vandelay.example"
ENGINEER, ADMIN, STRANGER = "eng@platform.example", "admin@platform.example", "eve@elsewhere.example"
ACME_READERS, ACME_WRITERS = "group:tenant_acme_prod_readers", "group:tenant_acme_prod_writers"
ORDERS, MAPPING = "selfserve_prod.gold.orders", "selfserve_prod.governance.tenant_members"
READ = ("USE_CATALOG", "USE_SCHEMA", "SELECT")


def declare(spec, name, **arguments):
    return Declared(spec, name, {"name": name, **arguments})


def tenant(name, **arguments):
    return declare(specs.TenantSpec, name, **arguments)


def crossing(who, to, **arguments):
    who = {"people": [], "tenants": (who,)} if who.isalnum() else {"people": [who], "tenants": ()}
    return Declared(specs.CrossingSpec, "Crossing", {**who, "to": to, "reason": "support", **arguments})


def row_pool(**arguments):
    columns = {"tenant_id": "STRING", "card": "STRING"}
    orders = tables.Table("orders", columns=columns, masks={"card": tables.Mask("last_four")})
    roster = [("piper", PAT), ("soylent", SUE), ("vandelay", VIC, "suspended")]
    return declare(specs.RowPoolSpec, "selfserve", **{"tables": [orders], "roster": roster, **arguments})


def usual():
    return [
        declare(specs.EnvironmentCatalogsSpec, "dwh", writers=ENGINEER),
        declare(specs.SharedCatalogSpec, "shared", writers=ENGINEER),
        declare(specs.SchemaPoolSpec, "teams"),
        row_pool(),
        tenant("acme", readers=ANN),
        tenant("globex", writers=GUS),
        tenant("wayne", readers=Group("wayne_staff"), workspace="dedicated"),
        tenant("medbank", isolation=specs.OwnMetastore("eu-central-1", admins="max@medbank.example")),
        tenant("initech", isolation=specs.InPool("teams"), writers=IAN),
        tenant("umbrella", isolation=specs.InPool("teams"), readers=UMA),
        tenant("hooli", isolation=specs.InPool("selfserve"), readers=HAL),
    ]


def plan_of(declarations, environments=("dev", "prod"), settings=None):
    settings = settings or {**SETTINGS, "admins": [ADMIN]}
    project = load_project("test", "prod", dict.fromkeys([*environments, "account"], settings))
    plan = plan_project(project, Program(list(declarations)), TODAY)
    assert plan.problems == ()
    return plan


class World:
    """The usual project, with `changes` in place of the declarations of the same name."""

    def __init__(self, *changes):
        replaced = {declared.arguments.get("name") for declared in changes}
        kept = [declared for declared in usual() if declared.arguments["name"] not in replaced]
        self.estate, self.ownership = planned(plan_of([*kept, *changes]))
        self.shared_workspace = self.estate.workspaces["ex-prod-workspace"]
        self.dedicated_workspace = self.estate.workspaces["ex-wayne-prod-workspace"]

    def ref(self, name, kind=None):
        return Ref(METASTORE, kind or ("catalog", "schema", "table")[name.count(".")], name)

    def get(self, name, kind=None):
        return self.estate.securables[self.ref(name, kind)]

    def grant(self, name, principal, *privileges, kind=None):
        self.estate.principal(principal)
        self.get(name, kind).grant(principal, privileges)

    def join(self, group, member):
        self.estate.principal(member)
        self.estate.add_members(group, [member])

    def table(self, name, owner="group:environment_prod_admins", **facts):
        return self.estate.add(Table(self.ref(name), owner, **facts))

    def view(self, name, definition, **facts):
        return self.table(name, form="view", definition=definition, **facts)

    def function(self, name, body, owner="group:environment_prod_admins", **facts):
        return self.estate.add(Function(self.ref(name, "function"), owner, body=body, **facts))

    @property
    def row_filter(self):
        return self.get(self.get(ORDERS).row_filter.function, "function")

    def map_member(self, key, principal, active=True):
        self.estate.principal(principal)
        row = {"tenant_key": key, "principal": principal, "is_group": "false", "active": str(active).lower()}
        self.get(MAPPING).mapping_rows.append(row)

    def go_live(self):
        self.estate.live = True
        self.estate.add_members("group:wayne_staff", ["bruce@wayne.example"])

    def analyse(self):
        return analyse(self.estate, self.ownership)

    def rules(self):
        return {finding.rule for finding in self.analyse().findings}
