import json

import pytest
from databricks.sdk import errors
from databricks.sdk.service.catalog import IsolationMode, VolumeType


def failures(sandbox, url, **options):
    results = sandbox.admin.storage_credentials.validate(storage_credential_name="lake", url=url, **options).results
    return {each.operation.value: each.message for each in results if each.result.value != "PASS"}


def location(sandbox, name, url):
    return sandbox.admin.external_locations.create(name, url, "lake", skip_validation=True)


@pytest.fixture
def credential(sandbox):
    return sandbox.credential("lake")


def test_each_credential_has_its_own_external_id(sandbox, credential):
    ids = {credential.aws_iam_role.external_id, sandbox.credential("other").aws_iam_role.external_id}
    assert len(ids - {sandbox.credentials["account_id"]}) == 2


def test_a_location_needs_its_role_and_bucket(sandbox, aws, credential):
    bucket, locations = aws.bucket(), sandbox.admin.external_locations
    with pytest.raises(errors.PermissionDenied, match="does not have READ permissions"):
        locations.create("lake", f"s3://{bucket}", "lake")

    aws.role_for(credential, bucket)
    assert failures(sandbox, "s3://no-such-bucket")["READ"] == "The bucket no-such-bucket does not exist."
    assert list(failures(sandbox, f"s3://{bucket}/empty", read_only=True)) == ["PATH_EXISTS"]
    assert locations.create("lake", f"s3://{bucket}", "lake").url == f"s3://{bucket}/"

    assert failures(sandbox, None, external_location_name="lake") == {}
    with pytest.raises(errors.InvalidParameterValue, match="overlaps"):
        failures(sandbox, f"s3://{bucket}")


def test_a_wrong_policy_is_reported_as_such(sandbox, aws):
    bucket = aws.bucket()
    wrong_id = {"StringEquals": {"sts:ExternalId": "wrong"}}
    deny = {"Effect": "Deny", "Action": "s3:Put*", "Resource": "*"}
    cases = {
        "not authorized to perform sts:AssumeRole": lambda trust, _: trust[0].update(Condition=wrong_id),
        "does not require the credential's external ID": lambda trust, _: trust[0].pop("Condition"),
        "its trust policy must let it assume itself": lambda trust, _: trust.pop(),
        "its permission policy must let it assume itself": lambda _, permissions: permissions.pop(),
        "not authorized to perform s3:PutObject": lambda _, permissions: permissions.append(deny),
    }
    for message, spoil in cases.items():
        aws.role_for(sandbox.credential("lake"), bucket, spoil)
        assert message in failures(sandbox, f"s3://{bucket}")["WRITE"]
        sandbox.admin.storage_credentials.delete("lake")


def test_a_policy_may_cover_one_folder(sandbox, aws, credential):
    bucket = aws.bucket()

    def confine(_, permissions):
        permissions[0]["Resource"] = f"arn:aws:s3:::{bucket}/prod/*"
        listing = {"Effect": "Allow", "Action": "s3:ListBucket", "Resource": f"arn:aws:s3:::{bucket}"}
        permissions.append(listing | {"Condition": {"StringLike": {"s3:prefix": ["prod/*"]}}})

    aws.role_for(credential, bucket, confine)
    assert failures(sandbox, f"s3://{bucket}/prod") == {}
    assert list(failures(sandbox, f"s3://{bucket}/prod2")) == ["READ", "LIST", "WRITE", "DELETE"]


def test_a_bucket_that_denies_all_but_the_role_passes(sandbox, aws, credential):
    bucket = aws.bucket()
    aws.role_for(credential, bucket)
    guard = {
        "Effect": "Deny",
        "Principal": "*",
        "Action": "s3:*",
        "Resource": [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"],
        "Condition": {"ArnNotEquals": {"aws:PrincipalArn": credential.aws_iam_role.role_arn}},
    }
    aws.s3.put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [guard]}))
    assert failures(sandbox, f"s3://{bucket}") == {}


def test_iam_can_be_slow_to_propagate(sandbox, aws, credential):
    bucket = aws.bucket()
    aws.role_for(credential, bucket)
    sandbox.control.set_faults(iam_propagation_seconds=60)
    assert "sts:AssumeRole" in failures(sandbox, f"s3://{bucket}")["READ"]
    sandbox.control.set_faults(failed_validations=2)
    assert [bool(failures(sandbox, f"s3://{bucket}")) for _ in range(3)] == [True, True, False]


def test_locations_may_not_overlap(sandbox, credential):
    assert location(sandbox, "acme", "s3://data//acme/").url == "s3://data/acme"
    location(sandbox, "acme2", "s3://data/acme2")
    for url in ("s3://data", "s3://data/acme", "s3://data/acme/raw"):
        with pytest.raises(errors.InvalidParameterValue, match="overlaps with External Location"):
            location(sandbox, "other", url)

    sandbox.admin.external_locations.update("acme", url="s3://moved", skip_validation=True)
    location(sandbox, "other", "s3://data/acme")


def test_roots_lie_in_a_location_and_clear_of_volumes(sandbox, credential):
    admin = sandbox.admin
    with pytest.raises(errors.NotFound, match="External Location"):
        admin.catalogs.create("acme", storage_root="s3://data/managed")
    location(sandbox, "data", "s3://data")
    assert admin.catalogs.create("acme", storage_root="s3://data/managed/").storage_root == "s3://data/managed"

    with pytest.raises(errors.InvalidParameterValue, match="overlaps with Catalog 'acme'"):
        admin.volumes.create("acme", "default", "in", VolumeType.EXTERNAL, storage_location="s3://data/managed/in")
    admin.volumes.create("acme", "default", "in", VolumeType.EXTERNAL, storage_location="s3://data/landing")
    managed = admin.volumes.create("acme", "default", "files", VolumeType.MANAGED)
    assert managed.storage_location.startswith("s3://data/managed/__unitystorage/")


def test_what_is_depended_on_goes_last(sandbox, credential):
    admin = sandbox.admin
    location(sandbox, "data", "s3://data")
    admin.catalogs.create("acme", storage_root="s3://data")
    with pytest.raises(errors.InvalidState, match="dependent"):
        admin.storage_credentials.delete("lake")
    with pytest.raises(errors.InvalidState, match="dependent"):
        admin.external_locations.delete("data")
    admin.catalogs.delete("acme", force=True)
    admin.external_locations.delete("data")
    admin.storage_credentials.delete("lake")


def test_isolated_storage_cannot_be_used_from_an_unbound_workspace(sandbox, credential):
    admin = sandbox.admin
    location(sandbox, "data", "s3://data")
    admin.external_locations.update("data", isolation_mode=IsolationMode.ISOLATION_MODE_ISOLATED)
    admin.storage_credentials.update("lake", isolation_mode=IsolationMode.ISOLATION_MODE_ISOLATED)

    with pytest.raises(errors.PermissionDenied, match="External Location 'data' is not accessible"):
        admin.catalogs.create("acme", storage_root="s3://data")
    with pytest.raises(errors.PermissionDenied, match="Storage Credential 'lake' is not accessible"):
        location(sandbox, "more", "s3://more")
    assert list(admin.external_locations.list()) == []
    assert [each.name for each in admin.external_locations.list(include_unbound=True)] == ["data"]
