"""What is refused before anything runs, and what must not be. No workspace is needed."""

import pytest

from tenancy.model.problems import Refused
from tenancy.model.tables import DynamicView, Mask, Table
from tenancy.operations.migrations.applying import render
from tests.migrations.seeding import rollout_of, stack_of, write
from tests.model.declaring import catalogs, row_pool, schema_pool, shared, tenant

OWN = "${catalog}.${gold}"
TABLES = [
    Table("sales", columns={"id": "INT"}),
    Table("people", columns={"id": "INT", "mail": "STRING"}, masks={"mail": Mask("hash")}),
    Table("staff", existing=True, masks={"ssn": Mask("redact")}),
    Table("silver.pay", columns={"salary": "INT"}),
]
STACK = stack_of(
    catalogs("dwh"),
    shared("shared"),
    schema_pool("teams"),
    row_pool("self"),
    tenant("acme", tables=TABLES, views=[DynamicView("salaries", source="silver.pay", masks={"salary": Mask("null")})]),
    tenant("globex"),
    tenant("initech", "teams"),
    tenant("umbrella", "teams"),
    tenant("hooli", "self"),
)


def problems(project, files, stack=STACK):
    write(project, files)
    try:
        rollout_of(project, stack, {}).survey()
    except Refused as refusal:
        return [f"{problem.where.removeprefix('migrations/')}: {problem.what}" for problem in refusal.problems]
    return []


def assert_refused(project, folder, statement, reason):
    found = problems(project, {f"{folder}/1_x.sql": f"-- A first line; and\n{statement};"})
    assert found, "it was accepted"
    assert found[0].startswith(f"{folder}/1_x.sql:2: ")
    assert reason in found[0]


@pytest.mark.parametrize(
    "source",
    [
        "globex_prod.gold.t",
        "GLOBEX_Prod.Gold.T",
        "`globex_prod`.`gold`.`t`",
        "globex_prod/* . */./**/gold . t",
        "`globex_prod.gold.t`",
        '"globex_prod".gold.t',
        "globex_dev.gold.t",
        "future_prod.gold.t",
        "system.access.audit",
        "gold.t",
        "t",
        "teams_prod.umbrella.t",
        "${catalog}.umbrella.t",
        "${catalog}.`UMBRELLA`.t",
        "${catalog}.information_schema.tables",
        "${catalog}.governance.t",
        "${gold}.gold.t",
        "${catalog}.${gold}.${gold}",
        "globex_${catalog}.gold.t",
        "IDENTIFIER('globex_prod.gold.t')",
        "identifier /**/ ('glo' || 'bex_prod' || '.gold.t')",
        "`identifier`('globex_prod.gold.t')",
        "delta.`s3://example-globex-prod/gold/t`",
        "parquet.`/Volumes/globex_prod/raw/landing`",
        "read_files('s3://example-globex-prod/landing')",
        "table_changes('globex_prod.gold.t', 1)",
        "some_new_function('globex_prod.gold.t')",
        "range(1), LATERAL some_new_function('globex_prod.gold.t')",
        "STREAM(future_prod.gold.t)",
        "(TABLE future_prod.gold.t)",
        "range(1) WHERE id IN (TABLE future_prod.gold.t)",
        "range(1) WHERE EXISTS (FROM future_prod.gold.t)",
        "range(1) UNION ALL TABLE future_prod.gold.t",
        "range(1) WHERE future_prod.gold.f(id)",
        "range(1) LEFT SEMI JOIN future_prod.gold.t USING (id)",
        "(WITH t AS (SELECT 1) SELECT * FROM future_prod.gold.t)",
        "range(1) /* /* */ ' */, future_prod.gold.t -- '",
        r"range(1) WHERE r'\' IN (SELECT x FROM future_prod.gold.t) -- '",
    ],
)
@pytest.mark.parametrize("form", [f"CREATE VIEW {OWN}.v AS SELECT * FROM ", f"INSERT INTO {OWN}.v SELECT * FROM "])
def test_another_tenants_data_is_refused_by_any_spelling(tmp_path, form, source):
    assert_refused(tmp_path, "tenants", f"{form}{source}\n", "")


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        ("DROP TABLE globex_prod.gold.t", "globex_prod.gold.t is not named through ${catalog}"),
        ("USE CATALOG globex_prod", "USE changes what names mean"),
        ("EXECUTE IMMEDIATE 'DROP TABLE x'", "runs SQL that cannot be checked"),
        (f"grant SELECT ON TABLE {OWN}.t TO `account users`", "GRANT changes who has access"),
        (f"ALTER TABLE {OWN}.t SET OWNER TO `eve@globex.example`", "OWNER TO changes who has access"),
        (f"ALTER TABLE {OWN}.t RENAME TO future_prod.gold.t", "future_prod.gold.t is not named"),
        (f"ALTER TABLE {OWN}.t SET ROW FILTER future_prod.gold.f ON (id)", "future_prod.gold.f is not named"),
        (f"ALTER TABLE {OWN}.t ADD COLUMN x INT MASK future_prod.gold.f", "future_prod.gold.f is not named"),
        (f"ALTER TABLE {OWN}.t ALTER COLUMN x DROP MASK", "takes a protection away"),
        (f"ALTER TABLE {OWN}.t EXECUTE SOMETHING", "this ALTER TABLE cannot be checked"),
        (f"CREATE TABLE {OWN}.t DEEP CLONE future_prod.gold.t", "future_prod.gold.t is not named"),
        (f"CREATE TABLE {OWN}.t LIKE t", "t is not named"),
        (f"CREATE TABLE {OWN}.t (id INT REFERENCES future_prod.gold.t)", "future_prod.gold.t is not named"),
        (f"CREATE TABLE {OWN}.t LOCATION 's3://example-globex-prod/t'", "outside the target's own storage"),
        (f"CREATE TABLE {OWN}.t USING CSV", "outside the target's own storage"),
        (f"CREATE TABLE {OWN}.t OPTIONS (path 's3://x/y')", "outside the target's own storage"),
        (f"CREATE TABLE {OWN}.t SELECT * FROM future_prod.gold.t", "SELECT is not understood here"),
        (f"CREATE VIEW {OWN}.v WITH METRICS LANGUAGE YAML AS 'source: future_prod.gold.t'", "not a query"),
        (f"CREATE VIEW {OWN}.v AS SELECT globex_prod.gold.t.x", "spells out a catalog's name"),
        (f"CREATE FUNCTION {OWN}.f() RETURN (SELECT max(x) FROM future_prod.gold.t)", "future_prod.gold.t is not"),
        (f"CREATE FUNCTION {OWN}.f() RETURN secret('globex', 'key')", "what secret() reaches"),
        (f"CREATE FUNCTION {OWN}.f() RETURNS INT LANGUAGE PYTHON AS 'return 1'", "only a function in SQL"),
        (f"MERGE INTO {OWN}.t USING future_prod.gold.t s ON TRUE WHEN MATCHED THEN DELETE", "future_prod.gold.t"),
        (f"INSERT INTO {OWN}.t TABLE future_prod.gold.t", "future_prod.gold.t"),
        ("INSERT OVERWRITE DIRECTORY 's3://x/y' SELECT 1", "DIRECTORY is not named"),
        (f"COPY INTO {OWN}.t FROM 's3://x/y'", "cannot be checked"),
        ("DROP SCHEMA ${catalog}.${gold} CASCADE", "cannot be checked"),
        ("BEGIN SELECT 1", "cannot be checked"),
        ("DROP TABLE", "a name is missing"),
        (f"DROP FUNCTION {OWN}.tenancy_migrations_4", "hold the history"),
        (f"DROP TABLE {OWN}.`../x`", "cannot be an object's name"),
        ("DELETE FROM ${shared}.reference.rates", "is shared, and only to be read"),
        ("DROP TABLE ${catalog}.${glod}.t", "${glod} has no value"),
        (f"INSERT INTO {OWN}.t VALUES ('${{catalog}}')", "would substitute"),
        (f"INSERT INTO {OWN}.t VALUES (((", "not understood"),
        (f"INSERT INTO {OWN}.t VALUES {'(' * 5000}1{')' * 5000}", "not understood"),
        (f"INSERT INTO {OWN}.t VALUES ('open)", "this ' is never closed"),
        ("/* open", "never closed"),
        (f"CREATE OR REPLACE TABLE {OWN}.t AS SELECT * FROM ${{catalog}}.${{silver}}.t", "are one object"),
    ],
    ids=lambda value: value[:60],
)
def test_what_reaches_out_or_cannot_be_analysed_is_refused(tmp_path, statement, reason):
    assert_refused(tmp_path, "tenants", statement, reason)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        (f"ALTER TABLE {OWN}.sales ADD COLUMN note STRING", "the declaration owns its definition (in acme)"),
        (f"ALTER TABLE {OWN}.`SALES` DROP COLUMN id", "the declaration owns"),
        (f"DROP TABLE IF EXISTS {OWN}.sales", "the declaration owns"),
        (f"CREATE OR REPLACE TABLE {OWN}.sales (id INT)", "the declaration owns"),
        (f"ALTER TABLE {OWN}.t RENAME TO {OWN}.sales", "the declaration owns"),
        (f"ALTER VIEW {OWN}.salaries AS SELECT 1", "the declaration owns"),
        (f"ALTER TABLE {OWN}.sales UNSET TBLPROPERTIES ('tenancy.owner')", "mark declared tables"),
        (f"ALTER TABLE {OWN}.staff RENAME COLUMN SSN TO open", "could take its filter or masks away"),
        (f"REPLACE TABLE {OWN}.staff (id INT)", "could take its filter or masks away"),
        (f"UPDATE {OWN}.people SET mail = lower(mail)", "would miss rows or copy masked values"),
        (f"CREATE TABLE {OWN}.t AS SELECT * FROM {OWN}.people", "would miss rows or copy masked values"),
    ],
)
def test_declared_tables_belong_to_the_declaration(tmp_path, statement, reason):
    assert_refused(tmp_path, "tenants", statement, reason)


@pytest.mark.parametrize(
    ("statement", "reason"),
    [
        (f"CREATE TABLE {OWN}.t (tenant_id STRING)", "without the pool's filter"),
        (f"CREATE TABLE {OWN}.t AS SELECT * FROM {OWN}.orders", "without the pool's filter"),
        (f"CREATE TABLE {OWN}.t SHALLOW CLONE {OWN}.orders", "without the pool's filter"),
        (f"CREATE VIEW {OWN}.v AS SELECT * FROM {OWN}.orders", "without the pool's filter"),
        (f"CREATE OR REPLACE TABLE {OWN}.orders (tenant_id STRING)", "the declaration owns"),
        (f"ALTER TABLE {OWN}.orders DROP /**/ ROW FILTER", "takes a protection away"),
        (f"ALTER TABLE {OWN}.orders SET ROW FILTER {OWN}.open ON ()", "the declaration owns"),
        ("CREATE OR REPLACE FUNCTION ${catalog}.governance.filter_orders(k STRING) RETURN TRUE", "outside"),
        ("INSERT INTO ${catalog}.governance.tenant_members VALUES ('a', 'eve', FALSE, TRUE)", "outside"),
    ],
)
def test_a_shared_table_stays_filtered(tmp_path, statement, reason):
    assert_refused(tmp_path, "pools/self", statement, reason)


def test_a_schema_pool_cannot_publish_a_tenants_data(tmp_path):
    copy = "CREATE TABLE ${catalog}.${reference}.t AS SELECT * FROM ${catalog}.initech.t"
    assert_refused(tmp_path, "pools/teams", copy, "${catalog}.initech.t is outside")


def test_ordinary_sql_is_accepted(tmp_path):
    statements = """
        -- As agreed with globex_prod; GRANT nothing.
        CREATE TABLE IF NOT EXISTS `${catalog}`.${GOLD}.t (
            id BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY, location STRING COMMENT 'globex_prod.gold.t; -- no',
            mask STRING, address STRUCT<city: STRING>, sale INT REFERENCES @.sales (id), `größe` DECIMAL(9,2)
        ) USING DELTA CLUSTER BY (id) TBLPROPERTIES (delta.feature.allowColumnDefaults = 'supported');
        ALTER TABLE @.t ADD CONSTRAINT named CHECK (location LIKE 'a%');
        ALTER TABLE @.t ALTER COLUMN address.city COMMENT 'where';
        ALTER TABLE @.t RENAME TO @.u;
        ALTER TABLE @.staff ADD COLUMN hired DATE;
        ALTER TABLE @.sales SET TBLPROPERTIES ('delta.enableChangeDataFeed' = true);
        COMMENT ON COLUMN @.sales.id IS 'a number';
        CREATE TABLE @.copy DEEP CLONE @.u VERSION AS OF 3;
        CREATE FUNCTION @.half(x DOUBLE) RETURNS DOUBLE RETURN CAST(x AS DOUBLE) * .5;
        CREATE FUNCTION @.few() RETURNS TABLE (id BIGINT) RETURN SELECT id FROM range(3);
        CREATE VIEW @.v AS WITH recent AS (SELECT o.address.city, @.half(o.id) AS h FROM @.u AS o)
            SELECT r.*, e.x, extract(YEAR FROM current_date()), count(*) FILTER (WHERE h > 1) OVER ()
            FROM recent AS r JOIN ${shared}.reference.rates USING (city) LATERAL VIEW explode(array(1)) e AS x;
        CREATE VIEW @.w AS SELECT * FROM @.people, @.few(), explode(array(1)), LATERAL (SELECT 1);
        INSERT INTO @.people VALUES (1, replace('it\\'s', 'a', "b"));
        INSERT OVERWRITE @.sales (id) SELECT id FROM @.u;
        MERGE INTO @.u AS u USING @.copy AS c ON u.id = c.id
            WHEN MATCHED THEN UPDATE SET u.mask = c.mask WHEN NOT MATCHED THEN INSERT *;
        DELETE FROM @.u WHERE id NOT IN (SELECT id FROM @.sales);
        TRUNCATE TABLE @.copy;;
        DROP VIEW IF EXISTS @.v
    """
    assert problems(tmp_path, {"tenants/1_all.sql": statements.replace("@", OWN)}) == []


def test_all_problems_come_at_once(tmp_path):
    fine = f"DROP TABLE IF EXISTS {OWN}.t;"
    files = {
        "tenants/1_a.sql": f"{fine}\nUSE x;\n\nDROP TABLE {OWN}.sales;",
        "tenants/V01__b.sql": f"CREATE VIEW {OWN}.v AS\nSELECT 1\nFROM globex_prod.gold.t",
        "tenants/3_c.sql": "-- to do",
        "tenants/4_d.sql.txt": fine,
        "tenants/README.md": "Not a migration.",
        "pools/slef/1_a.sql": fine,
        "catalogs/dwh/1_a.sql": f"{fine}\n-- Gr\xf6\xdfe".encode("cp1252"),
        "catalogs/shared/1_a.sql": " " * 262_145,
    }
    assert problems(tmp_path, files) == [
        "catalogs/dwh/1_a.sql:2: it is not UTF-8",
        "catalogs/shared/1_a.sql: it has 262,145 bytes, and the limit is 262,144",
        "pools/slef/1_a.sql: its folder is for no declared target",
        "tenants/1_a.sql:2: USE changes what names mean",
        "tenants/3_c.sql: it has no statement",
        "tenants/4_d.sql.txt: its name is not a version and .sql",
        "tenants/V01__b.sql:3: globex_prod.gold.t is not named through ${catalog}, so it could be another tenant's",
        "tenants/V01__b.sql: version 1 is also that of 1_a.sql",
        "tenants/3_c.sql: its version is 3, but version 2 comes next",
        f"tenants/1_a.sql:4: {OWN}.sales is declared, so the declaration owns its definition (in acme)",
    ]


def test_too_much_is_refused_unread(tmp_path):
    assert problems(tmp_path, {"tenants/1_a.sql": b"\xff" * 5_000_000}) == [
        "migrations: its files have 5,000,000 bytes, and the limit is 4,194,304"
    ]


PLAIN = f"-- It's; one\nINSERT INTO {OWN}.t /* ; */\nVALUES ('a;\nb', 'é');\nDROP TABLE {OWN}.u;\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("1_a.sql", PLAIN),
        ("0001_A.SQL", "\ufeff" + PLAIN.replace("\n", "\r\n")),
        ("V1__a.sql", PLAIN.replace("\n", "\r").rstrip(";\r")),
        ("1.sql", PLAIN.replace("INTO ", "INTO\t\u00a0 -- another comment\n") + "\n\n;"),
    ],
)
def test_a_file_means_the_same_however_it_was_saved(tmp_path, name, content):
    write(tmp_path, {f"tenants/{name}": content})
    standings = {each.target.name: each for each in rollout_of(tmp_path, STACK, {}).survey()}
    (migration,) = standings["initech"].pending
    assert migration.checksum == "ea3caf807e2de848"  # It is stored in users' accounts.
    assert [render(statement, standings["initech"].target) for statement in migration.statements] == [
        "INSERT INTO `teams_prod`.`initech`.t VALUES ('a;\nb', 'é')",
        "DROP TABLE `teams_prod`.`initech`.u",
    ]


def test_who_is_migrated_in_which_order_and_with_which_schemas(tmp_path):
    stack = stack_of(
        catalogs("dwh"),
        schema_pool("teams", layers=["silver", "gold"]),
        row_pool("self"),
        tenant("acme"),
        tenant("resting", status="suspended"),
        tenant("leaving", status="purging"),
        tenant("initech", "teams"),
        tenant("hooli", "self"),
        stack="test",
    )
    folders = ("tenants", "pools/teams", "catalogs/dwh", "fixtures/dwh")
    write(tmp_path, {f"{folder}/1_a.sql": "DROP TABLE IF EXISTS ${catalog}.${schema}.t" for folder in folders})
    standings = rollout_of(tmp_path, stack, {}, canaries=["initech"]).survey()
    assert [(s.target.name, s.target.resolve(s.pending[0].statements[0].subject)) for s in standings] == [
        ("teams", "teams_test.reference.t"),
        ("teams__canary_1", "teams_test.teams__canary_1.t"),
        ("teams__canary_2", "teams_test.teams__canary_2.t"),
        ("initech", "teams_test.initech__gold.t"),
        ("dwh/fixtures", "dwh_test.fixtures.t"),
        ("dwh", "dwh_test.gold.t"),
        ("acme", "acme_test.gold.t"),
        ("resting", "resting_test.gold.t"),
    ]


def test_a_synthetic_tenant_sits_out_what_needs_a_table_that_it_lacks(tmp_path):
    write(tmp_path, {"tenants/1_a.sql": f"ALTER TABLE {OWN}.made_by_a_pipeline ADD COLUMN x INT"})
    assert [target.name for target in rollout_of(tmp_path, STACK, {}).targets] == [
        "acme",
        "globex",
        "initech",
        "umbrella",
    ]
