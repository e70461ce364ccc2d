"""One target of each kind for the files in `migrations/`."""

from tenancy import Environment, EnvironmentCatalogs, RowPool, SchemaPool, SharedCatalog, Table, Tenant

orders = Table("orders", columns={"tenant_id": "STRING", "total": "DECIMAL(18,2)", "currency": "STRING"})

with Environment.from_stack() as env:
    EnvironmentCatalogs("dwh", env)
    SharedCatalog("shared", env)
    teams = SchemaPool("teams", env)
    selfserve = RowPool("selfserve", env, tables=[orders])

    Tenant("acme", env, readers="ann@acme.example")
    Tenant("initech", env, isolation=teams, readers="ian@initech.example")
    Tenant("hooli", env, isolation=selfserve)
