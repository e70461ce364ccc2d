"""One random estate: built, changed, audited and queried, and then the analysis held against the queries."""

from collections import Counter, defaultdict
from random import Random

from tenancy.audit import audit_described
from tenancy.isolation.analysis import analyse
from tenancy.isolation.estate import Ref
from tenancy.isolation.explain import Explainer
from tenancy.isolation.planned import LiveIds, planned
from tests.isolation.differential.account import ACCOUNT_ID
from tests.isolation.differential.changes import Changes
from tests.isolation.differential.deployment import Deployment
from tests.isolation.differential.observing import Intent, try_every_read
from tests.isolation.differential.programs import random_plan

MOST_CHANGES = 7
UNCHANGED_EVERY = 10


class Trial:
    def __init__(self, seed):
        random = Random(seed)
        self.seed, self.deployment = seed, Deployment(random_plan(random))
        changes = Changes(self.deployment, random)
        changes.make(random.randint(1, MOST_CHANGES) if seed % UNCHANGED_EVERY else 0)
        self.changes = changes.made
        self.audit = self._audit()
        self.reads = list(try_every_read(self.deployment))
        self.leaks = Intent(self.deployment).leaks(self.reads)

    @property
    def figures(self):
        return Counter(
            {
                "changes": len(self.changes),
                "queries run": len(self.reads),
                "queries that succeeded": sum(read.rows is not None for read in self.reads),
                "leaks": len(self.leaks),
                "estates with a leak": int(bool(self.leaks)),
            }
        )

    def _audit(self):
        deployment = self.deployment
        applications = {
            member.partition(":")[2]: each.name
            for member, each in deployment.principals.items()
            if each.collection == "ServicePrincipals"
        }
        workspaces = {name: each.id for name, each in deployment.workspaces.items()}
        _, ownership = planned(deployment.plan, LiveIds(applications, workspaces))
        ownership.folders.clear()  # The deployment has no storage.
        with deployment.local.as_the_products_account():
            return audit_described(ownership, ACCOUNT_ID)


class Comparison:
    """The analysis is run afresh, so that one trial can also judge a broken one."""

    def __init__(self, trial):
        self._trial, self._estate = trial, trial.audit.estate
        self.figures, self.disagreements = Counter(), []
        analysis = analyse(self._estate, trial.audit.ownership)
        if not trial.changes:
            self.figures["unchanged estates"] += 1
            for problem in (*analysis.findings, *trial.leaks):
                self._disagree("findings or leaks in unchanged estates", problem)
        for leak in trial.leaks:
            self._compare_leak(analysis, leak)
        # An audit that says it could not read everything claims nothing about single reads.
        if self._estate.gaps:
            self.figures["estates not fully read"] += 1
        else:
            self._compare_reads(Explainer(self._estate, trial.audit.ownership))

    def _compare_leak(self, analysis, leak):
        answer = analysis.between(*leak.pair).answer if leak.pair else None
        if analysis.verdict == "isolated" or answer in ("no", "declared"):
            self._disagree("leaks missed", f"{leak} is {answer!r} in an estate judged {analysis.verdict!r}")
        elif analysis.verdict == "violation" and answer != "unknown":
            self.figures["leaks reported as violations"] += 1
        else:
            self.figures["leaks reported as unverified"] += 1

    def _compare_reads(self, explainer):
        deployment, tried = self._trial.deployment, defaultdict(dict)
        for read in self._trial.reads:
            tried[read.member, read.relation.name][read.workspace.id] = read
        for member, principal in deployment.principals.items():
            for relation in deployment.relations.values() if principal.collection != "Groups" else ():
                ref = Ref(relation.home.metastore, "table", relation.name)
                selection = explainer.direct_select(principal.name, ref)
                protection = explainer.survey.pools.protections.get(ref._replace(name=relation.base))
                for workspace in deployment.workspaces.values():
                    read = tried[member, relation.name].get(workspace.id)
                    what = f"{member} reading {relation.name} in {workspace.id}: {selection}"
                    self._compare_read(what, read, workspace.id in selection.with_warehouse)
                    if read and read.rows is not None and not (protection and protection.flaw):
                        self._compare_keys(what, read, selection.keys)

    def _compare_read(self, what, read, predicted):
        self.figures["answers compared"] += 1
        succeeded = read is not None and read.rows is not None
        if succeeded and not predicted:
            self._disagree("reads missed", what)
        elif predicted and not succeeded:
            if read and _stopped_by_a_sources_binding(read):
                self.figures["views stopped only in the sandbox"] += 1
            else:
                self._disagree("false alarms", f"{what}, but {read.refusal if read else 'it has no warehouse'}")

    def _compare_keys(self, what, read, keys):
        present, seen = self._trial.deployment.keys[read.relation.base], {key for key, _ in read.rows}
        self.figures["key sets compared"] += keys is not None
        if seen != (present if keys is None else present & keys):
            self._disagree("wrong keys", f"{what}, but it saw {sorted(seen)} of {sorted(present)}")

    def _disagree(self, kind, what):
        self.figures[kind] += 1
        self.disagreements.append(f"{kind}: {what}")


def _stopped_by_a_sources_binding(read):
    """Databricks does not document whether that stops a view. The sandbox says yes, and the analysis assumes no."""
    is_view = read.relation.name != read.relation.base
    is_unbound = "is not accessible in current workspace" in read.refusal
    return is_view and is_unbound and f"'{read.relation.catalog}'" not in read.refusal
