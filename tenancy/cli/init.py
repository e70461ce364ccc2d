"""`tenancy init`: a starter Pulumi project."""

import json
import re
import sys
from importlib.metadata import distribution
from pathlib import Path

import jinja2

ENVIRONMENTS = ("dev", "test", "prod")


def command(folder: Path, /) -> int:
    """Write a starter project, ready to deploy into the sandbox.

    Parameters
    ----------
    folder
        Where to write it. Nothing that exists there is overwritten.
    """
    name = "-".join(re.findall(r"[A-Za-z0-9]+", folder.resolve().name)).lower() or "tenants"
    files = starter_files(name, _requirement())
    if taken := sorted(path for path in files if (folder / path).exists()):
        print(f"error: {folder} has {', '.join(taken)} already. Name an empty or new folder.", file=sys.stderr)
        return 2
    try:
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text, encoding="utf-8")
    except OSError as error:
        print(f"error: {error.filename}: {error.strerror}. Name a folder that you can write to.", file=sys.stderr)
        return 2
    print(f"Wrote {len(files)} files to {folder}. From there, try:\n")
    print("    tenancy check\n    tenancy sandbox run -- pulumi up -s dev --yes")
    return 0


def starter_files(name: str, requirement: str) -> dict[str, str]:
    loader = jinja2.PackageLoader("tenancy", "starter")
    templates = jinja2.Environment(loader=loader, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    files = {}
    for template in templates.list_templates():
        # Dotfiles are stored with an underscore, so that they neither hide from the build nor act on this repository.
        path = re.sub(r"^_(?=[a-z])", ".", template.removesuffix(".jinja"))
        if not template.endswith(".jinja"):  # The workflows are full of GitHub's own `${{ }}`.
            files[path] = loader.get_source(templates, template)[0]
            continue
        for stack in (*ENVIRONMENTS, "account") if "STACK" in path else [""]:
            text = templates.get_template(template).render(name=name, requirement=requirement, stack=stack)
            files[path.replace("STACK", stack)] = text
    return files


def _requirement() -> str:
    """This very installation. A bare name could resolve to a stranger's package."""
    origin = json.loads(distribution("tenancy").read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"tenancy[sandbox] @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"tenancy[sandbox] @ {origin['url']}" if origin else f"tenancy[sandbox]=={distribution('tenancy').version}"
