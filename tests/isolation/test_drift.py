"""A copy of the planned estate stands in for the live one."""

from tenancy.isolation.drift import drift
from tenancy.isolation.estate import Workspace
from tests.isolation.estates import ACME_READERS, ACME_WRITERS, ANN, GUS, METASTORE, ORDERS, PAT, World


def differences(live, environments=None):
    plan = World()
    return {str(difference) for difference in drift(plan.estate, live.estate, plan.ownership, environments)}


def test_what_a_deploy_and_its_tenants_add_is_no_drift():
    live = World()
    live.go_live()
    live.table("acme_prod.gold.made_by_a_pipeline", ACME_WRITERS)
    live.shared_workspace.admins.add("deployer@platform.example")
    live.shared_workspace.objects[0].permissions["deployer@platform.example"] = {"IS_OWNER"}
    live.grant(METASTORE, "group:another_team", "CREATE_CATALOG", kind="metastore")
    assert differences(live) == set()


def test_changes_to_access_are_each_reported():
    live = World()
    live.estate.principals[ACME_READERS].members = {GUS}
    live.estate.principals["service_principal:tenant_acme_prod_workloads"].active = False
    live.grant("acme_prod", GUS, "SELECT")
    live.get("acme_prod.gold").grants[ACME_READERS].remove("SELECT")
    live.get("acme_prod").owner = ANN
    live.get("globex_prod").isolated = False
    live.get("wayne_prod").bindings["ex-dev-workspace"] = "read_only"
    live.estate.workspaces["42"] = Workspace("42", "later", METASTORE)
    live.shared_workspace.admins.add(ANN)
    del live.estate.securables[live.ref("acme_prod.bronze")]
    assert differences(live) == {
        f"group tenant_acme_prod_readers: extra member {GUS}",
        f"group tenant_acme_prod_readers: missing member {ANN}",
        "service principal tenant_acme_prod_workloads: its state is deactivated, and not active",
        f"catalog acme_prod: extra grant SELECT to {GUS}",
        "schema acme_prod.gold: missing grant SELECT to group tenant_acme_prod_readers",
        f"catalog acme_prod: its owner is {ANN}, and not group environment_prod_admins",
        "catalog globex_prod: its isolation mode is OPEN, and not ISOLATED",
        "catalog wayne_prod: extra binding to workspace ex-dev-workspace (read-only)",
        "workspace later is not declared",
        f"workspace ex-prod-workspace: extra admin {ANN}",
        "schema acme_prod.bronze is missing",
    }
    assert differences(live, ["dev"]) == {"workspace later is not declared"}


def test_changes_in_a_pool_are_each_reported():
    live = World()
    orders, function, body = live.get(ORDERS), live.row_filter.ref.name, live.row_filter.body
    mask = orders.masks[0].function
    live.row_filter.body, orders.row_filter, orders.masks = "true", None, ()
    live.table("selfserve_prod.gold.refunds")
    live.map_member("soylent", PAT)
    assert differences(live) == {
        f"function {function}: its body is true, and not {body}",
        f"table {ORDERS}: its row filter is none, and not {function}(tenant_id)",
        f"table {ORDERS}: missing mask {mask}(card)",
        "table selfserve_prod.gold.refunds is not declared",
        f"table selfserve_prod.governance.tenant_members: extra row {PAT} for key 'soylent'",
    }
