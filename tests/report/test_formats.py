import csv
import io
import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from tenancy.audit.probes import Leftover, NotProbed
from tenancy.isolation.drift import Difference
from tenancy.isolation.estate import Gap
from tenancy.isolation.review import AccessChange
from tenancy.report import as_csv, as_html, as_json, as_junit, as_markdown, terminal
from tenancy.report.model import Comparison, Report
from tests.report.estates import EIGHT_TENANTS, PROVENANCE, declared, grant, proof, report_naming, report_on

FORMATS = [as_csv, as_html, as_json, as_junit, as_markdown, terminal]
UNSEEN = "a\x1b[2J\x00\x9b\u202e\ud800\uffff\r\n::error::b"
SHOWN = r"a\x1b[2J\x00\x9b\u202e\ud800\uffff\r\n::error::b"


@pytest.fixture
def estate(tmp_path):
    return declared(tmp_path, EIGHT_TENANTS)


@pytest.fixture
def leaking(estate):
    grant(estate[0], "stark_prod", "ann@acme.example")
    return report_on(*estate)


def junit_results(report):
    suite = ElementTree.fromstring(as_junit.render(report))
    return {case.get("name"): result.tag for case in suite.iter("testcase") for result in case}, suite.attrib


def test_the_verdict_is_the_worst_of_analysis_differences_and_probes(estate):
    clean = report_on(*estate)
    (examined,), extra = clean.examinations, (Difference("extra", "catalog x", ""),)
    reports = [
        (clean, "isolated"),
        (replace(clean, proofs=(proof("denied"),)), "isolated"),
        (replace(clean, examinations=(replace(examined, other_differences=extra),)), "isolated"),
        (replace(clean, examinations=(replace(examined, failing_differences=extra),)), "violation"),
        (replace(clean, proofs=(proof("inconclusive"), proof("leaked"))), "violation"),
        (replace(clean, proofs=(proof("denied", "inconclusive"),)), "unverified"),
        (replace(clean, proofs=(proof("denied", leftovers=(Leftover("a secret", "403"),)),)), "unverified"),
        (replace(clean, proofs=(proof(),)), "unverified"),
    ]
    for report, verdict in reports:
        _, totals = junit_results(report)
        by_junit = "violation" if int(totals["failures"]) else "unverified" if int(totals["errors"]) else "isolated"
        assert (report.verdict, by_junit) == (verdict, verdict)


def test_json_has_the_finding_and_every_pair(leaking):
    document = json.loads(as_json.render(leaking))
    assert (document["format_version"], document["verdict"]) == (1, "violation")
    assert (document["time"], document["commit"]) == ("2030-01-02T00:00:00+00:00", {"id": "ab" * 20, "dirty": True})
    assert [(f["rule"], f["source"], f["target"]) for f in document["findings"]] == [("cross-tenant", "acme", "stark")]
    passages = [cell["passage"] for cell in document["between_tenants"][0]["cells"]]
    assert len(passages) == 8 * 7
    assert {(p["source"], p["target"], p["answer"]) for p in passages if p["answer"] != "no"} == {
        ("acme", "stark", "yes"),
        ("initech", "acme", "declared"),
    }


def test_junit_tells_a_violation_from_what_is_unverified(estate):
    grant(estate[0], "stark_prod", "ann@acme.example")
    estate[0].gaps.append(Gap("catalog x", "403"))
    results, totals = junit_results(report_on(*estate))
    assert results == {"cross-tenant": "failure", "not-verified": "error"}
    assert (totals["failures"], totals["errors"]) == ("1", "1")


def test_the_access_review_has_each_route_and_only_the_environments_judged(leaking):
    rows = list(csv.DictReader(io.StringIO(as_csv.render(leaking))))
    assert {row["environment"] for row in rows} == {"prod"}
    seen = {(row["principal"], row["object"], row["access"], row["rows"]): row["route"] for row in rows}
    assert seen["ann@acme.example", "catalog stark_prod", "read", "all"].endswith(" on catalog stark_prod")
    assert ("willy@wonka.example", "table rows_prod.gold.orders", "read", "key wonka") in seen


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_says_what_it_was_produced_against(leaking, format):
    def text(**changes):
        return format.render(replace(leaking, provenance=replace(PROVENANCE, **changes)))

    marks = ('"sandbox"', '"declaration only"') if format is as_csv else ("against the sandbox", "the declaration only")
    assert [mark in text() for mark in marks] == [True, False]
    assert [mark in text(command="check", sandbox=False) for mark in marks] == [False, True]
    assert [mark in text(sandbox=False) for mark in marks] == [False, False]


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_passes_on_a_character_that_acts(format):
    text = format.render(report_naming(UNSEEN))
    assert text.replace("\n", "").isprintable()
    assert (json.loads(text)["project"] == UNSEEN) if format is as_json else (SHOWN in text)


def test_names_are_not_xml():
    name = '"/><failure/>]]>&amp;'
    suite = ElementTree.fromstring(as_junit.render(report_naming(name)))
    assert suite.find(".//property[@name='Project']").get("value") == name
    assert suite.find(".//testcase[@name='cross-tenant']/failure").text.startswith(f"cross-tenant: {name}@")


def test_names_are_not_terminal_markup():
    name = "[link=x][bold]:smile:[/]"
    assert f" of tenant {name} has read access " in terminal.render(report_naming(name))


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '=1";=2'])
def test_names_are_not_formulas(name):
    rows = list(csv.DictReader(io.StringIO(as_csv.render(report_naming(name)))))
    assert {(row["principal"], row["tenant"]) for row in rows} == {(f"'{name}@example.com", f"'{name}")}


@pytest.mark.parametrize(
    "name",
    [
        "@octocat",
        "a | b",
        r"a\|b\\|c",
        "`a` ``b",
        "<img src=x>",
        "[a](b) ![c](d)",
        "**a** _b_",
        "#1 www.x.example",
        "&lt;",
    ],
)
def test_names_are_not_markdown_and_mention_nobody(name):
    def parsed(name):
        blocks = MarkdownIt().enable("table").parse(as_markdown.render(report_naming(name)))
        spans = [block.children for block in blocks if block.children]
        markup = [span.type for line in spans for span in line if span.type not in ("text", "code_inline")]
        return [block.type for block in blocks] + markup, spans

    (shape, lines), (harmless_shape, _) = parsed(name), parsed("acme")
    assert shape == harmless_shape
    assert name in ["".join(span.content for span in line) for line in lines]
    outside_code = "".join(span.content for line in lines for span in line if span.type == "text")
    assert not any(sign in outside_code for sign in ("@", "#", "www."))


def test_a_huge_change_still_fits_in_a_comment():
    people = [tuple(f"person{i}.{j}@{'x' * 30}.example" for j in range(30)) for i in range(2000)]
    changes = tuple(AccessChange("gains", "catalog a", "read", who) for who in people)
    text = as_markdown.render(Report(PROVENANCE, proofs=(proof("denied"),), comparison=Comparison("main", changes)))
    assert len(text) < 65_000
    assert "And 1,970 more" in text


def test_what_was_not_probed_is_listed_under_its_own_environment(estate):
    skipped = (NotProbed("dev", "stark", "not deployed"), NotProbed("test", "every tenant", "not deployed"))
    shown = terminal.render(report_on(*estate, proofs=(proof("denied", not_probed=skipped),)))
    assert "in dev, not deployed: stark\n" in shown
    assert "in test, not deployed: every tenant\n" in shown
