"""Leaks through views, shares and pools, and changes that look like leaks but are none."""

from dataclasses import replace

from tenancy.isolation.estate import (
    ACCOUNT_USERS,
    AbacPolicy,
    Securable,
    Share,
    WorkspaceObject,
)
from tenancy.model.plan import Attachment
from tests.isolation.estates import (
    ACME_READERS,
    ACME_WRITERS,
    ANN,
    GUS,
    IAN,
    MAPPING,
    ORDERS,
    PAT,
    READ,
    STRANGER,
    crossing,
)
from tests.isolation.planting import POOL_ACCESS, leak


def filter_by_policy(world, tagged=True, **options):
    table = world.get(ORDERS)
    policy = AbacPolicy(
        "by_key", world.ref("selfserve_prod"), "row_filter", table.row_filter.function, (ACCOUNT_USERS,)
    )
    options = {
        "match_columns": {"k": "has_tag_value('role', 'key') AND NOT has_tag('off')"},
        "using": ("k",),
        **options,
    }
    world.estate.policies.append(replace(policy, **options))
    table.row_filter, table.column_tags = None, {"tenant_id": {"role": "key"}} if tagged else {}


@leak("indirect-read", opens=("acme", "wayne"))
def central_view_is_not_stopped_by_a_binding(world):
    world.view("shared_prod.reference.everyone", "WITH w AS (SELECT * FROM wayne_prod.gold.t) SELECT * FROM w")


@leak("indirect-read undeclared cross-environment", opens=("acme", "globex"))
def view_over_a_view_in_an_undeclared_catalog(world):
    world.estate.add(Securable(world.ref("main"), grants={"group:environment_prod_admins": set(READ)}))
    world.view("main.default.inner", "SELECT * FROM globex_prod.gold.t")
    world.view("acme_prod.gold.outer", None, dependencies=(world.ref("main.default.inner"),))


@leak("indirect-read", blocked=("acme", "globex"))
def view_whose_owner_cannot_read_its_source(world):
    world.view("acme_prod.gold.peek", "SELECT * FROM globex_prod.gold.t", owner=ACME_WRITERS)


@leak("indirect-read", opens=("acme", "globex"))
def mask_that_reads_another_tenant(world):
    world.function("dwh_prod.gold.total", "(SELECT max(t.total) FROM globex_prod.gold.t AS t)")
    world.function("acme_prod.raw.mask", "dwh_prod.gold.total()")
    world.table("acme_prod.gold.t", masks=(Attachment("acme_prod.raw.mask", ("c",)),))


@leak("indirect-read", opens=("acme", "hooli"))
def search_index_over_a_pool(world):
    world.table("acme_prod.gold.search", form="search_index", dependencies=(world.ref(ORDERS),))


@leak("indirect-read", opens=("acme", "hooli"))
def materialized_view_refreshed_by_the_loader(world):
    loader = "service_principal:pool_selfserve_prod_loader"
    world.table("shared_prod.reference.totals", loader, form="materialized", definition=f"SELECT * FROM {ORDERS}")


@leak("indirect-read foreign-storage", opens=("acme", "globex"))
def external_table_on_anothers_files(world):
    world.table("acme_prod.gold.files", url="s3a://ex-globex-prod/landing/2030")


@leak("indirect-read foreign-storage", opens=("acme", "globex"))
def external_volume_in_an_undeclared_catalog(world):
    bindings = {world.shared_workspace.id: "read_only"}
    grants = {ANN: {"USE_CATALOG", "USE_SCHEMA", "READ_VOLUME"}}
    world.estate.add(Securable(world.ref("scratch"), grants=grants, isolated=True, bindings=bindings))
    world.estate.add(Securable(world.ref("scratch.s.files", "volume"), url="s3://ex-globex-prod/landing"))


@leak("share")
def share_to_a_stranger(world):
    grants = {"recipient:partner": {"SELECT"}}
    world.estate.add(Share(world.ref("out", "share"), grants=grants, objects=(world.ref("acme_prod.gold"),)))


@leak("pool-grant", blocked=("initech", "umbrella"))
def select_on_a_schema_pool(world):
    world.grant("teams_prod", "group:pool_teams_prod_access", "SELECT")


@leak("pool-grant", opens=("initech", "umbrella"))
def select_and_use_on_a_schema_pool(world):
    world.grant("teams_prod", IAN, "SELECT", "USE_SCHEMA")


@leak("pool-grant", blocked=("selfserve/piper", "hooli"))
def select_on_a_row_pools_schema(world):
    world.grant("selfserve_prod.gold", POOL_ACCESS, "SELECT")


@leak("pool-grant", opens=("selfserve/piper", "hooli"))
def tenant_writes_to_a_pool(world):
    world.grant(ORDERS, PAT, "MODIFY")


@leak("pool-grant", blocked=("selfserve/piper", "hooli"))
def tenant_reads_the_mapping_table(world):
    world.grant(MAPPING, PAT, "SELECT")


@leak("pool-grant", opens=("acme", "hooli"))
def tenant_owns_a_filter_kept_outside_the_pool(world):
    function = world.row_filter
    world.function("acme_prod.raw.f", function.body, ACME_WRITERS, parameters=function.parameters)
    world.get(ORDERS).row_filter = Attachment("acme_prod.raw.f", ("tenant_id",))


@leak("pool-unfiltered pool-grant", opens=("selfserve/piper", "hooli"))
def filter_dropped(world):
    world.get(ORDERS).row_filter = None


@leak("pool-unfiltered", blocked=("selfserve/piper", "hooli"))
def table_added_without_filter_or_grant(world):
    world.table("selfserve_prod.gold.refunds", columns={"tenant_id": "string"})


@leak("pool-unfiltered pool-grant", opens=("selfserve/piper", "hooli"))
def policy_whose_tag_is_missing(world):
    filter_by_policy(world, tagged=False)


@leak("filter-leaks pool-grant", opens=("hooli", "selfserve/piper"))
def filter_changed_to_true(world):
    world.row_filter.body = "true"


@leak("filter-leaks", opens=("hooli", "selfserve/piper"))
def filter_exempts_a_tenant(world):
    world.row_filter.body += " OR is_account_group_member('tenant_hooli_prod_readers')"


@leak("filter-leaks", opens=("selfserve/piper", "hooli"))
def policy_exempts_a_tenant(world):
    filter_by_policy(world, exempt=(PAT,))


@leak("filter-unproven not-verified")
def filter_that_cannot_be_read(world):
    world.row_filter.body = None


@leak("filter-unproven")
def mapping_rows_not_read(world):
    world.get(MAPPING).mapping_rows = None


@leak("filter-unproven")
def policy_that_binds_only_some(world):
    filter_by_policy(world, to=(ACME_READERS,))


@leak("filter-unproven")
def policy_with_an_unknown_condition(world):
    filter_by_policy(world, when="is_weekday()")


@leak("orphan-rows")
def rows_of_a_removed_tenant(world):
    world.get(ORDERS).keys = {"hooli", "vandelay", "gone"}


@leak("")
def filter_given_by_a_policy(world):
    filter_by_policy(world, exempt=("group:environment_prod_admins",))


@leak("", blocked=("acme", "hooli"))
def view_over_a_filtered_table(world):
    world.view("shared_prod.reference.orders", f"SELECT * FROM {ORDERS}")


@leak("")
def tenant_reaches_more_of_its_own(world):
    world.go_live()
    world.grant("acme_prod", ANN, "ALL_PRIVILEGES")
    world.grant("acme_prod.gold", ANN, "MANAGE")
    world.view("acme_prod.gold.v", "SELECT * FROM silver.t JOIN shared_prod.reference.r USING (id)", owner=ACME_WRITERS)
    world.table("acme_prod.silver.t", ACME_WRITERS)
    world.estate.principal("service_principal:tenant_acme_prod_workloads").users = frozenset([ANN])
    world.estate.principal(ACME_READERS).managers = frozenset([ANN, "deployer@platform.example"])


@leak("", blocked=("dev", "prod"))
def everyone_reads_the_shared_catalog(world):
    world.grant("shared_prod", ACCOUNT_USERS, *READ)


@leak("", crossing("acme", "globex"))
def crossing_covers_any_route(world):
    world.grant("globex_prod", ACME_READERS, *READ)
    world.view("acme_prod.gold.theirs", "SELECT * FROM globex_prod.gold.t")


@leak("")
def leftovers_that_give_nothing(world):
    world.map_member("soylent", PAT, active=False)
    world.join(ACME_READERS, STRANGER)
    world.estate.principal(STRANGER).active = False
    both = {ANN: {"CAN_ATTACH_TO"}, GUS: {"CAN_RESTART"}}
    world.shared_workspace.objects.append(WorkspaceObject("cluster", "standard", both, separates_users=True))
