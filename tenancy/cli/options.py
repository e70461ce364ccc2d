"""Options that several commands share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tenancy.cli.outcome import EXIT_CODES
from tenancy.model.problems import Problem, Refused
from tenancy.report import as_csv, as_html, as_json, as_junit, as_markdown, terminal
from tenancy.report.model import Report

Stack = Annotated[str | None, Parameter(name=["--stack", "-s"])]
Switch = Annotated[bool, Parameter(negative=(), show_default=False)]
AsJson = Annotated[bool, Parameter(name="--json", negative=(), show_default=False, help="Print JSON.")]

_RENDERERS = {"html": as_html.render, "markdown": as_markdown.render, "junit": as_junit.render, "csv": as_csv.render}


@Parameter(name="*", group="Evidence")
@dataclass(frozen=True, kw_only=True)
class Evidence:
    html: Annotated[Path | None, Parameter(help="Write one self-contained page for an auditor.")] = None
    markdown: Annotated[Path | None, Parameter(help="Write a summary that fits a pull request's comment.")] = None
    junit: Annotated[Path | None, Parameter(help="Write JUnit XML.")] = None
    csv: Annotated[Path | None, Parameter(help="Write an access review: who has what, and by which route.")] = None

    @property
    def files(self) -> dict[str, Path]:
        return {option: path for option, path in vars(self).items() if path}

    def publish(self, judge: Callable[[], Report], *, print_json: bool) -> int:
        """Tries the files first: a typo must not waste a long run, nor an old "isolated" outlive a failed one."""
        if len({path.resolve() for path in self.files.values()}) < len(self.files):
            raise Refused([Problem("the evidence options", "two of them name the same file", "Give each its own.")])
        for option, path in self.files.items():
            _write(option, path, "")
            if path.is_file() and not path.is_symlink():
                path.unlink()
        report = judge()
        for option, path in self.files.items():
            _write(option, path, _RENDERERS[option](report))
        print(as_json.render(report) if print_json else terminal.render(report), end="")
        return EXIT_CODES[report.verdict]


NO_EVIDENCE = Evidence()


def _write(option: str, path: Path, text: str) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise Refused([Problem(f"--{option} {path}", str(error.strerror), "Name a file that you can write.")]) from None
