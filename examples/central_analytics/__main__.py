"""Tenants behind all four boundaries publish two columns of their orders, and nothing else."""

from tenancy import CentralAnalytics, Environment, Mask, OwnMetastore, Publication, RowPool, SchemaPool, Table, Tenant

COLUMNS = {"tenant_id": "STRING", "region": "STRING", "total": "INT", "card": "STRING"}
orders = Table("orders", columns=COLUMNS)
guarded_orders = Table("orders", columns=COLUMNS, tenant_column="tenant_id", masks={"region": Mask("redact")})


def sales(agreement: str, expires: str = "2099-12-31", columns: tuple[str, ...] = ("region", "total")) -> Publication:
    return Publication("orders", columns=columns, agreement=agreement, expires=expires, checks=["total >= 0"])


with Environment.from_stack() as env:
    CentralAnalytics("central", env, readers="analyst@platform.example", layers=["gold"])
    teams = SchemaPool("teams", env)
    selfserve = RowPool("selfserve", env, tables=[orders], roster={"piper": "pia@piper.example"})
    frankfurt = OwnMetastore("eu-central-1")

    Tenant("acme", env, layers=["gold"], tables=[guarded_orders], publishes=[sales("DSA-1")])
    Tenant("medbank", env, isolation=frankfurt, layers=["gold"], tables=[orders], publishes=[sales("DSA-2")])
    Tenant("initech", env, isolation=teams, tables=[orders], publishes=[sales("DSA-3")])
    Tenant("hooli", env, isolation=selfserve, publishes=[sales("DSA-4")])
