"""SQL text as statements of tokens.

What runs is written out from these tokens, so the warehouse sees no comment that it could end elsewhere than we did.
Checksums depend on them too, which is why they do not come from a library that may one day cut them differently.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from tenancy.model.problems import Invalid

_TOKEN = re.compile(
    r"""(?P<space>\s+|--[^\n]*)
      | (?P<comment>/\*)
      | (?P<string>[rR]'[^']*'|[rR]"[^"]*"|'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")
      | (?P<parameter>\$\{\w+\}|`\$\{\w+\}`)
      | (?P<quoted>`(?:[^`]|``)*+`)
      | (?P<word>[A-Za-z0-9_]+)
      | (?P<symbol>[-+*/%=<>!~&|^.,;:()\[\]])""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_BRACKET = re.compile(r"/\*|\*/")
_DEPTH = {"(": 1, ")": -1}


class Mistake(Invalid):
    def __init__(self, line: int, what: str, fix: str) -> None:
        super().__init__(what, fix)
        self.line = line


@dataclass(frozen=True, slots=True)
class Token:
    kind: str
    text: str
    line: int
    depth: int
    """How many parentheses were open before it."""
    after_space: bool

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind in ("word", "symbol") else ""

    @property
    def is_name(self) -> bool:
        return self.kind in ("word", "quoted", "parameter")

    @property
    def name(self) -> str:
        """As Unity Catalog stores it. A parameter's is what stands between its braces."""
        if self.kind == "parameter":
            return self.text.strip("`${}").lower()
        return (self.text[1:-1].replace("``", "`") if self.kind == "quoted" else self.text).lower()


def split(text: str) -> Iterator[tuple[Token, ...]]:
    """Raises `Mistake`."""
    statement: list[Token] = []
    for token in _tokens(text):
        if token.text != ";":
            statement.append(token)
        elif statement:
            yield tuple(statement)
            statement = []
    if statement:
        yield tuple(statement)


def spell(tokens: Iterable[Token], fill: Callable[[str], str]) -> str:
    """The tokens as SQL, with `fill(name)` for each parameter."""
    return "".join(" " * t.after_space + (fill(t.name) if t.kind == "parameter" else t.text) for t in tokens).lstrip()


def checksum(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:16]


def _tokens(text: str) -> Iterator[Token]:
    position, line, depth, after_space = 0, 1, 0, False
    while position < len(text):
        if not (found := _TOKEN.match(text, position)):
            raise _stray(text[position], line)
        kind = str(found.lastgroup)
        end = _end_of_comment(text, position, line) if kind == "comment" else found.end()
        if kind in ("string", "quoted") and "${" in found[0]:
            fix = "A parameter is a whole part of a name. For the characters themselves, write '$' || '{'."
            raise Mistake(line, "Databricks would substitute the ${...} inside these quotes", fix)
        if not (is_space := kind in ("space", "comment")):
            yield Token(kind, found[0], line, depth, after_space)
            depth = 0 if found[0] == ";" else depth + _DEPTH.get(found[0], 0)
        position, line, after_space = end, line + text.count("\n", position, end), is_space


def _end_of_comment(text: str, start: int, line: int) -> int:
    depth = 0
    for bracket in _COMMENT_BRACKET.finditer(text, start):
        depth += 1 if bracket[0] == "/*" else -1
        if not depth:
            return bracket.end()
    raise Mistake(line, "this comment is never closed", "Give each /* its */: comments nest.")


def _stray(character: str, line: int) -> Mistake:
    if character in "'\"`":
        return Mistake(line, f"this {character} is never closed", "Close it. In a string, a quote is written \\'.")
    fix = "Remove it, or put it in quotes. A parameter is written ${catalog}."
    return Mistake(line, f"the character {character!r} is not understood here", fix)
