import json
from typing import NamedTuple

import pytest

from tenancy.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def tenancy(capsys, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["tenancy", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Result(ended.value.code, *capsys.readouterr())

    return run
