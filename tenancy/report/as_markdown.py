"""Markdown for a pull request's comment or a job's summary."""

import re
from collections.abc import Iterator
from itertools import groupby

from tenancy.report import sections
from tenancy.report.model import Report
from tenancy.report.sections import Section
from tenancy.report.text import arrows, visible

MOST_BYTES = 60_000
"""GitHub refuses a comment of more than 65,536 characters."""
_LONGEST_TEXT = 1_000
_HARMLESS_WORD = re.compile(r"(?!GH-)\(?[^\W_]+([',-][^\W_]+)*'?\)?[.,;:]?|→|", re.IGNORECASE)


def render(report: Report) -> str:
    for most_rows in (100, 30, 10, 3, 0):
        if len((text := "\n\n".join(_blocks(report, most_rows)) + "\n").encode()) <= MOST_BYTES:
            break
    return text


def escape(value: str) -> str:
    """Puts whatever is not a plain word in a code span: a backslash does not stop a mention or a link."""
    text = visible(value)
    text = text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]}…"
    # Even in a code span a bar would end a table's cell.
    return "&#124;".join(" ".join(_spans(part.split(" "))) for part in text.split("|"))


def _spans(words: list[str]) -> Iterator[str]:
    for harmless, run in groupby(words, key=lambda word: bool(_HARMLESS_WORD.fullmatch(word))):
        text = " ".join(run)
        if harmless or not (code := text.rstrip(".,;")):
            yield text
            continue
        fence = "`" * (max(map(len, re.findall("`+", code)), default=0) + 1)
        padding = " " * ("`" in code)
        yield f"{fence}{padding}{code}{padding}{fence}{text[len(code) :]}"


def _blocks(report: Report, most_rows: int) -> Iterator[str]:
    yield f"## {report.headline}: {escape(report.provenance.project)}"
    yield from (f"> **{notice}**" for notice in report.provenance.notices)
    yield escape(report.summary)
    prominent = [_findings(report)] if report.findings else []
    for section in (*prominent, *sections.changes(report), *sections.differences(report)):
        yield f"### {section.title}"
        yield from _table(section, most_rows)
    limits = [("Assumed", text) for text in report.assumptions] + [("Not covered", text) for text in report.not_covered]
    for section in (
        *sections.probes(report),
        *sections.intended_access(report),
        Section("Assumptions and limits", "", ("Kind", "What"), limits),
    ):
        yield f"<details{' open' * section.urgent}><summary>{section.title}</summary>"
        yield from _table(section, most_rows)
        yield "</details>"
    yield " · ".join(f"{name}: {escape(value)}" for name, value in sections.scope(report).items())


def _findings(report: Report) -> Section:
    rows = [
        (f.severity, f.rule, f.message, arrows(f.route) + f" (still blocked: {f.barrier})" * bool(f.barrier), f.fix)
        for f in report.findings
    ]
    return Section("Findings", "", ("Severity", "Rule", "Finding", "Route", "Fix"), rows)


def _table(section: Section, most_rows: int) -> Iterator[str]:
    if section.about:
        yield escape(section.about)
    if not section.rows:
        yield escape(section.if_empty)
        return
    lines = [section.columns, ["---"] * len(section.columns), *(map(escape, row) for row in section.rows[:most_rows])]
    yield "\n".join(f"| {' | '.join(line)} |" for line in lines)
    if len(section.rows) > most_rows:
        yield f"And {len(section.rows) - most_rows:,} more, which `--json` lists."
