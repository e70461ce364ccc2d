"""The plugin's servicer, driven in process as the engine drives it, against the sandbox's Databricks server."""

import inspect
import itertools
import re
import subprocess
import sys
from dataclasses import dataclass, field

import pytest
from google.protobuf.json_format import MessageToDict, ParseDict
from google.protobuf.struct_pb2 import Struct
from pulumi.runtime.proto import provider_pb2 as pb
from pulumi.runtime.proto import status_pb2

from tenancy.sandbox.launcher import Sandbox
from tenancy.sandbox.plugin.errors import ProviderError
from tenancy.sandbox.plugin.fields import UNKNOWN
from tenancy.sandbox.plugin.resources import RESOURCE_TYPES
from tenancy.sandbox.plugin.rest import UNITY_CATALOG, loopback_address
from tenancy.sandbox.plugin.servicer import Servicer

METASTORE = "11111111-1111-1111-1111-111111111111"
HOME, OTHER = "9007199254740993", "2002"  # The first is too large for a float64.
AT_HOME = {"providerConfig": {"workspaceId": HOME}}
ROLE = {"roleArn": "arn:aws:iam::123456789012:role/storage"}

numbers = itertools.count()


def unique(prefix):
    return f"{prefix}{next(numbers)}"


def struct(values):
    return ParseDict(values, Struct())


class Aborted(Exception):
    pass


class Context:
    trailers = ()

    def set_trailing_metadata(self, trailers):
        self.trailers = trailers

    def abort(self, code, message):
        raise Aborted(message)


class Engine:
    """One run of the engine, with a provider of its own."""

    def __init__(self, sandbox, **config):
        self.sandbox = sandbox
        self.context = Context()
        self.servicer = Servicer(sandbox.env)
        self.call("Configure", pb.ConfigureRequest(args=struct(config)))

    def call(self, method, request):
        return getattr(self.servicer, method)(request, self.context)

    def check(self, kind, inputs, olds=None):
        return self.call("Check", pb.CheckRequest(urn=urn(kind), news=struct(inputs), olds=struct(olds or {})))

    def checked(self, kind, inputs, olds=None):
        response = self.check(kind, inputs, olds)
        assert [failure.reason for failure in response.failures] == []
        return MessageToDict(response.inputs)

    def create(self, kind, preview=False, **inputs):
        inputs = self.checked(kind, inputs)
        response = self.call("Create", pb.CreateRequest(urn=urn(kind), properties=struct(inputs), preview=preview))
        return Deployed(self, kind, response.id, inputs, MessageToDict(response.properties))

    def get(self, kind, id):
        return self.call("Read", pb.ReadRequest(urn=urn(kind), id=id))

    def calls(self):
        """The API calls since the last look, without sign-in and the common prefixes."""
        prefix = r"/api/2\.\d/(unity-catalog/|accounts/[^/]+/)?"
        requests = self.sandbox.control.requests(reset=True)
        return [f"{r.method} {re.sub(prefix, '', r.path.split('?')[0])}" for r in requests if r.path.startswith("/api")]

    def by_hand(self, method, path, body=None):
        return self.servicer.provider.workspace(HOME).call(method, f"{UNITY_CATALOG}/{path}", body)


def urn(kind):
    return f"urn:pulumi:dev::test::tenancy:index:Tenant$databricks:index/{kind[0].lower()}{kind[1:]}:{kind}::thing"


@dataclass
class Deployed:
    engine: Engine = field(repr=False)
    kind: str
    id: str
    inputs: dict
    state: dict

    def _news(self, edits):
        declared = {name: value for name, value in (self.inputs | edits).items() if value is not None}
        return self.engine.checked(self.kind, declared, self.inputs)

    def diff(self, **edits):
        request = pb.DiffRequest(
            urn=urn(self.kind), id=self.id, olds=struct(self.state), news=struct(self._news(edits))
        )
        return self.engine.call("Diff", request)

    def changes(self, **edits):
        return {name: pb.PropertyDiff.Kind.Name(diff.kind) for name, diff in self.diff(**edits).detailedDiff.items()}

    def update(self, **edits):
        news = self._news(edits)
        request = pb.UpdateRequest(urn=urn(self.kind), id=self.id, olds=struct(self.state), news=struct(news))
        self.inputs, self.state = news, MessageToDict(self.engine.call("Update", request).properties)

    def refresh(self):
        """Returns whether the object still exists. A refresh is a new run, which has cached nothing."""
        request = pb.ReadRequest(
            urn=urn(self.kind), id=self.id, properties=struct(self.state), inputs=struct(self.inputs)
        )
        response = Engine(self.engine.sandbox).call("Read", request)
        if response.id:
            self.state = MessageToDict(response.properties)
        return bool(response.id)

    def delete(self):
        self.engine.call("Delete", pb.DeleteRequest(urn=urn(self.kind), id=self.id, properties=struct(self.state)))


@pytest.fixture(scope="module")
def sandbox(tmp_path_factory):
    with Sandbox.start(tmp_path_factory.mktemp("no-project")) as sandbox:
        sandbox.control.seed_metastore(METASTORE, "us-east-1")
        for workspace_id in (HOME, OTHER):
            sandbox.control.seed_workspace(workspace_id, "us-east-1", METASTORE)
        yield sandbox


@pytest.fixture
def engine(sandbox):
    yield Engine(sandbox)
    sandbox.control.set_faults()


@pytest.fixture
def credential(engine):
    return engine.create(
        "StorageCredential",
        name=unique("credential"),
        api="workspace",
        awsIamRole=ROLE,
        skipValidation=True,
        isolationMode="ISOLATION_MODE_ISOLATED",
        **AT_HOME,
    )


@pytest.fixture
def location(engine, credential):
    name = unique("location")
    return engine.create(
        "ExternalLocation",
        name=name,
        url=f"s3://{name}/data",
        credentialName=credential.id,
        skipValidation=True,
        enableFileEvents=False,
        isolationMode="ISOLATION_MODE_ISOLATED",
        **AT_HOME,
    )


@pytest.fixture
def catalog(engine, location):
    root = location.inputs["url"]
    return engine.create("Catalog", name=unique("Acme"), storageRoot=root, isolationMode="ISOLATED", **AT_HOME)


@pytest.fixture
def group(engine):
    return engine.create("Group", displayName=unique("readers"))


@pytest.fixture
def assignment(engine, group):
    return engine.create("MwsPermissionAssignment", workspaceId=HOME, principalId=group.id, permissions=["USER"])


def test_every_modelled_name_is_one_that_pulumi_databricks_has():
    import pulumi_databricks

    for token, kind in RESOURCE_TYPES.items():
        real = getattr(pulumi_databricks, kind.__name__)
        assert repr(token) in inspect.getsource(real._internal_init)
        arguments = inspect.signature(real._internal_init).parameters
        for name, modelled in kind.schema().items():
            assert hasattr(real, name), (token, name)
            assert (name in arguments) != modelled.output, (token, name)


def test_the_plugin_starts_without_the_heavy_libraries():
    code = "import sys, tenancy.sandbox.plugin.__main__; print(*{'databricks', 'pulumi_databricks'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "\n"


class TestCheck:
    @pytest.mark.parametrize(
        ("kind", "inputs", "reason"),
        [
            ("Schema", {}, "catalog_name is required"),
            ("Catalog", {"shareName": "s"}, "share_name is not an argument that the sandbox models"),
            ("Catalog", {"forceDestroy": "yes"}, "force_destroy must be of type bool, not 'yes'"),
            ("SqlEndpoint", {"clusterSize": "Tiny"}, "cluster_size must be one of 2X-Small"),
            ("StorageCredential", {"awsIamRole": {}}, "aws_iam_role.role_arn is required"),
            ("Grants", {"catalog": "c", "grants": []}, "grants is required"),
            ("Grant", {"principal": "p", "privileges": ["SELECT"]}, "Grant needs exactly one of catalog"),
            ("Group", {"displayName": "admins"}, "display_name cannot be 'admins'"),
        ],
    )
    def test_bad_inputs_are_named(self, engine, kind, inputs, reason):
        (failure,) = engine.check(kind, inputs).failures
        assert failure.reason.startswith(reason)

    def test_other_types_and_functions_are_refused(self, engine):
        with pytest.raises(
            Aborted, match=r"does not model databricks:index/cluster:Cluster\. It models: AccessControlRuleSet"
        ):
            engine.check("Cluster", {})
        with pytest.raises(Aborted, match="does not model functions such as getUser"):
            engine.call("Invoke", pb.InvokeRequest(tok="getUser"))

    def test_an_omitted_name_gets_a_random_suffix_and_keeps_it(self, engine):
        first = engine.checked("Group", {})
        assert re.fullmatch(r"thing-[0-9a-f]{7}", first["displayName"])
        assert engine.checked("Group", {}, olds=first) == first
        assert engine.checked("Group", {}) != first


class TestProvider:
    @pytest.mark.parametrize("url", ["http://192.0.2.1", "http://127.0.0.1.invalid", "http://[bad", "127.0.0.1"])
    def test_only_loopback_urls_parse(self, url):
        with pytest.raises(ProviderError, match="talks only to"):
            loopback_address(url)

    def test_a_host_that_is_not_the_sandboxs_kind_is_refused_at_once(self, sandbox):
        with pytest.raises(Aborted, match="To use a real account, leave the sandbox"):
            Engine(sandbox, host=sandbox.host.replace("http:", "https:"))

    def test_a_workspace_resource_needs_a_workspace(self, engine):
        with pytest.raises(Aborted, match="requires a workspace_id: set it in the resource's provider_config"):
            engine.create("Catalog", name="nowhere")

    def test_a_dual_resource_ignores_provider_config_without_api(self, engine):
        with pytest.raises(Aborted, match='on the account host it needs a metastore_id, or api="workspace"'):
            engine.create("StorageCredential", name="dual", awsIamRole=ROLE, **AT_HOME)

    def test_a_missing_workspace_does_not_make_its_objects_read_as_gone(self, catalog):
        catalog.state["providerConfig"] = {"workspaceId": "404"}
        with pytest.raises(Aborted, match="cannot route to workspace 404"):
            catalog.refresh()

    def test_a_provider_may_be_for_one_workspace(self, sandbox, catalog):
        for config in ({"workspaceId": HOME}, {"host": sandbox.workspace_url(HOME)}):
            imported = MessageToDict(Engine(sandbox, **config).get("Catalog", catalog.id).inputs)
            assert (imported["name"], imported["isolationMode"]) == (catalog.id, "ISOLATED")

    def test_each_host_is_asked_for_one_token(self, sandbox, engine):
        engine.calls()
        for _ in range(3):
            engine.create("Group", displayName=unique("group"))
            engine.create("DefaultNamespaceSetting", namespace={"value": "main"}, **AT_HOME)
        assert sum(request.path.endswith("/token") for request in sandbox.control.requests()) == 2

    def test_throttling_and_outages_are_retried_and_other_errors_are_not(self, sandbox, engine):
        sandbox.control.set_faults(throttled_requests=1, server_errors=1)
        assert engine.create("Group", displayName="patient").state["aclPrincipalId"] == "groups/patient"
        sandbox.control.set_faults(failures=[{"method": "POST", "path": "Groups", "status": 500}])
        with pytest.raises(Aborted, match=r"cannot create Group: .* 500"):
            engine.create("Group", displayName="unlucky")


class TestPreview:
    def test_it_makes_no_call_and_leaves_computed_values_unknown(self, engine):
        engine.calls()
        inputs = {"name": "c", "awsIamRole": ROLE, "providerConfig": {"workspaceId": UNKNOWN}}
        state = engine.create("StorageCredential", preview=True, **inputs).state
        assert state["awsIamRole"] == ROLE | {"externalId": UNKNOWN, "unityCatalogIamArn": UNKNOWN}
        assert (state["name"], state["owner"]) == ("c", UNKNOWN)
        assert engine.calls() == []

    def test_an_unknown_input_counts_as_a_change(self, catalog):
        assert catalog.changes(storageRoot=UNKNOWN, owner=UNKNOWN) == {
            "storageRoot": "UPDATE_REPLACE",
            "owner": "UPDATE",
        }


class TestSecurables:
    def test_a_catalog_is_created_emptied_isolated_and_bound_in_that_order(self, engine, location):
        engine.calls()
        catalog = engine.create(
            "Catalog", name="ordered", storageRoot=location.inputs["url"], isolationMode="ISOLATED", **AT_HOME
        )
        assert engine.calls() == [
            "POST catalogs",
            "DELETE schemas/ordered.default",
            "PATCH catalogs/ordered",
            "GET current-metastore-assignment",
            "PATCH bindings/catalog/ordered",
            "GET catalogs/ordered",
        ]
        catalog.delete()
        assert engine.calls() == [
            "GET current-metastore-assignment",
            "GET current-metastore-assignment",
            "PATCH workspace-bindings/catalogs/ordered",
            "DELETE catalogs/ordered",
        ]
        assert not catalog.refresh()

    def test_case_and_a_trailing_slash_are_no_change(self, catalog):
        assert catalog.state["name"] == catalog.inputs["name"].lower()
        assert catalog.changes(storageRoot=catalog.inputs["storageRoot"] + "/") == {}

    def test_a_new_storage_root_replaces_and_a_named_object_is_deleted_first(self, catalog):
        diff = catalog.diff(storageRoot="s3://elsewhere")
        assert (list(diff.replaces), diff.deleteBeforeReplace) == (["storageRoot"], True)

    def test_another_workspace_reroutes_a_catalog(self, catalog):
        assert catalog.changes(providerConfig={"workspaceId": OTHER}) == {"providerConfig": "UPDATE"}

    def test_drift_is_seen_and_repaired(self, engine, catalog):
        engine.by_hand("PATCH", f"catalogs/{catalog.id}", {"isolation_mode": "OPEN", "comment": "never declared"})
        assert catalog.refresh()
        assert catalog.changes() == {"isolationMode": "UPDATE"}
        catalog.update()
        assert engine.by_hand("GET", f"catalogs/{catalog.id}")["isolation_mode"] == "ISOLATED"

    def test_the_owner_changes_first_and_is_restored_after_a_failure(self, sandbox, engine, catalog, group):
        sandbox.control.set_faults(failures=[{"method": "PATCH", "body": "comment", "status": 400}])
        engine.calls()
        with pytest.raises(Aborted, match="cannot update Catalog"):
            catalog.update(owner=group.inputs["displayName"], comment="new")
        assert engine.calls()[1:] == [f"PATCH catalogs/{catalog.id}"] * 3
        assert engine.by_hand("GET", f"catalogs/{catalog.id}")["owner"] == sandbox.env["DATABRICKS_CLIENT_ID"]

    def test_a_half_created_catalog_is_handed_to_the_engine(self, sandbox, engine, location):
        sandbox.control.set_faults(failures=[{"method": "PATCH", "path": "catalogs/half", "status": 400}])
        with pytest.raises(Aborted):
            engine.create(
                "Catalog", name="half", storageRoot=location.inputs["url"], isolationMode="ISOLATED", **AT_HOME
            )
        failed = pb.ErrorResourceInitFailed()
        status_pb2.Status.FromString(dict(engine.context.trailers)["grpc-status-details-bin"]).details[0].Unpack(failed)
        assert failed.id == "half"

    def test_force_destroy_is_read_from_state(self, engine, catalog):
        schema = engine.create("Schema", name="gold", catalogName=catalog.id, **AT_HOME)
        assert schema.id == f"{catalog.id}.gold"
        with pytest.raises(Aborted, match=r"cannot delete Catalog: .*not empty"):
            catalog.delete()
        catalog.update(forceDestroy=True)
        catalog.delete()
        assert not schema.refresh()

    def test_a_volume_is_renamed_in_place(self, engine, catalog):
        engine.create("Schema", name="raw", catalogName=catalog.id, **AT_HOME)
        inputs = {"catalogName": catalog.id, "schemaName": "raw", "volumeType": "MANAGED", **AT_HOME}
        volume = engine.create("Volume", name="inbox", **inputs)
        assert volume.changes(name="landing") == {"name": "UPDATE"}
        volume.update(name="landing")
        assert volume.state["volumePath"] == f"/Volumes/{catalog.id}/raw/landing"
        volume.delete()
        assert not volume.refresh()

    def test_a_credential_reports_its_external_id_and_keeps_it(self, credential, location):
        role = credential.state["awsIamRole"]
        assert role["unityCatalogIamArn"].startswith("arn:aws:iam::414351767826:role/")
        assert len(role["externalId"]) == 36
        assert credential.changes() == location.changes() == {}
        credential.update(comment="new", forceUpdate=True)
        location.update(readOnly=True)
        location.update(readOnly=None)
        assert (credential.state["awsIamRole"], location.state["readOnly"]) == (role, False)


class TestGrants:
    def test_grants_own_the_securable_and_ignore_order_and_spelling(self, engine, catalog, group):
        readers = group.inputs["displayName"]
        declared = [{"principal": readers, "privileges": ["use catalog", "SELECT"]}]
        grants = engine.create("Grants", catalog=catalog.id, grants=declared, **AT_HOME)
        assert grants.id == f"catalog/{catalog.id}"
        assert grants.changes() == {}

        path = f"permissions/catalog/{catalog.id}"
        engine.by_hand("PATCH", path, {"changes": [{"principal": "account users", "add": ["SELECT"]}]})
        grants.refresh()
        assert grants.changes() == {"grants": "UPDATE"}
        grants.update()
        (live,) = engine.by_hand("GET", path)["privilege_assignments"]
        assert (live["principal"], sorted(live["privileges"])) == (readers, ["SELECT", "USE_CATALOG"])

        grants.delete()
        assert not grants.refresh()

    def test_a_grant_leaves_other_principals_alone(self, engine, catalog, group):
        ours, theirs = (
            engine.create("Grant", catalog=catalog.id, principal=principal, privileges=["BROWSE"], **AT_HOME)
            for principal in (group.inputs["displayName"], "account users")
        )
        assert theirs.id == f"catalog/{catalog.id}/account users"
        ours.delete()
        assert (ours.refresh(), theirs.refresh()) == (False, True)

    def test_a_binding_is_replaced_by_any_change(self, engine, catalog):
        binding = engine.create("WorkspaceBinding", workspaceId=OTHER, securableName=catalog.id, **AT_HOME)
        assert binding.id == f"{OTHER}|catalog|{catalog.id}"
        diff = binding.diff(bindingType="BINDING_TYPE_READ_ONLY")
        assert (list(diff.replaces), diff.deleteBeforeReplace) == (["bindingType"], False)
        binding.delete()
        assert not binding.refresh()


class TestIdentity:
    def test_renaming_a_group_keeps_its_members(self, engine, group):
        user = engine.create("User", userName=unique("ann") + "@example.com")
        member = engine.create("GroupMember", groupId=group.id, memberId=user.id)
        group.update(displayName=unique("renamed"))
        assert member.refresh()
        member.delete()
        assert not member.refresh()

    def test_deleting_a_user_deactivates_them_and_only_force_takes_them_back(self, engine):
        user = engine.create("User", userName="bob@example.com")
        user.delete()
        assert user.refresh()
        assert user.state["active"] is False
        with pytest.raises(Aborted, match="already exists"):
            engine.create("User", userName="bob@example.com")
        again = engine.create("User", userName="bob@example.com", force=True)
        assert (again.id, again.state["active"]) == (user.id, True)

    def test_a_service_principal_is_suspended_in_place_and_deleted_on_request(self, engine):
        principal = engine.create("ServicePrincipal", displayName="etl", disableAsUserDeletion=False)
        assert principal.state["aclPrincipalId"] == f"servicePrincipals/{principal.state['applicationId']}"
        principal.update(active=False)
        assert (principal.state["active"], principal.changes()) == (False, {})
        principal.delete()
        assert not principal.refresh()

    def test_a_rule_set_is_emptied_by_its_deletion(self, sandbox, engine, group):
        application = engine.create("ServicePrincipal", displayName="job").state["applicationId"]
        name = f"accounts/{sandbox.env['DATABRICKS_ACCOUNT_ID']}/servicePrincipals/{application}/ruleSets/default"
        rules = [{"role": "roles/servicePrincipal.user", "principals": [group.state["aclPrincipalId"]]}]
        rule_set = engine.create("AccessControlRuleSet", name=name, grantRules=rules)
        assert rule_set.refresh()
        assert rule_set.state["grantRules"] == rules
        rule_set.delete()
        rule_set.refresh()
        assert rule_set.changes() == {"grantRules": "UPDATE"}

    def test_entitlements_follow_the_assignment(self, engine, group, assignment):
        assert (assignment.id, assignment.state["workspaceId"]) == (f"{HOME}|{group.id}", HOME)
        assert assignment.changes(permissions=["ADMIN"]) == {"permissions": "UPDATE_REPLACE"}
        entitlements = engine.create("Entitlements", groupId=group.id, databricksSqlAccess=True, **AT_HOME)
        entitlements.update(databricksSqlAccess=None, workspaceAccess=True)
        assert (entitlements.state["databricksSqlAccess"], entitlements.state["workspaceAccess"]) == (False, True)
        entitlements.update(workspaceAccess=False)
        assert entitlements.state["workspaceAccess"] is False


class TestWorkspaces:
    def test_a_workspace_is_read_by_id(self, sandbox, engine):
        state = engine.get("MwsWorkspaces", f"{sandbox.env['DATABRICKS_ACCOUNT_ID']}/{HOME}").properties
        assert (state["workspaceId"], state["workspaceUrl"]) == (HOME, sandbox.workspace_url(HOME))
        with pytest.raises(Aborted, match="must have the form account_id/workspace_id"):
            engine.get("MwsWorkspaces", HOME)

    def test_a_workspace_and_its_metastore_come_and_go(self, sandbox, engine, group):
        inputs = {"accountId": sandbox.env["DATABRICKS_ACCOUNT_ID"], "workspaceName": "eu", "awsRegion": "eu-west-1"}
        with pytest.raises(Aborted, match="a classic workspace needs credentials_id, storage_configuration_id"):
            engine.create("MwsWorkspaces", **inputs)
        workspace = engine.create("MwsWorkspaces", computeMode="SERVERLESS", **inputs)
        workspace.update(customTags={"costCenter": "a", "cost_center": "b"})
        assert workspace.state["customTags"] == {"costCenter": "a", "cost_center": "b"}
        assert workspace.changes(workspaceName="new") == {"workspaceName": "UPDATE_REPLACE"}

        owner = group.inputs["displayName"]
        metastore = engine.create("Metastore", name="eu", region="eu-west-1", owner=owner, forceDestroy=True)
        assert (metastore.state["owner"], metastore.state["metastoreId"]) == (owner, metastore.id)
        link = engine.create(
            "MetastoreAssignment", workspaceId=workspace.state["workspaceId"], metastoreId=metastore.id
        )
        for resource in (link, metastore, workspace):
            assert (resource.refresh(), resource.changes()) == (True, {})
            resource.delete()
            assert not resource.refresh()

    def test_a_warehouse_and_its_permissions(self, engine, group, assignment):
        warehouse = engine.create("SqlEndpoint", name=unique("warehouse"), clusterSize="2X-Small", **AT_HOME)
        assert warehouse.state["odbcParams"]["path"] == f"/sql/1.0/warehouses/{warehouse.id}"
        assert (warehouse.state["autoStopMins"], warehouse.changes()) == (120, {})
        warehouse.update(autoStopMins=10, tags={"customTags": [{"key": "tenant", "value": "acme"}]})
        assert (warehouse.state["autoStopMins"], warehouse.changes()) == (10, {})
        assert warehouse.changes(providerConfig={"workspaceId": OTHER}) == {"providerConfig": "UPDATE_REPLACE"}

        entries = [{"groupName": group.inputs["displayName"], "permissionLevel": "CAN_USE"}]
        permissions = engine.create("Permissions", sqlEndpointId=warehouse.id, accessControls=entries, **AT_HOME)
        assert (permissions.id, permissions.state["accessControls"]) == (f"/sql/warehouses/{warehouse.id}", entries)
        permissions.delete()
        assert not permissions.refresh()

    @pytest.mark.parametrize("name", ["DisableLegacyAccess", "DisableLegacyDbfs"])
    def test_a_setting_is_repaired_and_deleted_despite_a_stale_etag(self, engine, name):
        argument = name[0].lower() + name[1:]
        setting = engine.create(f"{name}Setting", **{argument: {"value": True}}, **AT_HOME)
        rival = engine.create(f"{name}Setting", **{argument: {"value": False}}, **AT_HOME)
        setting.refresh()
        assert setting.changes() == {argument: "UPDATE"}
        setting.update()
        assert setting.state[argument] == {"value": True}
        rival.delete()
