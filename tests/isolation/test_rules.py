"""Each rule, with leaks planted in a clean estate. A planter's name says what it does."""

from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest

from tenancy.isolation.estate import (
    ACCOUNT_USERS,
    AbacPolicy,
    Gap,
    Location,
    Securable,
    Share,
    Workspace,
    WorkspaceObject,
)
from tenancy.isolation.findings import NOT_COVERED
from tenancy.isolation.iam import IamRole
from tenancy.isolation.rules import RULES
from tenancy.model import specs
from tenancy.model.people import Group
from tenancy.model.plan import Attachment
from tests.isolation.estates import (
    ACME_READERS,
    ACME_WRITERS,
    ANN,
    ENGINEER,
    GUS,
    IAN,
    MAPPING,
    METASTORE,
    ORDERS,
    PAT,
    READ,
    STRANGER,
    VIC,
    World,
    crossing,
    declare,
    row_pool,
    tenant,
)

ACME_ROLE, GLOBEX_ROLE = (f"arn:aws:iam::111122223333:role/ex-{name}-prod" for name in ("acme", "globex"))
GLOBEX_WORKLOADS = "service_principal:tenant_globex_prod_workloads"
POOL_ACCESS = "group:pool_selfserve_prod_access"
PLANTED = []


def leak(rules, *declarations, opens=None, blocked=None):
    """Expects exactly these rules, and that the pair `opens` is now a yes or the pair `blocked` still a no."""

    def register(plant):
        PLANTED.append(pytest.param(set(rules.split()), declarations, plant, opens, blocked, id=plant.__name__))

    return register


def declared(name, rules, *declarations, **pairs):
    def plant(world):
        pass

    plant.__name__ = name
    leak(rules, *declarations, **pairs)(plant)


def allow_s3(*buckets):
    resources = [f"arn:aws:s3:::{bucket}/*" for bucket in buckets]
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": resources}]}


def drop_bucket_policy(world, bucket):
    world.estate.buckets[bucket] = replace(world.estate.buckets[bucket], policy=None)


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


declared("person_in_two_tenants", "two-tenants", tenant("globex", readers=ANN), opens=("acme", "globex"))
declared("synced_group_in_two", "two-tenants", tenant("acme", readers=Group("wayne_staff")), opens=("wayne", "acme"))
declared("tenant_and_roster", "two-tenants", tenant("acme", readers=PAT), opens=("acme", "selfserve/piper"))
declared("tenant_and_platform_catalog", "two-tenants", declare(specs.EnvironmentCatalogsSpec, "dwh", readers=ANN))
declared("two_tenants_in_two_environments", "two-tenants", tenant("acme", readers={"dev": GUS}))
declared("tenant_writes_shared_catalog", "shared-write", declare(specs.SharedCatalogSpec, "shared", writers=ANN))
declared("tenant_writes_reference_schema", "shared-write", declare(specs.SchemaPoolSpec, "teams", writers=IAN))
declared("tenant_is_loader", "tenant-admin", row_pool(loaders=ANN), opens=("acme", "hooli"))
declared("admin_is_in_a_tenant", "tenant-admin", tenant("acme", readers="admin@platform.example"))
declared(
    "own_metastore_admin_is_in_another_tenant",
    "two-tenants tenant-admin",
    tenant("acme", readers="max@medbank.example"),
)


@leak("cross-tenant", opens=("acme", "globex"))
def full_grant_to_another_tenant(world):
    world.grant("globex_prod", ACME_READERS, *READ)


@leak("cross-tenant", blocked=("acme", "globex"))
def select_without_use(world):
    world.grant("globex_prod", ACME_READERS, "SELECT")


@leak("cross-tenant", blocked=("acme", "wayne"))
def grant_that_a_binding_blocks(world):
    world.grant("wayne_prod", ACME_READERS, "ALL_PRIVILEGES")


@leak("cross-tenant", opens=("globex", "acme"))
def grant_to_a_group_that_is_still_empty(world):
    world.grant("acme_prod", "group:tenant_globex_prod_readers", *READ)


@leak("cross-tenant", blocked=("acme", "globex"))
def browse(world):
    world.grant("globex_prod", ANN, "BROWSE")


@leak("cross-tenant", opens=("acme", "globex"))
def groups_nested_in_a_cycle(world):
    world.join("group:inner", ANN)
    world.join("group:inner", "group:outer")
    world.join("group:outer", "group:inner")
    world.join("group:tenant_globex_prod_readers", "group:outer")


@leak("cross-tenant", opens=("acme", "wayne"))
def manage_needs_no_binding(world):
    world.grant("wayne_prod", ANN, "MANAGE")


@leak("cross-tenant", opens=("initech", "umbrella"))
def neighbour_in_a_schema_pool(world):
    world.grant("teams_prod.umbrella", IAN, "USE_SCHEMA", "SELECT")


@leak("cross-tenant", opens=("selfserve/piper", "selfserve/soylent"))
def mapping_row_for_a_neighbour(world):
    world.map_member("soylent", PAT)


@leak("cross-tenant")
def mapping_row_for_an_unknown_key(world):
    world.map_member("gone", PAT)


@leak("cross-tenant", opens=("selfserve/piper", "hooli"))
def member_of_a_neighbours_key_group(world):
    world.join("group:pool_selfserve_prod__hooli", PAT)


@leak("cross-tenant", crossing(ANN, "globex"), opens=("acme", "globex"))
def write_under_a_crossing_to_read(world):
    world.join("group:tenant_globex_prod_writers", ANN)


@leak("cross-tenant", crossing(ANN, "globex"), crossing(GUS, "initech"), opens=("acme", "initech"))
def crossings_do_not_chain(world):
    world.join("group:tenant_initech_prod_readers", "group:tenant_globex_prod_readers")


@leak("outsider")
def stranger_in_a_tenants_group(world):
    world.join(ACME_READERS, STRANGER)


@leak("outsider")
def engineer_reads_a_tenant(world):
    world.grant("acme_prod", ENGINEER, *READ)


@leak("outsider")
def dev_admin_reads_prod(world):
    world.join("group:environment_dev_admins", STRANGER)
    world.grant("acme_prod", "group:environment_dev_admins", *READ)


@leak("outsider")
def loader_reads_outside_its_pool(world):
    world.grant("acme_prod", "service_principal:pool_selfserve_prod_loader", *READ)


@leak("outsider")
def stranger_administers_the_workspace(world):
    world.shared_workspace.admins.add(STRANGER)


@leak("all-users", opens=("selfserve/piper", "acme"))
def grant_to_account_users(world):
    world.grant("acme_prod", ACCOUNT_USERS, *READ)


@leak("all-users", blocked=("globex", "acme"))
def browse_for_account_users(world):
    world.grant("acme_prod", ACCOUNT_USERS, "BROWSE")


@leak("all-users cross-environment", opens=("globex", "acme"))
def account_users_nested_in_a_tenants_group(world):
    world.join(ACME_READERS, ACCOUNT_USERS)


@leak("tenant-admin", opens=("acme", "medbank"))
def tenant_group_nested_in_the_admins(world):
    world.join("group:environment_prod_admins", ACME_READERS)


@leak("tenant-admin", opens=("acme", "globex"))
def admin_of_the_shared_workspace(world):
    world.shared_workspace.admins.add(ANN)


@leak("tenant-admin", opens=("acme", "medbank"))
def account_admin(world):
    world.estate.account_admins.add(ANN)


@leak("tenant-admin", opens=("acme", "wayne"), blocked=("acme", "medbank"))
def metastore_admin(world):
    world.get(METASTORE, "metastore").owner = ANN


@leak("tenant-admin")
def manager_of_an_access_group(world):
    world.estate.principal("group:environment_prod_access").managers = frozenset([ANN])


@leak("crossing-expired", crossing(ANN, "globex", expires=date(2029, 12, 31)), opens=("acme", "globex"))
def membership_left_after_a_crossing(world):
    world.join("group:tenant_globex_prod_readers", ANN)


@leak("suspended-access", tenant("acme", readers=ANN, status="suspended"))
def member_left_in_a_suspended_tenant(world):
    world.join(ACME_READERS, ANN)


@leak("suspended-access")
def suspended_roster_tenant_is_active(world):
    world.map_member("vandelay", VIC)
    world.join(POOL_ACCESS, VIC)


@leak("catalog-control")
def tenant_owns_its_catalog(world):
    world.get("acme_prod").owner = ACME_WRITERS


@leak("storage-privilege")
def tenant_reads_its_own_location(world):
    world.grant("acme_prod", ACME_WRITERS, "READ_FILES", kind="external_location")


@leak("cross-tenant", opens=("initech", "umbrella"))
def tenant_reads_the_pools_location(world):
    world.grant("teams_prod", IAN, "READ_FILES", kind="external_location")


@leak("cross-tenant", opens=("acme", "globex"))
def tenant_uses_anothers_credential(world):
    world.grant("globex_prod", ANN, "CREATE_EXTERNAL_LOCATION", kind="storage_credential")


@leak("metastore-privilege")
def tenant_may_create_shares(world):
    world.grant(METASTORE, ACME_WRITERS, "CREATE_SHARE", kind="metastore")


@leak("system-tables")
def tenant_reads_the_query_history(world):
    world.estate.add(Securable(world.ref("system.query"), grants={ACME_READERS: {"SELECT"}}))


@leak("acts-as", opens=("acme", "globex"))
def uses_anothers_service_principal(world):
    world.estate.principal(GLOBEX_WORKLOADS).users = frozenset([ACME_READERS])


@leak("acts-as", opens=("acme", "globex"))
def manages_anothers_group(world):
    world.estate.principal("group:tenant_globex_prod_readers").managers = frozenset([ANN])


@leak("acts-as", opens=("acme", "globex"))
def edits_a_job_that_runs_as_another(world):
    world.shared_workspace.objects.append(WorkspaceObject("job", "etl", {ANN: {"CAN_MANAGE"}}, GLOBEX_WORKLOADS))


@leak("acts-as", opens=("acme", "globex"))
def acts_through_two_service_principals(world):
    world.estate.principal("service_principal:go_between").users = frozenset([ANN])
    world.estate.principal(GLOBEX_WORKLOADS).users = frozenset(["service_principal:go_between"])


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


@leak("open-securable", opens=("dev", "prod"), blocked=("prod", "dev"))
def open_catalog(world):
    world.get("acme_prod").isolated = False


@leak("open-securable", opens=("dev", "prod"))
def open_credential(world):
    world.get("acme_prod", "storage_credential").isolated = False


@leak("open-securable", opens=("dev", "prod"))
def undeclared_open_location_on_a_tenants_bucket(world):
    world.estate.add(Location(world.ref("extra", "external_location"), url="s3://ex-acme-prod/landing"))


@leak("foreign-binding", blocked=("wayne", "acme"))
def bound_to_another_tenants_workspace(world):
    world.get("acme_prod").bindings[world.dedicated_workspace.id] = "read_only"


@leak("foreign-binding")
def dedicated_catalog_bound_to_the_shared_workspace(world):
    world.get("wayne_prod").bindings[world.shared_workspace.id] = "read_write"


@leak("foreign-binding")
def bound_to_an_unknown_workspace(world):
    world.get("acme_prod").bindings["42"] = "read_write"


@leak("cross-environment", opens=("dev", "prod"))
def prod_bound_to_dev(world):
    world.get("shared_prod").bindings["ex-dev-workspace"] = "read_only"


@leak("cross-environment", opens=("dev", "prod"))
def dev_service_principal_in_a_prod_group(world):
    world.join(ACME_READERS, "service_principal:tenant_acme_dev_workloads")


@leak("cross-environment", blocked=("dev", "prod"))
def dev_service_principal_with_a_prod_grant(world):
    world.grant("acme_prod", "group:tenant_acme_dev_writers", *READ)


@leak("cross-environment", opens=("dev", "prod"))
def dev_service_principal_is_account_admin(world):
    world.estate.account_admins.add("service_principal:pool_selfserve_dev_loader")


@leak("cross-environment", opens=("dev", "prod"))
def dev_view_over_prod(world):
    world.view("dwh_dev.gold.copy", "SELECT * FROM dwh_prod.gold.t")


@leak("foreign-workspace", blocked=("acme", "wayne"))
def assigned_to_anothers_workspace(world):
    world.dedicated_workspace.users.add(ACME_READERS)


@leak("workspace-object", opens=("acme", "globex"), blocked=("globex", "acme"))
def monitors_the_shared_warehouse(world):
    world.shared_workspace.objects[0].permissions[ACME_READERS] = {"CAN_MONITOR"}


@leak("workspace-object", opens=("globex", "acme"))
def cluster_without_user_isolation(world):
    both = {ANN: {"CAN_ATTACH_TO"}, GUS: {"CAN_ATTACH_TO"}}
    world.shared_workspace.objects.append(WorkspaceObject("cluster", "old", both))


@leak("workspace-object", opens=("acme", "globex"))
def secret_scope_of_two_tenants(world):
    world.shared_workspace.objects.append(WorkspaceObject("secret_scope", "keys", {ANN: {"READ"}, GUS: {"MANAGE"}}))


@leak("instance-profile", opens=("acme", "globex"))
def instance_profile_with_anothers_role(world):
    profile = WorkspaceObject("instance_profile", "wide", {ANN: {"CAN_USE"}}, role_arn=GLOBEX_ROLE)
    world.shared_workspace.objects.append(profile)


@leak("workspace-defaults")
def legacy_access(world):
    world.shared_workspace.legacy_access = True


@leak("workspace-defaults")
def tenants_create_clusters(world):
    world.shared_workspace.entitlements[ACME_READERS] = {"allow-cluster-create"}


@leak("own-workspace-admin")
def admin_of_its_own_workspace(world):
    world.dedicated_workspace.admins.add("group:wayne_staff")


@leak("foreign-storage")
def schema_in_anothers_bucket(world):
    world.get("acme_prod.gold").url = "s3://ex-globex-prod/gold"


@leak("role-reach bucket-open", opens=("acme", "globex"))
def role_reaches_an_unguarded_bucket(world):
    role = world.estate.roles[ACME_ROLE]
    world.estate.roles[ACME_ROLE] = replace(role, policies=(*role.policies, allow_s3("ex-globex-prod")))
    drop_bucket_policy(world, "ex-globex-prod")


@leak("role-reach bucket-open", opens=("dev", "prod"))
def dev_role_with_a_wildcard(world):
    arn = ACME_ROLE.replace("prod", "dev")
    role = world.estate.roles[arn]
    world.estate.roles[arn] = replace(role, policies=(*role.policies, allow_s3("*")))
    drop_bucket_policy(world, "ex-acme-prod")


@leak("role-trust role-reach", opens=("acme", "globex"))
def role_trusts_another_tenants(world):
    role = world.estate.roles[GLOBEX_ROLE]
    opening = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": ACME_ROLE}}
    trust = {**role.trust_policy, "Statement": [*role.trust_policy["Statement"], opening]}
    world.estate.roles[GLOBEX_ROLE] = IamRole(GLOBEX_ROLE, trust, role.policies)


@leak("role-trust")
def role_with_another_external_id(world):
    world.get("acme_prod", "storage_credential").external_id = "reissued"


@leak("bucket-open")
def bucket_policy_removed(world):
    drop_bucket_policy(world, "ex-acme-prod")


@leak("person-owns-boundary")
def admin_owns_a_catalog_in_person(world):
    world.get("acme_prod").owner = "admin@platform.example"


@leak("person-owns-data")
def tenant_owns_its_table_in_person(world):
    world.table("globex_prod.gold.mine", GUS)


@leak("runs-as-person")
def job_runs_as_a_person(world):
    world.shared_workspace.objects.append(WorkspaceObject("job", "etl", {GUS: {"IS_OWNER"}}, run_as=GUS))


@leak("undeclared")
def workspace_added_later(world):
    world.estate.workspaces["42"] = Workspace("42", "later", METASTORE, users={ACCOUNT_USERS})


@leak("undeclared")
def tenants_write_to_an_undeclared_catalog(world):
    world.estate.add(Securable(world.ref("scratch"), grants={ACCOUNT_USERS: {"ALL_PRIVILEGES"}}, isolated=True))


@leak("not-verified")
def gap(world):
    world.estate.gaps.append(Gap("grants on catalog acme_prod", "403"))


@leak("not-verified")
def view_that_hides_its_source(world):
    world.view("acme_prod.gold.dynamic", "SELECT * FROM IDENTIFIER(concat('globex', '_prod.gold.t'))")


@leak("not-verified")
def view_over_something_unseen(world):
    world.go_live()
    world.view("acme_prod.gold.v", "SELECT * FROM hidden.s.v")


@leak("not-verified")
def live_group_with_unknown_members(world):
    world.estate.live = True


@leak("not-verified")
def catalog_that_the_caller_cannot_see(world):
    world.go_live()
    del world.estate.securables[world.ref("acme_prod")]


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


@pytest.mark.parametrize(("rules", "declarations", "plant", "opens", "blocked"), PLANTED)
def test_planted(rules, declarations, plant, opens, blocked):
    world = World(*declarations)
    plant(world)
    analysis = world.analyse()
    assert {finding.rule for finding in analysis.findings} == rules, "\n".join(map(str, analysis.findings))
    if opens:
        assert analysis.between(*opens).answer == "yes"
    if blocked:
        assert analysis.between(*blocked).answer == "no"
        assert analysis.between(*blocked).barriers


def test_every_rule_has_a_planted_leak():
    assert set().union(*(case.values[0] for case in PLANTED)) == set(RULES)


def test_the_docs_list_every_rule_as_the_code_does():
    lines = (Path(__file__).parents[2] / "docs" / "rules.md").read_text().splitlines()
    rows = [f"| `{rule.id}` | {rule.severity} | {rule.title} | {rule.fix} |" for rule in RULES.values()]
    start = lines.index("| Rule | Severity | Found when | Fix |") + 2
    assert lines[start : start + len(rows) + 1] == [*rows, ""]
    assert lines[-len(NOT_COVERED) :] == [f"- {limit}" for limit in NOT_COVERED]
