import json
import os
import time
from pathlib import Path

import pytest
import yaml

from tenancy.cli.lint import command
from tenancy.operations.lint import Linter
from tenancy.operations.lint.files import MOST_BYTES
from tests.lab import write_program, write_project
from tests.operations.pages import ROOT, examples

URL = 'spark.conf.get("spark.databricks.workspaceUrl")'
TAGS = 'spark.conf.get("spark.databricks.clusterUsageTags.clusterAllTags")'

SOURCE_NOTEBOOK = """\
# Databricks notebook source
# MAGIC %md
# MAGIC Reads dwh_prod.gold.orders

# COMMAND ----------

# DBTITLE 1,Load dwh_prod
# MAGIC %sql
# MAGIC -- not dwh_dev
# MAGIC SELECT * FROM dwh_prod.gold.orders

# COMMAND ----------

# MAGIC %run ./setup $catalog="dwh_dev"

# COMMAND ----------

dwh_prod = spark.table("dwh_prod.gold.orders")
"""

BUNDLE = """\
# Größe of dwh_prod 😀
variables:
  catalog: {default: dwh_dev}
targets:
  prod:
    variables: {catalog: dwh_prod}
resources:
  jobs:
    dwh_prod:
      description: Loads dwh_prod
      tags: &tags {a: b}
      more: *tags
      parameters:
        - name: catalog
          default: sales_prod
        - [dwh_dev]
      query: |
        -- dwh_prod
        SELECT * FROM dwh_prod.gold.orders
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def findings(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    result = Linter(["dwh_dev", "dwh_prod", "main"]).check([Path(name)])
    assert result.unreadable == {}
    return result.findings


def lines(name, content):
    return [finding.line for finding in findings(name, content)]


@pytest.mark.parametrize(
    ("name", "code", "catalog"),
    [
        ("a.py", 'target = "dwh_prod"', "dwh_prod"),
        ("a.py", 'spark.table(f"sales_prod.{layer}.{table}")', "sales_prod"),
        ("a.py", 'spark.table("sales_prod.gold." + table)', "sales_prod"),
        ("a.py", 'spark.table(f"{tenant}_prod.gold.orders")', "{tenant}_prod"),
        ("a.py", 'spark.table("test.gold.orders")', "test"),
        ("a.py", 'CATALOG: str = "sales_uat"', "sales_uat"),
        ("a.py", 'dbutils.widgets.text("catalog", "main")', "main"),
        ("a.py", 'spark.catalog.setCurrentCatalog("main")', "main"),
        ("a.py", 'open("/Volumes/sales_dev/raw/landing/#1")', "sales_dev"),
        ("a.py", r'spark.sql("USE CATALOG\ndwh_prod")', "dwh_prod"),
        ("a.yml", "run: job --catalog ${CATALOG:-dwh_prod}", "dwh_prod"),
        ("a.py", "!ls /Volumes/dwh_prod/raw", "dwh_prod"),
        ("a.py", 'def broken(:  "dwh_prod"', "dwh_prod"),
        ("a.sql", "SELECT '--', * FROM `Sales-Prod`.`gold`.`order lines`", "sales-prod"),
        ("a.sql", "INSERT INTO sales_prod.gold.orders(id) VALUES (1)", "sales_prod"),
        ("a.sql", "USE CATALOG main;", "main"),
        ("a.sql", "CREATE SCHEMA IF NOT EXISTS sales_prod.gold", "sales_prod"),
        ("a.sql", "COMMENT ON TABLE dwh_prod.gold.t IS 'like dwh_dev'", "dwh_prod"),
        ("a.sql", "SELECT * FROM prod.gold.orders", "prod"),
        ("a.yml", "{% if x %}catalog: [dwh_prod{% endif %}", "dwh_prod"),
    ],
)
def test_a_hard_coded_catalog_is_found(name, code, catalog):
    (finding,) = findings(name, f"\n{code}\n")
    assert (finding.line, finding.rule, finding.message.split()[0]) == (2, "hard-coded-catalog", catalog)


@pytest.mark.parametrize(
    ("name", "code", "line", "clue"),
    [
        ("a.py", f'if "prod" in {URL}: pass', 1, "the workspace"),
        ("a.py", f'url = {URL}\nhost = url.split(".")[0]\nif host.endswith("-dev"): pass', 3, "the workspace"),
        ("a.py", "id_ = w.get_workspace_id()\nif id_ == 1234567890123456: pass", 2, "the workspace"),
        ("a.py", "env = BY_WORKSPACE[w.get_workspace_id()]", 1, "the workspace"),
        ("a.py", f"raw = {TAGS}\ntags = {{t['key']: t for t in json.loads(raw)}}\nenv = tags['e']", 3, "the machine"),
        ("a.py", 'if os.getenv("APP_ENV") in ("prod", "live"): pass', 1, "a process variable"),
        ("a.py", "catalog = f\"dwh_{os.environ['ENV']}\"", 1, "a process variable"),
        ("a.sql", "SELECT 1;\nSELECT IF(current_catalog() LIKE '%_prod', 1, 0)", 2, "the current catalog"),
    ],
)
def test_a_guess_is_found(name, code, line, clue):
    (finding,) = findings(name, code)
    assert (finding.line, finding.rule) == (line, "guessed-environment")
    assert f"goes by {clue}." in finding.message


@pytest.mark.parametrize(
    ("name", "code"),
    [
        ("a.py", 'def f():\n    """Reads dwh_prod.gold.orders."""\n    return 1  # from dwh_prod'),
        ("a.py", 'spark.table(f"{catalog}.gold.orders_test")'),
        ("a.py", "x_test.values.shape, dwh_prod"),
        ("a.py", 'spark.sql("""\n  -- was dwh_prod\n  SELECT 1""")'),
        ("a.py", 'get("https://dev.azure.com/x", "dev.azure.com", "unit_test.tar.gz", "test.project.unique_id")'),
        ("a.py", 'log("the main loop of main.py"); group = "tenant_dwh_prod_readers"'),
        ("a.py", 'spark.table("dwh_prod.gold.orders")  # tenancy: ignore'),
        ("a.py", f'url = {URL}\nprint(f"https://{{url}}/jobs")\nif mode == "prod": pass'),
        ("a.py", f'url = {URL}\nurl = given\nif "prod" in url: pass'),
        ("a.py", f'if "product" in {URL}: pass'),
        ("a.py", f"w = WorkspaceClient(host={URL})\ncatalog = w.catalogs.get(name)"),
        ("a.py", 'catalog = os.environ["CATALOG"] or spark.catalog.currentCatalog()'),
        ("a.py", 'import pulumi\nGrant(catalog="dwh_prod")'),
        ("a.sql", "/* dwh_prod\n*/ CREATE TABLE t (a INT COMMENT 'from dwh_prod') -- it's dwh_prod"),
        ("a.sql", "SELECT * FROM IDENTIFIER(:catalog || '.gold.t') JOIN gold.orders_test WHERE u = current_user()"),
        ("a.sql", "USE CATALOG dwh_prod; -- tenancy: ignore"),
        ("Pulumi.prod.yaml", "config: {catalog: dwh_prod}"),
    ],
)
def test_no_false_alarm(name, code):
    assert findings(name, code) == []


def test_a_string_is_reported_on_the_line_that_names_the_catalog():
    assert lines("a.py", 'spark.sql(\n    """SELECT *\n    FROM dwh_prod.gold.t"""\n)') == [3]


def test_a_bundle_may_name_catalogs_in_its_targets_and_variables_only():
    assert lines("databricks.yml", BUNDLE) == [15, 16, 19]


def test_source_notebooks_follow_their_magics():
    assert lines("a.py", SOURCE_NOTEBOOK) == [10, 14, 18]
    in_sql = "-- Databricks notebook source\n-- MAGIC %python\n-- MAGIC # dwh_dev\n-- MAGIC use('dwh_prod')\n"
    assert lines("a.sql", in_sql) == [4]


def test_jupyter_notebooks_are_read_by_cell_without_their_outputs():
    cells = [
        {"cell_type": "markdown", "source": ["dwh_prod"]},
        {"cell_type": "code", "source": f"url = {URL}", "outputs": [{"text": "dwh_prod"}]},
        {"cell_type": "code", "source": ["%sql\n", "USE CATALOG dwh_prod"]},
        {"cell_type": "code", "source": ["live = 'prod' in url"]},
    ]
    places = [str(finding).split(": ")[:2] for finding in findings("a.ipynb", json.dumps({"cells": cells}))]
    assert places == [["a.ipynb:cell 3:2", "hard-coded-catalog"], ["a.ipynb:cell 4:1", "guessed-environment"]]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("Reads", "Größe").encode("cp1252"),
        lambda text: text.replace(" ", "\xa0"),
        str.upper,
    ],
)
def test_how_a_file_was_saved_changes_nothing(save):
    assert lines("A.PY", save(SOURCE_NOTEBOOK)) == [10, 14, 18]


def test_what_cannot_be_read_is_no_pass(capsys):
    Path("fine.sql").write_text("SELECT 1")
    Path("wide.sql").write_text("USE CATALOG dwh_prod", encoding="utf-16-le")
    Path("cut.ipynb").write_text('{"cells": [')
    Path("old.ipynb").write_text('{"worksheets": []}')
    Path("big.py").touch()
    os.truncate("big.py", MOST_BYTES + 1)
    os.mkfifo("pipe.py")
    assert command(Path(), Path("missing"), as_json=True) == 2
    result = json.loads(capsys.readouterr().out)
    assert result["checked"] == 1
    assert {path: reason[:20] for path, reason in result["unreadable"].items()} == {
        "big.py": "It is larger than 10",
        "cut.ipynb": "It is not JSON: Expe",
        "missing": "No such file or dire",
        "old.ipynb": "It is not a notebook",
        "pipe.py": "It is not a regular ",
        "wide.sql": "It is binary, or UTF",
    }


def test_checking_nothing_is_no_pass(capsys):
    for path in map(Path, [".venv/a.py", "node_modules/a.py", "notes.md"]):
        path.parent.mkdir(exist_ok=True)
        path.write_text("'sales_prod.gold.orders'")
    assert command(Path(), Path("notes.md")) == 2
    assert "there is nothing to check" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "piece"),
    [("a.py", "'dwh_prod' "), ("a.py", '"\\'), ("a.py", "gethostname() "), ("a.sql", "/* "), ("a.sql", "\\' ")],
)
def test_one_endless_line_is_not_slow(name, piece):
    started = time.process_time()
    findings(name, f"x = 'dwh_prod', gethostname(), {piece * 10_000}")
    assert time.process_time() - started < 2


def test_a_project_lends_its_catalogs_and_environments(folder, capsys):
    write_project(folder, ("dev", "live"))
    write_program(folder, "Tenant('acme', env, environments='live', tags={'a': 'acme_live'})")
    Path("job.py").write_text("a = 'acme_live'\nb = 'other_live'\nc = 'other_live.gold.t'\n")
    assert command() == 1
    assert [line.split(": ")[0] for line in capsys.readouterr().out.splitlines()] == ["job.py:1", "job.py:3"]

    write_program(folder, "Tenant('Not An ID', env)")
    assert command() == 2


def test_the_documented_example(capsys):
    Path("job.py").write_text(examples("catalog-parameter.md", "python")[0])
    assert command(Path("job.py")) == 1
    assert capsys.readouterr().out == examples("catalog-parameter.md", "text")[0]


def test_the_documented_hook_is_the_published_one():
    (documented,) = yaml.safe_load(examples("catalog-parameter.md", "yaml")[0])["repos"][0]["hooks"]
    (published,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert (documented | {"language": "python"}).items() <= published.items()
