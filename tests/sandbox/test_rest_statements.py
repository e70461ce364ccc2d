import pytest
from databricks.sdk import errors
from databricks.sdk.service import iam
from databricks.sdk.service.sql import StatementParameterListItem

ANN = "ann@example.com"


@pytest.fixture
def warehouse_id(sandbox):
    return sandbox.admin.warehouses.create(name="shared", cluster_size="2X-Small").id


@pytest.fixture
def run(sandbox, warehouse_id):
    def run(statement, client=sandbox.admin, **options):
        return client.statement_execution.execute_statement(statement, warehouse_id, **options)

    return run


@pytest.fixture
def orders(sandbox, run):
    sandbox.admin.catalogs.create("sales")
    for statement in (
        "CREATE FUNCTION own(p_tenant STRING) RETURNS BOOLEAN RETURN is_account_group_member(p_tenant)",
        "CREATE FUNCTION hide(p_card STRING) RETURNS STRING RETURN '***'",
        "CREATE TABLE orders (tenant STRING, card STRING MASK hide, total DECIMAL(18,2))"
        " WITH ROW FILTER own ON (tenant)",
    ):
        assert run(statement, catalog="sales").status.error is None


def test_values_come_back_as_strings(sandbox, run):
    parameter = StatementParameterListItem(name="n", value="41", type="INT")
    response = run("SELECT :n + 1 AS answer, CAST(NULL AS STRING) AS nothing", parameters=[parameter])
    assert response.result.data_array == [["42", None]]
    assert [(each.name, each.type_name.value) for each in response.manifest.schema.columns] == [
        ("answer", "INT"),
        ("nothing", "STRING"),
    ]
    assert sandbox.control.statements() == ["SELECT :n + 1 AS answer, CAST(NULL AS STRING) AS nothing"]


def test_sql_takes_an_entitlement_a_warehouse_and_grants(sandbox, run, warehouse_id, orders):
    user = sandbox.user(ANN)
    ann, query = sandbox.client(ANN), "SELECT * FROM sales.default.orders"
    with pytest.raises(errors.PermissionDenied, match="databricks-sql-access"):
        run(query, ann)
    sandbox.entitle(user, "databricks-sql-access")
    with pytest.raises(errors.PermissionDenied, match="CAN_USE"):
        run(query, ann)
    use = iam.AccessControlRequest(user_name=ANN, permission_level=iam.PermissionLevel.CAN_USE)
    sandbox.admin.permissions.update("warehouses", warehouse_id, access_control_list=[use])

    status = run(query, ann).status
    assert (status.state.value, status.sql_state) == ("FAILED", "42501")
    assert status.error.message.startswith("[INSUFFICIENT_PERMISSIONS]")
    sandbox.grant("catalog", "sales", ANN, "USE_CATALOG", "USE_SCHEMA", "SELECT")
    assert run(query, ann).status.state.value == "SUCCEEDED"

    with pytest.raises(errors.NotFound):
        ann.statement_execution.get_statement(run("SELECT 1").statement_id)


def test_a_pending_statement_runs_later_unless_it_is_cancelled(sandbox, run):
    sandbox.admin.catalogs.create("sales")
    statements = sandbox.admin.statement_execution
    sandbox.control.set_faults(pending_polls=2)
    kept, cancelled = run("CREATE SCHEMA sales.kept"), run("CREATE SCHEMA sales.cancelled")
    statements.cancel_execution(cancelled.statement_id)

    def poll(response):
        return [statements.get_statement(response.statement_id).status.state.value for _ in range(3)]

    assert poll(kept) == ["PENDING", "PENDING", "SUCCEEDED"]
    assert poll(cancelled) == ["CANCELED"] * 3
    assert [each.name for each in sandbox.admin.schemas.list("sales")] == ["default", "information_schema", "kept"]


def test_long_results_come_in_chunks(sandbox, run):
    numbers = "VALUES " + ", ".join(f"({number})" for number in range(35))
    query = f"WITH t AS (SELECT * FROM ({numbers}) v(n)) SELECT a.n * 35 + b.n AS n FROM t a, t b ORDER BY 1"
    response = run(query)
    rest = sandbox.admin.statement_execution.get_statement_result_chunk_n(response.statement_id, 1)
    assert (response.result.next_chunk_index, rest.next_chunk_index) == (1, None)
    assert response.result.data_array + rest.data_array == [[str(number)] for number in range(35 * 35)]
    assert run(query, row_limit=5).manifest.truncated


def test_the_wait_must_be_one_that_databricks_accepts(run):
    assert run("SELECT 1", wait_timeout="0s").status.state.value == "PENDING"
    with pytest.raises(errors.InvalidParameterValue, match="wait_timeout"):
        run("SELECT 1", wait_timeout="60s")


def test_rest_shows_what_sql_created(sandbox, orders):
    table = sandbox.admin.tables.get("sales.default.orders")
    assert (table.row_filter.function_name, table.row_filter.input_column_names) == ("sales.default.own", ["tenant"])
    assert [(each.name, each.type_text, each.mask and each.mask.function_name) for each in table.columns] == [
        ("tenant", "string", None),
        ("card", "string", "sales.default.hide"),
        ("total", "decimal(18,2)", None),
    ]
    assert [each.columns for each in sandbox.admin.tables.list("sales", "default", omit_columns=True)] == [[]]

    function = sandbox.admin.functions.get("sales.default.own")
    assert function.routine_definition == "is_account_group_member(p_tenant)"
    assert [(each.name, each.type_text) for each in function.input_params.parameters] == [("p_tenant", "string")]


def test_a_table_deleted_by_rest_is_gone_from_sql(sandbox, run, orders):
    sandbox.admin.tables.delete("sales.default.orders")
    assert not sandbox.admin.tables.exists("sales.default.orders").table_exists
    assert run("SELECT * FROM sales.default.orders").status.error.message.startswith("[TABLE_OR_VIEW_NOT_FOUND]")
