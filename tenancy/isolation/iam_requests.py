"""AWS's evaluation logic, applied to a sample of every request and every caller that some policies can tell apart."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from tenancy.isolation.iam_patterns import is_exact, matches, samples
from tenancy.isolation.iam_statements import (
    IAM,
    LIST,
    LIST_BY_PREFIX,
    READ,
    RECONFIGURE,
    S3,
    WRITE,
    Caller,
    Facts,
    Statement,
    compared_with,
)

ANONYMOUS = Caller("")
PRINCIPAL_ARN, PRINCIPAL_ACCOUNT = "aws:principalarn", "aws:principalaccount"
PREFIX, EXTERNAL_ID, TLS = "s3:prefix", "sts:externalid", "aws:securetransport"


class Request(NamedTuple):
    actions: frozenset[str]
    resource: str
    facts: Facts


class Target(NamedTuple):
    """A bucket or a role, with the statements of its own policy."""

    account: str
    statements: Sequence[Statement]
    must_consent: bool = False
    """A role's trust policy has to allow even a caller of its own account."""


class Permitted(NamedTuple):
    surely: frozenset[str]
    possibly: frozenset[str]


def permitted(caller: Caller, identity: Sequence[Statement], target: Target, requests: Sequence[Request]) -> Permitted:
    """The actions that succeed in at least one of `requests`, for a caller whose own policies are `identity`."""
    possibly = _succeeding(caller, identity, target, requests, hopeful=True)
    return Permitted(possibly and _succeeding(caller, identity, target, requests, hopeful=False), possibly)


def _succeeding(
    caller: Caller, identity: Sequence[Statement], target: Target, requests: Sequence[Request], hopeful: bool
) -> frozenset[str]:
    """When `hopeful`, every doubt is settled in the caller's favour, and otherwise against it."""
    known = _facts_about(caller, target)

    def relevant(statements: Sequence[Statement], allows: bool) -> list[Statement]:
        in_doubt = allows == hopeful
        return [
            statement
            for statement in statements
            if statement.allows == allows
            and statement.addresses(caller, in_doubt)
            and all(test.holds(known, in_doubt) for test in statement.conditions if test.key in known)
        ]

    own, consents = relevant(identity, True), relevant(target.statements, True)
    if caller.account != target.account:
        routes = [[consents, own]]
    else:
        direct = [statement for statement in consents if not statement.delegates(caller, hopeful)]
        routes = [[direct], [consents, own] if target.must_consent else [own]]
    if not (routes := [route for route in routes if all(route)]):
        return frozenset()

    denials = relevant([*identity, *target.statements], False)
    succeeding: frozenset[str] = frozenset()
    for actions, resource, request_facts in requests:
        actions, facts = actions - succeeding, {**known, **request_facts}
        if actions := actions - _covered(denials, actions, resource, facts, not hopeful):
            for route in routes:
                succeeding |= actions.intersection(*(_covered(s, actions, resource, facts, hopeful) for s in route))
    return succeeding


def _covered(
    statements: list[Statement], actions: frozenset[str], resource: str, facts: Facts, in_doubt: bool
) -> set[str]:
    covered: set[str] = set()
    for statement in statements:
        if not actions.isdisjoint(statement.actions) and statement.covers(resource, facts, in_doubt):
            covered |= statement.actions
    return covered


def _facts_about(caller: Caller, target: Target) -> Facts:
    facts: dict[str, str | None] = {"aws:resourceaccount": target.account}
    if not target.must_consent:
        facts["s3:resourceaccount"] = target.account
    if caller.account:
        facts |= {PRINCIPAL_ARN: caller.name, PRINCIPAL_ACCOUNT: caller.account, "aws:principalisawsservice": "false"}
    else:
        facts[PRINCIPAL_ARN] = None
    if caller == ANONYMOUS:
        facts[PRINCIPAL_ACCOUNT] = "anonymous"
    return facts


def folder_requests(bucket: str, prefix: str, statements: Sequence[Statement]) -> list[Request]:
    arn = S3 + bucket
    folder = f"{arn}/{prefix}"
    objects = samples(folder, (pattern for statement in statements for pattern in statement.resources.all))
    if prefix:
        objects.append(folder)
    kinds: list[tuple[frozenset[str], str, str | None]] = [(READ | WRITE, key, None) for key in objects]
    kinds.append((LIST | RECONFIGURE, arn, None))
    if patterns := compared_with(PREFIX, statements):
        # A listing shows the folder's objects when it starts inside the folder, and also when it starts above it.
        above = (prefix[:length] for length in range(len(prefix) + 1))
        kinds += [(LIST_BY_PREFIX, arn, start) for start in (*samples(prefix, patterns), *above)]
    return [
        Request(actions, resource, {PREFIX: start, TLS: tls})
        for tls in _transports(statements)
        for actions, resource, start in kinds
    ]


def _transports(statements: Sequence[Statement]) -> list[str]:
    """Plain HTTP is worth trying only if some statement can favour it."""
    favoured = any(
        test.holds({TLS: "true"}, not statement.allows) != statement.allows
        for statement in statements
        for test in statement.conditions
        if test.key == TLS
    )
    return ["true", "false"] if favoured else ["true"]


def assume_requests(actions: frozenset[str], role_arn: str, external_ids: Iterable[str | None]) -> list[Request]:
    return [Request(actions, role_arn, {EXTERNAL_ID: external_id, TLS: "true"}) for external_id in external_ids]


def external_ids(statements: Sequence[Statement], *known: str) -> list[str | None]:
    return [None, *samples("", [*compared_with(EXTERNAL_ID, statements), *known])]


def strangers(target: Target, expected: Collection[str]) -> list[Caller]:
    """A sample of all callers but the `expected` ARNs. Those that stand for many come first in each account."""
    principals = [statement.principals for statement in target.statements if statement.principals]
    arns = {*compared_with(PRINCIPAL_ARN, target.statements), *(arn for p in principals for arn in p.named.all)}
    callers, accounts = [], [target.account]
    if any(statement.allows for statement in target.statements):
        callers = [ANONYMOUS, *map(Caller, sorted({name for p in principals for name in p.outsiders}))]
        accounts += [account for p in principals for account in p.accounts]
        accounts += [arn.split(":")[4] for arn in arns if arn.count(":") >= 5]
        accounts = samples("", [*accounts, *compared_with(PRINCIPAL_ACCOUNT, target.statements)])
    for account in accounts:
        patterns = [*(_within(account, arn) for arn in arns), *expected]
        callers += [Caller(arn, account) for arn in samples(f"{IAM}{account}:", patterns)]
    return [caller for caller in callers if caller.name not in expected]


def _within(account: str, pattern: str) -> str:
    """Fills in the account, since a principal's name has no colon for a wildcard in an earlier field to run up to."""
    fields, _, name = pattern.rpartition(":")
    fits = not is_exact(fields) and pattern.count(":") == 5 and matches(fields, IAM + account)
    return f"{IAM}{account}:{name}" if fits else pattern
