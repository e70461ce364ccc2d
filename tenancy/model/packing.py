"""Long lists as one short string, because Pulumi writes a stack's whole state after every step."""

import base64
import json
import zlib
from collections.abc import Iterable
from typing import Any

LONGEST_READABLE_LIST = 200


def pack(items: Iterable[Any]) -> list[Any] | str:
    """Short lists stay as they are, so that a preview shows what changes in them."""
    text = json.dumps(listed := list(items))
    if len(listed) <= LONGEST_READABLE_LIST:
        return list(json.loads(text))
    return base64.b64encode(zlib.compress(text.encode())).decode()


def unpack(packed: list[Any] | str) -> list[Any]:
    return list(json.loads(zlib.decompress(base64.b64decode(packed)))) if isinstance(packed, str) else packed
