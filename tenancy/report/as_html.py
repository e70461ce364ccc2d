"""One self-contained page for an auditor."""

import base64
import hashlib
from importlib.resources import files

import jinja2
from markupsafe import Markup

from tenancy.isolation.rules import RULES
from tenancy.report import sections
from tenancy.report.as_json import plain
from tenancy.report.matrix import BARRIERS
from tenancy.report.model import Report
from tenancy.report.text import some, visible

MOST_ROWS = 200


def render(report: Report) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("tenancy.report"),
        autoescape=True,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"some": some, "plain": plain, "clip": _clip}
    templates.globals |= {"BARRIERS": BARRIERS, "MOST_ROWS": MOST_ROWS, "RULES": RULES}
    style, script = _asset("report.css"), _asset("report.js")
    return templates.get_template("report.html").render(
        report=report,
        scope=sections.scope(report),
        changes=list(sections.changes(report)),
        tables=[*sections.differences(report), *sections.intended_access(report), *sections.probes(report)],
        style=style,
        script=script,
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
    )


def _asset(name: str) -> Markup:
    return Markup((files("tenancy.report") / "templates" / name).read_text(encoding="utf-8"))


def _digest(source: str) -> str:
    """As a content security policy names the one script, or style sheet, that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _clip(text: str, length: int) -> str:
    """From the middle, since names differ at both ends. SVG text neither wraps nor clips."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"
