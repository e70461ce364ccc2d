"""One program for every stack."""

from tenancy import (
    Environment,
    EnvironmentCatalogs,
    Mask,
    OwnMetastore,
    RowPool,
    SchemaPool,
    SharedCatalog,
    Table,
    Tenant,
)

orders = Table(
    "orders",
    columns={"tenant_id": "STRING", "total": "DECIMAL(18,2)", "card": "STRING"},
    masks={"card": Mask("last_four")},
)

with Environment.from_stack() as env:
    EnvironmentCatalogs("dwh", env, writers="engineer@platform.example")
    SharedCatalog("shared", env)
    teams = SchemaPool("teams", env)
    selfserve = RowPool("selfserve", env, roster="tenants.csv", tables=[orders])

    Tenant("acme", env, readers="ann@acme.example")
    Tenant("globex", env, workspace={"prod": "dedicated"})
    Tenant("medbank", env, isolation=OwnMetastore(region="eu-central-1"), environments=["prod"])
    Tenant("initech", env, isolation=teams)
    Tenant("umbrella", env, isolation=teams)
    Tenant("hooli", env, isolation=selfserve)
