"""The variables that point a command at the sandbox, and at nothing else."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from tenancy.sandbox.launcher.files import Layout, Record

SANDBOX_VARIABLE = "TENANCY_SANDBOX"
CONFIG_DIR_VARIABLE = "TENANCY_CONFIG_DIR"
IN_VIRTUAL_ENVIRONMENT = sys.prefix != sys.base_prefix

# The sandbox holds no real secret, so the passphrase is fixed. With the salt that the engine made from it, no stack
# needs `pulumi stack init`, and one key derivation serves every stack that a command refers to.
PASSPHRASE = "sandbox"
ENCRYPTION_SALT = "v1:OB9ynDfIuZk=:v1:T9OjqCXwBZuqq4dA:eMCxmdhy/Uo0feYuMmW/CjDUN+H1Qg=="

# The Databricks SDK also takes credentials from the ARM_ and GOOGLE_ variables.
_DROPPED = ("AWS_", "DATABRICKS_", "PULUMI_", "MOTO_", "ARM_", "GOOGLE_CREDENTIALS", CONFIG_DIR_VARIABLE)


def outside_path(inherited: Mapping[str, str]) -> str:
    """PATH without the shims of the sandbox that this process may itself be in."""
    outer = inherited.get(SANDBOX_VARIABLE)
    shims = str(Layout(Path(outer)).shims) if outer else None
    return os.pathsep.join(folder for folder in inherited.get("PATH", os.defpath).split(os.pathsep) if folder != shims)


def without_credentials(inherited: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in inherited.items() if not name.startswith(_DROPPED)}


def offline_variables(inherited: Mapping[str, str], layout: Layout) -> dict[str, str]:
    """Hide the user's profiles, and switch off every look-up on the network."""
    no_proxy = inherited.get("NO_PROXY") or inherited.get("no_proxy") or ""
    no_proxy = ",".join(dict.fromkeys(filter(None, ["127.0.0.1", "localhost", *no_proxy.split(",")])))
    config_files = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "DATABRICKS_CONFIG_FILE")
    return {
        **dict.fromkeys(config_files, str(layout.empty_file)),
        "AWS_ACCESS_KEY_ID": "sandbox",
        "AWS_SECRET_ACCESS_KEY": "sandbox",
        "AWS_EC2_METADATA_DISABLED": "true",
        "NO_PROXY": no_proxy,
        "no_proxy": no_proxy,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",  # The engine runs `pip list`, which would ask an index for updates.
        "PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION": "true",
        "PULUMI_SKIP_UPDATE_CHECK": "true",
    }


def sandbox_variables(inherited: Mapping[str, str], layout: Layout, record: Record) -> dict[str, str]:
    python_folder = [str(Path(sys.executable).parent)] if IN_VIRTUAL_ENVIRONMENT else []
    path = [str(layout.shims), *python_folder, *outside_path(inherited).split(os.pathsep)]
    return offline_variables(inherited, layout) | {
        SANDBOX_VARIABLE: str(layout.root),
        # For a program that no shim starts, such as a test suite that imports `tenancy.testing`.
        **({CONFIG_DIR_VARIABLE: record.shadow} if record.shadow else {}),
        "PATH": os.pathsep.join(dict.fromkeys(path)),
        "AWS_ENDPOINT_URL": record.aws_endpoint,
        "DATABRICKS_HOST": record.host,
        "DATABRICKS_ACCOUNT_ID": record.account_id,
        "DATABRICKS_CLIENT_ID": record.client_id,
        "DATABRICKS_CLIENT_SECRET": record.client_secret,
        "PULUMI_BACKEND_URL": f"file://{layout.backend}",
        "PULUMI_CONFIG_PASSPHRASE": PASSPHRASE,
        "PULUMI_HOME": str(layout.pulumi_home),
        "PULUMI_IGNORE_AMBIENT_PLUGINS": "true",  # A real provider on PATH would win over the sandbox's.
        "PULUMI_PYTHON_CMD": sys.executable,
        "TENANCY_WORKSPACE_URL": "http://127.0.0.1:{deployment_name}",
    }
