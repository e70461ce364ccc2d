"""One stack through a tenant's whole life. The tests are steps, and run in order."""

import json

import pytest

from tenancy.clients.directory import Directory
from tests.lab import Lab

ANN, BOB, GIL = "ann@acme.example", "bob@acme.example", "gil@globex.example"
ACME_ORDERS, GLOBEX_ORDERS = "SELECT * FROM acme_prod.gold.orders", "SELECT * FROM globex_prod.gold.orders"
SHARED = "SharedCatalog('shared', env)"
BUCKET = "sandbox-acme-prod"


def acme(**changes):
    arguments = {"readers": [ANN, BOB], "workspace": "dedicated"} | changes
    return f"Tenant('acme', env, storage=Storage(kms_key=True), **{arguments!r})"


def globex(readers=(GIL,)):
    return f"Tenant('globex', env, readers={readers!r})"


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("lifecycle"), stacks=["prod"]) as lab:
        lab.declare(SHARED, acme(), globex())
        lab.up()
        lab.acme_url, lab.shared_url, lab.acme_workloads = lab.url("acme"), lab.url(), lab.workloads("acme")
        lab.sql(lab.acme_workloads, "CREATE TABLE acme_prod.gold.orders AS SELECT 1 AS id", lab.acme_url)
        lab.sql(lab.workloads("globex"), "CREATE TABLE globex_prod.gold.orders AS SELECT 2 AS id")
        lab.admin("CREATE TABLE shared_prod.reference.rates AS SELECT 3 AS id")
        yield lab


def members(lab, group):
    directory = Directory(lab.account_id)
    return set(directory.members(directory.ids("group", [group])[group]))


def test_changes_that_would_lose_data_are_refused_together_even_after_a_crash(lab):
    before = lab.outputs()
    lab.declare("raise KeyError('a bug in the block')")
    assert "a bug in the block" in lab.up(fails=True)
    assert lab.outputs() == before
    # A crash before the block makes the engine forget the stack's outputs.
    lab.declare(before="import no_such_module")
    lab.up(fails=True)

    lab.declare(
        "SharedCatalog('shared', env, layers=['rates'])",
        "Tenant('acme', env, opts=pulumi.ResourceOptions(parent=pulumi.ComponentResource('a:b:C', 'c')))",
        "Tenant('globex_inc', env)",
        "databricks.Group('by_hand', display_name='by_hand')",
        before="import pulumi, pulumi_databricks as databricks",
    )
    message = lab.refused()
    assert "Tenant('globex') in prod: it is deployed but no longer declared" in message
    assert "Tenant('acme'): its workspace would change" in message
    assert "Tenant('acme'): its parent resource would change" in message
    assert "the schema shared_prod.reference would be deleted" in message


def test_destroy_removes_nothing_of_an_active_tenant(lab):
    lab.control.requests(reset=True)
    assert "protected" in lab.pulumi("destroy", "--yes", "--skip-preview", fails=True)
    assert lab.writes() == []


def test_a_person_who_moves_is_never_in_both_tenants_whatever_else_fails(lab):
    lab.declare(SHARED, acme(readers=[ANN]), globex([GIL, BOB]), "Tenant('doomed', env, status='purging')")
    doomed = {"method": "POST", "path": "/Groups", "body": "doomed", "status": 400}
    # Revoking takes several requests, so with this latency it would lose any race.
    lab.control.set_faults(failures=[doomed], request_latency_seconds=0.1)
    lab.control.requests(reset=True)
    lab.up(fails=True)
    lab.control.set_faults()
    assert next(r.method for r in lab.control.requests() if "/scim/" in r.path and r.method != "GET") == "PATCH"
    assert lab.denial(BOB, ACME_ORDERS, lab.acme_url)
    assert lab.sql(ANN, ACME_ORDERS, lab.acme_url) == [["1"]]


def test_suspending_cuts_all_access_and_keeps_the_data(lab):
    lab.declare(SHARED, acme(readers=[ANN], status="suspended"), globex([GIL, BOB]))
    lab.up()
    for principal in (ANN, lab.acme_workloads):
        assert lab.denial(principal, ACME_ORDERS, lab.acme_url)
    assert members(lab, "tenant_acme_prod_writers") == set()
    assert lab.admin(ACME_ORDERS, url=lab.acme_url) == [["1"]]
    assert lab.sql(BOB, GLOBEX_ORDERS) == [["2"]]


def test_resuming_restores_access_and_a_last_reader_can_be_removed(lab):
    lab.declare(SHARED, acme(readers=[ANN]), globex([]))
    lab.up()
    assert lab.sql(ANN, ACME_ORDERS, lab.acme_url) == lab.sql(lab.acme_workloads, ACME_ORDERS, lab.acme_url) == [["1"]]
    assert lab.denial(GIL, GLOBEX_ORDERS)


def test_refresh_shows_drift_and_up_repairs_it(lab):
    s3, iam, kms, directory = lab.aws("s3"), lab.aws("iam"), lab.aws("kms"), Directory(lab.account_id)
    groups = directory.ids("group", ["tenant_acme_prod_readers", "environment_prod_access"])
    s3.delete_bucket_policy(Bucket=BUCKET)
    wide = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "s3:*", "Resource": "*"}]}
    iam.put_role_policy(RoleName=BUCKET, PolicyName="wide", PolicyDocument=json.dumps(wide))
    kms.disable_key(KeyId=kms.describe_key(KeyId=f"alias/{BUCKET}")["KeyMetadata"]["Arn"])
    directory.add_members(groups["tenant_acme_prod_readers"], directory.ids("user", [GIL]).values())
    assignment = f"/workspaces/{lab.outputs()['workspace_id']}/permissionassignments/principals"
    lab.account.request("PUT", f"{assignment}/{groups['environment_prod_access']}", {"permissions": ["ADMIN"]})
    metastore = lab.unity_catalog().get("/current-metastore-assignment")["metastore_id"]
    built_in = lab.unity_catalog().get("/catalogs/sandbox_prod_workspace")["owner"]
    changes = [{"principal": built_in, "add": ["CREATE_SHARE"]}]
    lab.unity_catalog().request("PATCH", f"/permissions/metastore/{metastore}", {"changes": changes})
    lab.admin(f"GRANT SELECT ON CATALOG globex_prod TO `{ANN}`")
    assert lab.sql(GIL, ACME_ORDERS, lab.acme_url) == [["1"]]

    lab.pulumi("refresh", "--yes", "--skip-preview")
    assert lab.changes() == {
        ("update", "Bucket", BUCKET),
        ("update", "Role", BUCKET),
        ("update", "Key", BUCKET),
        ("update", "GroupMembers", "acme"),
        ("update", "WorkspaceAssignment", "sandbox-prod-workspace/environment_prod_access"),
        ("update", "WorkspaceDefaults", "sandbox-prod-workspace"),
        ("update", "Grants", "globex_prod"),
    }
    assert f"{ANN} loses SELECT on catalog globex_prod" in lab.up()
    assert lab.denial(GIL, ACME_ORDERS, lab.acme_url)
    lab.pulumi("refresh", "--yes", "--skip-preview", "--expect-no-changes")


def test_a_purge_removes_every_resource_and_old_version_of_one_tenant(lab):
    s3 = lab.aws("s3")
    # moto applies a policy's Deny to everyone, so the objects go in while it is off.
    policy = s3.get_bucket_policy(Bucket=BUCKET)["Policy"]
    s3.delete_bucket_policy(Bucket=BUCKET)
    for body in (b"old", b"new"):
        s3.put_object(Bucket=BUCKET, Key="gold/part-0", Body=body)
    s3.delete_object(Bucket=BUCKET, Key="gold/part-0")
    s3.put_bucket_policy(Bucket=BUCKET, Policy=policy)
    key = lab.aws("kms").describe_key(KeyId=f"alias/{BUCKET}")["KeyMetadata"]["Arn"]

    lab.declare(SHARED, acme(status="purging"), globex())
    lab.up()
    assert lab.admin(ACME_ORDERS, url=lab.acme_url) == [["1"]]
    lab.declare(SHARED, globex())
    lab.up()

    unity_catalog = lab.unity_catalog()
    listings = [
        s3.list_buckets()["Buckets"],
        lab.aws("iam").list_roles()["Roles"],
        lab.aws("kms").list_aliases()["Aliases"],
        *(lab.account.get(path) for path in ("/workspaces", "/scim/v2/Groups", "/scim/v2/ServicePrincipals")),
        list(unity_catalog.pages("/catalogs", "catalogs", include_unbound=True)),
        list(unity_catalog.pages("/external-locations", "external_locations", include_unbound=True)),
        list(unity_catalog.pages("/storage-credentials", "storage_credentials", include_unbound=True)),
        [resource["urn"] for resource in lab.resources()],
    ]
    assert [listing for listing in listings if "acme" in str(listing)] == []
    assert lab.aws("kms").describe_key(KeyId=key)["KeyMetadata"]["KeyState"] == "PendingDeletion"
    assert Directory(lab.account_id).ids("user", [ANN])
    assert lab.sql(GIL, "SELECT * FROM shared_prod.reference.rates") == [["3"]]


def test_a_purging_stack_is_destroyed_in_one_step(lab):
    lab.pulumi("config", "set", "tenancy:purging", "true")
    lab.up()
    lab.pulumi("destroy", "--yes", "--skip-preview")
    assert lab.aws("s3").list_buckets()["Buckets"] == []
    assert lab.account.get("/workspaces")["items"] == []
    assert lab.account.get("/scim/v2/Groups").get("Resources", []) == []
