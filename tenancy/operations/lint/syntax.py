"""Telling code from commentary in each language.

Python and SQL are split into tokens and never parsed: notebooks, templates and newer syntax would all fail a parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tenancy.operations.lint.passages import Passage


class Span(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True)
class Statement:
    start: int
    text: str
    """With spaces in place of its comments."""
    strings: tuple[Span, ...] = ()


def _quoted(quote: str) -> str:
    """Up to the closing quote. If there is none, the string is as long as it can be."""
    line_break = "" if len(quote) == 3 else r"\n"
    return rf"{quote}(?:[^{quote[0]}\\{line_break}]++|\\.|(?!{quote}){quote[0]})*+(?:{quote})?"


_STRING = "|".join(_quoted(quote) for quote in ('"""', "'''", '"', "'"))
_PYTHON_TOKEN = re.compile(
    rf"(?P<comment>#[^\n]*)|(?P<string>{_STRING})|(?P<shell>^[ \t]*(?:![^=]|%[a-z])[^\n#]*)"
    r"|(?P<open>[(\[{])|(?P<close>[)\]}])|\\\n|(?P<end>\n|\Z)",
    re.DOTALL | re.MULTILINE,
)
_DOCSTRING = re.compile(rf"\s*[rRuU]?(?:{_STRING})\s*", re.DOTALL)

_SQL_STRING = r"""'(?:[^'\\]++|\\.)*+'?|"(?:[^"\\]++|\\.)*+"?"""
_SQL_TOKEN = re.compile(
    rf"(?P<comment>--[^\n]*|/\*.*?\*/|\bCOMMENT\s+(?:ON\s[^;'\"]{{1,800}}\sIS\s+(?P<about>))?(?:{_SQL_STRING}))"
    rf"|/\*.*|{_SQL_STRING}|`[^`\n]*`",
    re.DOTALL | re.IGNORECASE,
)
# In a script, or in a query that a string holds. `--catalog` is an option and `s3://` an address, not comments.
_LOOSE_COMMENT = re.compile(r"(?<!\S)(?:--\s|#|//)[^\n]*")
_EMBEDDED_COMMENT = re.compile(r"(?:(?<!\S)--[ \t]|^[ \t]*#)[^\n]*", re.MULTILINE)

# Where a bundle is meant to name its catalogs.
_YAML_DEFINITIONS = ("targets", "variables")
_YAML_PROSE = ("comment", "description")


def name_spans(passage: Passage) -> list[Span]:
    """The parts, in order, in which a word can be a catalog's name."""
    text = passage.text
    match passage.language:
        case "python":
            strings = (span for statement in python_statements(text) for span in statement.strings)
            return [part for span in strings for part in _without_embedded_comments(text, span)]
        case "sql":
            return list(_around(_sql_comments(text), Span(0, len(text))))
        case "yaml" if (values := _yaml_values(text)) is not None:
            return [part for span in values for part in _without_embedded_comments(text, span)]
    return list(_around((Span(*match.span()) for match in _LOOSE_COMMENT.finditer(text)), Span(0, len(text))))


def python_statements(text: str) -> Iterator[Statement]:
    """Logical lines, without docstrings. A line that a notebook hands to the shell counts as a string."""
    start = depth = 0
    strings: list[Span] = []
    comments: list[Span] = []
    for token in _PYTHON_TOKEN.finditer(text):
        match token.lastgroup:
            case "string" | "shell":
                strings.append(Span(*token.span()))
            case "comment":
                comments.append(Span(*token.span()))
            case "open":
                depth += 1
            case "close":
                depth = max(depth - 1, 0)
            case "end" if not depth or not token[0]:
                code = _blanked(text, Span(start, token.start()), comments)
                if code.strip() and not _DOCSTRING.fullmatch(code):
                    yield Statement(start, code, tuple(strings))
                start, strings, comments = token.end(), [], []


def sql_statements(text: str) -> Iterator[Statement]:
    code = _blanked(text, Span(0, len(text)), list(_sql_comments(text)))
    return (Statement(match.start(), match[0]) for match in re.finditer("[^;]+", code))


def _sql_comments(text: str) -> Iterator[Span]:
    for token in _SQL_TOKEN.finditer(text):
        if token["comment"]:
            # COMMENT ON names a table before its prose begins.
            yield Span(max(token.start(), token.start("about")), token.end())


def _yaml_values(text: str) -> list[Span] | None:
    """None if it is not YAML, as a template may not be."""
    import yaml

    spans = []
    # For each open collection, the key whose value is being read: None before a key, and "" in a list.
    keys: list[str | None] = []
    try:
        for event in yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                keys.append(None if isinstance(event, yaml.MappingStartEvent) else "")
                continue
            if isinstance(event, yaml.CollectionEndEvent):
                keys.pop()
            elif isinstance(event, yaml.ScalarEvent) and event.start_mark and event.end_mark:
                if keys and keys[-1] is None:
                    keys[-1] = event.value.lower() or "~"
                    continue
                if not keys or not (keys[0] in _YAML_DEFINITIONS or keys[-1] in _YAML_PROSE):
                    spans.append(Span(event.start_mark.index, event.end_mark.index))
            if keys and keys[-1] != "":
                keys[-1] = None if keys[-1] else "~"
    except yaml.YAMLError:
        return None
    return spans


def _without_embedded_comments(text: str, span: Span) -> Iterator[Span]:
    if text.find("\n", *span) < 0:
        return iter([span])
    return _around((Span(*match.span()) for match in _EMBEDDED_COMMENT.finditer(text, *span)), span)


def _around(gaps: Iterator[Span], whole: Span) -> Iterator[Span]:
    start = whole.start
    for gap in gaps:
        yield Span(start, gap.start)
        start = gap.end
    yield Span(start, whole.end)


def _blanked(text: str, whole: Span, comments: list[Span]) -> str:
    pieces, start = [], whole.start
    for comment in comments:
        pieces += [text[start : comment.start], " " * (comment.end - comment.start)]
        start = comment.end
    return "".join([*pieces, text[start : whole.end]])
