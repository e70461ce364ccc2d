"""From an attempt's reply and its control to an outcome. Whatever is not plainly a barrier is inconclusive."""

from collections.abc import Callable

from tenancy.audit.probes.proof import Control, Outcome, Probe
from tenancy.audit.probes.replies import Reply
from tenancy.audit.probes.schedule import Attempt
from tenancy.audit.probes.subjects import Workspace

MetastoreOf = Callable[[Workspace], str | None]


def judge(attempt: Attempt, reply: Reply, control: Control, metastore_of: MetastoreOf) -> Probe:
    outcome: Outcome
    if _got_through(attempt, reply):
        outcome, detail = "leaked", "it wrote a row" if attempt.action == "write" else "it read the canary"
    elif not control.passed:
        outcome, detail = "inconclusive", control.detail
    elif barrier := _barrier(attempt, reply, metastore_of):
        outcome, detail = "denied", barrier
    else:
        outcome, detail = "inconclusive", f"it failed, but not for lack of permission: {reply.text}"
    who, where = (attempt.prober.party, attempt.target.party), attempt.workspace.name
    return Probe(*who, attempt.action, attempt.canary.table, where, outcome, detail, control)


def _got_through(attempt: Attempt, reply: Reply) -> bool:
    behind_filter = attempt.action == "read" and attempt.canary.home.row_pool is not None
    return reply.found_rows if behind_filter else reply.kind == "answered"


def _barrier(attempt: Attempt, reply: Reply, metastore_of: MetastoreOf) -> str | None:
    if reply.kind == "answered":
        return "the row filter hid the canary"
    if reply.kind == "no permission":
        return reply.text
    # Its own workspace let the prober in for the control, so a refusal there is a fault.
    if reply.kind == "turned away" and attempt.workspace != attempt.prober.workspace:
        return f"the workspace turned it away: {reply.text}"
    if reply.kind == "not found":
        here, there = metastore_of(attempt.workspace), metastore_of(attempt.target.workspace)
        if here and there and here != there:
            return "the table is in another metastore"
    return None
