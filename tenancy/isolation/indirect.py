"""Exposures through things that read with their owner's rights: views, functions, indexes, external tables, shares."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tenancy.isolation.estate import Function, Kind, Ref, Securable, Share, Table
from tenancy.isolation.exposure import Exposure
from tenancy.isolation.findings import Finding, Route
from tenancy.isolation.holdings import Stake, is_built_in
from tenancy.isolation.ownership import Party
from tenancy.isolation.privileges import ALL_PRIVILEGES, OWNERSHIP, Level, holders, level_of, step, to_read
from tenancy.isolation.references import NotUnderstood, references
from tenancy.isolation.rules import Rule
from tenancy.isolation.survey import Survey


@dataclass(frozen=True)
class Source:
    """Something that a securable reads, however many others lie between."""

    ref: Ref
    steps: Route
    copy: Table | None
    """The last materialized table or index on the way: it holds what its owner saw, whoever asks."""
    barrier: str | None


def readers(survey: Survey, ref: Ref) -> Iterator[tuple[str, set[str], Securable]]:
    """Who may read the securable or grant itself that, with the privileges, and the securable that they are on."""
    enough = {to_read(ref.kind), ALL_PRIVILEGES, "MANAGE", OWNERSHIP}
    for securable in survey.reach.lineage(ref):
        yield from ((grantee, held & enough, securable) for grantee, held in holders(securable) if held & enough)


class Indirections:
    def __init__(self, survey: Survey) -> None:
        self._survey, self._estate = survey, survey.estate
        self._not_understood: dict[Ref, str] = {}
        self._direct = {
            ref: reads
            for ref, securable in self._estate.securables.items()
            if isinstance(securable, Table | Function) and not _is_databricks_own(ref)
            if (reads := self._reads(securable))
        }
        self.sources = {ref: list(self._trace(ref)) for ref in self._direct}

    def shown_by(self) -> dict[Ref, list[Ref]]:
        """For each source, whatever shows it to a caller as its row filter would."""
        outers = defaultdict(list)
        for ref, sources in self.sources.items():
            for source in sources:
                if not (source.copy or source.barrier):
                    outers[source.ref].append(ref)
        return outers

    def exposures(self) -> Iterator[Exposure]:
        for ref, sources in self.sources.items():
            for source in sources:
                if stake := self._passed_on(ref, source):
                    yield from self._to_readers(ref, stake, source.steps, source.barrier)
        for ref, securable in self._estate.securables.items():
            if isinstance(securable, Share):
                yield from self._to_recipients(securable)
            elif securable.url and ref.kind in ("table", "volume"):
                stake, holder = self._survey.holdings.stored_at(securable.url), self._holder(ref)
                own = {holder, holder.pool, *self._survey.holdings.residents.get(holder, ())} if holder else set()
                if stake and not own.issuperset(stake.parties):
                    yield from self._to_readers(ref, stake, (f"the files at {securable.url}",), None)

    def findings(self) -> Iterator[Finding]:
        for ref, reason in self._not_understood.items():
            yield Rule.NOT_VERIFIED.finding(ref, f"what {ref} reads is not known: {reason}", self._holder(ref))
        for ref, sources in self.sources.items():
            environments = self._environments(ref)
            for source in sources:
                if self._is_out_of_sight(source.ref):
                    message = f"{ref} reads {source.ref}, which was not found and may itself read anything"
                    yield Rule.NOT_VERIFIED.finding(ref, message, self._holder(ref))
                elif party := self._holder(source.ref):
                    for environment in sorted(environments - {party.environment}):
                        message = f"{ref}, which is used in {environment}, reads the data of {party}"
                        route = (str(ref), *source.steps)
                        yield Rule.CROSS_ENVIRONMENT.finding(
                            ref, message, party, route, barrier=source.barrier, source_environment=environment
                        )

    def _holder(self, ref: Ref) -> Party | None:
        return self._survey.holdings.holder(ref)

    def _is_out_of_sight(self, ref: Ref) -> bool:
        is_known = ref in self._estate.securables or self._holder(ref) or _is_databricks_own(ref)
        return self._estate.live and not is_known

    def _environments(self, ref: Ref) -> set[str]:
        if holder := self._holder(ref):
            return {holder.environment}
        seen_from = (ws.id for ws in self._estate.workspaces.values() if self._survey.reach.sees(ws, ref))
        return set(filter(None, map(self._survey.ownership.environment_of, seen_from)))

    def _passed_on(self, ref: Ref, source: Source) -> Stake | None:
        """Whose data the securable's readers get from the source, beyond what grants on it account for."""
        stake = self._data_in(source)
        if stake is None:
            return None
        root, holder = self._estate.securables[ref], self._holder(ref)
        if holder and holder.kind != "row_pool" and tuple(stake.parties) == (holder,):
            return None
        # Loading from, or looking up in, the platform's own tables is what they are for. A view opens them.
        is_view = isinstance(root, Table) and root.form == "view"
        return stake if is_view or any(party.kind == "tenant" for party in stake.parties) else None

    def _data_in(self, source: Source) -> Stake | None:
        pools, holdings = self._survey.pools, self._survey.holdings
        holder = self._holder(source.ref)
        if holder is None or holder.kind != "row_pool" or source.ref.kind != "table":
            return holdings.stake(source.ref) if source.ref.kind != "function" or _is_tenant(holder) else None
        if source.ref in pools.mapping_tables:
            return holdings.alone(holder)
        if not pools.is_filtered(source.ref):
            table = self._estate.get(source.ref, Table)
            return None if table and table.form == "view" else holdings.whole(holder)
        if source.copy is None:
            return None  # The filter sees the caller, also through a view.
        owner = source.copy.owner if source.copy.form == "materialized" else None
        by_actor = [
            pools.keys_seen(actor, pools.protections[source.ref])
            for actor in (self._survey.reach.actors(owner) if owner else ())
        ]
        if not by_actor or None in by_actor:
            return holdings.whole(holder)
        return Stake(pools.tenant(holder, key) or holder for keys in by_actor for key in sorted(keys or ()))

    def _to_readers(self, ref: Ref, stake: Stake, steps: Route, barrier: str | None) -> Iterator[Exposure]:
        for grantee, privileges, on in readers(self._survey, ref):
            route = (step(privileges, on), *([] if on.ref == ref else [str(ref)]), *steps)
            managed = on.ref if level_of(privileges) is Level.MANAGE else None
            blocked = partial(self._barrier, ref, managed, barrier)
            yield Exposure(grantee, stake, Level.READ, ref, route, blocked, Rule.INDIRECT_READ)

    def _barrier(self, ref: Ref, managed: Ref | None, of_owner: str | None, actor: str, party: Party) -> str | None:
        reach = self._survey.reach
        return of_owner or (reach.barrier_to_managing(actor, managed) if managed else reach.barrier(actor, ref))

    def _to_recipients(self, share: Share) -> Iterator[Exposure]:
        """A recipient is not a Databricks principal, so no filter stands between it and the rows."""
        for shared in share.objects:
            inside = [shared, *(child.ref for child in self._survey.reach.children(shared))]
            behind = {source.ref: (str(ref), *source.steps) for ref in inside for source in self.sources.get(ref, ())}
            for ref, steps in {**behind, shared: (str(shared),)}.items():
                if stake := self._survey.holdings.stake(ref):
                    for grantee, privileges in holders(share):
                        route = (step(privileges, share), *steps)
                        yield Exposure(grantee, stake, Level.READ, share.ref, route, rule=Rule.SHARE)

    def _trace(self, root: Ref) -> Iterator[Source]:
        queue, seen = [Source(root, (), None, None)], set()
        for outer in queue:
            securable = self._estate.securables[outer.ref]
            table = securable if isinstance(securable, Table) else None
            copy = table if table and table.form in ("materialized", "search_index") else outer.copy
            for ref in self._direct[outer.ref]:
                barrier = outer.barrier
                if (table is None or table.form == "view") and securable.owner and not copy:
                    barrier = barrier or self._owner_lacks("view" if table else "function", securable.owner, ref)
                # The same source by another way matters if that way is copied, or open, where the first was not.
                if (way := (ref, copy and copy.ref, barrier is None)) not in seen:
                    seen.add(way)
                    yield (source := Source(ref, (*outer.steps, f"reads {ref}"), copy, barrier))
                    if ref in self._direct:
                        queue.append(source)

    def _owner_lacks(self, what: str, owner: str, ref: Ref) -> str | None:
        missing = self._survey.reach.missing_rights(owner, ref)
        return missing and f"the {what} reads with its owner's rights, and {missing}"

    def _reads(self, securable: Table | Function) -> list[Ref]:
        ref = securable.ref
        try:
            if isinstance(securable, Function):
                return self._named_in(securable.body, ref) if securable.is_sql else []
            policies = self._survey.pools.policies_on(ref) if self._estate.policies else []
            masks = [*(m.function for m in securable.masks), *(p.function for p in policies if p.kind == "column_mask")]
            reads = [Ref(ref.metastore, "function", name.lower()) for name in masks]
            # A pool's own filter decides who sees the rows, wherever they were loaded from.
            if securable.form == "table" or self._survey.pools.is_filtered(ref):
                return reads
            if securable.dependencies is not None:
                return [*reads, *securable.dependencies]
            return [*reads, *self._named_in(securable.definition, ref)]
        except NotUnderstood as reason:
            self._not_understood[ref] = str(reason)
            return []

    def _named_in(self, text: str | None, home: Ref) -> list[Ref]:
        if text is None:
            raise NotUnderstood("its definition could not be read")
        found = references(text)

        def resolve(kind: Kind, name: str) -> Ref | None:
            parts = name.split(".")
            ref = Ref(home.metastore, kind, ".".join([*home.name.split(".")[: max(0, 3 - len(parts))], *parts]))
            if len(parts) == 3 or ref in self._estate.securables:
                return ref
            if kind == "function" and len(parts) == 1:
                return None
            raise NotUnderstood(f"it names {name} without saying in which catalog")

        tables = [resolve("table", name) for name in sorted(found.tables)]
        return [ref for ref in (*tables, *(resolve("function", name) for name in sorted(found.functions))) if ref]


def _is_databricks_own(ref: Ref) -> bool:
    return is_built_in(ref) or ref.name.startswith(("system.", "samples."))


def _is_tenant(party: Party | None) -> bool:
    return party is not None and party.kind == "tenant"
