"""JUnit XML for a CI system. A violation is a failure, and what could not be verified is an error."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from tenancy.isolation.rules import RULES
from tenancy.report import sections
from tenancy.report.model import Report
from tenancy.report.text import visible

_RESULTS = {"violation": "failure", "leaked": "failure", "unverified": "error", "inconclusive": "error"}


class _Case(NamedTuple):
    group: str
    name: str
    result: str | None = None
    message: str = ""
    details: str = ""


def render(report: Report) -> str:
    provenance, cases = report.provenance, [*_rules(report), *_differences(report), *_probes(report)]
    results = [case.result for case in cases]
    totals = {
        "tests": len(cases),
        "failures": results.count("failure"),
        "errors": results.count("error"),
        "skipped": results.count("skipped"),
    }
    # Many CI systems show only class names, so those say what was judged too.
    name = f"tenancy {provenance.command} ({provenance.basis})"
    root = ElementTree.Element("testsuites", {key: str(total) for key, total in totals.items()}, name=name)
    suite = _add(root, "testsuite", name=name, timestamp=f"{provenance.time:%Y-%m-%dT%H:%M:%S}", **totals)
    properties = _add(suite, "properties")
    facts = {"Verdict": report.verdict, "Project": provenance.project, **sections.scope(report)}
    for key, value in [*facts.items(), *(("Notice", notice) for notice in provenance.notices)]:
        _add(properties, "property", name=key, value=value)
    for case in cases:
        element = _add(suite, "testcase", classname=f"{name}.{case.group}", name=case.name)
        if case.result:
            _add(element, case.result, message=case.message).text = case.details
        elif case.details:
            _add(element, "system-out").text = case.details
    ElementTree.indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{ElementTree.tostring(root, encoding="unicode")}\n'


def _rules(report: Report) -> Iterator[_Case]:
    """One case for each rule, so that a case keeps its name from run to run."""
    for rule in RULES.values() if report.examinations else ():
        found = [finding for finding in report.findings if finding.rule == rule.id]
        details = "\n".join(visible(line) for finding in found for line in str(finding).split("\n    "))
        yield _Case("rules", rule.id, _RESULTS.get(found[0].severity) if found else None, rule.title, details)


def _differences(report: Report) -> Iterator[_Case]:
    for section in sections.differences(report):
        details = "\n".join(visible(": ".join(row)) for row in section.rows)
        result = "failure" if report.failing_differences else None
        yield _Case("declaration", "differences", result, section.title, details)


def _probes(report: Report) -> Iterator[_Case]:
    for probe in report.probes:
        yield _Case("probes", str(probe), _RESULTS.get(probe.outcome), probe.detail)
    for who, environment, why in sections.not_probed(report).rows:
        yield _Case("probes", f"{who} in {environment}", "skipped", why)
    for proof in report.proofs:
        if not proof.probes:
            yield _Case("probes", proof.stack, "error", "Nothing could be tried")
        for leftover in proof.leftovers:
            yield _Case("clean-up", leftover.what, "error", leftover.why)


def _add(parent: ElementTree.Element, tag: str, /, **attributes: object) -> ElementTree.Element:
    return ElementTree.SubElement(parent, tag, {key: visible(value) for key, value in attributes.items()})
