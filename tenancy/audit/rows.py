"""The only data that an audit reads: the rows of mapping tables, and the distinct keys in a pool's tables."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache

from tenancy.audit.reading import Reading
from tenancy.audit.workspaces import Workspaces
from tenancy.clients import CloudError
from tenancy.clients.warehouse import Warehouse
from tenancy.isolation import abac
from tenancy.isolation.arms import Exempt, Mapped
from tenancy.isolation.estate import Ref, Table
from tenancy.isolation.ownership import Ownership
from tenancy.isolation.pools import Protection
from tenancy.isolation.survey import Survey
from tenancy.model import sql
from tenancy.model.people import group_member


class Rows:
    def __init__(self, reading: Reading, workspaces: Workspaces, ownership: Ownership) -> None:
        self._reading, self._workspaces, self._ownership = reading, workspaces, ownership
        self._warehouse = cache(self._warehouse_for)

    def read_mappings(self) -> None:
        """Only the columns that a filter uses."""
        survey = Survey(self._reading.estate, self._ownership)
        used: dict[Ref, set[str]] = defaultdict(set)
        for ref, protection in survey.pools.protections.items():
            for arm in (arm for arm in protection.arms if isinstance(arm, Mapped)):
                used[ref._replace(name=arm.table)] |= {arm.key_column, arm.principal_column, *dict(arm.flags)}
        for ref, columns in used.items():
            table = self._reading.estate.get(ref, Table)
            # The analysis trusts no other kind, so there is no reason to see its data.
            if table and table.form != "view" and not (table.row_filter or table.masks):
                self._reading.start(f"the rows of {ref}", self._mapping, survey, table, sorted(columns))

    def read_keys(self, environments: Collection[str]) -> None:
        """A table whose filter is flawed is a finding already, and what it shows the caller is anyone's guess."""
        survey = Survey(self._reading.estate, self._ownership)
        for ref, protection in survey.pools.protections.items():
            if not protection.flaw and protection.pool.environment in environments:
                self._reading.start(f"the tenant keys in {ref}", self._keys, survey, protection)

    def _mapping(self, survey: Survey, table: Table, columns: list[str]) -> None:
        for policy in survey.pools.policies_on(table.ref):
            if abac.arguments_of(policy, table, survey.reach) is not None:
                raise CloudError(f"policy {policy.name} may hide from the caller what the pool's filter sees")
        query = f"SELECT {', '.join(map(sql.identifier, columns))} FROM {sql.full_name(table.ref.name)}"
        rows = self._warehouse(table.ref.lineage[0]).execute(query)
        table.mapping_rows = [dict(zip(columns, row, strict=True)) for row in rows]

    def _keys(self, survey: Survey, protection: Protection) -> None:
        table, key_column, caller = protection.table, protection.pool.key_column, self._workspaces.caller
        if key_column.lower() in _masked_columns(survey, table):
            raise CloudError(f"{key_column} is masked")
        identities, warehouse = survey.reach.identities(caller), self._warehouse(table.ref.lineage[0])
        if identities.keys().isdisjoint(protection.exempt):
            groups = [arm.group for arm in protection.arms if isinstance(arm, Exempt) and not arm.narrowed]
            exemptions = [sql.is_member(group) for group in groups if group_member(group) in identities]
            # The warehouse has the last word: it can take minutes to learn of a new member.
            if not exemptions or warehouse.execute(f"SELECT {' OR '.join(exemptions)}") != [["true"]]:
                raise CloudError(f"its row filter does not exempt {caller}, who therefore sees only some of them")
        rows = warehouse.execute(f"SELECT DISTINCT {sql.identifier(key_column)} FROM {sql.full_name(table.ref.name)}")
        table.keys = {key for (key,) in rows if key is not None}

    def _warehouse_for(self, catalog: Ref) -> Warehouse:
        entrance = self._workspaces.entrance_to(self._reading.estate.securables[catalog])
        assert entrance, "its tables were listed through one"
        return entrance.warehouse()


def _masked_columns(survey: Survey, table: Table) -> set[str]:
    masks = (policy for policy in survey.pools.policies_on(table.ref) if policy.kind == "column_mask")
    by_policy = filter(None, (abac.arguments_of(policy, table, survey.reach) for policy in masks))
    return {columns[0].lower() for columns in (*by_policy, *(mask.columns for mask in table.masks))}
