"""The account stack, which owns only what spans environments: metastores that we create, shared buckets and logs."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from tenancy.model import names
from tenancy.model.fields import PLACEHOLDER
from tenancy.model.people import parse_members
from tenancy.model.plan import BucketPlan, ComponentPlan, MetastorePlan, StackPlan
from tenancy.model.planning.activity import plan_log_delivery
from tenancy.model.planning.catalogs import access_group
from tenancy.model.planning.scope import Scope
from tenancy.model.problems import Problem
from tenancy.model.settings import ACCOUNT_STACK, Project, Settings, stack_file
from tenancy.model.specs import OwnMetastore, TenantSpec


def plan_account(
    project: Project, scopes: Mapping[str, Scope], environments: Mapping[str, StackPlan]
) -> tuple[StackPlan, list[Problem]]:
    settings = project.account_settings
    regions = sorted({scope.metastore.region for scope in scopes.values() if not scope.metastore.existing_id})
    account = ComponentPlan(
        "Account",
        ACCOUNT_STACK,
        stack_file(ACCOUNT_STACK),
        "purging" if settings.purging else "active",
        groups=(access_group(names.METASTORE_ADMINS, (), [*settings.deployers, *settings.admins]),) * bool(regions),
        metastores=tuple(MetastorePlan(names.regional_metastore(r), r, names.METASTORE_ADMINS) for r in regions),
    )
    parts: dict[str, list[ComponentPlan]] = defaultdict(list)
    for name, stack in environments.items():
        for plan in (plan for plan in stack.components[1:] if not plan.synthetic):
            part = _account_part(plan, scopes[name], settings)
            if part.metastores or part.bucket:
                parts[plan.name].append(part)
    problems: list[Problem] = []
    components = [_merge(same_name, settings, problems) for same_name in parts.values()]
    components += plan_log_delivery(list(scopes.values()), settings)
    return StackPlan(project.name, ACCOUNT_STACK, settings, names.METASTORE_ADMINS, (account, *components)), problems


def _account_part(plan: ComponentPlan, scope: Scope, settings: Settings) -> ComponentPlan:
    """What one environment needs the account stack to hold for one component."""
    spec = scope.specs[plan.name]
    tags = {**settings.tags, **spec.tags, **({"tenant": plan.name} if plan.tenant else {})}
    part = ComponentPlan(plan.kind, plan.name, plan.where, plan.status, tags=tags)
    if plan.storage and not plan.storage.owns_bucket:
        part = replace(part, bucket=plan.storage.bucket)
    if isinstance(spec, TenantSpec) and isinstance(spec.isolation, OwnMetastore):
        admins = names.tenant_metastore_admins(plan.name)
        # A metastore admin can grant itself anything, so a suspended tenant has none.
        people = parse_members(spec.isolation.admins) if plan.status == "active" else ()
        part = replace(
            part,
            groups=(access_group(admins, (), [*settings.deployers, *people]),),
            metastores=(MetastorePlan(names.tenant_metastore(plan.name), spec.isolation.region, admins),),
        )
    return part


def _merge(parts: list[ComponentPlan], settings: Settings, problems: list[Problem]) -> ComponentPlan:
    first = parts[0]
    buckets = [part.bucket for part in parts if part.bucket]
    with_metastore = [part for part in parts if part.metastores]
    if len({part.metastores for part in with_metastore}) > 1:
        what = "its metastore has a different region in different environments"
        problems.append(Problem(f"{first.where}, isolation", what, "Use one region: environments share the metastore."))
    if buckets and not _can_share(buckets, settings):
        what = "environments that share a bucket differ in region, AWS account or storage options"
        fix = "Make them and the account stack agree, or use the default layout, a bucket per environment."
        problems.append(Problem(f"{first.where}, storage", what, fix))
    admins = [group for part in with_metastore for group in part.groups]
    # The metastore spans environments, so its admins are those whom all of them name.
    members = set.intersection(*(set(group.members) for group in admins)) if admins else set()
    return replace(
        first,
        status="purging" if settings.purging or all(part.purging for part in parts) else "active",
        groups=tuple(access_group(group.name, (), members) for group in admins[:1]),
        metastores=with_metastore[0].metastores if with_metastore else (),
        bucket=replace(buckets[0], folders=tuple(b.folders[0] for b in buckets)) if buckets else None,
    )


def _can_share(buckets: list[BucketPlan], settings: Settings) -> bool:
    accounts = {bucket.aws_account_id for bucket in buckets}
    if not buckets[0].deploy_role:
        accounts.add(settings.aws_account_id)
    alike = {replace(bucket, folders=(), aws_account_id="", deployers=()) for bucket in buckets}
    return len(alike) == 1 and len(accounts - {PLACEHOLDER}) <= 1
