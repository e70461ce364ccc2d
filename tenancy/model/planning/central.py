"""Central analytics: a workspace and a catalog of its own, which no tenant enters."""

from collections.abc import Sequence

from tenancy.model import names
from tenancy.model.plan import AssignmentPlan, ComponentPlan, GroupPlan, SchemaPlan, WorkspacePlan
from tenancy.model.planning.catalogs import access_group, catalog_on, same_names, with_contents
from tenancy.model.planning.rules import Rules
from tenancy.model.planning.scope import ADMINISTER, ENTER_CATALOG, READ, WRITE, Scope
from tenancy.model.planning.tables import Place
from tenancy.model.specs import CentralAnalyticsSpec


def plan_central(scope: Scope, spec: CentralAnalyticsSpec, tenants: Sequence[ComponentPlan]) -> ComponentPlan:
    """Only USE CATALOG is granted on the catalog, since any other privilege would reach the views of tenants' data."""
    access, readers, writers = (central_group(scope, spec, role) for role in ("access", "readers", "writers"))
    publishers = filter(None, (scope.publishers(tenant.name) for tenant in tenants))
    storage, own = scope.storage(spec), {scope.admin_group: ADMINISTER, writers: WRITE}
    schemas = tuple(
        SchemaPlan(
            f"{storage.name}.{layer}",
            f"{storage.url}/{layer}",
            own | ({readers: READ} if layer == spec.layers[-1] else {}),
        )
        for layer in spec.layers
    )
    workspace = WorkspacePlan(central_workspace(scope, spec), scope.metastore, (access,), default_catalog=storage.name)
    plan = ComponentPlan(
        "CentralAnalytics",
        spec.name,
        spec.where,
        scope.status(spec),
        home=workspace.name,
        tags=scope.tags(spec),
        groups=(
            access_group(access, [readers, writers, *publishers]),
            GroupPlan(readers, spec.readers),
            GroupPlan(writers, spec.writers),
        ),
        workspace=workspace,
        assignments=(AssignmentPlan(access), AssignmentPlan(writers, develops=True)),
        storage=storage,
        catalog=catalog_on(storage, {scope.admin_group: ADMINISTER, access: ENTER_CATALOG}),
        schemas=schemas,
    )
    rules = Rules({"readers": readers, "writers": writers})
    return with_contents(scope, spec, plan, Place(storage.name, same_names(spec.layers), rules))


def central_group(scope: Scope, spec: CentralAnalyticsSpec, role: names.Role) -> str:
    return names.group("catalog", spec.name, scope.environment, role)


def central_workspace(scope: Scope, spec: CentralAnalyticsSpec) -> str:
    return names.workspace(scope.settings.bucket_prefix, scope.environment, spec.name)
