"""The access review: a row for each principal and each grant or ownership that it has."""

import csv
import io

from tenancy.isolation.reach import spoken
from tenancy.report.model import Report
from tenancy.report.text import arrows, visible

COLUMNS = (
    "environment",
    "object",
    "principal",
    "display_name",
    "tenant",
    "access",
    "rows",
    "route",
    "blocked_by",
    "basis",
    "time",
)


def render(report: Report) -> str:
    origin = report.provenance.basis, report.provenance.time.isoformat()
    rows = sorted(
        (
            environment,
            str(access.object),
            spoken(access.principal),
            report.display_names.get(access.principal, ""),
            access.tenant or "",
            access.access,
            "all" if access.keys is None else ", ".join(f"key {key}" for key in sorted(access.keys)) or "none",
            arrows(access.route),
            access.barrier or "",
        )
        for environment, access in report.access()
    )
    text = io.StringIO()
    # Quoted throughout, or a spreadsheet that splits at semicolons would find a formula in the middle of a name.
    writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows(map(_inert, (*row, *origin)) for row in rows)
    return text.getvalue()


def _inert(value: str) -> str:
    text = visible(value)
    return f"'{text}" if text.lstrip().startswith(tuple("=+-@\uff1d\uff0b\uff0d\uff20")) else text
