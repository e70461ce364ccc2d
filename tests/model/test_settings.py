from pathlib import Path

import pytest

from tenancy.model.problems import Refused
from tenancy.model.settings import load_project, read_stack_files
from tests.model.declaring import SETTINGS


def test_the_checked_in_placeholders_are_refused_by_name():
    project = load_project("tenancy", "prod", read_stack_files(Path(__file__).parents[2]))
    assert project.environments == ["dev", "prod", "test"]
    assert [problem.where.rpartition(":")[2] for problem in project.settings.placeholders("prod")] == [
        "databricksAccountId",
        "awsAccountId",
        "bucketPrefix",
        "metastoreId",
    ]


def test_another_stacks_file_as_people_write_it(tmp_path):
    text = "\ufeffconfig:\r\n  tenancy:awsAccountId: 012345670123\r\n  tenancy:bucketPrefix:\r\n    secure: v1:x\r\n"
    (tmp_path / "Pulumi.dev.yaml").write_bytes(text.encode())
    (tmp_path / "Pulumi.scratch.yaml").write_text("encryptionsalt: x\n")
    project = load_project("demo", "prod", read_stack_files(tmp_path) | {"prod": SETTINGS})
    assert project.environments == ["dev", "prod"]
    assert project.stacks["dev"].aws_account_id == "012345670123"


def test_settings_that_the_project_gives_or_that_are_secret_still_count(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text(
        "config:\n  tenancy:region: eu-west-1\n  tenancy:quotas: {value: {groups: 7}}\n"
    )
    (tmp_path / "Pulumi.dev.yaml").write_text("config:\n  tenancy:metastoreId: {secure: x}\n")
    dev = load_project("demo", "prod", read_stack_files(tmp_path) | {"prod": SETTINGS}).stacks["dev"]
    assert (dev.region, dev.quotas.groups, dev.metastore_id) == ("eu-west-1", 7, "REPLACE_ME")


@pytest.mark.parametrize(
    ("stack", "changes", "expected"),
    [
        ("prod-eu", {}, "letters and digits only"),
        ("prod", {"awsAccountId": "1111"}, "12 digits"),
        ("prod", {"region": "us-gov-west-1"}, "commercial AWS region"),
        ("prod", {"quotas": {"workspace": 50}}, "Did you mean 'workspaces'?"),
        ("prod", {"workspaceId": 5, "classicWorkspace": {"credentialsId": "a", "storageConfigurationId": "b"}}, "both"),
    ],
)
def test_bad_settings(stack, changes, expected):
    with pytest.raises(Refused) as refusal:
        load_project("demo", stack, {stack: SETTINGS | changes})
    assert expected in str(refusal.value)
