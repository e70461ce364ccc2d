"""A project's shadow: the folder that the engine runs in, so that it never writes to the real stack files."""

import json
import zlib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from tenancy.sandbox.launcher.environment import ENCRYPTION_SALT
from tenancy.sandbox.launcher.files import Layout, Record, locked, write
from tenancy.sandbox.launcher.project import Document, Project, dump, load, load_config
from tenancy.sandbox.launcher.settings import Settings

_REAL_WORLD_KEYS = ("backend", "stackConfigDir", "plugins")


class Shadow:
    def __init__(self, layout: Layout, record: Record, project: Project) -> None:
        self._layout = layout
        self._record = record
        self.project = project
        self.folder = layout.shadows / f"{project.folder.name}-{zlib.crc32(bytes(project.folder)):08x}"
        self._ledgers = self.folder / "merges"

    def stack_file(self, stack: str) -> Path:
        return self.folder / f"Pulumi.{stack}.yaml"

    def sync(self, *, leave_uncreated: Collection[str] = ()) -> None:
        """Bring the shadow up to date with the real files, and create each stack whose file is new."""
        with locked(self._layout.lock):
            write(self.folder / "Pulumi.yaml", dump(self._definition()))
            settings = Settings(self._layout, self._record)
            configs = self.project.stack_configs()
            for stack, config in configs.items():
                if not self._ledger(stack).exists() and stack not in leave_uncreated:
                    self._create_stack(stack)
                self._merge(stack, settings.fill(stack, _without_secrets(config)))
            for ledger in self._ledgers.glob("*.yaml"):
                if ledger.stem not in configs:  # The real file was deleted.
                    self.stack_file(ledger.stem).unlink(missing_ok=True)
                    ledger.unlink()

    def _definition(self) -> Document:
        definition = {key: value for key, value in self.project.definition.items() if key not in _REAL_WORLD_KEYS}
        definition["main"] = str(self.project.folder / definition.get("main", ""))
        runtime = definition.get("runtime")
        if isinstance(runtime, dict) and runtime.get("name") == "python":
            definition["runtime"] = "python"  # With no virtualenv or toolchain named, PULUMI_PYTHON_CMD runs it.
        return definition

    def _merge(self, stack: str, real: Document) -> None:
        """Whatever differs from the last merge's result was set or removed by `pulumi config`, and wins from now on."""
        ledger, stack_file = self._ledger(stack), self.stack_file(stack)
        last = load(ledger) if ledger.exists() and stack_file.exists() else {"merged": {}, "touched": []}
        current = load_config(stack_file) if stack_file.exists() else {}
        edited = {key for key in current.keys() | last["merged"] if current.get(key) != last["merged"].get(key)}
        touched = edited.union(last["touched"])
        merged = {key: value for key, value in real.items() if key not in touched}
        merged |= {key: value for key, value in current.items() if key in touched}
        if merged != current or not ledger.exists() or not stack_file.exists():
            write(stack_file, dump({"encryptionsalt": ENCRYPTION_SALT, "config": merged}))
        write(ledger, dump({"merged": merged, "touched": sorted(touched)}))

    def _ledger(self, stack: str) -> Path:
        return self._ledgers / f"{stack}.yaml"

    def _create_stack(self, stack: str) -> None:
        """Write what `pulumi stack init` writes, without its 0.3 s. Copies of a project share their stacks."""
        state = self._layout.backend / ".pulumi"
        checkpoint = state / "stacks" / self.project.name / f"{stack}.json"
        if not checkpoint.exists():
            write(state / "meta.yaml", "version: 1\n")
            empty = {"version": 3, "checkpoint": {"stack": f"organization/{self.project.name}/{stack}"}}
            write(checkpoint, json.dumps(empty))


def _without_secrets(value: Any) -> Any:
    """Secrets in a real stack file are encrypted with a key that the sandbox does not have."""

    def is_secret(item: Any) -> bool:
        return isinstance(item, dict) and item.keys() == {"secure"}

    if isinstance(value, dict):
        return {key: _without_secrets(item) for key, item in value.items() if not is_secret(item)}
    if isinstance(value, list):
        return [_without_secrets(item) for item in value if not is_secret(item)]
    return value
