"""The account's audit logs go to a bucket, and each tenant sees its own events and usage."""

from tenancy import AuditLogs, Environment, RowPool, SchemaPool, Table, Tenant

orders = Table("orders", columns={"tenant_id": "STRING", "total": "INT"})

with Environment.from_stack() as env:
    AuditLogs("audit", env, reader_roles="arn:aws:iam::123456789012:role/security")
    teams = SchemaPool("teams", env)
    selfserve = RowPool("selfserve", env, tables=[orders])

    Tenant("acme", env, readers="ann@acme.example", layers=["gold"], tables=[orders], warehouse="2X-Small")
    Tenant("initech", env, readers="ian@initech.example", isolation=teams, tables=[orders])
    Tenant("hooli", env, readers="hal@hooli.example", isolation=selfserve)
