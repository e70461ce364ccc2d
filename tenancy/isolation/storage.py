"""The way around Unity Catalog: IAM roles, bucket policies and instance profiles."""

from collections import defaultdict
from collections.abc import Iterator

from tenancy.isolation import iam
from tenancy.isolation.estate import Credential
from tenancy.isolation.exposure import Exposure
from tenancy.isolation.findings import Finding, Route
from tenancy.isolation.ownership import Folder, Party
from tenancy.isolation.privileges import Level
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey


class Storage:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._estate = survey, survey.estate
        self._folders = [folder for folder in survey.ownership.folders if folder.bucket in self._estate.buckets]
        self._in_bucket: dict[str, list[Folder]] = defaultdict(list)
        self._parties: dict[str, Party] = {}
        for folder in self._folders:
            self._in_bucket[folder.bucket].append(folder)
            for arn in folder.roles:
                self._parties.setdefault(arn, folder.party)

    def findings(self) -> Iterator[Finding]:
        for folder in self._folders:
            yield from self._openings(folder)
        for role in self._estate.roles.values():
            for folder, decision, accesses in self._reached_by(role):
                own = role.arn in folder.roles and self._parties[role.arn] is folder.party
                lands = role.arn in folder.ingest_roles and accesses == ["write"]
                if not (own or lands or role.arn in folder.break_glass_roles):
                    yield self._reaches(role.arn, decision, f"{' and '.join(accesses)} {folder.url}", folder.party)
        for credential in self._estate.every(Credential):
            yield from self._trust(credential)

    def exposures(self) -> Iterator[Exposure]:
        for workspace in self._estate.workspaces.values():
            for carrier in workspace.objects:
                subject = f"{carrier.kind.replace('_', ' ')} {carrier.name} in workspace {workspace.name}"
                role = self._estate.roles.get(carrier.role_arn or "")
                for folder, decision, _ in self._reached_by(role) if role else ():
                    stake = self._survey.holdings.stored_at(folder.url)
                    for holder in carrier.permissions if decision == "allow" else ():
                        steps: Route = (subject, f"role {carrier.role_arn}", folder.url)
                        if stake:
                            rule = Rule.INSTANCE_PROFILE
                            yield Exposure(holder, stake, Level.MANAGE, subject, steps, rule=rule, own_rule=rule)

    def _openings(self, folder: Folder) -> Iterator[Finding]:
        allowed = (*folder.roles, *folder.ingest_roles, *folder.break_glass_roles)
        for opening in iam.bucket_openings(self._estate.buckets[folder.bucket], folder.prefix, allowed):
            rule = Rule.NOT_VERIFIED if isinstance(opening, iam.Unclear) else Rule.BUCKET_OPEN
            yield rule.finding(folder.url, f"{folder.url} of {folder.party}: {opening}", folder.party)

    def _reached_by(self, role: iam.IamRole) -> Iterator[tuple[Folder, iam.Decision, list[str]]]:
        """Looks only in the buckets that the role names. One that a bucket lets in unasked is an opening."""
        named = iam.named_buckets(role)
        for bucket in self._in_bucket if named is None else sorted(named):
            for folder in self._in_bucket.get(bucket, ()):
                decisions = iam.folder_access(role, self._estate.buckets[bucket], folder.prefix)
                for decision in ("allow", "unknown"):
                    if accesses := [str(access) for access, decided in decisions.items() if decided == decision]:
                        yield folder, decision, accesses

    def _trust(self, credential: Credential) -> Iterator[Finding]:
        stake = self._survey.holdings.stake(credential.ref)
        target = self._estate.roles.get(credential.role_arn or "")
        if stake is None or target is None:
            return
        party, subject = stake.heads[-1], f"role {target.arn}"
        if credential.external_id is None:
            yield Rule.NOT_VERIFIED.finding(credential.ref, f"the external ID of {credential.ref} is not known", party)
            return
        flaws = iam.trust_flaws(target, credential.external_id)
        for flaw in flaws:
            rule = Rule.NOT_VERIFIED if isinstance(flaw, iam.Unclear) else Rule.ROLE_TRUST
            yield rule.finding(subject, f"{subject}, which {credential.ref} uses: {flaw}", party)
        # A flawless trust policy admits no other role, so only a flawed one is worth trying them all on.
        for role in self._estate.roles.values() if flaws else ():
            if role is not target and (decision := iam.may_assume(role, target)) != "deny":
                yield self._reaches(role.arn, decision, f"assume {subject}", party)

    def _reaches(self, arn: str, decision: iam.Decision, action: str, target: Party) -> Finding:
        subject, source = f"role {arn}", self._parties.get(arn)
        if decision == "unknown":
            return Rule.NOT_VERIFIED.finding(
                subject, f"its policies do not tell whether {subject} can {action}", target
            )
        return Rule.ROLE_REACH.finding(
            subject,
            f"{subject}{f' of {source}' if source else ''} can {action} of {target}",
            target,
            (subject, action),
            source=source.name if source and source.kind == "tenant" else None,
            source_environment=source.environment if source and source.environment != target.environment else None,
        )
