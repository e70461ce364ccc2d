from tests.report.estates import CROWD, declared, grant, report_on


def answers(matrix):
    return {
        (cell.passage.source, cell.passage.target) for cell in matrix.cells.values() if cell.passage.answer == "yes"
    }


def test_a_leak_inside_large_groups_is_found_although_its_tenants_have_no_rows_of_their_own(tmp_path):
    estate, ownership = declared(tmp_path, CROWD, ["prod"], TENANTS=99, ROSTER=0)
    leaks = {("t000", "t003"), ("t006", "t009"), ("t012", "t015"), ("t061", "t093")}
    for source, target in leaks:
        grant(estate, f"{target}_prod", f"{source}@example.com")
    (matrix,) = report_on(estate, ownership).tenant_matrices

    assert answers(matrix) == leaks
    assert any(cell.passage.answer == "yes" and cell.examined < cell.pairs for cell in matrix.cells.values())
    assert sum(cell.pairs for cell in matrix.cells.values()) == 99 * 98


def test_a_grant_to_everyone_opens_a_whole_column(tmp_path):
    estate, ownership = declared(tmp_path, CROWD, ["prod"], TENANTS=30, ROSTER=0)
    grant(estate, "t003_prod", "group:account users")
    (matrix,) = report_on(estate, ownership).tenant_matrices

    assert {target for _, target in answers(matrix)} == {"t003"}
    assert len(answers(matrix)) == len(matrix.groups) - 1
