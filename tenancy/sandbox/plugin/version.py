"""The plugin version that the installed `pulumi_databricks` asks the engine for."""

import json
from importlib.util import find_spec
from pathlib import Path


def provider_version() -> str:
    spec = find_spec("pulumi_databricks")  # Importing it would take seconds.
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError("No module named 'pulumi_databricks'")
    return str(json.loads(Path(spec.origin).with_name("pulumi-plugin.json").read_text())["version"])
