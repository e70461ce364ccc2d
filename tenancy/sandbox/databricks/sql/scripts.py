"""A file of SQL as its statements."""

import re
from collections.abc import Iterator

_PIECE = re.compile(
    r"""(?P<comment>--.*|/\*[\s\S]*?\*/)|'(?:[^'\\]|\\[\s\S])*'|"(?:[^"\\]|\\[\s\S])*"|`[^`]*`|[\s\S]"""
)


def statements_in(script: str) -> Iterator[str]:
    """A semicolon in a string, a name or a comment ends nothing."""
    pieces: list[str] = []
    for piece in (*(" " if found["comment"] else found[0] for found in _PIECE.finditer(script)), ";"):
        if piece != ";":
            pieces.append(piece)
        elif statement := "".join(pieces).strip():
            yield statement
            pieces.clear()
