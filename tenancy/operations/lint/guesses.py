"""The rule `guessed-environment`. Reading a clue is fine, as for a link to the workspace; deciding by it is not."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tenancy.operations.lint.passages import Passage, ascii_lower
from tenancy.operations.lint.syntax import Statement, python_statements, sql_statements


@dataclass(frozen=True)
class Clue:
    name: str
    pattern: re.Pattern[str]
    marks_a_place: bool
    """A catalog that derives from it is a guess. One that derives from the user's name, say, need not be."""


_PROCESS_VARIABLE = r"""env(?:iron(?:\.get)?)?[(\[]\s*["']"""
_PLACES = {
    "the workspace": (
        r"\.workspace(?:url|id)\b",
        r"\.apiurl\b",
        r"\.config\.host\b",
        r"browserhostname",
        r"orgid\b",
        r"get_workspace_id\(",
        r"current_(?:metastore|workspace_id)\(",
        rf"{_PROCESS_VARIABLE}databricks_host",
    ),
    "the machine": (r"clusterusagetags", r"gethostname\(", r"platform\.node\("),
    "a process variable": (rf"""{_PROCESS_VARIABLE}(?:\w+_)?(?<!virtual_)(?:env|environment|stage)["']""",),
}
_CIRCUMSTANCES = {
    "the user": (r"current_user\b", r"session_user\b", r"\.username\(", r"getuser\("),
    "the current catalog": (r"current_?catalog\(",),
    "its own path": (r"notebookpath\b", r"getcwd\("),
}
# One pattern each: `re` finds a literal beginning much faster than a choice of them.
_CLUES = [
    Clue(name, re.compile(pattern), marks_a_place=name in _PLACES)
    for name, patterns in (_PLACES | _CIRCUMSTANCES).items()
    for pattern in patterns
]

_ASSIGNMENT = re.compile(r"\s*(?:(?:declare|set|or|replace|var|variable)\s+)*([\w.]+)\s*(?::[^=\n]*)?=(?!=)\s*")
_HOLDS_A_DECISION = re.compile(r"(?:\w+[._])?(?:catalog|env|environment)(?:_name)?")
# Such a value has the clue among its parts, as a client has its host. It is no clue itself.
_COMPOSITE = re.compile(r"[{\[](?![\s\S]*\sfor\s)|(?:\w+\.)*[A-Z]\w*\(|dict\(")
_WORKSPACE = r"(?:\d{10,}|(?:https://)?(?:dbc|adb)-[\w.-]+|[\w:/-]+\.cloud\.databricks\.com)/?"
# A variable that is used, or put into an f-string. Words in other strings match too, unless they are the whole string.
_VARIABLE_USE = re.compile(r"""(?<![\w."'])(?:self\.)?[a-z_]\w*""")
# `json.loads(tags)` and `url.split(".")[0]` still tell where the code runs. `fetch(url)` does not.
_PASSES_IT_ON = re.compile(
    r"(?:(?:json\.loads|urlparse|str|int)\(\s*)*|.*\sfor\s[\w, ]+\sin\s+(?:json\.loads\()?", re.DOTALL
)
_REACH = 200


class Guesses:
    def __init__(self, environments: Iterable[str]) -> None:
        names = "|".join(map(re.escape, environments))
        containing_one = rf"""(?:[^\s"']{{0,80}}[^a-z\s"'])?(?:{names})(?:[^a-z\s"'][^\s"']{{0,80}})?"""
        telling = rf"""(?:r?["'](?:{containing_one}|{_WORKSPACE})["']|\b\d{{10,20}}\b|\b(?:{names})_\w+)"""
        self._comparison = re.compile(
            rf"""{telling} \s* (?: [=!]= | (?:not\s+)?in\b )
              | (?: [=!]= | \)\s*= | <> | \b(?:[ir]?like|when|in)\b | (?:with|contains|search|match|find)\( )
                [\s(\[{{]* {telling}
              | \b(?:contains|startswith|endswith|instr)\( [^,]{{1,80}} ,\s* {telling}""",
            re.VERBOSE,
        )

    def find(self, passages: list[Passage]) -> Iterator[tuple[Passage, int, str]]:
        """Each guess, as its place and what it is made from. A notebook's cells share their variables."""
        clues = [clue for clue in _CLUES if any(clue.pattern.search(passage.lowered) for passage in passages)]
        carriers: dict[str, Clue] = {}
        for passage in passages if clues else ():
            for statement in _statements(passage):
                if guess := self._guess_in(statement, clues, carriers):
                    yield passage, statement.start + guess[0], guess[1].name

    def _guess_in(self, statement: Statement, clues: list[Clue], carriers: dict[str, Clue]) -> tuple[int, Clue] | None:
        """Also records in `carriers` whether the variable that the statement assigns now holds a clue."""
        code = ascii_lower(statement.text)
        if not any(name in code for name in carriers) and not any(clue.pattern.search(code) for clue in clues):
            return None
        assignment = _ASSIGNMENT.match(code)
        target, value_at = (assignment[1], assignment.end()) if assignment else ("", 0)
        read = [(match.start(), clue) for clue in clues for match in clue.pattern.finditer(code, value_at)]
        used = [(use.start(), carriers[use[0]]) for use in _VARIABLE_USE.finditer(code, value_at) if use[0] in carriers]
        carriers.pop(target, None)

        for offset, clue in (*read, *used):
            if self._comparison.search(code, max(offset - _REACH, 0), offset + _REACH):
                return offset, clue
        if not target or _COMPOSITE.match(statement.text, value_at):
            return None
        for offset, clue in (*read, *used):
            if clue.marks_a_place and _HOLDS_A_DECISION.fullmatch(target):
                return offset, clue
        if sources := [*read, *(use for use in used[:1] if _PASSES_IT_ON.fullmatch(code, value_at, use[0]))]:
            carriers[target] = sources[0][1]
        return None


def _statements(passage: Passage) -> Iterable[Statement]:
    split = {"python": python_statements, "sql": sql_statements}.get(passage.language)
    return split(passage.text) if split else ()
