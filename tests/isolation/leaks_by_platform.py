"""Leaks through bindings, workspaces and storage, and what cannot be verified."""

from dataclasses import replace

from tenancy.isolation.estate import (
    ACCOUNT_USERS,
    Gap,
    Location,
    Securable,
    Workspace,
    WorkspaceObject,
)
from tenancy.isolation.iam import IamRole
from tests.isolation.estates import (
    ACME_READERS,
    ANN,
    GUS,
    METASTORE,
    READ,
)
from tests.isolation.planting import ACME_ROLE, GLOBEX_ROLE, leak


def allow_s3(*buckets):
    resources = [f"arn:aws:s3:::{bucket}/*" for bucket in buckets]
    return {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": resources}]}


def drop_bucket_policy(world, bucket):
    world.estate.buckets[bucket] = replace(world.estate.buckets[bucket], policy=None)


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
