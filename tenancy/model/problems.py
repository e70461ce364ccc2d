"""Refusals in the user's terms: where, what is wrong, and what to change."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from pydantic import ValidationError

MOST_PROBLEMS_SHOWN = 50


@dataclass(frozen=True)
class Problem:
    where: str
    what: str
    fix: str

    def __str__(self) -> str:
        return f"{self.where}: {self.what}\n    Fix: {self.fix}"


class Refused(Exception):
    """Every reason why the input cannot be used."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = tuple(dict.fromkeys(problems))
        count = len(self.problems)
        lines = [f"Nothing was changed. {count} problem{'s' * (count != 1)} to fix:"]
        lines += [f"  - {problem}" for problem in self.problems[:MOST_PROBLEMS_SHOWN]]
        if count > MOST_PROBLEMS_SHOWN:
            lines.append(f"  ... and {count - MOST_PROBLEMS_SHOWN} more")
        super().__init__("\n".join(lines))


class Invalid(ValueError):
    """Raised by a validator, which knows the cause and the fix but not the place."""

    def __init__(self, what: str, fix: str) -> None:
        super().__init__(f"{what}. {fix}")
        self.what, self.fix = what, fix

    def at(self, where: str) -> Problem:
        return Problem(where, self.what, self.fix)


def suggest(name: str, known: Iterable[str]) -> str:
    choices = sorted(known)
    if close := get_close_matches(name, choices, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Use one of: {', '.join(choices)}." if choices else "Remove it."


def problems_in(error: ValidationError, where: str, fields: Sequence[str]) -> Iterator[Problem]:
    """Restates pydantic's errors. `fields` are the accepted keys, in the order of positional arguments."""
    for detail in error.errors():
        path = list(detail["loc"])
        if path and isinstance(path[0], int) and path[0] < len(fields):
            path[0] = fields[path[0]]
        place = ", ".join([where, ".".join(map(str, path))]) if path else where
        if isinstance(cause := detail.get("ctx", {}).get("error"), Invalid):
            yield cause.at(place)
        elif detail["type"] in ("extra_forbidden", "unexpected_keyword_argument"):
            yield Problem(place, f"{path[-1]!r} is not a known key", suggest(str(path[-1]), fields))
        elif detail["type"] in ("missing", "missing_argument"):
            yield Problem(place, "no value is given", f"Set {path[-1]}.")
        else:
            yield Problem(place, f"{detail['input']!r} is not accepted", f"{detail['msg']}.")
