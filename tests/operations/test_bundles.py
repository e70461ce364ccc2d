import pytest
import yaml

from tenancy.components.offline import read_program
from tenancy.model.outputs import stack_outputs
from tenancy.model.problems import Refused
from tenancy.operations import bundles
from tests.lab import write_program, write_project


@pytest.fixture(scope="module")
def deployed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bundles")
    write_project(folder)
    write_program(
        folder,
        "EnvironmentCatalogs('dwh', env)",
        "EnvironmentCatalogs('ml', env, environments='dev')",
        "SharedCatalog('shared', env)",
        "teams = SchemaPool('teams', env, layers=['raw', 'gold'])",
        "pool = RowPool('pool', env, tables=[Table('t', columns={'tenant_id': 'STRING'})])",
        "Tenant('acme', env, workspace='dedicated', environments='prod')",
        "Tenant('initech', env, isolation=teams)",
        """Tenant('hooli', env, isolation=pool, key='no: "é" #1')""",
        "Tenant('sly', env, isolation=pool, key='${var.catalog}')",
        "Tenant('late', env, status='suspended')",
    )

    def outputs(stack):
        homes = {plan.home for plan in stack.components}
        workspaces = {home: {"workspace_url": f"https://{home.lower()}", "warehouse_id": "12e34"} for home in homes}
        principals = [plan.service_principal.name for plan in stack.components if plan.service_principal]
        return stack_outputs(stack, workspaces, {name: f"id-of-{name}" for name in principals})

    stacks = read_program(folder, "prod").plan.stacks
    return {name: outputs(stacks[name]) for name in ("prod", "dev")}


def test_environments_and_chosen_tenants_become_targets(deployed):
    document = yaml.safe_load(bundles.as_yaml(bundles.targets(deployed, "dwh", ["initech", "acme"])))
    targets = document["targets"]
    assert list(targets) == ["dev", "initech_dev", "prod", "acme_prod", "initech_prod"]
    assert (targets["dev"]["variables"]["catalog"], targets["dev"]["variables"]["catalog_ml"]) == ("dwh_dev", "ml_dev")
    assert targets["initech_dev"]["variables"]["schema"] == "initech__gold"
    assert targets["acme_prod"] == {
        "workspace": {"host": "https://replace_me-acme-prod-workspace"},
        "run_as": {"service_principal_name": "id-of-tenant_acme_prod_workloads"},
        "variables": {
            "catalog": "acme_prod",
            "catalog_shared": "shared_prod",
            "service_principal": "id-of-tenant_acme_prod_workloads",
            "tenant": "acme",
            "warehouse_id": "12e34",
        },
    }
    # A bundle refuses a variable that is set but not defined, or defined but without a value.
    required = {name for name, variable in document["variables"].items() if "default" not in variable}
    assert all(required <= target["variables"].keys() <= document["variables"].keys() for target in targets.values())


def test_text_stays_text(deployed):
    text = bundles.as_yaml(bundles.targets(deployed, "dwh", ["hooli"]))
    assert 'warehouse_id: "12e34"' in text
    assert yaml.safe_load(text)["targets"]["hooli_dev"]["variables"]["tenant_key"] == 'no: "é" #1'


@pytest.mark.parametrize(
    ("catalog", "tenants", "message"),
    [
        (None, [], "Give --catalog one of: dwh, ml"),
        ("shared", [], "'shared' is no EnvironmentCatalogs of dev"),
        ("dwh", ["acne"], "Did you mean 'acme'"),
        ("dwh", ["late"], "no active tenant is 'late'"),
        ("dwh", ["sly"], "as a reference"),
    ],
)
def test_refusals(deployed, catalog, tenants, message):
    with pytest.raises(Refused, match=message):
        bundles.targets(deployed, catalog, tenants)


def test_only_its_own_file_is_overwritten(deployed, tmp_path):
    ours, theirs = tmp_path / "targets.yml", tmp_path / "databricks.yml"
    bundles.write(bundles.targets(deployed, "dwh"), ours)
    first = ours.read_bytes()
    bundles.write(bundles.targets(dict(reversed(deployed.items())), "dwh"), ours)
    assert ours.read_bytes() == first

    theirs.write_text("bundle: {name: mine}")
    with pytest.raises(Refused, match="not a file that this command wrote"):
        bundles.write(bundles.targets(deployed, "dwh"), theirs)
    assert theirs.read_text() == "bundle: {name: mine}"
