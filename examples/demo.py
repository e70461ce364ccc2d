"""`make demo`: deploy this repository's program into a sandbox, onboard a tenant, and try every boundary.

It stops with an error if any step does not turn out as it says.
"""

import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from rich.console import Console

from tenancy.sandbox.launcher import Sandbox, StatementRefused

ROOT = Path(__file__).resolve().parents[1]
REPORT = ROOT / "build" / "isolation-report.html"
NEW_TENANT = '    Tenant("stark", env, readers="tony@stark.example")\n'
ANN, TONY, ART = "ann@acme.example", "tony@stark.example", "art@vandelay.example"
ORDERS = "selfserve_prod.gold.orders"
UNCHANGED_RESOURCE = re.compile(r"@ | {4}\S+:\S+ ")

console = Console(highlight=False, markup=False, soft_wrap=True)


class Demo:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox, self.folder = sandbox, ROOT
        self.deployer = sandbox.env["DATABRICKS_CLIENT_ID"]
        self.names = {self.deployer: "an admin"}

    def run(self, *command: str, exit_code: int = 0) -> str:
        result = subprocess.run(command, cwd=self.folder, env=self.sandbox.env, capture_output=True, text=True)
        if result.returncode != exit_code:
            sys.exit(f"`{' '.join(command)}` exited with {result.returncode}:\n{result.stdout}{result.stderr}")
        return result.stdout

    def show(self, *command: str, exit_code: int = 0) -> None:
        console.print(f"  $ {' '.join(command)}", style="cyan")
        for line in self.run(*command, exit_code=exit_code).strip().splitlines():
            if not UNCHANGED_RESOURCE.match(line):
                console.print(f"  {line}".rstrip())

    def up(self, stack: str, *options: str) -> None:
        started = time.monotonic()
        shown = self.run("pulumi", "up", "-s", stack, "--yes", "--skip-preview", "--non-interactive", *options)
        counts = shown.rpartition("Resources:")[2].partition("Duration")[0].strip().splitlines()
        summary = ", ".join(count.strip() for count in counts)
        console.print(f"  $ {' '.join(['pulumi up -s', stack, *options])}", style="cyan", end="")
        console.print(f"   {summary} in {time.monotonic() - started:.0f} s")

    def outputs(self, stack: str) -> dict:
        outputs = json.loads(self.run("pulumi", "stack", "output", "--json", "-s", stack))
        for name, tenant in outputs["tenants"].items():
            self.names[tenant["service_principal"]] = f"{name}'s {stack} workloads"
        return outputs

    def query(self, who: str, url: str, statement: str, expected: list | None, note: str = "") -> None:
        """`expected` is None for a statement that must be refused."""
        try:
            rows = self.sandbox.sql(who, url, statement)
            answer = "; ".join(", ".join(map(str, row)) for row in rows)
        except StatementRefused as refusal:
            rows, answer = None, f"refused: {str(refusal).partition(' SQLSTATE')[0].partition('. Verify')[0]}"
        console.print(f"  {self.names.get(who, who)}{note}: {statement}")
        console.print(f"      {answer}", style="green" if rows else "yellow")
        if rows != expected:
            sys.exit(f"The demo expected {expected or 'a refusal'}.")


def step(title: str) -> None:
    console.print(f"\n{title}", style="bold")


def deploy(demo: Demo) -> None:
    step("1. Deploy __main__.py with the real Pulumi engine")
    demo.up("account")
    with ThreadPoolExecutor() as pool:
        list(pool.map(demo.up, ["dev", "prod"]))


def onboard(demo: Demo, copy: Path) -> None:
    step(f"2. Add one line to a copy of the program: {NEW_TENANT.strip()}")
    for path in (*ROOT.glob("Pulumi*.yaml"), ROOT / "tenants.csv"):
        shutil.copy(path, copy)
    (copy / "__main__.py").write_text((ROOT / "__main__.py").read_text() + NEW_TENANT)
    demo.folder = copy
    demo.show("pulumi", "preview", "-s", "prod", "--suppress-outputs", "--suppress-progress")
    demo.up("prod")


def try_the_boundaries(demo: Demo, prod: dict, dev: dict) -> None:
    url, tenants = prod["workspace_url"], prod["tenants"]
    workloads = {name: tenant["service_principal"] for name, tenant in tenants.items()}
    tables = {name: f"{name}_prod.gold.orders" for name in ("acme", "stark", "medbank")}
    tables |= {name: f"teams_prod.{name}.orders" for name in ("initech", "umbrella")}
    for name, table in tables.items():
        create = f"CREATE TABLE {table} AS SELECT '{name}' AS customer, 100 AS total"
        demo.sandbox.sql(workloads[name], tenants[name]["workspace_url"], create)
    rows = "('hooli', 10, '4111111111111111'), ('vandelay', 20, '4222222222222222'), ('wonka', 30, '4333333333333333')"
    demo.sandbox.sql(prod["pools"]["selfserve"]["service_principal"], url, f"INSERT INTO {ORDERS} VALUES {rows}")

    step("3. A catalog per tenant")
    demo.query(TONY, url, f"SELECT * FROM {tables['stark']}", [["stark", "100"]])
    demo.query(TONY, url, f"SELECT * FROM {tables['acme']}", None)
    step("4. A metastore per tenant")
    own_workspace = tenants["medbank"]["workspace_url"]
    demo.query(workloads["medbank"], own_workspace, f"SELECT * FROM {tables['medbank']}", [["medbank", "100"]])
    demo.query(workloads["medbank"], own_workspace, f"SELECT * FROM {tables['acme']}", None)
    demo.query(ANN, url, f"SELECT * FROM {tables['medbank']}", None)
    step("5. A schema per tenant")
    demo.query(workloads["initech"], url, f"SELECT * FROM {tables['initech']}", [["initech", "100"]])
    demo.query(workloads["initech"], url, f"SELECT * FROM {tables['umbrella']}", None)
    step("6. Rows in a shared table, with a masked column")
    demo.query(workloads["hooli"], url, f"SELECT * FROM {ORDERS}", [["hooli", "10.00", "***1111"]])
    demo.query(ART, url, f"SELECT * FROM {ORDERS}", [["vandelay", "20.00", "***2222"]])
    step("7. Dev cannot reach prod, even for someone who may read it")
    demo.query(ANN, url, f"SELECT * FROM {tables['acme']}", [["acme", "100"]], " in prod")
    demo.query(ANN, dev["workspace_url"], f"SELECT * FROM {tables['acme']}", None, " in dev")


def catch_a_leak(demo: Demo, url: str) -> None:
    step("8. Plant a leak by hand, catch it, and repair it")
    demo.sandbox.sql(demo.deployer, url, f"ALTER TABLE {ORDERS} DROP ROW FILTER")
    console.print(f"  an admin: ALTER TABLE {ORDERS} DROP ROW FILTER")
    keys = f"SELECT tenant_id FROM {ORDERS} ORDER BY 1"
    demo.query(ART, url, keys, [["hooli"], ["vandelay"], ["wonka"]])
    demo.show("tenancy", "audit", "-s", "prod", exit_code=1)
    demo.up("prod", "--refresh")
    demo.query(ART, url, keys, [["vandelay"]])
    step("9. Keep the evidence")
    REPORT.parent.mkdir(exist_ok=True)
    demo.show("tenancy", "audit", "-s", "prod", "--prove", "--html", str(REPORT))


def main() -> None:
    started = time.monotonic()
    with Sandbox.start(ROOT) as sandbox, tempfile.TemporaryDirectory() as copy:
        demo = Demo(sandbox)
        deploy(demo)
        onboard(demo, Path(copy))
        prod = demo.outputs("prod")
        try_the_boundaries(demo, prod, demo.outputs("dev"))
        catch_a_leak(demo, prod["workspace_url"])
    step(f"Done in {time.monotonic() - started:.0f} s, all of it against the local sandbox and none against a cloud.")


if __name__ == "__main__":
    main()
