"""The small kinds of value that settings and declarations are made of."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator

from tenancy.model.problems import Invalid

T = TypeVar("T")

PLACEHOLDER = "REPLACE_ME"
ID_PATTERN = r"[a-z0-9]+(_[a-z0-9]+)*"
UUID_PATTERN = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
COST_TAGS = ("tenant", "environment")
MOST_TAGS = 18

Status = Literal["active", "suspended", "purging"]
WarehouseSize = Literal["2X-Small", "X-Small", "Small", "Medium", "Large", "X-Large", "2X-Large"]


def is_id(text: str) -> bool:
    return re.fullmatch(ID_PATTERN, text) is not None


def check_id(text: str) -> str:
    if not is_id(text):
        suggestion = "_".join(re.findall("[a-z0-9]+", text.lower())) or "acme"
        raise Invalid(
            f"{text!r} is not a legal name", f"Use lower-case letters, digits and single underscores: {suggestion!r}."
        )
    return text


def matching(pattern: str, noun: str, fix: str) -> Callable[[str], str]:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise Invalid(f"{text!r} is not {noun}", fix)
        return text

    return check


def as_tuple(value: Any) -> tuple[Any, ...]:
    """Lets one value stand for a list of one, so that a string is never read as its letters."""
    if isinstance(value, set | frozenset):
        return tuple(sorted(value, key=str))
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str | Mapping) else (value,)


def _check_tags(tags: Mapping[str, str]) -> Mapping[str, str]:
    if len(tags) > MOST_TAGS:
        raise Invalid(f"{len(tags)} tags are too many", f"Keep at most {MOST_TAGS}.")
    for key, value in tags.items():
        if key.lower() in COST_TAGS or key.lower().startswith(("aws:", "tenancy:")):
            raise Invalid(f"the tag {key!r} is reserved", "Rename it. 'tenant' and 'environment' are set for you.")
        if not re.fullmatch(r"[\w .:/=+@-]{1,127}", key) or not re.fullmatch(r"[\w .:/=+@-]{0,255}", value):
            raise Invalid(
                f"AWS would refuse the tag {key!r}: {value!r}",
                "Use letters, digits, spaces and _.:/=+@- only: up to 127 in a key and 255 in a value.",
            )
    return tags


check_role_arn = matching(
    r"arn:aws:iam::\d{12}:(role|user)/[\w+=,.@/-]+",
    "the ARN of an IAM role",
    "Write it in full, with no wildcard: 'arn:aws:iam::111122223333:role/name'.",
)
check_region = matching(r"(?!cn-)[a-z]{2}-[a-z]+-\d", "a commercial AWS region", "Write it like 'us-east-1'.")
check_cell = matching("[a-z0-9]{1,40}", "a cell's name", "Use lower-case letters and digits, such as 'b' or 'eu1'.")
check_workspace_id = matching(r"[1-9]\d*", "a workspace ID", "Use the number that the account console shows.")
_check_schedule = matching(
    r"[\w*?,/#-]+( [\w*?,/#-]+){5,6}",
    "a Quartz cron expression",
    "Give six fields, starting with seconds: '0 30 2 * * ?' is 02:30 UTC every day.",
)

Id = Annotated[str, AfterValidator(check_id)]
RoleArn = Annotated[str, AfterValidator(check_role_arn)]
Region = Annotated[str, AfterValidator(check_region)]
Schedule = Annotated[str, AfterValidator(_check_schedule)]
Tags = Annotated[Mapping[str, str], AfterValidator(_check_tags)]
Many = Annotated[Sequence[T], BeforeValidator(as_tuple)]


def account_of(arn: str) -> str:
    return arn.split(":")[4]
