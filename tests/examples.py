"""One of the programs under `examples/`, deployed in a sandbox of its own."""

import shutil
from pathlib import Path

from databricks.sdk import WorkspaceClient

from tenancy.audit import audit_stack
from tenancy.components.offline import read_program
from tests.lab import Lab

EXAMPLES = Path(__file__).parents[1] / "examples"


class ExampleLab(Lab):
    def copy(self, example):
        shutil.copytree(EXAMPLES / example, self.folder, dirs_exist_ok=True)

    def edit(self, old, new):
        program = self.folder / "__main__.py"
        assert old in program.read_text()
        program.write_text(program.read_text().replace(old, new))

    def tenant(self, name):
        return self.outputs()["tenants"][name]

    def client(self, principal, url=None):
        return WorkspaceClient(host=url or self.url(), token=self.control.token(principal), auth_type="pat")

    def run_job(self, job_id, url=None):
        """Why the run failed, or nothing."""
        jobs = self.workspace(url).under("/api/2.2/jobs")
        run = jobs.get("/runs/get", **jobs.request("POST", "/run-now", {"job_id": int(job_id)}))
        assert (run["state"]["result_state"] == "SUCCESS") == (not run["state"]["state_message"])
        return run["state"]["state_message"]

    def audit(self):
        return audit_stack(read_program(self.folder, "prod", deployed=True).plan, "prod")

    def audit_complaints(self):
        audit = self.audit()
        return [*map(str, (*audit.analysis.findings, *audit.failing_differences, *audit.other_differences))]

    def purge_and_destroy(self, stack="prod"):
        self.pulumi("config", "set", "tenancy:purging", "true", stack=stack)
        self.up(stack=stack)
        self.pulumi("destroy", "--yes", "--skip-preview", stack=stack)
