"""What one statement does, and to what. Only the forms listed here are understood, and so allowed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from tenancy.operations.migrations.references import Name, check_sources, names_in, objects_in, require_object
from tenancy.operations.migrations.tokens import Mistake, Token, checksum

Action = Literal["create", "alter", "drop", "annotate", "append", "rewrite"]
"""To annotate is to change comments, properties or clustering. To rewrite is to change rows that are there."""

_NOUNS = ("TABLE", "VIEW", "FUNCTION")
# The longer first.
_OPENINGS: dict[str, Action] = {
    **{f"CREATE {noun} IF NOT EXISTS": "create" for noun in _NOUNS},
    **{f"CREATE OR REPLACE {noun}": "create" for noun in _NOUNS},
    **{f"CREATE {noun}": "create" for noun in _NOUNS},
    **{f"DROP {noun} IF EXISTS": "drop" for noun in _NOUNS},
    **{f"DROP {noun}": "drop" for noun in _NOUNS},
    "REPLACE TABLE": "create",
    "ALTER TABLE": "alter",
    "ALTER VIEW": "alter",
    "COMMENT ON TABLE": "annotate",
    "COMMENT ON VIEW": "annotate",
    "COMMENT ON COLUMN": "annotate",
    "INSERT INTO TABLE": "append",
    "INSERT INTO": "append",
    "INSERT OVERWRITE TABLE": "rewrite",
    "INSERT OVERWRITE": "rewrite",
    "UPDATE": "rewrite",
    "DELETE FROM": "rewrite",
    "MERGE INTO": "rewrite",
    "TRUNCATE TABLE": "rewrite",
}
_ANNOTATIONS = ("SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "CLUSTER BY")
_ALTERATIONS = ("ADD", "DROP", "ALTER", "CHANGE", "RENAME", "SET ROW FILTER", "AS")

_ACCESS = "changes who has access", "Declare readers=, writers= or a Crossing in the program."
_UNPROTECTS = "takes a protection away", "Declare filters and masks on a Table in the program, and change them there."
_LEAVES_STORAGE = "reaches outside the target's own storage", "Use a managed Delta table."
_REFUSED_OPENINGS = {
    "GRANT": _ACCESS,
    "REVOKE": _ACCESS,
    "DENY": _ACCESS,
    "USE": ("changes what names mean", "Name every object in full, like ${catalog}.${gold}.orders."),
    "EXECUTE IMMEDIATE": ("runs SQL that cannot be checked", "Write the statement out."),
}
_REFUSED_CLAUSES = {
    "OWNER TO": _ACCESS,
    "DROP ROW FILTER": _UNPROTECTS,
    "DROP MASK": _UNPROTECTS,
    "SET TAGS": ("can change which policies apply", "Assign tags in the program."),
    "UNSET TAGS": _UNPROTECTS,
    "OPTIONS (": _LEAVES_STORAGE,
}
_ALLOWED = "Use CREATE, ALTER, DROP or COMMENT ON for tables, views and functions, or INSERT, UPDATE, DELETE or MERGE."
_OWN_PROPERTIES = "tenancy."


@dataclass(frozen=True)
class Statement:
    tokens: tuple[Token, ...]
    opening: str
    action: Action
    subject: Name
    new_name: Name | None
    others: tuple[Name, ...]
    """Objects that it reads, calls or refers to."""
    qualified_names: tuple[Name, ...]
    """Those without a parameter. They stand where only a column or a property can."""

    @property
    def line(self) -> int:
        return self.tokens[0].line

    @cached_property
    def checksum(self) -> str:
        return checksum(token.text for token in self.tokens)

    @property
    def is_about_function(self) -> bool:
        return "FUNCTION" in self.opening

    @property
    def reads_rows(self) -> bool:
        """Now, as whoever migrates, where a view or a function reads later, as its caller."""
        return self.action in ("append", "rewrite") or (self.action == "create" and "TABLE" in self.opening)

    @property
    def is_repeatable(self) -> bool:
        """Whether running it twice in a row is the same as running it once."""
        replaces_definition = "OR REPLACE" in self.opening and not self.reads_rows
        return self.action == "annotate" or "EXISTS" in self.opening or replaces_definition

    def says(self, phrase: str) -> bool:
        return _contains(self.tokens[self.subject.end :], phrase)


def understand(tokens: tuple[Token, ...]) -> Statement:
    """Raises `Mistake`."""
    _refuse_phrase(tokens, 0, _REFUSED_OPENINGS)
    if not (opening := _phrase_at(tokens, 0, *_OPENINGS)):
        words = " ".join(token.text for token in tokens[:3])
        raise Mistake(tokens[0].line, f"a statement that starts with {words} cannot be checked", _ALLOWED)
    action, objects = _OPENINGS[opening], list(objects_in(tokens))
    subject = require_object(Name.at(tokens, len(opening.split())))
    rest, new_name = tokens[subject.end :], None
    if action in ("append", "rewrite"):
        check_sources(tokens)
        if _contains(rest, "REPLACE WHERE"):
            action = "rewrite"
    else:
        is_function = action == "create" and "FUNCTION" in opening
        clauses, body = _split_off_body(rest, "RETURN" if is_function else "AS")
        _check_clauses(clauses)
        if body:
            check_sources(body, must_be_query=not is_function)
        elif is_function:
            raise Mistake(subject.line, "only a function in SQL can be checked", "Write its body after RETURN.")
    if action == "alter":
        if _phrase_at(rest, 0, *_ANNOTATIONS):
            action = "annotate"
        elif _phrase_at(rest, 0, "RENAME TO"):
            new_name = require_object(Name.at(tokens, subject.end + 2))
        elif not _phrase_at(rest, 0, *_ALTERATIONS):
            raise Mistake(subject.line, f"this {opening} cannot be checked", f"Use {', '.join(_ALTERATIONS)}.")
    others = tuple(name for name in objects if name not in (subject, new_name))
    qualified = tuple(name for name in names_in(tokens) if len(name.parts) > 1 and not name.has_parameter)
    return Statement(tokens, opening, action, subject, new_name, others, qualified)


def _split_off_body(tokens: Sequence[Token], keyword: str) -> tuple[Sequence[Token], Sequence[Token]]:
    for position, token in enumerate(tokens):
        is_no_body = _phrase_at(tokens, position, "AS OF") or _phrase_at(
            tokens, position - 1, "ALWAYS AS", "DEFAULT AS"
        )
        if token.keyword == keyword and not token.depth and not is_no_body:
            return tokens[:position], tokens[position + 1 :]
    return tokens, ()


def _check_clauses(tokens: Sequence[Token]) -> None:
    """Columns, constraints and options. sqlglot gives up on most of Unity Catalog's, so they are read word by word."""
    for name in _objects_in_clauses(tokens):
        require_object(name)
    for position, token in enumerate(tokens):
        _refuse_phrase(tokens, position, _REFUSED_CLAUSES)
        following = tokens[position + 1] if position + 1 < len(tokens) else token
        is_path = token.keyword == "LOCATION" and following.kind == "string"
        is_format = token.keyword == "USING" and following.keyword not in ("DELTA", "COLUMNS")
        if is_path or is_format:
            what, fix = _LEAVES_STORAGE
            raise Mistake(token.line, f"{token.keyword} {following.text} {what}", fix)
        if token.keyword in ("SELECT", "FROM", "TABLE") and not _phrase_at(tokens, position - 1, "RETURNS TABLE"):
            fix = "End the statement before it with a semicolon, or start a query with AS. Quote a column so named."
            raise Mistake(token.line, f"{token.keyword} is not understood here", fix)
    _check_properties(tokens)


def _objects_in_clauses(tokens: Sequence[Token]) -> Iterator[Name]:
    for name in names_in(tokens):
        before = tokens[name.start - 1].keyword if name.start else ""
        is_source = before in ("CLONE", "LIKE") and name.start <= 2 and not name.parts[0].depth
        # A column can have one of these names too, but its type has no period.
        if is_source or (len(name.parts) > 1 and before in ("CLONE", "LIKE", "REFERENCES", "FILTER", "MASK")):
            yield name


def _check_properties(tokens: Sequence[Token]) -> None:
    if any(token.keyword == "TBLPROPERTIES" for token in tokens):
        keys = [(name.line, ".".join(part.name for part in name.parts)) for name in names_in(tokens)]
        keys += [(token.line, token.text[1:].lower()) for token in tokens if token.kind == "string"]
        for line, key in keys:
            if key.startswith(_OWN_PROPERTIES):
                raise Mistake(line, f"properties under {_OWN_PROPERTIES!r} mark declared tables", "Use another key.")


def _refuse_phrase(tokens: Sequence[Token], position: int, reasons: dict[str, tuple[str, str]]) -> None:
    if phrase := _phrase_at(tokens, position, *reasons):
        what, fix = reasons[phrase]
        raise Mistake(tokens[position].line, f"{phrase.removesuffix(' (')} {what}", fix)


def _contains(tokens: Sequence[Token], phrase: str) -> bool:
    return f" {phrase} " in f" {' '.join(token.keyword for token in tokens)} "


def _phrase_at(tokens: Sequence[Token], position: int, *phrases: str) -> str | None:
    """The first of the phrases that starts there."""
    ahead = "".join(f"{token.keyword} " for token in tokens[position : position + 5])
    return next((phrase for phrase in phrases if ahead.startswith(f"{phrase} ")), None)
