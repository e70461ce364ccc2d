"""One job, declared once, that takes each tenant's change feed from raw to gold."""

from tenancy import Environment, Job, Pipeline, SchemaPool, Table, Tenant

changes = Table(
    "raw.order_changes",
    columns={"sequence": "BIGINT", "operation": "STRING", "id": "BIGINT", "customer": "STRING", "total": "INT"},
)

with Environment.from_stack() as env:
    teams = SchemaPool("teams", env, layers=["raw", "bronze", "silver", "gold"])

    acme = Tenant("acme", env, readers="ann@acme.example", tables=[changes], warehouse="Small")
    globex = Tenant("globex", env, writers="gus@globex.example", tables=[changes], workspace="dedicated")
    initech = Tenant("initech", env, readers="ian@initech.example", tables=[changes], isolation=teams)

    Job("etl", env, tasks=["etl/bronze.sql", "etl/silver.sql", "etl/gold.sql"], schedule="0 30 2 * * ?")

    history = Pipeline("history", env, sources="etl/history.sql", layer="silver", tenants=[globex])
    Job("refresh", env, tasks=[history], tenants=[globex])
