"""What IAM roles may do with a bucket's folders and with one another.

Permissions boundaries, organisation policies and key policies only take away, so they are left out. So are ACLs.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tenancy.isolation.iam_patterns import OTHER, TooIntricate, is_exact
from tenancy.isolation.iam_requests import (
    ANONYMOUS,
    Permitted,
    Target,
    assume_requests,
    external_ids,
    folder_requests,
    permitted,
    strangers,
)
from tenancy.isolation.iam_statements import (
    ASSUME,
    ASSUME_IN_ANY_WAY,
    EVERYTHING,
    IAM,
    LIST,
    READ,
    RECONFIGURE,
    S3,
    STORAGE,
    WRITE,
    Caller,
    Statement,
    read_policy,
)
from tenancy.model.fields import account_of
from tenancy.model.policies import UNITY_CATALOG_ROLE, Policy

Decision = Literal["allow", "deny", "unknown"]
Access = Literal["read", "write", "list"]

ACCESS_ACTIONS: Mapping[Access, frozenset[str]] = {"read": READ, "write": WRITE, "list": LIST}
_UNITY_CATALOG = Caller(UNITY_CATALOG_ROLE, account_of(UNITY_CATALOG_ROLE))


@dataclass(frozen=True)
class IamRole:
    arn: str
    trust_policy: Policy
    policies: Sequence[Policy]
    """Inline and attached alike."""

    @cached_property
    def _caller(self) -> Caller:
        return Caller(self.arn, account_of(self.arn))

    @cached_property
    def _identity(self) -> list[Statement]:
        return [statement for policy in self.policies for statement in read_policy(policy)]

    @cached_property
    def _target(self) -> Target:
        return Target(account_of(self.arn), read_policy(self.trust_policy), must_consent=True)


@dataclass(frozen=True)
class Bucket:
    name: str
    account_id: str
    policy: Policy | None

    @cached_property
    def _target(self) -> Target:
        return Target(self.account_id, read_policy(self.policy))


class Granted(str):
    """An opening through which the bucket policy lets a stranger in."""


class Unguarded(str):
    """An opening that only lacks a Deny: an identity policy in the bucket's account would be enough."""


class Unclear(str):
    """An opening or flaw that may not be one, because the policy cannot be understood."""


def folder_access(role: IamRole, bucket: Bucket, prefix: str) -> Mapping[Access, Decision]:
    """Whether the role may touch any object under `prefix`, which is empty or ends in a slash.

    Nothing is "deny" for a role that may reconfigure the bucket, since it could let itself in.
    """
    try:
        requests = folder_requests(bucket.name, prefix, [*role._identity, *bucket._target.statements])
    except TooIntricate:
        return dict.fromkeys(ACCESS_ACTIONS, "unknown")
    outcome = permitted(role._caller, role._identity, bucket._target, requests)
    if outcome.possibly & RECONFIGURE:
        outcome = Permitted(outcome.surely, STORAGE)
    return {access: _decision(outcome, actions) for access, actions in ACCESS_ACTIONS.items()}


def named_buckets(role: IamRole) -> set[str] | None:
    """The buckets whose data the role's own policies allow, or None if they could allow any.

    It reaches another only if that bucket's policy lets it in, which `bucket_openings` reports.
    """
    names = set()
    for statement in role._identity:
        if statement.allows and statement.actions & STORAGE:
            if statement.not_resource:
                return None
            arns = (arn for arn in statement.resources.all if not arn.startswith(IAM))
            names |= {arn.removeprefix(S3).partition("/")[0] for arn in arns}
    return names if all(map(is_exact, names)) else None


def bucket_openings(bucket: Bucket, prefix: str, allowed_arns: Collection[str]) -> list[str]:
    """Who else can reach the folder, as sentences that are each a `Granted`, an `Unguarded` or an `Unclear`.

    An Allow that a Deny overrides opens nothing.
    """
    target, folder = bucket._target, f"s3://{bucket.name}/{prefix}"
    try:
        requests, callers = folder_requests(bucket.name, prefix, target.statements), strangers(target, allowed_arns)
    except TooIntricate:
        return [Unclear(f"The policy of {folder} has too many overlapping wildcards to be judged.")]

    openings: list[str] = []
    # What has been said of everyone, or of a whole account, is not repeated for each of its members.
    told: dict[tuple[type[str], str | None], frozenset[str]] = defaultdict(frozenset)
    for caller in callers:
        surely, possibly = permitted(caller, EVERYTHING, target, requests)
        if not possibly:
            continue
        local = caller.account == target.account
        # Someone has to manage the bucket, so an ARN of its own account that is given in full may.
        manages = RECONFIGURE if local and OTHER not in caller.name else frozenset()
        granted = permitted(caller, (), target, requests).surely if local else surely
        for kind, actions, sentence in (
            (Granted, granted, "The bucket policy lets {who} {what} {folder}."),
            (Unguarded, surely - granted, "No Deny stops {who} from being allowed to {what} {folder}."),
            (Unclear, possibly - surely, "A statement that cannot be judged may let {who} {what} {folder}."),
        ):
            if verbs := _verbs(actions - manages - told[kind, None] - told[kind, caller.account]):
                openings.append(kind(sentence.format(who=_describe(caller), what=verbs, folder=folder)))
                if caller == ANONYMOUS or caller.name.endswith(f":{OTHER}"):
                    told[kind, None if caller.account == OTHER else caller.account] |= actions
    return list(dict.fromkeys(openings))


def trust_flaws(role: IamRole, external_id: str) -> list[str]:
    """How the role departs from what a storage credential with this external ID needs. Doubts are `Unclear`."""
    try:
        return list(dict.fromkeys(_trust_flaws(role, external_id)))
    except TooIntricate:
        return [Unclear("Its trust policy has too many overlapping wildcards to be judged.")]


def may_assume(role: IamRole, target: IamRole) -> Decision:
    """In one step, and with whichever external ID it takes: AWS does not treat those as secrets."""
    try:
        requests = assume_requests(ASSUME, target.arn, external_ids([*role._identity, *target._target.statements]))
    except TooIntricate:
        return "unknown"
    return _decision(permitted(role._caller, role._identity, target._target, requests), ASSUME)


def _trust_flaws(role: IamRole, external_id: str) -> Iterator[str]:
    trust = role._target
    others = [other for other in external_ids(trust.statements, external_id) if other != external_id]
    proper = assume_requests(ASSUME, role.arn, [external_id])
    improper = assume_requests(ASSUME_IN_ANY_WAY, role.arn, others)
    for who, caller in (("Unity Catalog", _UNITY_CATALOG), ("the role itself", role._caller)):
        if not permitted(caller, EVERYTHING, trust, proper).surely:
            yield f"Its trust policy does not admit {who} with the credential's external ID."
        if permitted(caller, EVERYTHING, trust, improper).possibly:
            yield f"Its trust policy does not hold {who} to the credential's external ID."
    if not permitted(role._caller, role._identity, Target(trust.account, ()), proper).surely:
        yield "Its own policies do not let it assume itself."
    attempts = [*improper, *assume_requests(ASSUME_IN_ANY_WAY, role.arn, [external_id])]
    for caller in strangers(trust, (UNITY_CATALOG_ROLE, role.arn)):
        surely, possibly = permitted(caller, EVERYTHING, trust, attempts)
        if surely:
            yield f"Its trust policy also admits {_describe(caller)}."
            if caller == ANONYMOUS:
                return
        elif possibly:
            yield Unclear(f"A statement of its trust policy that cannot be judged may admit {_describe(caller)}.")


def _decision(outcome: Permitted, actions: frozenset[str]) -> Decision:
    return "allow" if outcome.surely & actions else "unknown" if outcome.possibly & actions else "deny"


def _verbs(actions: frozenset[str]) -> str:
    verbs = [verb for verb, needed in (*ACCESS_ACTIONS.items(), ("reconfigure", RECONFIGURE)) if actions & needed]
    return " and ".join(filter(None, [", ".join(verbs[:-1]), *verbs[-1:]]))


def _describe(caller: Caller) -> str:
    if caller == ANONYMOUS:
        return "anyone"
    if caller.name.endswith(f":{OTHER}"):
        return "any AWS account" if caller.account == OTHER else f"any principal of account {caller.account}"
    return caller.name.replace(OTHER, "*")
