"""How names and strings from a statement are spelled for DuckDB.

Every name gets a marker in front. A statement therefore cannot name anything that is DuckDB's or the engine's own
(`rowid`, `current_catalog`, a table of stored rows), and its aliases cannot shadow them.
"""

import re

NAME_MARKER = "\ue000"
_CASE_MARKER = "\ue001"
_MARKED_CASE = re.compile(f"(.){_CASE_MARKER}([Cc])")


def marked(name: str) -> str:
    return NAME_MARKER + "".join(map(_case_insensitive, name))


def identifier(name: str) -> str:
    return '"' + marked(name).replace('"', '""') + '"'


def original(text: str) -> str:
    """Restore the names in a column heading or a message that DuckDB produced."""
    text = _MARKED_CASE.sub(lambda match: match[1].upper() if match[2] == "C" else match[1], text)
    return text.replace(NAME_MARKER, "")


def literal(text: str) -> str:
    quoted = "'" + text.replace("'", "''") + "'"
    return "(" + quoted.replace("\0", "' || chr(0) || '") + ")" if "\0" in text else quoted


def _case_insensitive(character: str) -> str:
    """DuckDB ignores the case of ASCII letters only, so an ASCII letter carries the case of any other."""
    lower = character.lower()
    if character.isascii() or len(lower) != 1 or character not in (lower, lower.upper()) or lower == lower.upper():
        return character
    return lower + _CASE_MARKER + ("c" if character == lower else "C")
