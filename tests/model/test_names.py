import re
from collections import Counter

from hypothesis import given, settings
from hypothesis import strategies as st

from tenancy import Storage
from tenancy.model import names
from tests.model.declaring import catalogs, planned, project_plan, row_pool, schema_pool, shared, tenant

# Few words, all of which the names themselves use, so that near-collisions are common.
WORDS = ["a", "prod", "dev", "readers", "access", "account", "pool", "tenant", "workspace", "gold", "example"]
ids = st.lists(st.sampled_from(WORDS), min_size=1, max_size=3).map("_".join)
KINDS = [
    catalogs,
    shared,
    schema_pool,
    row_pool,
    tenant,
    lambda name: tenant(name, workspace="dedicated"),
    lambda name: tenant(name, storage=Storage(layout="bucket_per_tenant")),
    lambda name: tenant(name, pool="rows"),
    lambda name: tenant(name, pool="schemas"),
]


def physical_names(plan):
    for stack in plan.stacks.values():
        for component in stack.components:
            yield from (("group", group.name) for group in component.groups)
            yield from (("schema", schema.full_name) for schema in component.schemas)
            yield from (("folder", schema.storage_root) for schema in component.schemas if schema.storage_root)
            yield from (("bucket", bucket.name) for bucket in [component.bucket] if bucket)
            yield from (("principal", principal.name) for principal in [component.service_principal] if principal)
            if storage := component.storage:
                yield from [("role", storage.role_name), ("catalog", storage.name), ("location", storage.url)]
                yield from [("bucket", storage.bucket.name)] * storage.owns_bucket
            if component.workspace:
                yield "catalog", component.workspace.name.replace("-", "_")


@settings(max_examples=60)
@given(st.dictionaries(ids, st.sampled_from(KINDS), max_size=12))
def test_no_two_declarations_share_a_physical_name(declared):
    lines = [row_pool("rows"), schema_pool("schemas", layers=["a", "gold"]), *(kind(n) for n, kind in declared.items())]
    plan = project_plan(*lines, quotas={"workspaces": 100})
    assert plan.problems == ()
    counted = Counter(physical_names(plan))
    assert [name for name, count in counted.items() if count > 1] == []
    assert all(re.fullmatch(r"[a-z0-9][a-z0-9-]{1,61}[a-z0-9]", name) for kind, name in counted if kind == "bucket")


def test_names_are_pinned():
    acme = planned(tenant("big_acme", workspace="dedicated"))["big_acme"]
    assert (acme.catalog.name, acme.catalog.storage_root) == ("big_acme_prod", "s3://example-big-acme-prod/managed")
    assert acme.storage.folder.role_arn == "arn:aws:iam::111122223333:role/example-big-acme-prod"
    assert [group.name for group in acme.groups] == ["tenant_big_acme_prod_readers", "tenant_big_acme_prod_writers"]
    assert acme.service_principal.name == "tenant_big_acme_prod_workloads"
    assert acme.workspace.name == "example-big-acme-prod-workspace"
    assert acme.volumes[0].storage_location == "s3://example-big-acme-prod/landing"
    function = planned(row_pool("ss"))["ss"].functions[0]
    assert function.full_name == "ss_prod.governance.filter_orders_d4895eee71"
    assert names.is_function_name(function.full_name)
