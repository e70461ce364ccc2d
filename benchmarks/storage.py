"""Buckets and roles for 50 tenants on moto, against Terraform with its AWS provider."""

import shutil
import statistics
from pathlib import Path

from benchmarks.estates import laboratory
from benchmarks.timing import RUNS, faster, seconds

HERE = Path(__file__).parent
TERRAFORM = HERE.parent / ".tools" / "terraform"
TENANTS = 50
STEPS = ("first deploy", "drift check", "adding one with refresh")


def ours():
    with laboratory() as lab:
        shutil.copy(HERE / "storage_pulumi" / "__main__.py", lab.folder)
        before, after = {"TENANTS": str(TENANTS)}, {"TENANTS": str(TENANTS + 1)}
        times = (
            seconds(lambda: lab.up(env=before)),
            seconds(lambda: lab.pulumi("preview", "--refresh", "--expect-no-changes", env=before)),
            seconds(lambda: lab.up("--refresh", env=after)),
        )
        assert len(lab.aws("s3").list_buckets()["Buckets"]) == TENANTS + 1
        return times


def terraform(lifecycle_rules):
    with laboratory() as lab:
        shutil.copy(HERE / "storage_terraform" / "main.tf", lab.folder)
        variables = {
            "CHECKPOINT_DISABLE": "1",
            "TF_VAR_endpoint": lab.sandbox.env["AWS_ENDPOINT_URL"],
            "TF_VAR_lifecycle_rules": str(lifecycle_rules).lower(),
        }

        def run(tenants, *arguments):
            result = lab.run(
                TERRAFORM / "bin" / "terraform", *arguments, env=variables | {"TF_VAR_tenants": str(tenants)}
            )
            assert result.returncode == 0, result.stdout[-2000:] + result.stderr

        run(0, "init", f"-plugin-dir={TERRAFORM / 'plugins'}")
        times = (
            seconds(lambda: run(TENANTS, "apply", "-auto-approve")),
            seconds(lambda: run(TENANTS, "plan", "-detailed-exitcode")),
            seconds(lambda: run(TENANTS + 1, "apply", "-auto-approve")),
        )
        assert len(lab.aws("s3").list_buckets()["Buckets"]) == TENANTS + 1
        return times


def medians(runs):
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def main():
    our_times = medians([ours() for _ in range(RUNS)])
    # Terraform waits about a minute for each lifecycle rule to settle, so it is also measured without them.
    for title, lifecycle_rules, runs in (("without lifecycle rules", False, RUNS), ("with all our settings", True, 1)):
        their_times = medians([terraform(lifecycle_rules) for _ in range(runs)])
        for step, our_time, their_time in zip(STEPS, our_times, their_times, strict=True):
            faster(f"storage, {step}, Terraform {title}", our_time, their_time, 4)
