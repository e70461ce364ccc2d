import pytest

from tenancy.sandbox.databricks.state import Binding, Function
from tests.sandbox.sql_lakehouse import Lakehouse

DENIED = "INSUFFICIENT_PERMISSIONS"


@pytest.fixture
def lake():
    lake = Lakehouse()
    lake.run("CREATE TABLE t (who STRING)", "INSERT INTO t VALUES ('ann'), ('bob')")
    return lake


def test_reading_takes_each_privilege_in_turn(lake):
    lake.run(
        "REVOKE USE CATALOG ON CATALOG c FROM `account users`", "REVOKE ALL PRIVILEGES ON SCHEMA s FROM `account users`"
    )
    for privilege, kind, name in [
        ("USE CATALOG", "Catalog", "c"),
        ("USE SCHEMA", "Schema", "c.s"),
        ("SELECT", "Table", "c.s.t"),
    ]:
        assert lake.error("SELECT * FROM t", by="ann") == (
            f"[{DENIED}] Insufficient privileges: User does not have {privilege} on {kind} '{name}'. SQLSTATE: 42501"
        )
        lake.run(f"GRANT {privilege} ON {kind} {name} TO pool__acme")
    assert lake.column("SELECT * FROM t", by="ann") == ["ann", "bob"]


def test_every_place_that_names_a_table_is_checked(lake):
    lake.run("GRANT CREATE TABLE, CREATE FUNCTION ON SCHEMA s TO ann")
    lake.run("CREATE TABLE mine (who STRING)", by="ann")
    statements = [
        "SELECT (SELECT max(who) FROM t)",
        "SELECT * FROM mine ORDER BY (SELECT max(who) FROM t)",
        "SELECT * FROM mine LEFT JOIN IDENTIFIER('t') ON false",
        "WITH unused AS (SELECT * FROM t) SELECT 1",
        "WITH t AS (SELECT * FROM t) SELECT * FROM t",
        "SELECT * FROM (WITH t AS (SELECT 1) SELECT * FROM t) u, t",
        "INSERT INTO mine VALUES ((SELECT max(who) FROM t))",
        "UPDATE mine SET who = (SELECT max(who) FROM t)",
        "DELETE FROM mine WHERE who IN (SELECT who FROM t)",
        "MERGE INTO mine USING t ON false WHEN NOT MATCHED THEN INSERT *",
        "CREATE TABLE copy AS SELECT * FROM t",
        "CREATE TABLE copy CLONE t",
        "CREATE VIEW copy AS SELECT * FROM t",
        "CREATE FUNCTION copy() RETURN (SELECT max(who) FROM t)",
        "DESCRIBE t",
        "SHOW GRANTS ON t",
    ]
    assert {each: lake.condition(each, by="ann") for each in statements} == dict.fromkeys(statements, DENIED)


def test_a_reader_changes_nothing(lake):
    lake.run("GRANT SELECT ON SCHEMA s TO ann", "CREATE FUNCTION f() RETURN true", "CREATE VIEW w AS SELECT 1 AS a")
    statements = [
        "INSERT INTO t VALUES ('x')",
        "UPDATE t SET who = 'x'",
        "DELETE FROM t",
        "TRUNCATE TABLE t",
        "MERGE INTO t USING w ON true WHEN MATCHED THEN DELETE",
        "SELECT f()",
        "CREATE TABLE u (a INT)",
        "CREATE SCHEMA u",
        "ALTER TABLE t ADD COLUMN a INT",
        "ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')",
        "ALTER TABLE t RENAME TO u",
        "ALTER TABLE t OWNER TO ann",
        "ALTER VIEW w AS SELECT 2 AS a",
        "COMMENT ON TABLE t IS 'x'",
        "DROP TABLE IF EXISTS t",
        "GRANT SELECT ON t TO bob",
    ]
    assert {each: lake.condition(each, by="ann") for each in statements} == dict.fromkeys(statements, DENIED)


def test_a_writer_cannot_lift_or_replace_a_filter(lake):
    lake.run(
        "CREATE FUNCTION f(p STRING) RETURN false",
        "ALTER TABLE t SET ROW FILTER f ON (who)",
        "GRANT ALL PRIVILEGES ON SCHEMA s TO ann",
    )
    statements = [
        "ALTER TABLE t DROP ROW FILTER",
        "ALTER TABLE t SET ROW FILTER f ON ('x')",
        "ALTER TABLE t ALTER COLUMN who DROP MASK",
        "CREATE OR REPLACE TABLE t (who STRING)",
        "CREATE OR REPLACE FUNCTION f(p STRING) RETURN true",
    ]
    assert {each: lake.condition(each, by="ann") for each in statements} == dict.fromkeys(statements, DENIED)


def test_bindings_bind_the_owner_too(lake):
    lake.catalog.isolated = True
    assert "Catalog 'c' is not accessible in current workspace" in lake.error("SELECT * FROM t")
    assert lake.column("SHOW CATALOGS") == []
    lake.catalog.bindings[lake.workspace.id] = Binding.READ_ONLY
    assert lake.column("SELECT count(*) FROM t") == ["2"]
    assert lake.column("SHOW CATALOGS") == ["c"]
    for statement in ("DELETE FROM t", "CREATE TABLE u (a INT)", "DROP TABLE t", "COMMENT ON TABLE t IS 'x'"):
        assert "Catalog 'c' is read-only" in lake.error(statement)


def test_the_creator_owns_a_table_and_the_schema_owner_cannot_read_it(lake):
    lake.run("GRANT CREATE TABLE ON SCHEMA s TO ann")
    lake.run("CREATE TABLE u AS SELECT 1 AS a", "GRANT SELECT ON TABLE u TO bob", by="ann")
    assert lake.column("SELECT * FROM u", by="bob") == ["1"]
    assert lake.condition("SELECT * FROM u", by="owner") == DENIED
    assert lake.condition("SELECT * FROM u", by="admin") == DENIED


@pytest.mark.parametrize(
    ("definition", "securable", "privilege", "query"),
    [
        ("CREATE VIEW d AS SELECT who FROM t WHERE who = current_user()", "VIEW d", "SELECT", "SELECT * FROM d"),
        ("CREATE FUNCTION d() RETURN SELECT who FROM t WHERE who = user()", "FUNCTION d", "EXECUTE", "SELECT d()"),
    ],
)
def test_a_definition_has_its_owners_rights_and_sees_the_caller(lake, definition, securable, privilege, query):
    lake.run(definition, f"GRANT {privilege} ON {securable} TO `account users`")
    assert lake.column(query, by="ann") == ["ann"]
    assert lake.column(query, by="bob") == ["bob"]
    assert lake.condition(f"ALTER {securable} OWNER TO bob") == DENIED
    lake.run(f"ALTER {securable} OWNER TO bob", by="admin")
    assert "SELECT on Table 'c.s.t'" in lake.error(query, by="ann")


def test_arguments_are_read_with_the_callers_rights(lake):
    lake.run("CREATE FUNCTION echo(p STRING) RETURN p", "GRANT EXECUTE ON FUNCTION echo TO ann")
    assert lake.condition("SELECT echo((SELECT max(who) FROM t))", by="ann") == DENIED


def test_transferring_ownership(lake):
    lake.run("CREATE FUNCTION f() RETURN 1")
    lake.join("owner", "stewards")
    lake.run(
        "ALTER TABLE t SET OWNER TO ann",
        "ALTER FUNCTION f OWNER TO stewards",
        "ALTER SCHEMA s OWNER TO bob",
        "ALTER CATALOG c SET OWNER TO `acme_staff`",
    )
    owned = [lake.find("t"), lake.find("f", Function), lake.find("t").parent, lake.catalog]
    assert [each.owner.name for each in owned] == ["ann", "stewards", "bob", "acme_staff"]


def test_listings_show_only_what_the_caller_may_see(lake):
    lake.run("CREATE TABLE u (a INT)", "GRANT SELECT, MODIFY ON t TO ann", "GRANT SELECT ON CATALOG c TO bob")
    anns = [["ann", "MODIFY", "TABLE", "c.s.t"], ["ann", "SELECT", "TABLE", "c.s.t"]]
    assert lake.rows("SHOW GRANTS ON TABLE t") == [["bob", "SELECT", "CATALOG", "c"], *anns]
    assert lake.rows("SHOW GRANTS ann ON TABLE t") == anns
    assert lake.rows("SHOW GRANTS ON TABLE t", by="ann") == anns
    assert lake.rows("SHOW TABLES IN c.s", by="ann") == [["s", "t", "false"]]
    assert lake.column("SHOW SCHEMAS", by="ann") == ["information_schema", "s"]
