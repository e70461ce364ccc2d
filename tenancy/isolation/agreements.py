"""Whether what flows to central analytics is what was agreed. Who reads the views is judged as a crossing."""

from collections.abc import Iterator

from tenancy.isolation.estate import Securable, Share, Table
from tenancy.isolation.findings import Finding
from tenancy.isolation.ownership import Agreement
from tenancy.isolation.privileges import Level, holders, level_of, step
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey
from tenancy.model import names


def agreement_findings(survey: Survey) -> Iterator[Finding]:
    if not survey.ownership.centrals:
        return
    agreements = survey.ownership.agreements
    agreed = {name: agreement for agreement in agreements for name in (agreement.view, agreement.copy)}
    shares = {agreement.share: agreement for agreement in agreements if agreement.share}
    publishers = {name: each for each in agreements for name in survey.reach.identities(each.publisher)}
    for ref, securable in survey.estate.securables.items():
        holder = survey.holdings.holder(ref)
        if isinstance(securable, Table) and (ref.name in agreed or _is_among_published(survey, securable)):
            yield from _flow(survey, securable, agreed.get(ref.name))
        elif isinstance(securable, Share) and (agreement := shares.get(ref.name)):
            for shared in (shared for shared in securable.objects if shared.name not in agreed):
                message = f"{ref} gives central analytics {shared}, which no agreement covers"
                yield Rule.UNAGREED_FLOW.finding(ref, message, agreement.tenant)
        elif holder and holder.kind == "row_pool":
            yield from _around_the_view(securable, publishers)


def _is_among_published(survey: Survey, table: Table) -> bool:
    holder = survey.holdings.holder(table.ref)
    return holder in survey.ownership.centrals and names.is_publishing_schema(table.ref.name.split(".")[1])


def _flow(survey: Survey, table: Table, agreement: Agreement | None) -> Iterator[Finding]:
    ref = table.ref
    if agreement is None:
        yield Rule.UNAGREED_FLOW.finding(ref, f"no agreement covers {ref}", survey.holdings.holder(ref))
    elif agreement.expired:
        message = f"{ref} is still there, though agreement {agreement.reference} ended on {agreement.expires}"
        yield Rule.CROSSING_EXPIRED.finding(ref, message, agreement.tenant)
    elif extra := sorted({name.lower() for name in table.columns} - {name.lower() for name in agreement.columns}):
        message = f"{ref} has {', '.join(extra)}, which agreement {agreement.reference} does not list"
        yield Rule.UNAGREED_FLOW.finding(ref, message, agreement.tenant)


def _around_the_view(pooled: Securable, publishers: dict[str, Agreement]) -> Iterator[Finding]:
    """A pool's filter admits a publisher to its tenant's rows, so a grant that is harmless to others opens them all."""
    for grantee, privileges in holders(pooled):
        if grantee in publishers and level_of(privileges) >= Level.READ and pooled.ref.kind != "function":
            tenant = publishers[grantee].tenant
            message = f"the publisher of {tenant} has {step(privileges, pooled)}, and so more than the agreed columns"
            yield Rule.UNAGREED_FLOW.finding(pooled.ref, message, tenant)
