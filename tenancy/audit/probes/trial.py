"""Carrying out a schedule: sign in, plant, attempt, check the controls, and leave nothing behind."""

from collections.abc import Callable, Sequence
from functools import cache

from tenancy.audit.probes.canaries import Planting
from tenancy.audit.probes.credentials import Keyring
from tenancy.audit.probes.judging import judge
from tenancy.audit.probes.proof import Control, Leftover, Probe
from tenancy.audit.probes.replies import Reply, ask_as_deployer
from tenancy.audit.probes.schedule import Attempt
from tenancy.audit.probes.subjects import Canary, CanaryTable, Subject, Workspace
from tenancy.audit.probes.workers import Workers, gather
from tenancy.clients import CLOUD_ERRORS, databricks

Progress = Callable[[int, int], None]
"""Called on the caller's thread with the number of attempts made, and their total."""

_NO_ROW = "no row came back"


class Trial:
    def __init__(self, attempts: Sequence[Attempt], keyring: Keyring, workers: Workers) -> None:
        self._attempts, self._keyring, self._workers = attempts, keyring, workers
        self._subjects = list(dict.fromkeys(each for a in attempts for each in (a.prober, a.target)))
        canaries: dict[CanaryTable, list[Canary]] = {}
        for canary in (canary for subject in self._subjects for canary in subject.canaries):
            canaries.setdefault(canary.home, []).append(canary)
        self._plantings = {table: Planting(table, rows) for table, rows in canaries.items()}
        self._sign_in_failures: dict[Subject, str | None] = {}
        self._metastore_of = cache(_metastore_of)

    def run(self, progress: Progress | None) -> list[Probe]:
        tenants = [subject for subject in self._subjects if subject.application_id]
        self._sign_in_failures = dict(zip(tenants, self._workers.map(self._keyring.sign_in, tenants), strict=True))
        list(self._workers.map(Planting.plant, self._plantings.values()))
        probes = self._probe(self._attempts, progress)
        # A run that was just leaving a pool as this one came may have taken the rows that the two share.
        again = [a for a, probe in probes.items() if a.canary.stored_in != a.canary.home.full_name and _missed(probe)]
        list(self._workers.map(Planting.plant_pool_rows, {self._plantings[a.canary.home] for a in again}))
        return list((probes | self._probe(again, None)).values())

    def clean_up(self) -> list[Leftover]:
        """Secrets go first, without waiting for a slow statement: whoever sent a SIGTERM may not wait either."""
        self._workers.stop(wait=False)
        leftovers = gather(self._keyring.revoke, self._keyring.take_secrets())
        self._workers.stop(wait=True)
        leftovers += gather(self._keyring.revoke, self._keyring.take_secrets())
        return leftovers + gather(Planting.remove, self._plantings.values())

    def _probe(self, attempts: Sequence[Attempt], progress: Progress | None) -> dict[Attempt, Probe]:
        replies = []
        for reply in self._workers.map(self._attempt, attempts):
            replies.append(reply)
            if progress:
                progress(len(replies), len(attempts))
        # Afterwards, so that a canary which vanished meanwhile is not taken for one that a filter hid.
        sought = list(dict.fromkeys((attempt.target, attempt.canary) for attempt in attempts))
        controls = dict(zip(sought, self._workers.map(lambda pair: self._read_back(*pair), sought), strict=True))
        probes = {}
        for attempt, reply in zip(attempts, replies, strict=True):
            failure = self._sign_in_failures[attempt.prober]
            control = Control(False, failure) if failure else controls[attempt.target, attempt.canary]
            probes[attempt] = judge(attempt, reply, control, self._metastore_of)
        return probes

    def _attempt(self, attempt: Attempt) -> Reply:
        if failure := self._sign_in_failures[attempt.prober] or self._planting_failure(attempt.canary):
            return Reply("failed", failure)
        return self._keyring.ask(attempt.prober, attempt.workspace, attempt.statement)

    def _read_back(self, target: Subject, canary: Canary) -> Control:
        """The same statements that a prober tries, from those who may: the planting, and now the read."""
        if failure := self._planting_failure(canary) or self._sign_in_failures.get(target):
            return Control(False, failure)
        if canary.tenant_reads:
            reader, reply = str(target.party), self._keyring.ask(target, target.workspace, canary.select)
        else:
            reader, reply = "the deployer", ask_as_deployer(target.workspace, canary.select)
        if reply.found_rows:
            return Control(True, f"the prober ran SQL as itself; the deployer wrote the canary, and {reader} read it")
        return Control(False, f"{reader} could not read the canary: {_NO_ROW if reply.text == '0' else reply.text}")

    def _planting_failure(self, canary: Canary) -> str | None:
        failure = self._plantings[canary.home].failures.get(canary.stored_in)
        return failure and f"the deployer could not plant the canary: {failure}"


def _missed(probe: Probe) -> bool:
    return probe.outcome == "inconclusive" and probe.detail.endswith(_NO_ROW)


def _metastore_of(workspace: Workspace) -> str | None:
    try:
        catalog = databricks.workspace(workspace.account_id, workspace.url).under(databricks.UNITY_CATALOG)
        return catalog.get("/current-metastore-assignment").get("metastore_id")
    except CLOUD_ERRORS:
        return None
