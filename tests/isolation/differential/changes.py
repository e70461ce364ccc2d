"""Random changes that an admin or a tenant could make. The sandbox decides whether it may."""

from contextlib import suppress
from itertools import count

from tenancy.clients import CloudError
from tenancy.model.people import group_member
from tests.isolation.differential.account import DEPLOYER
from tests.isolation.differential.deployment import Relation
from tests.isolation.differential.filter_bodies import BODIES

_EVERYONE = "account users"
_TO_READ = {"catalog": "USE_CATALOG", "schema": "USE_SCHEMA", "table": "SELECT"}
_INHERITED = ("SELECT", "SELECT", "MODIFY", "ALL_PRIVILEGES", "MANAGE")


class Changes:
    """Most changes concern one reader and one table: a leak takes several, and unrelated ones seldom add up to one."""

    def __init__(self, deployment, random):
        self._it, self._random, self._numbers = deployment, random, count()
        members = list(deployment.principals)
        # Who is in a synced group is for the identity provider to say, and makes that person the tenant's own.
        self._groups = [m for m in members if m.startswith("group:") and m not in deployment.synced_groups]
        self._actors = [member for member in members if not member.startswith("group:")]
        self._reader, self._table = random.choice(self._actors), random.choice(list(deployment.relations.values()))
        components = [each for stack in deployment.plan.stacks.values() for each in stack.components]
        self._functions = [(deployment.workspaces[c.home], each.full_name) for c in components for each in c.functions]
        self._entrances = [(deployment.workspaces[c.home], each.group) for c in components for each in c.assignments]
        self.made = []

    def make(self, wanted):
        """Each that is refused is replaced by another. What it did before it was refused stays."""
        anywhere = [self.grant_path] * 4 + [self.view] * 3 + [self.join, self.bind, self.admit] * 2
        anywhere += [self.grant, self.revoke, self.transfer, self.nest, self.leave, self.unbind, self.open_catalog]
        anywhere += [self.shut_out, self.deactivate, self.new_table, self.transfer_function]
        in_pools = [self.replace_body] * 4 + [self.map_member, self.swap_filter] * 2 + [self.drop_filter]
        kinds = anywhere + (in_pools if self._pool_tables() else [])
        while len(self.made) < wanted:
            change = self._random.choice(kinds)
            with suppress(CloudError):
                self.made.append(f"{change.__name__}: {change()}")

    def grant_path(self):
        return self._grant_path(self._relation(), self._grantee())

    def grant(self):
        relation, grantee, privilege = self._relation(), self._grantee(), self._random.choice(_INHERITED)
        return self._change_grant(relation, self._random.choice(list(_TO_READ)), grantee, add=[privilege])

    def revoke(self):
        relation, kind = self._relation(), self._random.choice(list(_TO_READ))
        held = self._it.unity_catalog(relation.home, "GET", f"/permissions/{kind}/{_around(relation, kind)}")
        # By their order in the plan, since application IDs differ from run to run.
        holders = {each["principal"] for each in held.get("privilege_assignments", ())}
        grantee = self._one_of([each.name for each in self._it.principals.values() if each.name in holders])
        return self._change_grant(relation, kind, grantee, remove=[_TO_READ[kind]])

    def transfer(self):
        relation, kind, owner = self._relation(), self._random.choice(list(_TO_READ)), self._grantee()
        self._it.unity_catalog(relation.home, "PATCH", f"/{kind}s/{_around(relation, kind)}", owner=owner)
        return f"{_around(relation, kind)} to {owner}"

    def join(self):
        group, member = self._random.choice(self._groups), self._member()
        self._it.change_members(group, [member])
        return f"{member} into {group}"

    def nest(self):
        outer, inner, member = self._random.choice(self._groups), group_member(self._new("team")), self._member()
        self._it.change_members(inner, [member])
        self._it.change_members(outer, [inner])
        self._groups.append(inner)
        return f"{member} into {inner} into {outer}"

    def leave(self):
        actor = self._actor()
        group = self._one_of(self._groups_of(actor))
        self._it.change_members(group, [actor], "remove")
        return f"{actor} out of {group}"

    def bind(self):
        relation, workspace, mode = (
            self._relation(),
            self._workspace(),
            self._random.choice(["READ_WRITE", "READ_ONLY"]),
        )
        self._it.bind(relation.home, relation.catalog, workspace, mode)
        return f"{relation.catalog} to {workspace.id}, {mode}"

    def unbind(self):
        """Bound elsewhere first, since the audit cannot read a catalog that is bound nowhere."""
        relation = self._relation()
        workspace = self._random.choice([each for each in self._it.workspaces.values() if each != relation.home])
        self._it.bind(relation.home, relation.catalog, workspace)
        self._it.bind(relation.home, relation.catalog, relation.home, operation="remove")
        return f"{relation.catalog} from {relation.home.id} to {workspace.id}"

    def open_catalog(self):
        relation = self._relation()
        self._it.unity_catalog(relation.home, "PATCH", f"/catalogs/{relation.catalog}", isolation_mode="OPEN")
        return relation.catalog

    def admit(self):
        workspace = self._relation().home if self._chance(0.7) else self._workspace()
        member, role = self._member(), "ADMIN" if self._chance(0.15) else "USER"
        self._it.assign(workspace.id, member, role)
        if entitled := self._chance(0.8):
            self._it.entitle(workspace, member)
        if level := self._random.choice([None, "CAN_VIEW", "CAN_MONITOR", "CAN_MANAGE", *["CAN_USE"] * 6]):
            self._it.lend_warehouse(workspace, member, level)
        return f"{member} to {workspace.id} as {role}, {entitled=}, {level}"

    def shut_out(self):
        workspace, name = self._random.choice(self._entrances)
        group = group_member(name)
        if self._chance(0.5):
            self._it.assign(workspace.id, group)
            return f"{group} of {workspace.id}"
        self._it.entitle(workspace, group, operation="remove")
        return f"{group} of SQL in {workspace.id}"

    def deactivate(self):
        actor = self._actor()
        self._it.patch(actor, "replace", "active", False)
        return actor

    def new_table(self):
        beside = self._relation()
        beside = beside if beside.component else self._it.relations[beside.base]
        name, author = f"{beside.schema}.{self._new('table')}", self._author(beside)
        self._it.create_table(name, beside.home, beside.component, author)
        self._table = self._it.relations[name]
        return f"{name} by {author}{self._perhaps_share(self._table, author)}"

    def view(self):
        source = self._relation()
        beside = self._scratch() if self._chance(0.15) else self._random.choice(list(self._it.relations.values()))
        name, author = f"{beside.schema}.{self._new('view')}", self._author(beside)
        if source.home != beside.home and self._chance(0.7):
            self._it.bind(source.home, source.catalog, beside.home, "READ_ONLY")
        query = self._through_function(source, beside) if self._chance(0.2) else f"SELECT * FROM {source.name}"
        self._it.execute(beside.home, f"CREATE VIEW {name} AS {query}", author)
        view = self._it.relations[name] = Relation(name, beside.home, beside.component, source.base)
        shared = self._perhaps_share(view, author)
        owner = self._grantee() if self._chance(0.3) else author
        self._it.unity_catalog(view.home, "PATCH", f"/tables/{name}", owner=owner)
        if self._chance(0.5):
            self._table = view
        return f"{name} over {source.name} by {author}, owned by {owner}: {query}{shared}"

    def transfer_function(self):
        (home, function), owner = self._one_of(self._functions), self._grantee()
        self._it.unity_catalog(home, "PATCH", f"/functions/{function}", owner=owner)
        return f"{function} to {owner}"

    def drop_filter(self):
        relation, _ = self._random.choice(self._pool_tables())
        self._it.execute(relation.home, f"ALTER TABLE {relation.name} DROP ROW FILTER")
        return relation.name

    def swap_filter(self):
        relation, _ = self._random.choice(self._pool_tables())
        function, parameter = f"{relation.catalog}.governance.{self._new('filter')}", "p_key"
        # In a subquery the mapping table's column of this name wins over the parameter.
        parameter = "tenant_key" if self._chance(0.3) else parameter
        body, column = self._body(relation, parameter), "card" if self._chance(0.1) else "tenant_id"
        self._it.create_function(relation.home, function, [(parameter, "STRING")], "BOOLEAN", body)
        self._it.execute(relation.home, f"ALTER TABLE {relation.name} SET ROW FILTER {function} ON ({column})")
        return f"{relation.name} on {column} as {parameter}: {body}"

    def replace_body(self):
        relation, table = self._random.choice(self._pool_tables())
        function = next(each for each in relation.component.functions if each.full_name == table.row_filter.function)
        body = self._body(relation, function.parameters[0][0])
        self._it.create_function(relation.home, function.full_name, function.parameters, "BOOLEAN", body)
        return f"{function.full_name}: {body}"

    def map_member(self):
        relation, _ = self._one_of([each for each in self._pool_tables() if each[0].component.pool.mapping_table])
        row = self._it.mapping_row(self._key(relation), self._member(), self._chance(0.75))
        self._it.insert(relation.home, relation.component.pool.mapping_table, [row])
        return f"{row} for {relation.name}"

    def _scratch(self):
        """A place in a catalog that nobody declared."""
        home, catalog = self._workspace(), self._new("scratch")
        self._it.unity_catalog(home, "POST", "/catalogs", name=catalog)
        return Relation(f"{catalog}.default.nothing", home, None, "")

    def _through_function(self, source, beside):
        """A query that gives the source's rows without naming it."""
        function = f"{beside.schema}.{self._new('lookup')}"
        body = f"(SELECT max(origin) FROM {source.name} WHERE tenant_id = wanted)"
        self._it.create_function(beside.home, function, [("wanted", "STRING")], "STRING", body)
        self._functions.append((beside.home, function))
        keys = ", ".join(f"('{key}')" for key in sorted(self._it.keys[source.base]))
        rows = f"SELECT tenant_id, {function}(tenant_id) AS origin, '' AS card FROM VALUES {keys} AS k(tenant_id)"
        return f"SELECT * FROM ({rows}) WHERE origin IS NOT NULL"

    def _body(self, relation, parameter):
        pool = relation.component.pool
        template = self._random.choice([body for body in BODIES if pool.mapping_table or "{mapping}" not in body])
        return template.format(
            key=parameter,
            exempt=f"is_account_group_member('{pool.maintenance_group}')",
            prefix=pool.key_group_prefix,
            mapping=pool.mapping_table,
            some_key=self._key(relation),
            some_group=self._it.principal(self._random.choice(self._groups_of(self._actor()) or self._groups)).name,
        )

    def _perhaps_share(self, relation, author):
        return f"; {self._grant_path(relation, self._grantee(), author)}" if self._chance(0.7) else ""

    def _grant_path(self, relation, grantee, author=DEPLOYER):
        """What reading takes, now and then with one step left out."""
        steps = [(kind, privilege) for kind, privilege in _TO_READ.items() if self._chance(0.9)]
        granted = []
        for kind, privilege in steps:
            on = self._random.choice(list(_TO_READ)[: list(_TO_READ).index(kind) + 1]) if self._chance(0.3) else kind
            by = author if on == "table" else DEPLOYER
            granted.append(self._change_grant(relation, on, grantee, by, add=[privilege]))
        return ", ".join(granted)

    def _change_grant(self, relation, kind, grantee, author=DEPLOYER, **change):
        path = f"/permissions/{kind}/{_around(relation, kind)}"
        self._it.unity_catalog(relation.home, "PATCH", path, author, changes=[{"principal": grantee, **change}])
        return f"{change} on {_around(relation, kind)} for {grantee}"

    def _pool_tables(self):
        """Each with its plan."""
        pooled = (each for each in self._it.relations.values() if self._it.keys.get(each.name) and each.component.pool)
        return [(each, table) for each in pooled for table in each.component.tables if table.full_name == each.name]

    def _groups_of(self, actor):
        principal = self._it.principal(actor)
        described = self._it.account.get(f"/scim/v2/{principal.collection}/{principal.id}")
        ids = {each["value"] for each in described.get("groups", ())}
        return [group for group in self._groups if self._it.principal(group).id in ids]

    def _author(self, beside):
        tenant = beside.component and beside.component.tenant
        return self._it.principal(tenant.members[-1]).name if tenant and self._chance(0.4) else DEPLOYER

    def _relation(self):
        return self._table if self._chance(0.75) else self._random.choice(list(self._it.relations.values()))

    def _actor(self):
        return self._reader if self._chance(0.75) else self._random.choice(self._actors)

    def _member(self):
        actor = self._actor()
        return actor if self._chance(0.6) else self._random.choice(self._groups_of(actor) or self._groups)

    def _grantee(self):
        return _EVERYONE if self._chance(0.15) else self._it.principal(self._member()).name

    def _workspace(self):
        return self._random.choice(list(self._it.workspaces.values()))

    def _key(self, relation):
        return self._random.choice(sorted(self._it.keys[relation.name]))

    def _new(self, kind):
        return f"{kind}_{next(self._numbers)}"

    def _chance(self, probability):
        return self._random.random() < probability

    def _one_of(self, candidates):
        if not candidates:
            raise CloudError("there is nothing to change")
        return self._random.choice(candidates)


def _around(relation, kind):
    return {"catalog": relation.catalog, "schema": relation.schema, "table": relation.name}[kind]
