"""Read a Pulumi project's YAML files, and write them back with every scalar spelled as it was."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from tenancy.sandbox.launcher.errors import SandboxError

Document = dict[str, Any]


@dataclass(frozen=True)
class Project:
    folder: Path
    definition: Document

    @classmethod
    def containing(cls, start: Path) -> "Project | None":
        start = start.resolve()
        for folder in (start, *start.parents):
            for path in (folder / "Pulumi.yaml", folder / "Pulumi.yml"):
                if path.is_file():
                    definition = load(path)
                    if not definition.get("name") or not isinstance(definition["name"], str):
                        raise SandboxError(f"{path} does not name its project. Add a line such as `name: platform`.")
                    return cls(folder, definition)
        return None

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    def stack_files(self) -> dict[str, Path]:
        folder = self.folder / self.definition.get("stackConfigDir", "")
        paths = [*folder.glob("Pulumi.*.yml"), *folder.glob("Pulumi.*.yaml")]
        return {path.stem.removeprefix("Pulumi."): path for path in sorted(paths)}

    def stack_configs(self) -> dict[str, Document]:
        return {stack: load_config(path) for stack, path in self.stack_files().items()}


def load(path: Path) -> Document:
    try:
        document = yaml.load(path.read_bytes(), _Loader) or {}
    except yaml.YAMLError as error:
        raise SandboxError(f"{path} is not valid YAML. Correct it.\n{error}") from None
    if not isinstance(document, dict):
        raise SandboxError(f"{path} must hold a mapping of keys to values.")
    return document


def load_config(stack_file: Path) -> Document:
    config = load(stack_file).get("config") or {}
    if not isinstance(config, dict):
        raise SandboxError(f"`config` in {stack_file} must be a mapping, as in `tenancy:region: us-east-1`.")
    return config


def dump(document: Document) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False)


class _Unquoted(str):
    """A scalar that had no quotes. It stays text, or an account ID with a leading zero would become octal."""


class _Loader(yaml.BaseLoader):
    def construct_scalar(self, node: Any) -> str:
        return str(node.value) if node.style else _Unquoted(node.value)


class _Dumper(yaml.SafeDumper):
    def represent_data(self, data: Any) -> yaml.Node:
        if isinstance(data, _Unquoted):
            return yaml.ScalarNode(self.resolve(yaml.ScalarNode, data, (True, False)), str(data))
        if isinstance(data, str) and not data[:1].isalpha():
            return self.represent_scalar("tag:yaml.org,2002:str", data, style='"')
        return super().represent_data(data)
