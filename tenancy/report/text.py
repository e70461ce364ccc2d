"""Wording that every format shares."""

import unicodedata
from collections.abc import Collection, Iterable
from itertools import islice

# Controls, invisible formatting (which includes changes of direction), surrogates, non-characters and line breaks.
_UNSEEN = frozenset({"Cc", "Cf", "Cs", "Cn", "Zl", "Zp"})


def visible(value: object) -> str:
    """One line of text, with each character that would act rather than show spelled out as an escape."""
    text = str(value)
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if unicodedata.category(char) in _UNSEEN else char for char in text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def some(names: Collection[str], most: int = 8) -> str:
    shown = ", ".join(islice(names, most))
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def arrows(route: Iterable[str]) -> str:
    return " → ".join(route)
