"""Bucket policies, and IAM roles with all their policies."""

import json
from collections.abc import Collection, Mapping
from typing import Any

from tenancy.audit.reading import Reading
from tenancy.clients import CloudError, aws
from tenancy.isolation.estate import Credential, WorkspaceObject
from tenancy.isolation.iam import Bucket, IamRole
from tenancy.isolation.ownership import Folder
from tenancy.model.fields import account_of

# IAM is global, and S3 sends a caller on to the bucket's own region.
_ANY_REGION = "us-east-1"


class Storage:
    def __init__(self, reading: Reading, folders: Collection[Folder], deploy_roles: Mapping[str, str]) -> None:
        """`deploy_roles` are by bucket: the role to assume, where the caller's own credentials will not do."""
        self._reading = reading
        self._buckets = {f.bucket: (account_of(f.roles[0]), deploy_roles.get(f.bucket)) for f in folders}
        self._roles = {arn: deploy_roles.get(folder.bucket) for folder in folders for arn in folder.roles}
        self._accounts = dict(self._buckets.values())

    def read_declared(self) -> None:
        for name, (account, deploy_role) in self._buckets.items():
            self._reading.start(f"bucket {name}", self._bucket, name, account, deploy_role)
        for arn, deploy_role in self._roles.items():
            self._reading.start(f"role {arn}", self._role, arn, deploy_role)

    def read_discovered(self) -> None:
        """The roles of other credentials, and of instance profiles.

        A credential's role in a foreign account is left out: only a bucket's policy can let it in, and that is judged.
        """
        estate = self._reading.estate
        for arn in {credential.role_arn for credential in estate.every(Credential)} - self._roles.keys():
            if arn and account_of(arn) in self._accounts:
                self._reading.start(f"role {arn}", self._role, arn, self._accounts[account_of(arn)])
        for workspace in estate.workspaces.values():
            for carrier in workspace.objects:
                if carrier.role_arn:
                    self._reading.start(
                        f"instance profile {carrier.role_arn}", self._profile, carrier, carrier.role_arn
                    )

    def _bucket(self, name: str, account: str, deploy_role: str | None) -> None:
        s3 = aws.client("s3", account, _ANY_REGION, deploy_role)
        try:
            policy = json.loads(s3.get_bucket_policy(Bucket=name, ExpectedBucketOwner=account)["Policy"])
        except s3.exceptions.ClientError as error:
            if aws.error_code(error) != "NoSuchBucketPolicy":
                raise
            policy = None
        self._reading.estate.buckets[name] = Bucket(name, account, policy)

    def _profile(self, carrier: WorkspaceObject, arn: str) -> None:
        deploy_role = self._accounts.get(account_of(arn))
        iam = aws.client("iam", account_of(arn), _ANY_REGION, deploy_role)
        roles = iam.get_instance_profile(InstanceProfileName=arn.rpartition("/")[2])["InstanceProfile"]["Roles"]
        carrier.role_arn = roles[0]["Arn"] if roles else None
        if carrier.role_arn:
            self._role(carrier.role_arn, deploy_role)

    def _role(self, arn: str, deploy_role: str | None) -> None:
        """A role that does not exist opens nothing. The analysis misses it if it is declared."""
        iam, name = aws.client("iam", account_of(arn), _ANY_REGION, deploy_role), arn.rpartition("/")[2]
        if not (found := aws.unless_missing(iam.get_role, RoleName=name)):
            return
        if found["Role"]["Arn"] != arn:
            raise CloudError(f"the role of that name is {found['Role']['Arn']}")

        def listed(operation: str, key: str) -> list[Any]:
            return [item for page in iam.get_paginator(operation).paginate(RoleName=name) for item in page[key]]

        policies = [
            iam.get_role_policy(RoleName=name, PolicyName=inline)["PolicyDocument"]
            for inline in listed("list_role_policies", "PolicyNames")
        ]
        for attached in listed("list_attached_role_policies", "AttachedPolicies"):
            version = iam.get_policy(PolicyArn=attached["PolicyArn"])["Policy"]["DefaultVersionId"]
            current = iam.get_policy_version(PolicyArn=attached["PolicyArn"], VersionId=version)
            policies.append(current["PolicyVersion"]["Document"])
        self._reading.estate.roles[arn] = IamRole(arn, found["Role"]["AssumeRolePolicyDocument"], policies)
