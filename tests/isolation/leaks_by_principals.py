"""Leaks through membership, grants, roles and other principals."""

from datetime import date

from tenancy.isolation.estate import (
    ACCOUNT_USERS,
    Securable,
    WorkspaceObject,
)
from tenancy.model import specs
from tenancy.model.people import Group
from tests.isolation.estates import (
    ACME_READERS,
    ACME_WRITERS,
    ANN,
    ENGINEER,
    GUS,
    IAN,
    METASTORE,
    PAT,
    READ,
    STRANGER,
    VIC,
    crossing,
    declare,
    row_pool,
    tenant,
)
from tests.isolation.planting import GLOBEX_WORKLOADS, POOL_ACCESS, declared, leak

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
