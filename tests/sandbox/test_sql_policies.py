import pytest

from tenancy.sandbox.databricks.state import Argument, Policy
from tests.sandbox.sql_lakehouse import Lakehouse

TENANT_FILTER = r"""CREATE OR REPLACE FUNCTION `c`.`governance`.`f`(`p_key` STRING) RETURNS BOOLEAN COMMENT 'x' RETURN
    is_account_group_member('maintenance')
    OR (`p_key` RLIKE '^[a-z0-9_]+\\z' AND is_account_group_member(CONCAT('pool__', CAST(`p_key` AS STRING))))
    OR EXISTS (SELECT 1 FROM `c`.`governance`.`members` AS `m` WHERE `m`.`tenant_key` = `p_key` AND `m`.`active`
        AND (`m`.`user_name` = session_user() OR is_account_group_member(`m`.`group_name`)))"""
IDS = "SELECT id FROM orders ORDER BY id"


@pytest.fixture
def lake():
    lake = Lakehouse()
    lake.run(
        "CREATE SCHEMA governance",
        "CREATE TABLE governance.members (tenant_key STRING, user_name STRING, group_name STRING, active BOOLEAN)",
        TENANT_FILTER,
        """CREATE FUNCTION governance.last_four(p STRING) RETURN CASE WHEN is_account_group_member('pii') THEN p
        ELSE concat(repeat('*', length(p) - 4), right(p, 4)) END""",
        """CREATE TABLE orders (id INT, tenant_key STRING, card STRING MASK governance.last_four)
        WITH ROW FILTER governance.f ON (tenant_key)""",
        """INSERT INTO orders VALUES (1, 'acme', '111111'), (2, 'acme', '222222'), (3, 'globex', '333333'),
        (4, 'O\\'Hara', '444444'), (5, NULL, '555555'), (6, 'ACME', '666666')""",
        "GRANT SELECT, MODIFY ON orders TO `account users`",
    )
    return lake


def stored(lake, query):
    lake.join("admin", "maintenance")
    lake.join("admin", "pii")
    return lake.column(query, by="admin")


def test_each_tenant_sees_its_own_rows_and_owners_and_admins_none(lake):
    seen = {who: lake.column(IDS, by=who) for who in ("ann", "bob", "owner", "admin")}
    assert seen == {"ann": ["1", "2"], "bob": ["3"], "owner": [], "admin": []}
    assert lake.find("orders").row_filter == Policy("c.governance.f", (Argument(column="tenant_key"),))


def test_membership_by_mapping_table(lake):
    lake.run(
        """INSERT INTO governance.members VALUES ('O\\'Hara', 'bob', NULL, true), ('acme', 'bob', NULL, false),
        ('ACME', NULL, 'pool__acme', true), ('globex', NULL, 'POOL__ACME', true)"""
    )
    assert lake.column(IDS, by="bob") == ["3", "4"]
    assert lake.column(IDS, by="ann") == ["1", "2", "6"]
    assert lake.condition("SELECT * FROM governance.members", by="bob") == "INSUFFICIENT_PERMISSIONS"


def test_no_shape_of_query_escapes_the_filter_or_the_mask(lake):
    lake.run(
        "CREATE VIEW everything AS SELECT * FROM orders",
        "CREATE FUNCTION highest() RETURN SELECT max(id) FROM orders",
        "GRANT SELECT, EXECUTE ON SCHEMA s TO ann",
    )
    lake.join("owner", "maintenance")
    answers = {
        "SELECT count(*) FROM orders a, orders b": "4",
        "SELECT (SELECT max(id) FROM orders)": "2",
        "WITH orders AS (SELECT * FROM orders) SELECT max(id) FROM orders": "2",
        "SELECT max(id) FROM (SELECT 0 AS id UNION SELECT id FROM orders)": "2",
        "SELECT max(card) FROM everything": "**2222",
        "SELECT highest()": "2",
        "SELECT count(*) FROM orders WHERE card = '111111'": "0",
        "SELECT max(id) FROM orders JOIN VALUES ('**1111'), ('222222') AS v(card) USING (card)": "1",
        "SELECT count(*) FROM orders WHERE CAST(if(tenant_key = 'acme', '1', tenant_key) AS INT) = 1": "2",
        "SELECT count(*) FROM orders WHERE if(id < 3, true, raise_error(tenant_key))": "2",
    }
    assert {query: lake.column(query, by="ann")[0] for query in answers} == answers


def test_an_error_in_a_predicate_does_not_see_past_a_dynamic_view(lake):
    lake.run(
        "ALTER TABLE orders DROP ROW FILTER",
        "CREATE VIEW mine AS SELECT * FROM orders WHERE governance.f(tenant_key)",
        "GRANT SELECT ON mine TO bob",
    )
    assert lake.column("SELECT id FROM mine WHERE if(id = 3, true, raise_error(tenant_key))", by="bob") == ["3"]


def test_a_failing_filter_quotes_no_value(lake):
    lake.run("CREATE OR REPLACE FUNCTION governance.f(p_key STRING) RETURN CAST(p_key AS INT) = 1")
    assert lake.error(IDS, by="bob") == (
        "[CAST_INVALID_INPUT] A view, row filter or column mask failed on a value that is not shown. SQLSTATE: 22018"
    )


@pytest.mark.parametrize(
    ("condition", "ids"),
    [
        ("tenant_key = tenant_key", ["1", "2", "3", "4", "5", "6"]),
        ("m.tenant_key = tenant_key", ["1", "2", "3", "4", "5", "6"]),
        ("tenant_key = mapped.tenant_key", ["3"]),
    ],
)
def test_a_column_beats_a_parameter_of_the_same_name(lake, condition, ids):
    lake.run(
        "INSERT INTO governance.members VALUES ('globex', 'bob', NULL, true)",
        f"""CREATE FUNCTION mapped(tenant_key STRING)
        RETURN EXISTS (SELECT 1 FROM governance.members m WHERE user_name = session_user() AND {condition})""",
        "ALTER TABLE orders SET ROW FILTER mapped ON (tenant_key)",
    )
    assert lake.column(IDS, by="bob") == ids


def test_a_body_never_takes_a_name_from_the_table_that_it_guards(lake):
    lake.run("CREATE OR REPLACE TABLE governance.members (unrelated INT)")
    assert lake.condition(IDS, by="ann") == "UNRESOLVED_COLUMN"


def test_an_argument_that_cannot_be_cast_is_null(lake):
    lake.run(
        "CREATE FUNCTION numbered(p INT, wanted INT) RETURN p IS NULL OR p = wanted",
        "INSERT INTO orders VALUES (7, '7', ''), (8, '8', '')",
        "ALTER TABLE orders SET ROW FILTER numbered ON (tenant_key, 7)",
    )
    assert lake.column(IDS, by="bob") == ["1", "2", "3", "4", "5", "6", "7"]


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM orders",
        "TRUNCATE TABLE orders",
        "INSERT OVERWRITE orders SELECT * FROM orders WHERE false",
        "MERGE INTO orders USING (SELECT 1) ON false WHEN NOT MATCHED BY SOURCE THEN DELETE",
    ],
)
def test_deleting_removes_only_the_rows_that_one_sees(lake, statement):
    lake.run(statement, by="owner")
    lake.run(statement, by="ann")
    assert stored(lake, IDS) == ["3", "4", "5", "6"]


def test_an_update_sees_masked_values_and_leaves_the_clear_ones(lake):
    assert lake.column("UPDATE orders SET id = 0 WHERE card = '111111'", by="ann") == ["0"]
    assert lake.column("UPDATE orders SET id = id + 10", by="ann") == ["2"]
    assert stored(lake, "SELECT card FROM orders WHERE id > 10 ORDER BY id") == ["111111", "222222"]


def test_inserted_rows_are_not_checked(lake):
    lake.run("INSERT INTO orders VALUES (9, 'globex', '')", by="ann")
    assert lake.column(IDS, by="bob") == ["3", "9"]


def test_masks_come_and_go(lake):
    lake.run(
        "CREATE FUNCTION hashed(p STRING, id INT, salt STRING) RETURN if(id = 1, p, left(sha2(salt, 256), 8))",
        "CREATE FUNCTION nothing(p DATE) RETURN CAST(NULL AS DATE)",
        "ALTER TABLE orders ALTER COLUMN card SET MASK hashed USING COLUMNS (id, 'abc')",
        "ALTER TABLE orders ADD COLUMN born DATE MASK nothing",
    )
    lake.run("UPDATE orders SET born = '2000-01-01'", by="ann")
    query = "SELECT card, born FROM orders ORDER BY id"
    assert lake.rows(query, by="ann") == [["111111", None], ["ba7816bf", None]]
    lake.run("ALTER TABLE orders ALTER COLUMN card DROP MASK", "ALTER TABLE orders ALTER COLUMN born DROP MASK")
    assert lake.rows(query, by="ann") == [["111111", "2000-01-01"], ["222222", "2000-01-01"]]


def test_replace_keeps_the_policies_and_drop_does_not(lake):
    definition = "orders AS SELECT * FROM VALUES ('acme', '111111'), ('globex', '333333') AS v(tenant_key, card)"
    lake.run("GRANT SELECT ON SCHEMA s TO ann", f"CREATE OR REPLACE TABLE {definition}")
    assert lake.column("SELECT card FROM orders", by="ann") == ["**1111"]
    lake.run("DROP TABLE orders", f"CREATE TABLE {definition}")
    assert lake.column("SELECT card FROM orders", by="ann") == ["111111", "333333"]


@pytest.mark.parametrize(
    ("statements", "condition"),
    [
        (["DROP FUNCTION governance.f"], "UC_DEPENDENCY_DOES_NOT_EXIST"),
        (["DROP FUNCTION governance.last_four"], "UC_DEPENDENCY_DOES_NOT_EXIST"),
        (
            ["DROP FUNCTION governance.f", "CREATE FUNCTION governance.f() RETURN true"],
            "QUERIED_TABLE_INCOMPATIBLE_WITH_ROW_LEVEL_SECURITY_POLICY",
        ),
        (["CREATE OR REPLACE TABLE orders (id INT)"], "QUERIED_TABLE_INCOMPATIBLE_WITH_ROW_LEVEL_SECURITY_POLICY"),
        (
            ["ALTER TABLE governance.members ALTER COLUMN user_name SET MASK governance.last_four"],
            "UNSUPPORTED_NESTED_ROW_OR_COLUMN_ACCESS_POLICY",
        ),
    ],
)
def test_a_broken_policy_makes_the_table_unreadable(lake, statements, condition):
    lake.run(*statements)
    assert lake.condition(IDS, by="ann") == condition


def test_what_a_policy_rules_out(lake):
    lake.run(
        "CREATE VIEW w AS SELECT * FROM orders",
        "CREATE TABLE filtered (k STRING) WITH ROW FILTER governance.f ON (k)",
        "CREATE TABLE masked (k STRING MASK governance.last_four)",
        "CREATE TABLE plain (k STRING)",
        "CREATE FUNCTION nested() RETURN EXISTS (SELECT 1 FROM w)",
    )
    conditions = {
        "SELECT * FROM filtered VERSION AS OF 0": "ROW_LEVEL_SECURITY_FEATURE_NOT_SUPPORTED.TIME_TRAVEL",
        "SELECT * FROM masked TIMESTAMP AS OF '2024-01-01'": "COLUMN_MASKS_FEATURE_NOT_SUPPORTED.TIME_TRAVEL",
        "SELECT * FROM orders@v1 o": "ROW_LEVEL_SECURITY_COLUMN_MASK_FEATURE_NOT_SUPPORTED.TIME_TRAVEL",
        "CREATE TABLE copy SHALLOW CLONE filtered": "ROW_LEVEL_SECURITY_TABLE_CLONE_SOURCE_NOT_SUPPORTED",
        "CREATE TABLE copy DEEP CLONE masked": "COLUMN_MASKS_TABLE_CLONE_SOURCE_NOT_SUPPORTED",
        "CREATE OR REPLACE TABLE filtered CLONE plain": "ROW_LEVEL_SECURITY_TABLE_CLONE_TARGET_NOT_SUPPORTED",
        "ALTER TABLE w SET ROW FILTER governance.f ON (tenant_key)": "ROW_LEVEL_SECURITY_FEATURE_NOT_SUPPORTED.VIEWS",
        "ALTER TABLE w ALTER COLUMN card SET MASK governance.last_four": "COLUMN_MASKS_FEATURE_NOT_SUPPORTED.VIEWS",
        "ALTER TABLE plain SET ROW FILTER nested ON ()": "UNSUPPORTED_NESTED_ROW_OR_COLUMN_ACCESS_POLICY",
        "ALTER TABLE governance.members SET ROW FILTER governance.f ON (tenant_key)": (
            "UNSUPPORTED_NESTED_ROW_OR_COLUMN_ACCESS_POLICY"
        ),
        "ALTER TABLE orders SET ROW FILTER governance.f ON (id, card)": "ROW_COLUMN_ACCESS",
        "ALTER TABLE orders SET ROW FILTER governance.last_four ON (card)": "ROW_COLUMN_ACCESS",
        "ALTER TABLE orders DROP COLUMN tenant_key": "ROW_COLUMN_ACCESS",
        "ALTER TABLE orders SET ROW FILTER governance.f(user(), tenant_key) ON (tenant_key)": "PARSE_SYNTAX_ERROR",
        "ALTER TABLE orders SET ROW FILTER governance.f ON (user())": "PARSE_SYNTAX_ERROR",
        "ALTER TABLE orders ALTER COLUMN card SET MASKING POLICY governance.last_four": "PARSE_SYNTAX_ERROR",
    }
    assert {statement: lake.condition(statement) for statement in conditions} == conditions
    assert lake.column(IDS, by="ann") == ["1", "2"]
