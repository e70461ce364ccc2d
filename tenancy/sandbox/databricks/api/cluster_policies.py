"""Cluster policies. They are stored, and no cluster can name one."""

import secrets

from pydantic import TypeAdapter, ValidationError

from ..errors import InvalidParameterValue
from ..routing import Api, Body, Call, Host, Json
from . import objects

policies = Api(Host.WORKSPACE, "/api/2.0/policies/clusters")

_RULE_TYPES = {"fixed", "forbidden", "allowlist", "blocklist", "regex", "range", "unlimited"}


class PolicyId(Body):
    policy_id: str


class NewPolicy(Body):
    name: str
    definition: str


class PolicyEdit(NewPolicy, PolicyId):
    pass


@policies("POST", "/create")
def create_policy(call: Call, body: NewPolicy) -> Json:
    _check(call, body)
    policy_id = secrets.token_hex(8).upper()
    objects.add(call, "cluster-policies", policy_id, body.given() | {"policy_id": policy_id})
    return {"policy_id": policy_id}


@policies("GET", "/get")
def get_policy(call: Call) -> Json:
    return objects.find(call, "cluster-policies", call.required("policy_id"), "CAN_USE").description


@policies("GET", "/list")
def list_policies(call: Call) -> Json:
    every = objects.of_type(call, "cluster-policies").values()
    return {"policies": [policy.description for policy in every if policy.acl.shows(call.caller)]}


@policies("POST", "/edit")
def edit_policy(call: Call, body: PolicyEdit) -> None:
    _check(call, body)
    objects.find(call, "cluster-policies", body.policy_id, "CAN_USE").description |= body.given()


@policies("POST", "/delete")
def delete_policy(call: Call, body: PolicyId) -> None:
    call.caller.require_workspace_admin()
    objects.remove(call, "cluster-policies", body.policy_id, "CAN_USE")


def _check(call: Call, policy: NewPolicy) -> None:
    call.caller.require_workspace_admin()
    try:
        rules = TypeAdapter(dict[str, Json]).validate_json(policy.definition)
    except ValidationError:
        raise InvalidParameterValue("A policy's definition is a JSON object of rules.") from None
    if unknown := [path for path, rule in rules.items() if rule.get("type") not in _RULE_TYPES]:
        raise InvalidParameterValue(f"The rule for {unknown[0]} has no valid type.")
