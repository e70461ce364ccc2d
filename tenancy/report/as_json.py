"""JSON for programs. It is complete: nothing is cut short, except that large matrices are grouped."""

import json
from dataclasses import fields, is_dataclass
from datetime import date

from tenancy.isolation.estate import Ref
from tenancy.isolation.ownership import Party
from tenancy.report.matrix import Matrix
from tenancy.report.model import Report

FORMAT_VERSION = 1
"""Raised when a key is removed or changes its meaning."""


def render(report: Report) -> str:
    return document(
        verdict=report.verdict,
        summary=report.summary,
        **plain_fields(report.provenance),
        notices=report.provenance.notices,
        environments=report.environments,
        tenants=report.tenants,
        findings=report.findings,
        differences={"failing": report.failing_differences, "other": report.other_differences},
        comparison=report.comparison,
        between_tenants=report.tenant_matrices,
        between_environments=[cell.passage for cell in report.environment_matrix.cells.values()],
        crossings=report.crossings,
        exemptions=report.exemptions,
        trusted=[plain_fields(trusted.trust) | {"members": trusted.members} for trusted in report.trusted],
        probes=report.probes,
        not_probed=sorted({skipped for proof in report.proofs for skipped in proof.not_probed}),
        expected_access=sorted({allowed for proof in report.proofs for allowed in proof.expected}),
        leftovers=sorted(leftover for proof in report.proofs for leftover in proof.leftovers),
        assumptions=report.assumptions,
        not_covered=report.not_covered,
    )


def document(**content: object) -> str:
    """All ASCII, so that no name acts on the terminal that shows it."""
    return json.dumps(plain({"format_version": FORMAT_VERSION, **content}), indent=2) + "\n"


def plain(value: object) -> object:
    match value:
        case Ref():
            return value._asdict()
        case Party():
            return {"name": value.name, "environment": value.environment}
        case Matrix():
            cells = [{"row": row, "column": column} | plain_fields(c) for (row, column), c in value.cells.items()]
            return {"environment": value.environment, "groups": plain(value.groups), "cells": cells}
        case dict():
            return {key: plain(item) for key, item in value.items()}
        case list() | tuple():
            return [plain(item) for item in value]
        case frozenset():
            return sorted(value)
        case date():
            return value.isoformat()
    return plain_fields(value) if is_dataclass(value) else value


def plain_fields(value: object) -> dict[str, object]:
    assert is_dataclass(value)
    return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
