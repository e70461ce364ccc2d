import pytest

from tests.sandbox.sql_lakehouse import Lakehouse

START = [["1", "a"], ["2", "b"], ["3", "c"]]


@pytest.fixture
def lake():
    lake = Lakehouse()
    lake.run("CREATE TABLE t (id INT NOT NULL, v STRING)", "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    return lake


def contents(lake):
    return lake.rows("SELECT * FROM t ORDER BY id")


@pytest.mark.parametrize(
    ("statement", "counts", "rows"),
    [
        ("INSERT INTO t (v, ID) VALUES ('d', 4)", ["1", "1"], [*START, ["4", "d"]]),
        ("INSERT INTO TABLE t (id) (SELECT max(id) + 1 FROM t)", ["1", "1"], [*START, ["4", None]]),
        ("INSERT INTO t BY NAME SELECT 'd' AS v, 4 AS id", ["1", "1"], [*START, ["4", "d"]]),
        ("INSERT OVERWRITE t SELECT id, id FROM t WHERE id = 2", ["1", "1"], [["2", "2"]]),
        ("UPDATE t x SET x.v = upper(v), id = id * 10 WHERE x.id > 1", ["2"], [["1", "a"], ["20", "B"], ["30", "C"]]),
        ("DELETE FROM c.s.t WHERE c.s.t.id < (SELECT max(id) FROM t)", ["2"], [["3", "c"]]),
        ("DELETE FROM t", ["3"], []),
        (
            """MERGE INTO t USING (VALUES (1, 'x'), (2, NULL), (4, 'y')) AS s(id, v) ON t.id = s.id
            WHEN MATCHED AND s.v IS NULL THEN DELETE
            WHEN MATCHED THEN UPDATE SET *
            WHEN NOT MATCHED THEN INSERT *
            WHEN NOT MATCHED BY SOURCE THEN UPDATE SET v = 'gone'""",
            ["4", "2", "1", "1"],
            [["1", "x"], ["3", "gone"], ["4", "y"]],
        ),
        (
            """MERGE INTO t AS old USING (SELECT id + 2 AS id FROM t) new ON old.id = new.id
            WHEN NOT MATCHED AND id < 5 THEN INSERT (id) VALUES (id)
            WHEN NOT MATCHED BY SOURCE AND old.id = 1 THEN DELETE""",
            ["2", "0", "1", "1"],
            [["2", "b"], ["3", "c"], ["4", None]],
        ),
        (
            "MERGE INTO t a USING t ON a.id < t.id WHEN MATCHED THEN DELETE",
            ["2", "0", "2", "0"],
            [["3", "c"]],
        ),
    ],
)
def test_change(lake, statement, counts, rows):
    result = lake.run(statement)
    assert result.columns[0] == ("num_affected_rows", "bigint")
    assert result.rows == [counts]
    assert contents(lake) == rows


def test_truncate(lake):
    lake.run("TRUNCATE TABLE t")
    assert contents(lake) == []


def test_a_failed_statement_changes_nothing(lake):
    conditions = {
        "INSERT OVERWRITE t VALUES (9, 'z'), (NULL, 'z')": "DELTA_NOT_NULL_CONSTRAINT_VIOLATED",
        "INSERT INTO t VALUES (9)": "INSERT_COLUMN_ARITY_MISMATCH.NOT_ENOUGH_DATA_COLUMNS",
        "INSERT INTO t (id, id) VALUES (8, 9)": "COLUMN_ALREADY_EXISTS",
        "UPDATE t SET id = v": "CAST_INVALID_INPUT",
        "UPDATE t SET nope = 1": "UNRESOLVED_COLUMN",
        "UPDATE t SET v = 'z' FROM t u": "NOT_IMPLEMENTED",
        "DELETE FROM t LIMIT 1": "NOT_IMPLEMENTED",
        "DELETE FROM t@v1": "PARSE_SYNTAX_ERROR",
        "MERGE INTO t USING t s ON true WHEN NOT MATCHED THEN DELETE": "PARSE_SYNTAX_ERROR",
        "MERGE INTO t USING t s ON true WHEN MATCHED THEN UPDATE SET v = s.v": (
            "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE"
        ),
    }
    assert {statement: lake.condition(statement) for statement in conditions} == conditions
    assert contents(lake) == START


def test_thousands_of_rows(lake):
    values = ", ".join(f"({n}, 'tenant_{n}')" for n in range(5_000))
    assert lake.rows(f"INSERT OVERWRITE t VALUES {values}") == [["5000", "5000"]]
    assert lake.rows("SELECT count(DISTINCT v), max(id) FROM t") == [["5000", "4999"]]
