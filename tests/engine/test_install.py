"""A wheel works outside the checkout, and the project that it writes deploys."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_starter_project_deploys_from_a_wheel(tmp_path):
    def run(*command, cwd=tmp_path):
        result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT)
    # The dependencies are borrowed from this environment by path, which leaves out its editable `tenancy`.
    venv.create(tmp_path / "venv", symlinks=True)
    (packages,) = (tmp_path / "venv").glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python, tenancy = tmp_path / "venv/bin/python", tmp_path / "venv/bin/tenancy"
    run(python, "-m", "pip", "install", "--no-deps", "--no-index", "--ignore-installed", *tmp_path.glob("*.whl"))
    assert run(python, "-c", "import tenancy; print(tenancy.__file__)").startswith(str(packages))
    if (engine := Path(sys.prefix, "share")).exists():
        (tmp_path / "venv/share").symlink_to(engine)

    run(tenancy, "init", "platform")
    query = "tenancy sandbox sql --as ann@acme.example --workspace dev 'SHOW CATALOGS'"
    script = f"pulumi up -s dev --yes --skip-preview >&2 && {query}"
    catalogs = run(tenancy, "sandbox", "run", "--", "sh", "-c", script, cwd=tmp_path / "platform").split()
    assert {"acme_dev", "shared_dev"} <= set(catalogs)
    assert "globex_dev" not in catalogs
