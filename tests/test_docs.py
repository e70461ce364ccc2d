"""Every whole program in the docs is legal and leaks nothing, and every link leads somewhere."""

import re
import shutil
from pathlib import Path

import pytest

from tenancy.components.offline import read_program
from tests.lab import write_project

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PROGRAMS = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
    if "with Environment.from_stack()" in code and "import" in code
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_programs(program, tmp_path):
    write_project(tmp_path)
    shutil.copy(ROOT / "tenants.csv", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "__main__.py").write_text(program)
    assert read_program(tmp_path, "prod").analysis.findings == ()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", page.read_text())
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
