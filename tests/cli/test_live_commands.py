"""The commands on one deployed sandbox."""

from pathlib import Path

import pytest

from tenancy.sandbox.launcher.files import Layout
from tests.lab import Lab, forget_clients


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with Lab.start(tmp_path_factory.mktemp("live")) as lab:
        lab.declare('Tenant("acme", env, readers="ann@acme.example")', 'Tenant("globex", env)')
        lab.up()
        yield lab


@pytest.fixture(autouse=True)
def inside(lab, monkeypatch):
    """As the sandbox's `tenancy` shim would start this process."""
    monkeypatch.chdir(lab.folder)
    (shadow,) = Layout(Path(lab.sandbox.env["TENANCY_SANDBOX"])).shadows.iterdir()
    monkeypatch.setenv("TENANCY_CONFIG_DIR", str(shadow))


@pytest.fixture
def leak(lab):
    privileges = "USE CATALOG, USE SCHEMA, SELECT ON CATALOG globex_prod"
    lab.admin(f"GRANT {privileges} TO tenant_acme_prod_writers")
    yield
    lab.admin(f"REVOKE {privileges} FROM tenant_acme_prod_writers")


def test_one_report_holds_the_audit_and_the_probes_of_what_is_deployed(tenancy, lab):
    result = tenancy("audit", "--prove", "--json", "--html", "report.html")
    report = result.json
    assert (result.code, report["verdict"], report["sandbox"]) == (0, "isolated", True)
    assert (report["environments"], report["account"], report["caller"]) == (["prod"], lab.account_id, lab.deployer)
    assert {probe["outcome"] for probe in report["probes"]} == {"denied"}
    assert "dev is not deployed." in report["not_covered"]
    assert "Produced against the sandbox" in (lab.folder / "report.html").read_text()


def test_a_grant_made_by_hand_is_seen_live_and_not_in_the_declaration(tenancy, leak):
    audit = tenancy("audit", "-s", "prod")
    assert audit.code == 1
    assert "group tenant_acme_prod_writers → SELECT, USE CATALOG, USE SCHEMA on catalog globex_prod" in audit.out
    assert "fails: catalog globex_prod: extra grant SELECT to group tenant_acme_prod_writers" in audit.out

    probes = tenancy("prove", "-s", "prod", "--all-pairs")
    assert probes.code == 1
    assert "leaked: acme in prod → read globex_prod." in probes.out

    assert tenancy("why", "acme", "globex", "-s", "prod").code == 0
    assert tenancy("why", "acme", "globex", "-s", "prod", "--live").code == 1
    assert "tenant_acme_prod_workloads, tenant acme" in tenancy("who-can", "globex_prod", "--live").out


def test_an_estate_file_takes_the_place_of_the_program(tenancy, lab, leak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "estate.yaml").write_text(f"""
        admins: ["group:environment_prod_admins"]
        environments:
          prod:
            workspaces: ["{lab.outputs()["workspace_id"]}"]
            tenants:
              acme: {{members: [ann@acme.example, "group:tenant_acme_prod_writers"], holds: [acme_prod]}}
              globex:
                members: ["group:tenant_globex_prod_readers", "group:tenant_globex_prod_writers"]
                holds: [globex_prod]
    """)
    result = tenancy("audit", "--estate", "estate.yaml", "--json")
    assert (result.code, result.json["project"], result.json["commit"]) == (1, "estate.yaml", None)
    violations = [finding for finding in result.json["findings"] if finding["severity"] == "violation"]
    assert [(f["rule"], f["source"], f["target"]) for f in violations] == [("cross-tenant", "acme", "globex")]


@pytest.mark.parametrize("command", ["audit", "prove"])
def test_missing_credentials_exit_with_3(tenancy, monkeypatch, command):
    monkeypatch.setenv("DATABRICKS_AUTH_TYPE", "oauth-m2m")
    monkeypatch.delenv("DATABRICKS_CLIENT_SECRET")
    forget_clients()
    result = tenancy(command, "-s", "prod")
    assert (result.code, result.out) == (3, "")
    assert result.err.startswith("error: could not verify: ")
    assert "Traceback" not in result.err
