"""A workspace's folders and files. A file has the permissions of the folders above it, and none of its own."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal

from pydantic import Base64Bytes, Field
from starlette.responses import Response

from ..access import Caller
from ..errors import AlreadyExists, BadRequest, NotFound
from ..routing import Body, Call, Json, workspace_api
from ..state import Workspace, new_number
from . import permissions


@dataclass
class Node:
    id: int
    acl: permissions.Acl | None = None  # a folder's
    content: bytes = b""


class Trees(defaultdict[Workspace, dict[PurePosixPath, Node]]):
    def __init__(self) -> None:
        super().__init__(dict)


class AtPath(Body):
    path: str = Field(pattern=r"^(/[^/]+)+$")


class Upload(AtPath):
    content: Base64Bytes = b""
    format: Literal["RAW"]
    overwrite: bool = False


class Removal(AtPath):
    recursive: bool = False


def read(call: Call, caller: Caller, path: str) -> bytes:
    return _find(call, caller, _normal(path), "CAN_READ").content


@workspace_api("POST", "/workspace/mkdirs")
def make_folders(call: Call, body: AtPath) -> None:
    tree, path = _tree(call, call.caller), _normal(body.path)
    for folder in (*reversed(path.parents[:-1]), path):
        if folder not in tree:
            _require(call, call.caller, folder, "CAN_MANAGE")
            number = new_number()
            tree[folder] = Node(number, permissions.register(call, "directories", str(number)))
        elif tree[folder].acl is None:
            raise AlreadyExists(f"{folder} is a file.")


@workspace_api("POST", "/workspace/import")
def upload(call: Call, body: Upload) -> None:
    tree, path = _tree(call, call.caller), _normal(body.path)
    if _find(call, call.caller, path.parent, "CAN_MANAGE").acl is None:
        raise BadRequest(f"{path.parent} is not a folder.")
    if path in tree and (tree[path].acl or not body.overwrite):
        raise AlreadyExists(f"{path} already exists.")
    tree.setdefault(path, Node(new_number())).content = body.content


@workspace_api("GET", "/workspace/get-status")
def get_status(call: Call) -> Json:
    path = _normal(call.required("path"))
    node = _find(call, call.caller, path, "CAN_READ")
    return {"path": str(path), "object_id": node.id, "object_type": "DIRECTORY" if node.acl else "FILE"}


@workspace_api("GET", "/workspace/export")
def download(call: Call) -> Response:
    if not call.flag("direct_download"):
        raise BadRequest("The sandbox exports only with direct_download.")
    return Response(read(call, call.caller, call.required("path")), media_type="application/octet-stream")


@workspace_api("POST", "/workspace/delete")
def delete(call: Call, body: Removal) -> None:
    tree, path = _tree(call, call.caller), _normal(body.path)
    _find(call, call.caller, path, "CAN_MANAGE")
    doomed = [each for each in tree if each.is_relative_to(path)]
    if len(doomed) > 1 and not body.recursive:
        raise BadRequest(f"Folder ({path}) is not empty", error_code="DIRECTORY_NOT_EMPTY")
    for each in doomed:
        if acl := tree.pop(each).acl:
            permissions.unregister(call, acl)


def _normal(path: str) -> PurePosixPath:
    return PurePosixPath(path.removeprefix("/Workspace") if path.startswith("/Workspace/") else path)


def _tree(call: Call, caller: Caller) -> dict[PurePosixPath, Node]:
    caller.require_entitlement("workspace-access")
    return call.backend.store(Trees)[caller.workspace]


def _find(call: Call, caller: Caller, path: PurePosixPath, level: str) -> Node:
    if path not in (tree := _tree(call, caller)):
        raise NotFound(f"Path ({path}) doesn't exist.")
    _require(call, caller, path, level)
    return tree[path]


def _require(call: Call, caller: Caller, path: PurePosixPath, level: str) -> None:
    tree = _tree(call, caller)
    above = [acl for each in (path, *path.parents) if each in tree and (acl := tree[each].acl)]
    if not above:
        caller.require_workspace_admin()
    elif not any(acl.allows(caller, level) for acl in above):
        above[0].require(caller, level)
