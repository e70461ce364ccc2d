"""The answers to `who-can` and `why`, for a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from rich.text import Text

from tenancy.isolation.estate import Estate, Ref
from tenancy.isolation.explain import Access, Explanation
from tenancy.isolation.findings import Passage
from tenancy.isolation.reach import spoken
from tenancy.report.terminal import MOST_ITEMS, STYLES, line, listing, paragraphs
from tenancy.report.text import arrows, count, some

Lines = Iterator[Text]

_ANSWERS = {
    "yes": ("Yes.", STYLES["violation"], "can reach"),
    "declared": ("Yes, as declared.", "bold", "has a crossing to"),
    "unknown": ("Could not verify.", STYLES["unverified"], "has no known route to"),
    "no": ("No.", STYLES["isolated"], "cannot reach"),
}


def render(lines: Lines, gaps: Sequence[str], notices: Sequence[str]) -> str:
    incomplete = listing("Not everything was verified, so this may be incomplete", gaps)
    return paragraphs(lines, incomplete, [line((notice, "yellow")) for notice in notices])


def who_can(ref: Ref, accesses: Sequence[Access], estate: Estate) -> Lines:
    yield line((f"{count(len(accesses), 'principal')} can reach {ref}.", "bold"))
    for access in accesses:
        principal = estate.principals.get(access.principal)
        notes = [principal and principal.display_name, access.tenant and f"tenant {access.tenant}"]
        known_as = ", ".join(note for note in notes if note and note not in access.principal)
        yield line(f"  {access.access:<7}", spoken(access.principal), f" ({known_as})" * bool(known_as), _rows(access))
        yield line((f"         → {arrows(access.route[1:])}", "dim"))
    if not estate.live:
        yield line("So can the account's and the metastore's admins, and the deployer: --live names them.")


def why(explanation: Explanation) -> Lines:
    answer, verb = ("Yes.", "can reach") if explanation.allowed else ("No.", "cannot read")
    yield line((answer, "bold"), f" {spoken(explanation.principal)} {verb} {explanation.object}.")
    routes = [access for access in explanation.routes if not (explanation.allowed and access.barrier)]
    for access in routes[:MOST_ITEMS]:
        label = "Blocked route" if access.barrier else "Route"
        yield line((f"  {label} ({access.access}): ", "dim"), arrows(access.route), _rows(access))
    yield from (line(("  Barrier: ", "dim"), barrier) for barrier in explanation.barriers)


def passages(by_environment: Mapping[str, Passage]) -> Lines:
    for environment, passage in by_environment.items():
        answer, style, verb = _ANSWERS[passage.answer]
        where = f" in {environment}" * bool(environment)
        yield line((answer, style), f" {passage.source} {verb} {passage.target}{where}.")
        yield from (line(("  Route: ", "dim"), arrows(route)) for route in passage.routes)
        for crossing in passage.crossings:
            who = some([spoken(member) for member in crossing.members])
            yield line(("  Crossing: ", "dim"), f"{who} may {crossing.access}: {crossing.reason}")
        yield from (line("  ", barrier) for barrier in passage.barriers)


def _rows(access: Access) -> str:
    return f", only rows of {some(sorted(access.keys))}" if access.keys else ""
