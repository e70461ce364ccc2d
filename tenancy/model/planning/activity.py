"""Audit logs and cost: delivery for the account, and for each tenant its own part of the system tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from tenancy.model import names, sql
from tenancy.model.fields import Status
from tenancy.model.people import split_member
from tenancy.model.plan import BucketPlan, ComponentPlan, FolderPlan, SchemaPlan, TenantPlan, ViewPlan
from tenancy.model.plan_services import BudgetPolicyPlan, LogDeliveryPlan
from tenancy.model.planning.scope import ADMINISTER, Scope, aws_deployers
from tenancy.model.settings import ACCOUNT_STACK, Settings
from tenancy.model.specs import AuditLogsSpec

AUDIT_TABLE, USAGE_TABLE = "system.access.audit", "system.billing.usage"
OVERWRITTEN_LOGS_DAYS = 365

_ACTOR, _SECURABLE = "user_identity.email", "request_params['full_name_arg']"
# Not the request's other parameters or its error, which can name anything.
_EVENT_COLUMNS = (
    f"event_id, event_time, event_date, workspace_id, {_ACTOR} AS actor, service_name, action_name, "
    f"{_SECURABLE} AS securable, response.status_code AS status_code"
)
_USAGE_COLUMNS = "usage_date, workspace_id, billing_origin_product, sku_name, usage_unit"


def plan_log_delivery(scopes: Sequence[Scope], settings: Settings) -> Iterator[ComponentPlan]:
    """One delivery serves the whole account, so its readers are those whom every environment names."""
    delivering = [(scope, scope.audit_logs) for scope in scopes if scope.audit_logs and scope.audit_logs.deliver]
    if not delivering:
        return
    _, first = delivering[0]
    readers = tuple(sorted(set.intersection(*(set(spec.reader_roles) for _, spec in delivering))))
    delivery = LogDeliveryPlan(names.role_arn(settings, ACCOUNT_STACK, first.name, None), readers)
    bucket = BucketPlan(
        name=names.bucket(settings.bucket_prefix, first.name, ACCOUNT_STACK),
        region=settings.region,
        aws_account_id=settings.aws_account_id,
        deploy_role=None,
        kms_key=False,
        old_versions_days=OVERWRITTEN_LOGS_DAYS,
        folders=tuple(FolderPlan("", role, ()) for role in (delivery.role_arn, *readers)),
        deployers=aws_deployers(settings),
        break_glass_roles=tuple(settings.break_glass_roles),
    )
    # Not when only the environments are purged: their logs are meant to outlast them.
    purging = settings.purging or all(spec.status == "purging" for _, spec in delivering)
    status: Status = "purging" if purging else "active"
    tags = {**settings.tags, **first.tags}
    yield ComponentPlan("AuditLogs", first.name, first.where, status, tags=tags, bucket=bucket, log_delivery=delivery)


def with_activity(scope: Scope, components: Sequence[ComponentPlan]) -> tuple[ComponentPlan, ...]:
    if (spec := scope.audit_logs) is None:
        return tuple(components)
    if not scope.settings.deployer_is_metastore_admin:
        what = "only a metastore admin can grant on the system tables"
        scope.refuse(spec, "deployerIsMetastoreAdmin", what, "Make the deployer one, and remove that setting.")
    own = ComponentPlan("AuditLogs", spec.name, spec.where, scope.status(spec), scope.workspace, system_tables=True)
    return (own, *(_with_views(scope, spec, plan) for plan in components))


def _with_views(scope: Scope, spec: AuditLogsSpec, plan: ComponentPlan) -> ComponentPlan:
    if not (tenant := plan.tenant) or tenant.synthetic:
        return plan
    schema = f"{tenant.catalog}.{names.activity_schema(plan.name)}"
    if any(other.full_name == schema for other in plan.schemas):
        scope.refuse(spec, "name", f"its schema {schema} is one of the tenant's layers", "Rename the pool's layer.")
    groups = tuple(filter(None, [tenant.readers_group, tenant.writers_group]))
    grants = {scope.admin_group: ADMINISTER, **dict.fromkeys(groups, ("SELECT", "USE_SCHEMA"))}
    events = f"SELECT {_EVENT_COLUMNS} FROM {sql.full_name(AUDIT_TABLE)} WHERE {' OR '.join(_own_events(plan, tenant))}"
    tagged = " AND ".join(f"custom_tags['{tag}'] = {sql.literal(plan.tags[tag])}" for tag in ("tenant", "environment"))
    usage = (
        f"SELECT {_USAGE_COLUMNS}, sum(usage_quantity) AS usage_quantity FROM {sql.full_name(USAGE_TABLE)} "
        f"WHERE {tagged} GROUP BY {_USAGE_COLUMNS}"
    )
    part = replace(
        plan.part(),
        system_tables=tenant.strategy == "metastore",
        schemas=(SchemaPlan(schema, None, grants, purging=True),),
        views=(
            ViewPlan(f"{schema}.audit_events", events, AUDIT_TABLE),
            ViewPlan(f"{schema}.usage", usage, USAGE_TABLE),
        ),
    )
    budget_policy = BudgetPolicyPlan(names.budget_policy(plan.name, scope.environment), groups)
    return replace(plan, parts=(*plan.parts, part), budget_policy=budget_policy)


def _own_events(plan: ComponentPlan, tenant: TenantPlan) -> Iterator[str]:
    """A person's events count only where they are the tenant's, since people move, and visit other tenants."""
    yield f"{_ACTOR} = {sql.placeholder('service_principal')}"
    places = [schema.full_name for schema in plan.schemas] if tenant.strategy == "schema" else [tenant.catalog]
    on_its_data = " OR ".join(f"startswith({_SECURABLE}, {sql.literal(f'{place}.')})" for place in places)
    if tenant.strategy != "rows":
        # Whoever was refused may be a neighbour.
        yield f"(({on_its_data}) AND response.status_code = 200)"
    people = [sql.literal(name) for kind, name in map(split_member, tenant.members) if kind in ("user", "application")]
    if people:
        in_its_workspace = f" OR workspace_id = {sql.placeholder('workspace_id')}" if plan.workspace else ""
        yield f"(({on_its_data}{in_its_workspace}) AND lower({_ACTOR}) IN ({', '.join(people)}))"
