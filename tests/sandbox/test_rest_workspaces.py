import pytest
from databricks.sdk import errors
from databricks.sdk.service import catalog, iam, provisioning, settings

SERVERLESS = provisioning.CustomerFacingComputeMode.SERVERLESS


def create_workspace(sandbox, name, region="us-east-1"):
    return sandbox.account.workspaces.create_and_wait(workspace_name=name, aws_region=region, compute_mode=SERVERLESS)


def url_of(workspace):
    return f"http://127.0.0.1:{workspace.deployment_name}"


def test_a_region_has_one_metastore_unless_the_quota_is_raised(sandbox):
    second = catalog.CreateAccountsMetastore(name="second", region=sandbox.region)
    with pytest.raises(errors.BadRequest, match="limit of 1 metastore"):
        sandbox.account.metastores.create(metastore_info=second)
    sandbox.control.set_quotas(metastores_per_region=2)
    created = sandbox.account.metastores.create(metastore_info=second).metastore_info
    assert created.owner == sandbox.credentials["client_id"]


def test_a_metastore_changes_owner_and_goes_only_by_force_while_in_use(sandbox):
    metastores = sandbox.account.metastores
    sandbox.group("stewards")
    metastores.update(sandbox.metastore_id, metastore_info=catalog.UpdateAccountsMetastore(owner="stewards"))
    assert sandbox.admin.metastores.summary().owner == "stewards"

    with pytest.raises(errors.InvalidState):
        metastores.delete(sandbox.metastore_id)
    metastores.delete(sandbox.metastore_id, force=True)
    with pytest.raises(errors.NotFound, match="No metastore assigned"):
        sandbox.admin.metastores.current()


def test_a_workspace_takes_principals_only_once_it_has_a_metastore_of_its_region(sandbox):
    group = sandbox.group("team")
    workspace, abroad = create_workspace(sandbox, "dev"), create_workspace(sandbox, "abroad", "eu-west-1")
    with pytest.raises(errors.BadRequest, match="not available for this workspace"):
        sandbox.assign(group, workspace_id=workspace.workspace_id)
    with pytest.raises(errors.InvalidParameterValue, match="eu-west-1"):
        sandbox.account.metastore_assignments.create(abroad.workspace_id, sandbox.metastore_id)

    sandbox.account.metastore_assignments.create(workspace.workspace_id, sandbox.metastore_id)
    sandbox.assign(group, workspace_id=workspace.workspace_id)
    assigned = sandbox.account.workspace_assignment.list(workspace.workspace_id)
    assert [(each.principal.display_name, each.permissions[0].value) for each in assigned] == [
        ("deployer", "ADMIN"),
        ("team", "USER"),
    ]


def test_the_first_assignments_can_be_rejected(sandbox):
    group = sandbox.group("team")
    sandbox.control.set_faults(rejected_assignments=1)
    with pytest.raises(errors.BadRequest):
        sandbox.assign(group)
    sandbox.assign(group)

    sandbox.control.set_faults(rejected_assignments="all")
    for _ in range(2):
        with pytest.raises(errors.BadRequest):
            sandbox.assign(group)


def test_a_new_workspace_comes_with_a_catalog_and_powerful_admins(sandbox):
    workspace = create_workspace(sandbox, "Team-Dev")
    sandbox.account.metastore_assignments.create(workspace.workspace_id, sandbox.metastore_id)
    for name, permission in (("ann@example.com", "USER"), ("boss@example.com", "ADMIN")):
        sandbox.assign(sandbox.user(name), permission, workspace.workspace_id)
    ann, boss = (sandbox.client(name, url_of(workspace)) for name in ("ann@example.com", "boss@example.com"))

    assert [each.name for each in ann.catalogs.list()] == ["team_dev"]
    assert ann.volumes.create("team_dev", "default", "mine", catalog.VolumeType.MANAGED).owner == "ann@example.com"
    boss.catalogs.create("allowed")
    with pytest.raises(errors.PermissionDenied, match="CREATE CATALOG"):
        sandbox.client("boss@example.com").catalogs.create("elsewhere")

    admins = f"_workspace_admins_databricks_{sandbox.credentials['account_id']}_workspace_{workspace.workspace_id}"
    revoke = catalog.PermissionsChange(principal=admins, remove=[catalog.Privilege.CREATE_CATALOG])
    sandbox.admin.grants.update("metastore", sandbox.metastore_id, changes=[revoke])
    with pytest.raises(errors.PermissionDenied, match="CREATE CATALOG"):
        boss.catalogs.create("refused")


def test_a_classic_workspace_needs_configurations_and_has_no_default_storage(sandbox):
    workspaces = sandbox.account.workspaces
    with pytest.raises(errors.InvalidParameterValue, match="credentials_id"):
        workspaces.create(workspace_name="classic", aws_region=sandbox.region)
    workspace = workspaces.create_and_wait(
        workspace_name="classic", aws_region=sandbox.region, credentials_id="c", storage_configuration_id="s"
    )
    sandbox.account.metastore_assignments.create(workspace.workspace_id, sandbox.metastore_id)
    with pytest.raises(errors.InvalidState, match="storage root"):
        sandbox.deployer_in(url_of(workspace)).catalogs.create("rootless")


def test_a_workspace_is_updated_and_deleted(sandbox):
    workspaces = sandbox.account.workspaces
    change = provisioning.Workspace(custom_tags={"team": "a"})
    assert workspaces.update_and_wait(1001, change, update_mask="custom_tags").custom_tags == {"team": "a"}

    sandbox.admin.current_user.me()
    workspaces.delete(1001)
    with pytest.raises(errors.NotFound):
        workspaces.get(1001)
    with pytest.raises(errors.BadRequest, match="has been deleted"):
        sandbox.admin.current_user.me()


def test_entitlements_are_for_assigned_principals_and_set_by_admins(sandbox):
    outsider, ann = sandbox.account.users.create(user_name="out@example.com"), sandbox.user("ann@example.com")
    with pytest.raises(errors.NotFound):
        sandbox.entitle(outsider, "workspace-access")
    with pytest.raises(errors.BadRequest, match="Unknown entitlement"):
        sandbox.entitle(ann, "everything")
    sandbox.entitle(ann, "workspace-access")
    assert [each.value for each in sandbox.admin.users.get(ann.id).entitlements] == ["workspace-access"]
    with pytest.raises(errors.PermissionDenied):
        sandbox.client("ann@example.com").users.patch(ann.id, operations=[iam.Patch(op=iam.PatchOp.ADD)])


def test_a_warehouse_is_listed_and_managed_by_its_permissions(sandbox):
    warehouse = sandbox.admin.warehouses.create_and_wait(name="shared", cluster_size="2X-Small")
    user = sandbox.user("ann@example.com")
    sandbox.entitle(user, "databricks-sql-access")
    ann = sandbox.client("ann@example.com")
    assert list(ann.warehouses.list()) == []

    use = iam.AccessControlRequest(group_name="users", permission_level=iam.PermissionLevel.CAN_USE)
    acl = sandbox.admin.permissions.set("sql/warehouses", warehouse.id, access_control_list=[use]).access_control_list
    assert {each.group_name: each.all_permissions[0].permission_level.value for each in acl} == {
        "users": "CAN_USE",
        None: "IS_OWNER",
        "admins": "CAN_MANAGE",
    }
    assert [each.name for each in ann.warehouses.list()] == ["shared"]
    with pytest.raises(errors.PermissionDenied, match="CAN_MANAGE"):
        ann.warehouses.delete(warehouse.id)

    sandbox.group("outsiders")
    use.group_name = "outsiders"
    with pytest.raises(errors.NotFound, match="outsiders"):
        sandbox.admin.permissions.update("warehouses", warehouse.id, access_control_list=[use])


def test_settings_are_written_under_an_etag(sandbox):
    legacy, namespace = sandbox.admin.settings.disable_legacy_access, sandbox.admin.settings.default_namespace
    before = legacy.get()
    disabled = settings.DisableLegacyAccess(settings.BooleanMessage(True), etag=before.etag)
    legacy.update(True, disabled, "disable_legacy_access.value")
    assert (before.disable_legacy_access.value, legacy.get().disable_legacy_access.value) == (False, True)
    with pytest.raises(errors.ResourceConflict):
        legacy.update(True, disabled, "disable_legacy_access.value")

    namespace.update(True, settings.DefaultNamespaceSetting(settings.StringMessage("dwh")), "namespace.value")
    assert sandbox.admin.metastores.current().default_catalog_name == "dwh"
    namespace.delete()
    assert namespace.get().namespace.value == "hive_metastore"
