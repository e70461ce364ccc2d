"""Reports on small programs, and on estates with awkward names."""

from dataclasses import replace
from datetime import UTC, datetime

from tenancy.audit.probes import Control, Leftover, NotProbed, Party, Probe, Proof
from tenancy.components.offline import read_program
from tenancy.isolation.analysis import analyse
from tenancy.isolation.drift import Difference
from tenancy.isolation.estate import Estate, Gap, Ref, Securable, Workspace
from tenancy.isolation.ownership import Crossing, Ownership, Trust
from tenancy.isolation.ownership import Party as Holder
from tenancy.isolation.review import AccessChange
from tenancy.report.model import Comparison, Examination, Report
from tenancy.report.provenance import Commit, Provenance
from tests.lab import write_program, write_project

PROVENANCE = Provenance("audit", "shop", True, commit=Commit("ab" * 20, True), time=datetime(2030, 1, 2, tzinfo=UTC))
EIGHT_TENANTS = """
    SharedCatalog("shared", env)
    teams = SchemaPool("teams", env)
    rows = RowPool("rows", env, roster={"wonka": ["willy@wonka.example"]},
                   tables=[Table("orders", columns={"tenant_id": "STRING"})])
    acme = Tenant("acme", env, readers="ann@acme.example")
    Tenant("globex", env, workspace="dedicated", readers="gil@globex.example")
    Tenant("medbank", env, isolation=OwnMetastore(region="eu-central-1"), environments=["prod"])
    Tenant("stark", env)
    Tenant("initech", env, isolation=teams, readers="ian@initech.example")
    Tenant("umbrella", env, isolation=teams)
    Tenant("hooli", env, isolation=rows)
    Crossing("ian@initech.example", to=acme, reason="Support contract")
"""
CROWD = """
    SharedCatalog("shared", env)
    teams = SchemaPool("teams", env)
    rows = RowPool("rows", env, roster={f"r{i}": [f"r{i}@example.com"] for i in range(ROSTER)},
                   tables=[Table("orders", columns={"tenant_id": "STRING"})])
    for i in range(TENANTS):
        boundary = [{}, {"isolation": teams}, {"isolation": rows}][i % 3]
        boundary = {"workspace": "dedicated"} if i % 100 == 99 else boundary
        Tenant(f"t{i:03}", env, readers=f"t{i:03}@example.com", **boundary)
"""


def declared(folder, program, stacks=("dev", "prod"), **constants):
    write_project(folder, stacks, quotas={"storageCredentials": 1000, "groups": 10_000, "principals": 50_000})
    write_program(folder, program, before="\n".join(f"{name} = {value}" for name, value in constants.items()))
    read = read_program(folder, "prod")
    return read.estate, read.ownership


def grant(estate, catalog, principal):
    (ref,) = estate.find(catalog, "catalog")
    estate.securables[ref].grant(principal, ["USE_CATALOG", "USE_SCHEMA", "SELECT"])


def report_on(estate, ownership, **fields):
    return Report(PROVENANCE, (Examination(("prod",), estate, ownership, analyse(estate, ownership)),), **fields)


def proof(*outcomes, name="acme", **fields):
    prober, target = Party("prod", name, "catalog"), Party("prod", "globex", "catalog")
    probes = [
        Probe(prober, target, "read", f"t{i}", name, it, name, Control(True, name)) for i, it in enumerate(outcomes)
    ]
    return Proof("prod", False, True, tuple(probes), **fields)


def report_naming(name):
    """A leak in an estate where `name` is the name of everything that a user or an account can name."""
    estate, ownership, person = Estate(), Ownership(), f"{name}@example.com"
    ownership.workspaces["1"] = ownership.add(Holder("environment", "prod", "prod"))
    estate.workspaces["1"] = Workspace("1", name, "m", users={person})
    estate.principal(person)
    estate.gaps.append(Gap(name, name))
    for tenant, catalog, members in ((name, "a", (person,)), ("globex", "b", ())):
        ownership.holdings[catalog] = ownership.add(Holder("tenant", tenant, "prod", members=members))
        estate.add(Securable(Ref("m", "catalog", catalog), isolated=True, bindings={"1": "read_write"}))
        grant(estate, catalog, person)
    ownership.crossings.append(Crossing((f"group:{name}",), ownership.holdings["a"], "read", name))
    ownership.trusts.append(Trust(f"group:{name} admins", "admin"))
    (examined,) = report_on(estate, ownership).examinations
    return Report(
        replace(PROVENANCE, project=name, caller=name),
        (replace(examined, failing_differences=(Difference("extra", name, "member", live=name),)),),
        (proof("leaked", name=name, not_probed=(NotProbed("prod", name, name),), leftovers=(Leftover(name, name),)),),
        Comparison(name, (AccessChange("gains", name, "read", (person,)),)),
    )
