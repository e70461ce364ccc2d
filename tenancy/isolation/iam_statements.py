"""Policy documents as statements that can be tested against a request.

Each test takes `in_doubt`: the answer to give where the policy depends on something that is not modelled.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from tenancy.isolation.iam_patterns import Patterns, is_exact, matches
from tenancy.model.policies import Policy

READ = frozenset({"s3:GetObject", "s3:GetObjectVersion", "s3:GetObjectVersionForReplication"})
WRITE = frozenset(
    {"s3:DeleteObject", "s3:DeleteObjectVersion", "s3:PutObject", "s3:PutObjectAcl", "s3:ReplicateObject"}
)
LIST_BY_PREFIX = frozenset({"s3:ListBucket", "s3:ListBucketVersions"})
LIST = LIST_BY_PREFIX | {"s3:ListBucketMultipartUploads"}
RECONFIGURE = frozenset(
    {
        "s3:DeleteBucketPolicy",
        "s3:PutBucketAcl",
        "s3:PutBucketPolicy",
        "s3:PutInventoryConfiguration",
        "s3:PutLifecycleConfiguration",
        "s3:PutReplicationConfiguration",
    }
)
"""Touch no object, but can arrange for objects to be opened, copied, listed or deleted."""
STORAGE = READ | WRITE | LIST | RECONFIGURE
ASSUME = frozenset({"sts:AssumeRole"})
ASSUME_IN_ANY_WAY = ASSUME | {"sts:AssumeRoleWithSAML", "sts:AssumeRoleWithWebIdentity"}
ACTIONS = STORAGE | ASSUME_IN_ANY_WAY

S3, IAM = "arn:aws:s3:::", "arn:aws:iam::"

Facts = Mapping[str, str | None]
"""Condition keys in lower case. None means that the request lacks the key, and a key left out is not modelled."""

_ELEMENTS = {"Sid", "Effect", "Condition"} | {n + e for n in ("", "Not") for e in ("Principal", "Action", "Resource")}
_OPERATOR = re.compile(r"(ForAllValues:|ForAnyValue:)?(String|Arn)(Not)?(Equals|Like)(IfExists)?")
_VARIABLE = re.compile(r"\$\{[^}]*\}")
_ACCOUNT = re.compile(r"(\d{12})|arn:aws:iam::([^:*?]+):root")
_SESSION = re.compile(r"arn:aws:sts::(\d{12}):assumed-role/([^/]+)/.+")


class Caller(NamedTuple):
    """An IAM principal by ARN or, without an account, a service or identity provider. Anonymous without a name."""

    name: str
    account: str | None = None


@dataclass(slots=True)
class Principals:
    named: Patterns
    accounts: frozenset[str] = frozenset()
    outsiders: frozenset[str] = frozenset()
    """The services and identity providers among those named."""

    def include(self, caller: Caller, in_doubt: bool) -> bool:
        return caller.account in self.accounts or self.named.match(caller.name, in_doubt)


@dataclass(slots=True)
class Condition:
    key: str
    values: Patterns
    negated: bool = False
    when_absent: bool = False

    def holds(self, facts: Facts, in_doubt: bool) -> bool:
        if self.key not in facts:
            return in_doubt
        if (fact := facts[self.key]) is None:
            return self.when_absent
        return self.values.match(fact, in_doubt != self.negated) != self.negated


_ANYTHING = Patterns(["*"])
_ANYONE = Principals(_ANYTHING)
_NOT_UNDERSTOOD = Condition("", _ANYTHING)


@dataclass(slots=True)
class Statement:
    allows: bool
    actions: frozenset[str]
    resources: Patterns = _ANYTHING
    conditions: tuple[Condition, ...] = ()
    principals: Principals | None = None
    not_resource: bool = False
    not_principal: bool = False

    def addresses(self, caller: Caller, in_doubt: bool) -> bool:
        if self.principals is None:
            return True
        if self.not_principal:
            # Whether a listed role is spared depends on its session's name and on its permissions boundary.
            return in_doubt or not self.principals.include(caller, True)
        return self.principals.include(caller, in_doubt)

    def delegates(self, caller: Caller, in_doubt: bool) -> bool:
        """It addresses only the caller's account, which leaves the decision to the caller's own policies."""
        return not (self.principals is None or self.not_principal or self.principals.named.match(caller.name, in_doubt))

    def covers(self, resource: str, facts: Facts, in_doubt: bool) -> bool:
        if self.resources.match(resource, in_doubt != self.not_resource) == self.not_resource:
            return False
        return all(condition.holds(facts, in_doubt) for condition in self.conditions)


EVERYTHING = (Statement(True, ACTIONS),)
_UNREADABLE = tuple(Statement(allows, ACTIONS, conditions=(_NOT_UNDERSTOOD,)) for allows in (True, False))


def read_policy(policy: Policy | None) -> list[Statement]:
    """The statements that bear on `ACTIONS`. One that cannot be read might allow anything, and might deny anything."""
    statements: list[Statement] = []
    for written in _listed(policy.get("Statement") if policy else []):
        try:
            statements += _read_statement(written)
        except (AttributeError, KeyError, TypeError, ValueError):
            statements += _UNREADABLE
    return statements


def compared_with(key: str, statements: Iterable[Statement]) -> list[str]:
    """The patterns with which conditions compare `key`."""
    return [pattern for s in statements for c in s.conditions if c.key == key for pattern in c.values.all]


def _read_statement(written: dict[str, Any]) -> Iterator[Statement]:
    if not written.keys() <= _ELEMENTS:
        raise ValueError(written)
    actions, not_action = _element(written, "Action")
    if not (covered := _covered(tuple(_listed(actions)), not_action)):
        return
    statement = Statement({"Allow": True, "Deny": False}[written["Effect"]], covered)
    resources, statement.not_resource = _element(written, "Resource")
    if resources is not None:
        statement.resources = _read_resources(_listed(resources))
    principals, statement.not_principal = _element(written, "Principal")
    if principals is not None:
        statement.principals = _read_principals(principals)
    statement.conditions = tuple(
        _read_condition(operator, key.lower(), _listed(values))
        for operator, tests in written.get("Condition", {}).items()
        for key, values in tests.items()
    )
    yield statement


def _element(written: dict[str, Any], name: str) -> tuple[Any, bool]:
    if f"Not{name}" not in written:
        return written.get(name), False
    if name in written:
        raise ValueError(written)
    return written[f"Not{name}"], True


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@lru_cache(maxsize=4096)
def _covered(patterns: tuple[str, ...], negated: bool) -> frozenset[str]:
    written = Patterns(pattern.lower() for pattern in patterns)
    return frozenset(action for action in ACTIONS if written.match(action.lower(), False) != negated)


def _read_resources(arns: list[str]) -> Patterns:
    certain: list[str] = []
    doubtful: list[str] = []
    for arn in arns:
        if "${" in arn:
            doubtful += _as_plain_patterns(_VARIABLE.sub("*", arn))
        else:
            certain += _as_plain_patterns(arn)
    return Patterns(certain, doubtful)


def _as_plain_patterns(arn: str) -> Iterator[str]:
    """IAM matches an ARN field by field, and completes a short one with wildcards."""
    if arn == "*" or arn.startswith(S3):
        yield arn
        return
    scheme, partition, service, region, account, name = [*arn.split(":", 5), *"*****"][:6]
    if scheme != "arn" or not matches(partition, "aws"):
        raise ValueError(arn)
    if not region.strip("*"):
        if matches(service, "s3") and not account.strip("*"):
            yield S3 + name
        if matches(service, "iam"):
            yield f"{IAM}{account}:{name}"


def _read_principals(written: Any) -> Principals:
    if written == "*":
        return _ANYONE
    named, doubtful, accounts, outsiders = [], [], set(), set()
    for kind, names in written.items():
        for name in _listed(names):
            if kind in ("Service", "Federated"):
                outsiders.add(name)
            elif kind != "AWS":
                doubtful.append("*")
            elif account := _ACCOUNT.fullmatch(name):
                accounts.add(account[1] or account[2])
            elif name == "*" or (name.startswith(IAM) and is_exact(name)):
                named.append(name)
            elif session := _SESSION.fullmatch(name):
                doubtful += [f"{IAM}{session[1]}:role/{path}{session[2]}" for path in ("", "*/")]
            else:
                doubtful.append("*")
    return Principals(Patterns([*named, *outsiders], doubtful), frozenset(accounts), frozenset(outsiders))


def _read_condition(operator: str, key: str, values: list[Any]) -> Condition:
    if operator in ("Bool", "BoolIfExists", "Null"):
        truths = {str(value).lower() for value in values}
        if not truths or not truths <= {"true", "false"}:
            return _NOT_UNDERSTOOD
        if operator == "Null":
            return Condition(key, Patterns(["*"] if "false" in truths else []), when_absent="true" in truths)
        return Condition(key, Patterns(truths), when_absent=operator == "BoolIfExists")
    if not (parts := _OPERATOR.fullmatch(operator)) or not values:
        return _NOT_UNDERSTOOD
    quantifier, kind, negated, comparison, if_exists = parts.groups()
    certain, doubtful = [], []
    for value in map(str, values):
        if "${" in value:
            doubtful.append(_VARIABLE.sub("*", value))
        elif kind == "Arn" and value.count(":") < 5:
            doubtful.append("*")
        elif kind == "String" and comparison == "Equals" and not is_exact(value):
            doubtful.append(value)
        else:
            certain.append(value)
    when_absent = bool(if_exists) or (quantifier == "ForAllValues:" if quantifier else bool(negated))
    return Condition(key, Patterns(certain, doubtful), bool(negated), when_absent)
