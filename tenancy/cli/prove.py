"""`tenancy prove`: try what must not be possible."""

from rich.console import Console

from tenancy.audit.probes import Proof, prove
from tenancy.cli.options import NO_EVIDENCE, AsJson, Evidence, Stack, Switch
from tenancy.cli.outcome import judging
from tenancy.cli.project import Project
from tenancy.model.problems import Problem, Refused
from tenancy.report.model import Report
from tenancy.report.provenance import Commit, Provenance


@judging
def command(
    *, stack: Stack = None, all_pairs: Switch = False, as_json: AsJson = False, evidence: Evidence = NO_EVIDENCE
) -> int:
    """Try forbidden reads and writes as each tenant.

    Exits with 0 (all denied), 1 (a leak), 2 (bad input) or 3 (could not verify).

    Parameters
    ----------
    stack
        The environment to probe. By default, every one that is deployed.
    all_pairs
        Try every pair of tenants. By default the number of probes grows with the number of tenants.
    """
    if evidence.csv:
        raise Refused([Problem("--csv", "probes make no access review", "Run `tenancy audit --prove --csv FILE`.")])

    def judge() -> Report:
        project = Project.here()
        commit, stacks = Commit.of(project.folder), project.chosen(stack, live=True)
        proofs = tuple(run_probes(project, name, all_pairs) for name in stacks)
        plans = project.program(stacks[0], deployed=True).plan.stacks
        account = ", ".join(dict.fromkeys(plans[name].settings.databricks_account_id for name in stacks))
        sandbox = any(proof.loopback for proof in proofs)
        provenance = Provenance("prove", project.name, sandbox, commit=commit, account=account)
        return Report(provenance, proofs=proofs, left_out=() if stack else not_deployed(project))

    return evidence.publish(judge, print_json=as_json)


def run_probes(project: Project, stack: str, all_pairs: bool) -> Proof:
    plans = project.program(stack, deployed=True).plan.stacks
    with Console(stderr=True).status(f"Preparing to probe {stack}") as status:

        def progress(done: int, total: int) -> None:
            status.update(f"Probing {stack}: {done:,} of {total:,}")

        return prove(plans, project.outputs, stack, all_pairs=all_pairs, progress=progress)


def not_deployed(project: Project) -> tuple[str, ...]:
    return tuple(f"{name} is not deployed." for name in project.environments if name not in project.outputs)
