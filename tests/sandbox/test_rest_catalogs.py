import pytest
from databricks.sdk import errors
from databricks.sdk.service.catalog import PermissionsChange, Privilege, UpdateAccountsMetastore, VolumeType

ANN = "ann@example.com"


def names(listing):
    return [each.name for each in listing if not each.name.startswith("workspace_")]


def grants(response):
    return {each.principal: [held.value for held in each.privileges] for each in response.privilege_assignments}


@pytest.fixture
def admin(sandbox):
    sandbox.admin.catalogs.create("sales")
    sandbox.admin.schemas.create("gold", "sales")
    sandbox.admin.volumes.create("sales", "gold", "files", VolumeType.MANAGED)
    return sandbox.admin


@pytest.fixture
def ann(sandbox):
    """In the group `staff` by way of `analysts`."""
    sandbox.group("staff", sandbox.group("analysts", sandbox.user(ANN)))
    return sandbox.client(ANN)


def test_names_are_lower_cased_legal_and_unique(admin):
    assert admin.catalogs.create("ACME").name == "acme"
    assert names(admin.schemas.list("Acme")) == ["default", "information_schema"]
    with pytest.raises(errors.BadRequest) as duplicate:
        admin.catalogs.create("acme")
    assert duplicate.value.error_code == "CATALOG_ALREADY_EXISTS"
    with pytest.raises(errors.InvalidParameterValue, match="not a valid Catalog name"):
        admin.catalogs.create("a.b")
    with pytest.raises(errors.NotFound) as missing:
        admin.schemas.get("acme.gold")
    assert missing.value.error_code == "SCHEMA_DOES_NOT_EXIST"


def test_only_force_deletes_what_is_not_empty(admin):
    with pytest.raises(errors.BadRequest, match="not empty"):
        admin.schemas.delete("sales.gold")
    admin.schemas.delete("sales.gold", force=True)
    with pytest.raises(errors.BadRequest, match="not empty"):
        admin.catalogs.delete("sales")
    admin.schemas.delete("sales.default")
    admin.catalogs.delete("sales")
    assert names(admin.catalogs.list()) == []


def test_seeing_an_object_takes_use_privileges_which_nested_groups_can_hold(sandbox, admin, ann):
    sandbox.grant("volume", "sales.gold.files", ANN, "READ_VOLUME")
    assert names(ann.catalogs.list()) == []
    with pytest.raises(errors.PermissionDenied, match="USE CATALOG on Catalog 'sales'"):
        ann.volumes.read("sales.gold.files")

    sandbox.grant("catalog", "sales", "staff", "USE_CATALOG")
    assert names(ann.schemas.list("sales")) == ["information_schema"]
    with pytest.raises(errors.PermissionDenied, match=r"USE SCHEMA on Schema 'sales\.gold'"):
        ann.volumes.read("sales.gold.files")

    sandbox.grant("catalog", "sales", "account users", "USE_SCHEMA")
    assert names(ann.volumes.list("sales", "gold")) == ["files"]


def test_browse_shows_outlines_when_asked_for(sandbox, admin, ann):
    sandbox.grant("catalog", "sales", ANN, "BROWSE")
    assert names(ann.catalogs.list()) == []
    assert names(ann.catalogs.list(include_browse=True)) == ["sales"]
    [volume] = ann.volumes.list("sales", "gold", include_browse=True)
    assert (volume.full_name, volume.browse_only, volume.volume_type) == ("sales.gold.files", True, None)


def test_all_privileges_leaves_out_manage(sandbox, admin, ann):
    sandbox.grant("catalog", "sales", ANN, "ALL_PRIVILEGES")
    assert ann.schemas.create("mine", "sales").owner == ANN
    with pytest.raises(errors.PermissionDenied, match="MANAGE"):
        ann.volumes.delete("sales.gold.files")
    sandbox.grant("catalog", "sales", ANN, "MANAGE")
    ann.volumes.delete("sales.gold.files")


def test_a_metastore_admin_can_change_only_the_owner_and_a_former_owner_nothing(sandbox, admin, ann):
    assert admin.catalogs.update("sales", owner="staff", comment="handed over").owner == "staff"
    with pytest.raises(errors.PermissionDenied):
        admin.catalogs.update("sales", comment="mine again")
    with pytest.raises(errors.PermissionDenied, match="USE CATALOG"):
        admin.schemas.create("more", "sales")
    assert admin.catalogs.update("sales", owner=ANN).comment == "handed over"

    sandbox.account.metastores.update(sandbox.metastore_id, metastore_info=UpdateAccountsMetastore(owner="staff"))
    with pytest.raises(errors.PermissionDenied):
        admin.catalogs.get("sales")


def test_a_refused_update_changes_nothing(admin):
    with pytest.raises(errors.NotFound, match="Could not find principal"):
        admin.catalogs.update("sales", new_name="renamed", owner="nobody")
    assert admin.catalogs.update("sales", new_name="Renamed").name == "renamed"
    assert admin.schemas.get("renamed.gold").catalog_name == "renamed"


def test_an_isolated_catalog_is_out_of_reach_of_other_workspaces_even_for_its_owner(sandbox, admin):
    elsewhere = sandbox.another_workspace()
    assert names(elsewhere.catalogs.list()) == ["sales"]

    sandbox.isolate("sales")
    assert names(elsewhere.catalogs.list()) == []
    assert names(elsewhere.catalogs.list(include_unbound=True)) == ["sales"]
    for attempt in (elsewhere.catalogs.get, elsewhere.catalogs.delete, lambda name: list(elsewhere.schemas.list(name))):
        with pytest.raises(errors.PermissionDenied, match="not accessible in current workspace"):
            attempt("sales")


def test_a_read_only_binding_blocks_writes(sandbox, admin):
    elsewhere = sandbox.another_workspace()
    sandbox.isolate("sales")
    sandbox.bind("sales", 1002, "READ_ONLY")
    bindings = admin.workspace_bindings.get_bindings("catalog", "sales")
    assert [(each.workspace_id, each.binding_type.value) for each in bindings] == [
        (1001, "BINDING_TYPE_READ_WRITE"),
        (1002, "BINDING_TYPE_READ_ONLY"),
    ]
    assert elsewhere.schemas.get("sales.gold").name == "gold"
    with pytest.raises(errors.PermissionDenied, match="read-only"):
        elsewhere.schemas.create("more", "sales")
    with pytest.raises(errors.PermissionDenied, match="read-only"):
        elsewhere.volumes.delete("sales.gold.files")

    assert admin.workspace_bindings.update("sales", unassign_workspaces=[1002]).workspaces == [1001]


def test_only_managers_touch_bindings_and_see_the_grants_of_others(sandbox, admin, ann):
    sandbox.group("others")
    sandbox.grant("catalog", "sales", "others", "SELECT")
    sandbox.grant("catalog", "sales", "staff", "USE_CATALOG")
    assert grants(admin.grants.get("CATALOG", "sales")) == {"others": ["SELECT"], "staff": ["USE_CATALOG"]}
    assert grants(ann.grants.get("catalog", "sales")) == {"staff": ["USE_CATALOG"]}
    with pytest.raises(errors.PermissionDenied):
        ann.workspace_bindings.update("sales", assign_workspaces=[1001])
    with pytest.raises(errors.PermissionDenied):
        ann.grants.update("catalog", "sales", changes=[PermissionsChange(principal=ANN, add=[Privilege.SELECT])])


@pytest.mark.parametrize(
    ("principal", "privilege", "message"),
    [
        (ANN, Privilege.USE_CATALOG, "not applicable"),
        (ANN, Privilege.USAGE, "not applicable"),
        ("admins", Privilege.SELECT, "Could not find principal with name admins"),
    ],
)
def test_one_bad_change_refuses_all(admin, ann, principal, privilege, message):
    good = PermissionsChange(principal=ANN, add=[Privilege.USE_SCHEMA])
    bad = PermissionsChange(principal=principal, add=[privilege])
    with pytest.raises(errors.DatabricksError, match=message):
        admin.grants.update("schema", "sales.gold", changes=[good, bad])
    assert grants(admin.grants.get("schema", "sales.gold")) == {}


def test_effective_grants_say_where_they_come_from(sandbox, admin, ann):
    sandbox.grant("catalog", "sales", ANN, "USE_CATALOG", "READ_VOLUME")
    sandbox.grant("volume", "sales.gold.files", ANN, "WRITE_VOLUME")
    [assignment] = admin.grants.get_effective("volume", "sales.gold.files").privilege_assignments
    assert [(each.privilege.value, each.inherited_from_name) for each in assignment.privileges] == [
        ("READ_VOLUME", "sales"),
        ("WRITE_VOLUME", None),
    ]


def test_a_recreated_group_does_not_inherit_grants(sandbox, admin):
    group = sandbox.group("team")
    sandbox.grant("catalog", "sales", "team", "SELECT")
    sandbox.account.groups.delete(group.id)
    sandbox.group("team")
    assert grants(admin.grants.get("catalog", "sales")) == {}


def test_an_empty_page_may_carry_a_token(sandbox, admin, ann):
    admin.catalogs.create("hidden")
    sandbox.grant("catalog", "sales", ANN, "USE_CATALOG")
    sandbox.control.set_faults(page_size=1)
    first_page = ann.api_client.do("GET", "/api/2.1/unity-catalog/catalogs", query={"max_results": 0})
    assert list(first_page) == ["next_page_token"]
    assert names(ann.catalogs.list(max_results=0)) == ["sales"]


def test_grants_are_paged(sandbox, admin, ann):
    for principal in ("analysts", "staff"):
        sandbox.grant("catalog", "sales", principal, "SELECT")
    sandbox.control.set_faults(page_size=1)
    first = admin.grants.get("catalog", "sales", max_results=0)
    second = admin.grants.get("catalog", "sales", max_results=0, page_token=first.next_page_token)
    assert (list(grants(first)), list(grants(second)), second.next_page_token) == (["analysts"], ["staff"], None)
    with pytest.raises(errors.InvalidParameterValue, match="at least 150"):
        admin.grants.get("catalog", "sales", max_results=10)


def test_quotas(sandbox, admin, ann):
    sandbox.control.set_quotas(catalogs=2, privileges_per_container=1)
    with pytest.raises(errors.BadRequest, match="limit of 2"):
        admin.catalogs.create("third")
    with pytest.raises(errors.BadRequest, match="limit of 1 privileges"):
        sandbox.grant("catalog", "sales", ANN, "USE_CATALOG", "SELECT")
