"""Whose data is in each securable."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile

from tenancy.isolation.estate import Credential, Estate, Location, Ref, Securable
from tenancy.isolation.ownership import Ownership, Party


class Stake:
    """The parties whose data one piece of access opens. Made once and shared, since a pool has thousands."""

    __slots__ = ("heads", "parties")

    def __init__(self, parties: Iterable[Party]) -> None:
        self.parties = dict.fromkeys(parties)
        self.heads = tuple({party.pool or party: None for party in self.parties})
        """The same, with each pool standing for its tenants."""


def is_built_in(ref: Ref) -> bool:
    """Every catalog has an information schema, which shows each caller only what it may see anyway."""
    return ref.in_catalog and ref.name.split(".")[1:2] == ["information_schema"]


class Holdings:
    def __init__(self, estate: Estate, ownership: Ownership) -> None:
        self._estate, self._ownership = estate, ownership
        self._alone: dict[Party, Stake] = {}
        self._stakes: dict[Ref, Stake | None] = {}
        self._whole: dict[Party, Stake] = {}
        self.residents: dict[Party, list[Party]] = defaultdict(list)
        for party in ownership.parties.values():
            if party.pool:
                self.residents[party.pool].append(party)
        self._inside: dict[str, list[Party]] = defaultdict(list)
        for name, party in ownership.holdings.items():
            while name := name.rpartition(".")[0]:
                if party is not ownership.holder(name):
                    self._inside[name].append(party)

    def holder(self, ref: Ref) -> Party | None:
        return self._ownership.holder(ref.name) if ref.in_catalog and not is_built_in(ref) else None

    def is_divided(self, ref: Ref) -> bool:
        """Whether other parties hold things inside it, as in a schema pool's catalog."""
        return ref.in_catalog and ref.name in self._inside

    def alone(self, party: Party) -> Stake:
        if party not in self._alone:
            self._alone[party] = Stake([party])
        return self._alone[party]

    def whole(self, party: Party) -> Stake:
        """A row pool's tables hold the rows of all its tenants."""
        if party.kind != "row_pool":
            return self.alone(party)
        if party not in self._whole:
            self._whole[party] = Stake([*self.residents[party], party])
        return self._whole[party]

    def stake(self, ref: Ref) -> Stake | None:
        """None for what nobody has declared."""
        if ref not in self._stakes:
            self._stakes[ref] = self._stake(ref)
        return self._stakes[ref]

    def in_folders(self, url: str) -> list[Party]:
        """Those whose declared folders contain the URL or lie under it."""
        return self._folders.overlapping(url)

    def stored_at(self, url: str) -> Stake | None:
        return self._joined([*self._roots.overlapping(url), *self.in_folders(url)])

    def _stake(self, ref: Ref) -> Stake | None:
        if ref.in_catalog:
            return self._joined([*self._inside.get(ref.name, ()), *filter(None, [self.holder(ref)])])
        securable = self._estate.securables.get(ref)
        if isinstance(securable, Location) and securable.url:
            return self.stored_at(securable.url)
        if isinstance(securable, Credential):
            urls = [*self._urls.get(ref, ()), *self._urls.get(securable.role_arn or "", ())]
            return self._joined([party for url in urls if (stake := self.stored_at(url)) for party in stake.parties])
        if ref.kind == "metastore":
            return self._joined(self._in_metastore[ref.metastore])
        return None

    def _joined(self, parties: list[Party]) -> Stake | None:
        distinct = dict.fromkeys(parties)
        if len(distinct) <= 1:
            return self.whole(parties[0]) if parties else None
        return Stake(inner for party in distinct for inner in self.whole(party).parties)

    @cached_property
    def _in_metastore(self) -> dict[str, list[Party]]:
        parties: dict[str, list[Party]] = defaultdict(list)
        for ref in self._estate.securables:
            if ref.kind == "catalog" and (stake := self.stake(ref)):
                parties[ref.metastore] += stake.parties
        return parties

    @cached_property
    def _folders(self) -> "_Paths":
        return _Paths((folder.url, folder.party) for folder in self._ownership.folders)

    @cached_property
    def _roots(self) -> "_Paths":
        """Where catalogs and schemas keep their tables tells whose a location is, even if no folder is declared."""
        return _Paths(self._managed_roots(self._estate.securables.values()))

    def _managed_roots(self, securables: Iterable[Securable]) -> Iterator[tuple[str, Party]]:
        for securable in securables:
            ref = securable.ref
            if securable.url and ref.kind in ("catalog", "schema") and (party := self.holder(ref)):
                yield f"{securable.url.rstrip('/')}/__unitystorage", party

    @cached_property
    def _urls(self) -> dict[Ref | str, list[str]]:
        """What each credential opens by its locations, and each role by its folders."""
        urls: dict[Ref | str, list[str]] = defaultdict(list)
        for location in self._estate.every(Location):
            if location.url and location.credential:
                urls[Ref(location.ref.metastore, "storage_credential", location.credential)].append(location.url)
        for folder in self._ownership.folders:
            for role in folder.roles:
                urls[role].append(folder.url)
        return urls


class _Paths:
    """Finds the folders around and under a URL without looking at the rest."""

    def __init__(self, folders: Iterable[tuple[str, Party]]) -> None:
        self._parties: dict[str, list[Party]] = defaultdict(list)
        for url, party in folders:
            self._parties[_as_folder(url)].append(party)
        self._sorted = sorted(self._parties)

    def overlapping(self, url: str) -> list[Party]:
        path = _as_folder(url)
        following = (self._sorted[index] for index in range(bisect_left(self._sorted, path), len(self._sorted)))
        under = takewhile(lambda other: other.startswith(path), following)
        around = (path[: end + 1] for end, character in enumerate(path[:-1]) if character == "/")
        return [party for folder in (*under, *around) for party in self._parties.get(folder, ())]


def _as_folder(url: str) -> str:
    # Without its scheme, since s3a:// and s3n:// lead to the same bucket.
    return url.partition("://")[2].rstrip("/") + "/"
