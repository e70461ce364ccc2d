"""Our bucket and role resources alone, with the product's own policies and a fixed external ID."""

import os

import pulumi

from tenancy.components.resources.dynamic import Bucket, Role
from tenancy.model import policies
from tenancy.model.plan import BucketPlan, FolderPlan, StoragePlan
from tenancy.providers.aws import policy_text
from tenancy.providers.bucket import lifecycle_rules

ACCOUNT = "123456789012"

for number in range(int(os.environ["TENANTS"])):
    name = f"ours-t{number:04d}-prod"
    folder = FolderPlan("", f"arn:aws:iam::{ACCOUNT}:role/{name}", ())
    plan = BucketPlan(name, "us-east-1", ACCOUNT, None, False, 30, (folder,), (f"arn:aws:iam::{ACCOUNT}:root",), ())
    marks = {"tenancy:owner": name}
    common = {"name": name, "aws_account_id": ACCOUNT, "region": plan.region, "tags": marks, "marks": marks}
    bucket = Bucket(
        name,
        pulumi.ResourceOptions(),
        **common,
        private=True,
        versioning="Enabled",
        encryption="AES256",
        lifecycle=lifecycle_rules(plan.old_versions_days),
        replicated=False,
        policy=policy_text(policies.bucket_policy(plan)),
        purge=False,
    )
    Role(
        name,
        pulumi.ResourceOptions(depends_on=[bucket]),
        **common,
        trust_policy=policy_text(policies.trust_policy(folder.role_arn, name)),
        policy=policy_text(policies.role_policy(StoragePlan(name, plan, folder), None)),
        other_policies=[],
    )
