"""A fresh sandbox account for each test, with one metastore and one workspace, and moto for the whole run."""

import json
import os
import uuid
from functools import cached_property

import boto3
import pytest
from databricks.sdk import AccountClient, WorkspaceClient
from databricks.sdk.service import catalog, iam
from moto.server import ThreadedMotoServer

from tenancy.sandbox.control import Control
from tenancy.sandbox.databricks.server import Server
from tenancy.sandbox.databricks.validation import UNITY_CATALOG_ROLE

AWS_ACCOUNT = "111122223333"


class Sandbox:
    """Clients for one account, and shortcuts for what most tests must set up."""

    region = "us-east-1"
    metastore_id = "11111111-2222-3333-4444-555555555555"
    workspace_id = 1001

    def __init__(self, server):
        self.credentials = server.credentials
        self.control = Control(server.host)
        self.control.seed_metastore(self.metastore_id, self.region)
        self.url = self.control.seed_workspace(self.workspace_id, self.region, self.metastore_id)

    @cached_property
    def account(self):
        return AccountClient(**self.credentials)

    @cached_property
    def admin(self):
        """The deployer in the first workspace."""
        return self.deployer_in(self.url)

    def deployer_in(self, url):
        return WorkspaceClient(**self.credentials | {"host": url})

    def another_workspace(self, workspace_id=1002):
        return self.deployer_in(self.control.seed_workspace(workspace_id, self.region, self.metastore_id))

    def client(self, principal, url=None):
        return WorkspaceClient(host=url or self.url, token=self.control.token(principal))

    def assign(self, principal, permission="USER", workspace_id=workspace_id):
        permissions = [iam.WorkspacePermission(permission)]
        self.account.workspace_assignment.update(workspace_id, int(principal.id), permissions=permissions)

    def user(self, name):
        """A user who is assigned to the first workspace and holds nothing."""
        user = self.account.users.create(user_name=name)
        self.assign(user)
        return user

    def group(self, name, *members):
        return self.account.groups.create(display_name=name, members=[iam.ComplexValue(value=m.id) for m in members])

    def entitle(self, user, entitlement):
        add = iam.Patch(op=iam.PatchOp.ADD, path="entitlements", value=[{"value": entitlement}])
        self.admin.users.patch(user.id, operations=[add])

    def grant(self, securable_type, name, principal, *privileges):
        change = catalog.PermissionsChange(principal=principal, add=[catalog.Privilege(each) for each in privileges])
        self.admin.grants.update(securable_type, name, changes=[change])

    def isolate(self, catalog_name):
        self.admin.catalogs.update(catalog_name, isolation_mode=catalog.CatalogIsolationMode.ISOLATED)
        self.bind(catalog_name, self.workspace_id)

    def bind(self, catalog_name, workspace_id, mode="READ_WRITE"):
        binding_type = catalog.WorkspaceBindingBindingType(f"BINDING_TYPE_{mode}")
        binding = catalog.WorkspaceBinding(workspace_id=workspace_id, binding_type=binding_type)
        self.admin.workspace_bindings.update_bindings("catalog", catalog_name, add=[binding])

    def credential(self, name):
        role = catalog.AwsIamRoleRequest(role_arn=f"arn:aws:iam::{AWS_ACCOUNT}:role/{name}-{uuid.uuid4().hex[:8]}")
        return self.admin.storage_credentials.create(name, aws_iam_role=role)


class Aws:
    """An account of moto's other than its default one."""

    def __init__(self, endpoint):
        session = boto3.Session("test", "test", region_name="us-east-1")
        keys = session.client("sts", endpoint_url=endpoint).assume_role(
            RoleArn=f"arn:aws:iam::{AWS_ACCOUNT}:role/admin", RoleSessionName="tests"
        )["Credentials"]
        options = {
            "endpoint_url": endpoint,
            "aws_access_key_id": keys["AccessKeyId"],
            "aws_secret_access_key": keys["SecretAccessKey"],
            "aws_session_token": keys["SessionToken"],
        }
        self.iam, self.s3 = session.client("iam", **options), session.client("s3", **options)

    def bucket(self):
        name = f"bucket-{uuid.uuid4().hex[:8]}"
        self.s3.create_bucket(Bucket=name)
        return name

    def role_for(self, credential, bucket, spoil=lambda trust, permissions: None):
        """The role that Databricks documents, after `spoil` has had its way with the two lists of statements."""
        arn, external_id = credential.aws_iam_role.role_arn, credential.aws_iam_role.external_id
        assume = {"Effect": "Allow", "Action": "sts:AssumeRole"}
        condition = {"StringEquals": {"sts:ExternalId": external_id}}
        trust = [
            assume | {"Principal": {"AWS": UNITY_CATALOG_ROLE}, "Condition": condition},
            assume
            | {
                "Principal": {"AWS": f"arn:aws:iam::{AWS_ACCOUNT}:root"},
                "Condition": condition | {"ArnLike": {"aws:PrincipalArn": arn}},
            },
        ]
        permissions = [
            {
                "Effect": "Allow",
                "Action": ["s3:GetObject", "s3:PutObject", "s3:DeleteObject", "s3:ListBucket"],
                "Resource": [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"],
            },
            assume | {"Resource": arn},
        ]
        spoil(trust, permissions)
        name = arn.rpartition("/")[2]
        self.iam.create_role(RoleName=name, AssumeRolePolicyDocument=_policy(trust))
        self.iam.put_role_policy(RoleName=name, PolicyName="access", PolicyDocument=_policy(permissions))


def _policy(statements):
    return json.dumps({"Version": "2012-10-17", "Statement": statements})


@pytest.fixture(scope="session")
def aws_endpoint():
    moto = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    moto.start()
    yield f"http://127.0.0.1:{moto.get_host_and_port()[1]}"
    moto.stop()


@pytest.fixture(scope="session")
def aws(aws_endpoint):
    return Aws(aws_endpoint)


@pytest.fixture
def no_real_credentials(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("DATABRICKS_", "AWS_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


@pytest.fixture
def sandbox(no_real_credentials, aws_endpoint):
    with Server(aws_endpoint=aws_endpoint) as server:
        yield Sandbox(server)
