"""A SQL function that serves as a row filter or a column mask."""

from tenancy.clients.databricks import Json
from tenancy.model import sql
from tenancy.providers.base import Props, Provider
from tenancy.providers.sql import SqlInputs


class FunctionInputs(SqlInputs):
    parameters: list[list[str]]
    returns: str
    body: str
    owner: str

    @property
    def path(self) -> str:
        return f"/functions/{self.full_name}"


class SqlFunctionProvider(Provider[FunctionInputs]):
    """Its name holds a digest of its signature, in a schema of ours: whatever has that name is ours to replace."""

    inputs = FunctionInputs
    identity = ("full_name",)

    def apply(self, wanted: FunctionInputs, before: FunctionInputs | None) -> None:
        live = wanted.unity_catalog.find(wanted.path)
        if live and _parameters(live) != wanted.parameters:
            # Only tampering leads here. A table whose function is missing cannot be read at all, which is safe.
            wanted.execute(f"DROP FUNCTION IF EXISTS {wanted.quoted}")
        parameters = ", ".join(f"{sql.identifier(name)} {kind}" for name, kind in wanted.parameters)
        wanted.execute(
            f"CREATE OR REPLACE FUNCTION {wanted.quoted}({parameters}) RETURNS {wanted.returns} RETURN {wanted.body}"
        )
        wanted.unity_catalog.request("PATCH", wanted.path, {"owner": wanted.owner})

    def observe(self, wanted: FunctionInputs, id_: str) -> Props | None:
        if not (live := wanted.unity_catalog.find(wanted.path)):
            return None
        return {"parameters": _parameters(live), "body": live["routine_definition"].strip(), "owner": live["owner"]}

    def remove(self, deployed: FunctionInputs, id_: str) -> None:
        if deployed.unity_catalog.find(deployed.path):
            deployed.execute(f"DROP FUNCTION IF EXISTS {deployed.quoted}")


def _parameters(function: Json) -> list[list[str]]:
    parameters = sorted(function.get("input_params", {}).get("parameters", ()), key=lambda p: p["position"])
    return [[parameter["name"], sql.data_type(parameter["type_text"])] for parameter in parameters]
