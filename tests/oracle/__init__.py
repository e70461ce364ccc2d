"""Puts questions to iam-simulate, an IAM evaluator that we did not write. It is AGPL, so it stays in a subprocess."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tenancy.model.fields import account_of
from tenancy.model.policies import Policy

FOLDER = Path(__file__).parent
ADMINISTRATOR = {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}


@dataclass(frozen=True)
class Question:
    """`principal` is None for an anonymous request. `account` owns the resource, and `guard` is its policy."""

    principal: str | None
    identity: Sequence[Policy]
    action: str
    resource: str
    account: str
    guard: Policy | None
    context: Mapping[str, str] = field(default_factory=dict)


def allowed(questions: Sequence[Question]) -> list[bool]:
    """Starting the evaluator takes longer than hundreds of answers, so ask in batches."""
    if not (FOLDER / "node_modules").exists():
        raise RuntimeError("The IAM evaluator is missing. Run: npm install --prefix tests/oracle --no-package-lock")
    policies = {id(policy): policy for question in questions for policy in (*question.identity, question.guard)}
    index = {identity: position for position, identity in enumerate(policies)}
    asked = [
        vars(question)
        | {
            "identity": [index[id(policy)] for policy in question.identity],
            "guard": index[id(question.guard)],
            "context": _context(question),
        }
        for question in questions
    ]
    batch = json.dumps({"policies": list(policies.values()), "questions": asked})
    run = subprocess.run(["node", FOLDER / "evaluate.mjs"], input=batch, capture_output=True, text=True, check=False)
    if run.returncode:
        raise RuntimeError(run.stderr)
    verdicts = json.loads(run.stdout)
    for question, verdict in zip(questions, verdicts, strict=True):
        if verdict["ignored"]:
            raise ValueError(f"{question.action} has no condition key {verdict['ignored']}")
    return [verdict["allowed"] for verdict in verdicts]


def _context(question: Question) -> dict[str, str]:
    """The keys that AWS adds to a request, and the evaluator does not."""
    context = {"aws:SecureTransport": "true", "aws:ResourceAccount": question.account}
    context["aws:PrincipalAccount"] = account_of(question.principal) if question.principal else "anonymous"
    if question.principal:
        context["aws:PrincipalArn"] = question.principal
    return {**context, **question.context}
