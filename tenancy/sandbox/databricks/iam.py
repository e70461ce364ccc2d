"""Just enough of IAM's policy language to judge the role behind a storage credential."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .errors import Unsupported

Statement = Mapping[str, Any]

_OPERATOR = re.compile(r"(?:String|Arn)(?P<negated>Not)?(?P<test>Equals|Like)(?P<if_exists>IfExists)?|Bool")


@dataclass(frozen=True)
class Attempt:
    principal: str  # a role's ARN
    action: str
    resource: str
    context: Mapping[str, str] = field(default_factory=dict)  # by lower-case condition key

    def value(self, key: str) -> str | None:
        implied = {
            "aws:principalarn": self.principal,
            "aws:principalaccount": account_of(self.principal),
            "aws:securetransport": "true",
        }
        return self.context.get(key.lower(), implied.get(key.lower()))


def account_of(arn: str) -> str:
    return arn.split(":")[4]


def statements_of(document: Mapping[str, Any]) -> list[Statement]:
    return _as_list(document.get("Statement", []))


def allows(statements: Iterable[Statement], attempt: Attempt) -> bool:
    """Whether some statement allows the attempt and none denies it."""
    return {statement.get("Effect") for statement in statements if _applies(statement, attempt)} == {"Allow"}


def _applies(statement: Statement, attempt: Attempt) -> bool:
    return (
        _names_principal(statement, attempt.principal)
        and _covers(statement, "Action", attempt.action, re.IGNORECASE)
        and _covers(statement, "Resource", attempt.resource)
        and all(
            _holds(operator, attempt.value(key), _as_list(expected))
            for operator, tests in statement.get("Condition", {}).items()
            for key, expected in tests.items()
        )
    )


def _names_principal(statement: Statement, arn: str) -> bool:
    if "NotPrincipal" in statement:
        raise Unsupported("NotPrincipal in a role's policy")
    principal = statement.get("Principal", "*")
    account = account_of(arn)
    named = _as_list(principal if isinstance(principal, str) else principal.get("AWS", []))
    return not {"*", arn, account, f"arn:aws:iam::{account}:root"}.isdisjoint(named)


def _covers(statement: Statement, element: str, value: str, flags: int = 0) -> bool:
    if f"Not{element}" in statement:
        return not _like(value, _as_list(statement[f"Not{element}"]), flags)
    return _like(value, _as_list(statement.get(element, "*")), flags)


def _holds(operator: str, actual: str | None, expected: list[Any]) -> bool:
    parts = _OPERATOR.fullmatch(operator)
    if not parts:
        raise Unsupported(f"the IAM condition operator {operator}")
    if actual is None:
        return bool(parts["negated"] or parts["if_exists"])
    if operator == "Bool":
        return actual in (str(each).lower() for each in expected)
    has_wildcards = parts["test"] == "Like" or operator.startswith("Arn")
    return (_like(actual, expected) if has_wildcards else actual in expected) != bool(parts["negated"])


def _like(value: str, patterns: list[str], flags: int = 0) -> bool:
    return any(
        re.fullmatch(re.escape(pattern).replace(r"\*", ".*").replace(r"\?", "."), value, flags) for pattern in patterns
    )


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
