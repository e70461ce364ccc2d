"""IAM's wildcards, and a finite set of strings that stands for all the strings that they can tell apart."""

from collections import deque
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

OTHER = "\ue000"
"""Stands for any character that no pattern spells out."""

_MOST_STATES = 5_000


class TooIntricate(Exception):
    """The patterns overlap in more ways than are worth trying."""


class Patterns:
    """`doubtful` patterns cover all that a value could match when that depends on something unknown."""

    __slots__ = ("_doubtful", "_exact", "_others", "_stems", "all")

    def __init__(self, certain: Iterable[str], doubtful: Iterable[str] = ()) -> None:
        self._doubtful = tuple(doubtful)
        self.all = list(self._doubtful)
        # Nearly all are exact or end in their only star. Compiling those would cost more than the whole analysis.
        self._exact: set[str] = set()
        self._stems: tuple[str, ...] = ()
        self._others: tuple[str, ...] = ()
        for pattern in certain:
            self.all.append(pattern)
            if is_exact(pattern):
                self._exact.add(pattern)
            elif is_exact(stem := pattern.rstrip("*")):
                self._stems += (stem,)
            else:
                self._others += (pattern,)

    def match(self, text: str, in_doubt: bool) -> bool:
        if text in self._exact or text.startswith(self._stems):
            return True
        rest = self._others + self._doubtful if in_doubt else self._others
        return bool(rest) and any(matches(pattern, text) for pattern in rest)


def is_exact(pattern: str) -> bool:
    return "*" not in pattern and "?" not in pattern


def matches(pattern: str, text: str) -> bool:
    return fnmatchcase(text, pattern.replace("[", "[[]"))


def samples(start: str, patterns: Iterable[str]) -> list[str]:
    """Strings longer than `start` that begin with it: at least one for each set of `patterns` that can match together.

    What holds for every sample therefore holds for every such string.
    """
    endings = {_after(pattern, start) for pattern in set(patterns)} - {frozenset()}
    exact = {ending for ending in endings if len(ending) == 1 and is_exact(*ending)}
    spelled = sorted(text for (text,) in exact if text)
    found = _explore(frozenset(endings - exact))
    # Exact names differ by tenant. Leaving them out lets the search be cached, unless one of them hides a sample.
    if not set(found).isdisjoint(spelled):
        found, spelled = _explore(frozenset(endings)), []
    return [start + ending for ending in (*found, *spelled)]


def _after(pattern: str, text: str) -> frozenset[str]:
    """The patterns of which the rest of a string must match one, if the string begins with `text`."""
    head = pattern.partition("*")[0].partition("?")[0][: len(text)]
    if not text.startswith(head):
        return frozenset()
    endings = frozenset([pattern[len(head) :]])
    for character in text[len(head) :]:
        if endings <= {"*"}:
            break
        endings = _step(endings, character)
    return endings


def _step(endings: frozenset[str], character: str) -> frozenset[str]:
    following = set()
    for ending in endings:
        if ending.startswith("*"):
            following.add(ending)
        if (rest := ending.lstrip("*"))[:1] in ("?", character):
            following.add(rest[1:])
    return frozenset(["*"] if "*" in following else following)


@lru_cache(maxsize=1024)
def _explore(patterns: frozenset[frozenset[str]]) -> tuple[str, ...]:
    """Runs all patterns side by side, breadth first, and keeps the first string that reaches each outcome."""
    queue = deque([("", tuple(patterns))])
    seen: set[tuple[frozenset[str], ...]] = set()
    by_outcome: dict[tuple[bool, ...], str] = {}
    while queue:
        text, state = queue.popleft()
        expected = {ending.lstrip("*")[:1] for endings in state for ending in endings} - {"", "?"}
        for character in (OTHER, *sorted(expected)):
            following = tuple(_step(endings, character) for endings in state)
            if following not in seen:
                seen.add(following)
                queue.append((text + character, following))
                outcome = tuple(any(not ending.strip("*") for ending in endings) for endings in following)
                by_outcome.setdefault(outcome, text + character)
        if len(seen) > _MOST_STATES:
            raise TooIntricate
    return tuple(by_outcome.values())
