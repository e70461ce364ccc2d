"""The IAM, bucket and key policies that keep one folder for one role."""

from collections.abc import Iterable, Iterator
from typing import Any

from tenancy.model import names
from tenancy.model.fields import account_of
from tenancy.model.plan import BucketPlan, FolderPlan, StoragePlan

Statement = dict[str, Any]
Policy = dict[str, Any]

UNITY_CATALOG_ROLE = "arn:aws:iam::414351767826:role/unity-catalog-prod-UCMasterRole-14S5ZJVKOTYTL"
LONGEST_BUCKET_POLICY = 20_000

_OBJECT_ACTIONS = [
    "s3:AbortMultipartUpload",
    "s3:DeleteObject",
    "s3:GetObject",
    "s3:ListMultipartUploadParts",
    "s3:PutObject",
]
_INGEST_ACTIONS = ["s3:AbortMultipartUpload", "s3:PutObject"]
_LIST_ACTIONS = ["s3:ListBucket", "s3:ListBucketMultipartUploads", "s3:ListBucketVersions"]
# In a versioned bucket the first only adds a marker that can be removed again. The second destroys data.
_MARK_DELETED, _DELETE_VERSION = "s3:DeleteObject", "s3:DeleteObjectVersion"
_ADMINISTER_ACTIONS = [
    "s3:DeleteBucket",
    "s3:DeleteBucketPolicy",
    "s3:PutBucketAcl",
    "s3:PutBucketOwnershipControls",
    "s3:PutBucketPolicy",
    "s3:PutBucketPublicAccessBlock",
    "s3:PutBucketTagging",
    "s3:PutBucketVersioning",
    "s3:PutEncryptionConfiguration",
    "s3:PutInventoryConfiguration",
    "s3:PutLifecycleConfiguration",
    "s3:PutReplicationConfiguration",
]
_KEY_USE_ACTIONS = ["kms:Decrypt", "kms:Encrypt", "kms:GenerateDataKey*"]
_KEY_ADMINISTER_ACTIONS = [
    "kms:CancelKeyDeletion",
    "kms:CreateAlias",
    "kms:DeleteAlias",
    "kms:Describe*",
    "kms:Enable*",
    "kms:Get*",
    "kms:List*",
    "kms:PutKeyPolicy",
    "kms:ScheduleKeyDeletion",
    "kms:TagResource",
    "kms:UntagResource",
    "kms:UpdateAlias",
]
_DATA_SID = "Data"


def trust_policy(role_arn: str, external_id: str) -> Policy:
    """Trusts Unity Catalog, and the role itself: by a condition, because IAM refuses a principal not yet made."""
    has_external_id = {"StringEquals": {"sts:ExternalId": external_id}}
    assume = {"Effect": "Allow", "Action": "sts:AssumeRole"}
    return _policy(
        [
            {**assume, "Principal": {"AWS": UNITY_CATALOG_ROLE}, "Condition": has_external_id},
            {
                **assume,
                "Principal": {"AWS": _root(account_of(role_arn))},
                "Condition": {**has_external_id, "ArnLike": {"aws:PrincipalArn": role_arn}},
            },
        ]
    )


def role_policy(storage: StoragePlan, key_arn: str | None) -> Policy:
    bucket, prefix = _arn(storage.bucket.name), storage.folder.prefix
    own_folder = {"Condition": {"StringLike": {"s3:prefix": _listable(prefix)}}} if prefix else {}
    whole_bucket = ["s3:GetBucketLocation", *([] if prefix else ["s3:ListBucketMultipartUploads"])]
    statements: list[Statement] = [
        {"Action": _OBJECT_ACTIONS, "Resource": f"{bucket}/{prefix}*"},
        {"Action": "s3:ListBucket", "Resource": bucket, **own_folder},
        {"Action": whole_bucket, "Resource": bucket},
        {"Action": "sts:AssumeRole", "Resource": storage.folder.role_arn},
        *([{"Action": _KEY_USE_ACTIONS, "Resource": key_arn}] if key_arn else []),
    ]
    return _policy({"Effect": "Allow", **statement} for statement in statements)


def bucket_policy(plan: BucketPlan) -> Policy:
    """Denies by `aws:PrincipalArn`, so that no identity policy, however wide, opens the data."""
    bucket = _arn(plan.name)
    roles = [*(folder.role_arn for folder in plan.folders), *plan.break_glass_roles]
    ingest_roles = [role for folder in plan.folders for role in folder.ingest_roles]
    insecure = {"Bool": {"aws:SecureTransport": "false"}}
    administrators = _all_but([*plan.deployers, *plan.break_glass_roles])
    statements = [
        _deny("TlsOnly", insecure, Action="s3:*", Resource=[bucket, f"{bucket}/*"]),
        _deny("Administration", administrators, Action=_ADMINISTER_ACTIONS, Resource=bucket),
        _deny(f"{_DATA_SID}Objects", _all_but([*roles, *ingest_roles]), Action="s3:*", Resource=f"{bucket}/*"),
        _deny(f"{_DATA_SID}Listing", _all_but(roles), Action=_LIST_ACTIONS, Resource=bucket),
    ]
    for number, folder in enumerate(plan.folders):
        if folder.prefix:
            statements += _folder_statements(plan, folder, number)
    statements += _ingest_statements(plan)
    return _policy(statements)


def _folder_statements(plan: BucketPlan, folder: FolderPlan, number: int) -> Iterator[Statement]:
    bucket = _arn(plan.name)
    strangers = _all_but([folder.role_arn, *folder.ingest_roles, *plan.break_glass_roles])
    yield _deny(f"{_DATA_SID}Folder{number}", strangers, Action="s3:*", Resource=f"{bucket}/{folder.prefix}*")
    elsewhere = {**_only([folder.role_arn]), "StringNotLike": {"s3:prefix": _listable(folder.prefix)}}
    yield _deny(f"ListOwnFolder{number}", elsewhere, Action=_LIST_ACTIONS, Resource=bucket)


def _ingest_statements(plan: BucketPlan) -> Iterator[Statement]:
    bucket = _arn(plan.name)
    landing_folders: dict[str, list[str]] = {}
    for folder in plan.folders:
        for role in folder.ingest_roles:
            landing_folders.setdefault(role, []).append(f"{bucket}/{folder.prefix}{names.LANDING}/*")
    for number, (role, landing) in enumerate(sorted(landing_folders.items())):
        yield _allow(f"Ingest{number}", [role], Action=_INGEST_ACTIONS, Resource=landing)
        yield _deny(f"IngestWriteOnly{number}", _only([role]), NotAction=_INGEST_ACTIONS, Resource=f"{bucket}/*")
        yield _deny(f"IngestLandingOnly{number}", _only([role]), Action="s3:*", NotResource=landing)


def purge_policy(policy: Policy, bucket: str, prefix: str) -> Policy:
    """The bucket's policy, opened just enough for its administrators to list and delete what is under `prefix`.

    Deleting a version needs both delete actions. Only the destructive one stays guarded meanwhile, because some
    implementations of S3 apply a Deny of the other to everyone, whatever its condition.
    """
    statements = {statement["Sid"]: statement for statement in policy["Statement"]}
    administrators = _exempt(statements["Administration"])
    deployers = sorted(set(administrators) - set(_exempt(statements[f"{_DATA_SID}Listing"])))
    opened = [
        {**statement, "Condition": _all_but([*_exempt(statement), *deployers])}
        if sid.startswith(_DATA_SID)
        else statement
        for sid, statement in statements.items()
    ]
    if deployers:
        objects = f"{_arn(bucket)}/*"
        opened.append(_deny("PurgeOnly", _only(deployers), NotAction=[_DELETE_VERSION], Resource=objects))
        doomed = f"{_arn(bucket)}/{prefix}*"
        opened.append(_deny("PurgeOneFolder", _only(deployers), Action=_DELETE_VERSION, NotResource=doomed))
    return _policy(map(_sparing_markers, opened))


def _sparing_markers(statement: Statement) -> Statement:
    if statement.get("Action") != "s3:*" and "NotAction" not in statement:
        return statement
    spared = [*_listed(statement.get("NotAction", [])), _MARK_DELETED]
    return {key: value for key, value in statement.items() if key != "Action"} | {"NotAction": spared}


def _guarding_markers(statement: Statement) -> Statement:
    if "NotAction" not in statement:
        return statement
    spared = [action for action in _listed(statement["NotAction"]) if action != _MARK_DELETED]
    rest = {key: value for key, value in statement.items() if key != "NotAction"}
    return rest | ({"NotAction": spared} if spared else {"Action": "s3:*"})


def after_purge(policy: Policy) -> Policy:
    """Undoes `purge_policy`, also for a purge that was killed halfway."""
    purges = [statement for statement in policy["Statement"] if statement["Sid"].startswith("Purge")]
    deployers = {arn for statement in purges for arn in _arns(statement, "ArnEquals")}
    return _policy(
        {**statement, "Condition": _all_but([arn for arn in _exempt(statement) if arn not in deployers])}
        if statement["Sid"].startswith(_DATA_SID)
        else statement
        for statement in map(_guarding_markers, policy["Statement"])
        if not statement["Sid"].startswith("Purge")
    )


def same_policy(left: Any, right: Any) -> bool:
    """AWS hands a policy back with lists reordered, and a list of one as a bare value."""

    def canonical(value: Any) -> Any:
        if isinstance(value, dict):
            return sorted((key, canonical(item)) for key, item in value.items())
        if isinstance(value, list):
            return canonical(value[0]) if len(value) == 1 else sorted(map(canonical, value), key=repr)
        return value

    return bool(canonical(left) == canonical(right))


def key_policy(plan: BucketPlan) -> Policy:
    """The account may administer the key, but only the bucket's own roles may use it, and only through S3."""
    users = [role for folder in plan.folders for role in (folder.role_arn, *folder.ingest_roles)]
    use = _allow("Use", [*users, *plan.break_glass_roles], Action=_KEY_USE_ACTIONS, Resource="*")
    use["Condition"]["StringEquals"] = {"kms:ViaService": f"s3.{plan.region}.amazonaws.com"}
    account = {"AWS": _root(plan.aws_account_id)}
    administer = {"Sid": "Administration", "Effect": "Allow", "Principal": account, "Action": _KEY_ADMINISTER_ACTIONS}
    return _policy([{**administer, "Resource": "*"}, use])


def _policy(statements: Iterable[Statement]) -> Policy:
    return {"Version": "2012-10-17", "Statement": list(statements)}


def _deny(sid: str, condition: dict[str, Any], **scope: Any) -> Statement:
    return {"Sid": sid, "Effect": "Deny", "Principal": "*", **scope, "Condition": condition}


def _allow(sid: str, roles: list[str], **scope: Any) -> Statement:
    accounts = {"AWS": sorted({_root(account_of(role)) for role in roles})}
    return {"Sid": sid, "Effect": "Allow", "Principal": accounts, **scope, "Condition": _only(roles)}


def _only(arns: list[str]) -> dict[str, Any]:
    return {"ArnEquals": {"aws:PrincipalArn": sorted(set(arns))}}


def _all_but(arns: list[str]) -> dict[str, Any]:
    return {"ArnNotEquals": {"aws:PrincipalArn": sorted(set(arns))}}


def _exempt(statement: Statement) -> list[str]:
    return _arns(statement, "ArnNotEquals")


def _arns(statement: Statement, operator: str) -> list[str]:
    return _listed(statement["Condition"][operator]["aws:PrincipalArn"])


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else list(value)


def _listable(prefix: str) -> list[str]:
    # Not the bare name: as a prefix, `prod` would also list `prod2/`.
    return [f"{prefix}*"]


def _arn(bucket: str) -> str:
    return f"arn:aws:s3:::{bucket}"


def _root(account: str) -> str:
    return f"arn:aws:iam::{account}:root"
