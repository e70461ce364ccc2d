"""The rule `hard-coded-catalog`."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from tenancy.operations.lint.passages import Passage
from tenancy.operations.lint.syntax import name_spans

_PART = r"(?:`[^`\n]{1,255}`|(?:\w|\$?\{[^{}\n]{0,80}\}|%s){1,255}+)"
_TWO_MORE_PARTS = re.compile(rf"`?\.{_PART}\.(?P<last>{_PART}|(?=[\"']))")
_INTRODUCED_AS_CATALOG = re.compile(
    r"""(?:
        catalog(?:_?name)? (?:[ ]*:[ ]*str)? ["'`]? (?: [ ]*(?:==?|[:,(])\s* | \s+(?:default:[ ]*)? )
      | \bcatalog \s+ if \s+ (?:not\s+)? exists \s+
      | \b(?:schemas|databases) \s+ (?:in|from) \s+
      | /volumes/
    ) (?:f?["'`])? \Z""",
    re.VERBOSE,
)
_INTRODUCED_AS_SCHEMA = re.compile(r"\b(?:schema|database|use|exists|tables\s+(?:in|from))\s+`?\Z")
_INTRODUCED_AS_TABLE = re.compile(r"(?:from|join|into|update|table|view|exists)[\s(]+f?[\"'`]?\Z")
_PLACEHOLDER = re.compile(r"\$?\{[\w.]*\}\Z")
_CONTEXT = 80
# What `dev.azure.com` and `unit_test.tar.gz` end in.
_NOT_A_TABLE = re.compile(r"com|org|net|io|ai|co|dev|local|internal|cloud|gz|zip|csv|json|parquet|txt|py|sql|ya?ml")


class CatalogNames:
    """A name such as `dwh_prod` that is known to be a catalog's is reported wherever it stands.

    One that only looks like a catalog's (`sales_prod`), or is a catalog's but also a word (`main`), is reported only
    where a catalog belongs.
    """

    def __init__(self, catalogs: Iterable[str], environments: Iterable[str]) -> None:
        self._known = {name.lower() for name in catalogs}
        self._environments = set(environments)
        self._unmistakable = {name for name in self._known if self._has_environment_suffix(name)}
        endings = sorted(self._environments | (self._known - self._unmistakable), key=len, reverse=True)
        # Searching for a few endings costs the same for five catalogs as for five thousand.
        self._ending = re.compile(rf"(?:{'|'.join(map(re.escape, endings))})(?![\w-])")

    def find(self, passage: Passage) -> Iterator[tuple[int, str]]:
        """Each use, as its offset and the name."""
        # Most files have no candidate, and are never split into tokens.
        if candidates := list(self._candidates(passage.lowered)):
            spans = name_spans(passage)
            for offset, name in candidates:
                index = bisect_right(spans, offset, key=lambda span: span.start)
                if index and offset < spans[index - 1].end:
                    yield offset, name

    def _candidates(self, text: str) -> Iterator[tuple[int, str]]:
        for ending in self._ending.finditer(text):
            end = ending.end()
            start = _start_of_word(text, ending.start())
            name, before = text[start:end], text[max(start - _CONTEXT, 0) : start]
            if before.endswith((".", ".`", "@", "${", "{")) or (
                before.endswith("/") and "/volumes/" not in before[-9:]
            ):
                continue  # A later part of a name, an address, a placeholder or a path.
            if name in self._unmistakable or (
                self._may_be_catalog(name) and _stands_as_catalog(name, before, text, end)
            ):
                yield start, name

    def _may_be_catalog(self, name: str) -> bool:
        return name in self._known or name in self._environments or self._has_environment_suffix(name)

    def _has_environment_suffix(self, name: str) -> bool:
        stem, _, suffix = name.replace("-", "_").rpartition("_")
        return bool(stem) and suffix in self._environments


def _start_of_word(text: str, inside: int) -> int:
    start = inside
    while start > max(inside - 255, 0) and (text[start - 1].isalnum() or text[start - 1] in "_-"):
        start -= 1
    if text[start] == "-" or text.endswith("\\", 0, start):  # As in ${CATALOG:-dwh_prod} and "FROM\ndwh_prod".
        return start + 1
    if text[start] == "_" and (placeholder := _PLACEHOLDER.search(text, max(start - _CONTEXT, 0), start)):
        return placeholder.start()
    return start


def _stands_as_catalog(name: str, before: str, text: str, end: int) -> bool:
    if name == "test":  # Also a stand-in in unit tests, and how dbt's node IDs begin.
        return bool(_INTRODUCED_AS_TABLE.search(before) and _TWO_MORE_PARTS.match(text, end))
    if parts := _TWO_MORE_PARTS.match(text, end):
        return not _NOT_A_TABLE.fullmatch(parts["last"]) and not text.startswith(".com", parts.end())
    if text.startswith((".", "`."), end) and _INTRODUCED_AS_SCHEMA.search(before):
        return True
    return _INTRODUCED_AS_CATALOG.search(before) is not None
