"""What carries a tenant's agreed data sets to central analytics: a binding or a share, and the copies."""

import pulumi_databricks as databricks

from tenancy.components.resources.dynamic import DeltaShare, PublishedCopies
from tenancy.components.resources.securables import add_securable
from tenancy.components.resources.site import Site
from tenancy.components.resources.tables import sql_inputs
from tenancy.model.plan_services import SharePlan


def binding_to_central(catalog: str) -> str:
    """Its key in `Built.securables`."""
    return f"{catalog}/central"


def build_central_binding(site: Site, catalog: str, workspace: str) -> None:
    central = site.built.workspaces[workspace]
    binding = databricks.WorkspaceBinding(
        f"{catalog}/{workspace}",
        securable_name=catalog,
        securable_type="catalog",
        workspace_id=central.id,
        binding_type="BINDING_TYPE_READ_ONLY",
        provider_config=site.through_home,
        opts=site.databricks(*site.after([catalog]), *central.ready, removable=True, delete_before_replace=True),
    )
    site.built.securables[binding_to_central(catalog)] = [site.add(binding)]


def build_share(site: Site, plan: SharePlan) -> None:
    share = DeltaShare(
        plan.name,
        site.options(*site.after(plan.views), *site.workspace.ready, removable=True),
        account_id=site.account_id,
        name=plan.name,
        owner=site.owner,
        views=sorted(plan.views),
        recipient=plan.recipient,
        recipient_owner=plan.recipient_owner,
        source_url=site.built.workspaces[plan.source_workspace].url,
        target_url=site.workspace.url,
        target_id=site.workspace.id,
        is_connected=True,
    )
    add_securable(site, "catalog", plan.name, share, plan.grants, removable=True)


def build_copies(site: Site) -> None:
    copies, share = site.plan.copies, site.plan.share
    schema = copies[0].full_name.rpartition(".")[0]
    sources = [share.name] if share else [copy.source for copy in copies]
    site.add(
        PublishedCopies(
            schema,
            site.options(*site.after([schema, *sources]), removable=True),
            **sql_inputs(site, schema),
            owner=site.owner,
            copies={copy.full_name: {"source": copy.source, "columns": list(copy.columns)} for copy in copies},
        )
    )
