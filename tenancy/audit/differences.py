"""Which differences from the declaration fail an audit, and those in IAM, which only a live account has."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tenancy.isolation.drift import Difference
from tenancy.isolation.estate import Estate
from tenancy.model.policies import Policy

# AWS issues a key's ID, so a plan cannot know it.
_KEY_ID = re.compile(r':key/[\w.-]+"')


def weakens(difference: Difference) -> bool:
    """Whether it widens access or removes a protection, even where nothing leaks yet."""
    match difference.change, difference.aspect:
        case _, "" | "bucket policy statement":  # The rules judge a new object, and a bucket's policy as a whole.
            return False
        case change, "mask" | "Deny":
            return change == "missing"
        case "extra", "row":
            return not str(difference.live).endswith("(inactive)")
        case "changed", "state":
            return difference.live == "active"
        case "changed", "row filter":
            return difference.planned is not None
    return difference.change != "missing"


def iam_differences(planned: Estate, live: Estate, names: Iterable[str]) -> Iterator[Difference]:
    """For the named roles and buckets. A role can grow while the buckets' own policies still keep it out."""
    for name in names:
        if name in planned.roles and name in live.roles:
            for effect in ("Allow", "Deny"):
                wanted, found = (_statements(estate.roles[name].policies, effect) for estate in (planned, live))
                yield from _compare(f"role {name}", effect, wanted, found)
        if name in planned.buckets and name in live.buckets:
            wanted, found = (_statements([estate.buckets[name].policy or {}]) for estate in (planned, live))
            yield from _compare(f"bucket {name}", "bucket policy statement", wanted, found)


def _compare(subject: str, aspect: str, planned: set[str], live: set[str]) -> Iterator[Difference]:
    yield from (Difference("extra", subject, aspect, live=text) for text in sorted(live - planned))
    yield from (Difference("missing", subject, aspect, planned=text) for text in sorted(planned - live))


def _statements(policies: Iterable[Policy], effect: str | None = None) -> set[str]:
    listed = (policy.get("Statement", []) for policy in policies)
    return {
        _KEY_ID.sub(':key/ID"', json.dumps(_canonical({k: v for k, v in statement.items() if k != "Sid"})))
        for statements in listed
        for statement in (statements if isinstance(statements, list) else [statements])
        if effect in (None, statement.get("Effect"))
    }


def _canonical(value: Any) -> Any:
    """AWS reorders lists, and writes a list of one as its item."""
    if isinstance(value, dict):
        return {key: _canonical(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return value[0] if len(value) == 1 else sorted(value, key=str)
    return value
