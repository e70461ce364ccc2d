"""Applying, failing, dying and colliding, against the sandbox's Databricks."""

import itertools
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
import requests

from tenancy.model.problems import Refused
from tenancy.operations.migrations.connection import Connection
from tests.migrations.seeding import Seeded, rollout_of, stack_of, write
from tests.model.declaring import tenant

T = "${catalog}.${gold}.t"
CREATE, INSERT = f"CREATE TABLE {T} (n INT NOT NULL);\n", f"INSERT INTO {T} VALUES (1);\n"
_numbers = itertools.count()


class Killed(BaseException):
    """Passes every handler, so that nothing is tidied up."""


class Tenants:
    """Fresh tenants with one series of files. Tests call them by position."""

    def __init__(self, sandbox, project, count, *files):
        self.sandbox, self.project = sandbox, project
        self.names = [f"t{next(_numbers)}" for _ in range(count)]
        self.declare(layers=["gold"])
        self.outputs = sandbox.deploy(self.stack)
        self.write(*files)

    def declare(self, **arguments):
        self.stack = stack_of(*(tenant(name, **arguments) for name in self.names))

    def write(self, *files):
        write(self.project, {f"tenants/{version}_x.sql": text for version, text in enumerate(files, 1)})

    def rollout(self, **options):
        return rollout_of(self.project, self.stack, self.outputs, **options)

    def apply(self, **options):
        return [(each.state, each.version) for each in self.rollout(**options).apply()]

    def rows(self, position=0):
        return int(self.sandbox.sql(f"SELECT count(*) FROM {self.names[position]}_prod.gold.t")[0][0])

    def functions(self, layer="gold"):
        place = {"catalog_name": f"{self.names[0]}_prod", "schema_name": layer}
        return list(self.sandbox.unity_catalog.pages("/functions", "functions", **place))


@pytest.fixture(scope="module")
def sandbox():
    with Seeded.start() as seeded:
        yield seeded


@pytest.fixture
def tenants(sandbox, tmp_path):
    yield lambda count, *files: Tenants(sandbox, tmp_path, count, *files)
    sandbox.control.set_faults()


def around_requests(intercept):
    """`intercept(request, send)` stands between the SDK and the sandbox."""
    send = requests.Session.send
    return mock.patch.object(
        requests.Session, "send", lambda self, request, **kw: intercept(request, lambda: send(self, request, **kw))
    )


def test_each_statement_costs_one_more_and_a_second_run_costs_none(tenants, sandbox):
    some = tenants(1, CREATE + INSERT, INSERT)
    sandbox.control.statements(reset=True)
    assert some.apply() == [("current", 2)]
    is_bookkeeping = ["tenancy_migrations_" in text for text in sandbox.control.statements(reset=True)]
    assert is_bookkeeping == [True, False, True, False, True, False, True]
    assert some.apply() == [("current", 2)]
    assert sandbox.control.statements() == []
    assert some.rows() == 2
    assert [(f["name"], f["owner"]) for f in some.functions()] == [("tenancy_migrations_4", sandbox.admin_group)]


def test_one_failure_harms_no_other_tenant_and_resumes_where_it_stopped(tenants, sandbox):
    some = tenants(3, f"{CREATE}{INSERT}CREATE TABLE {T}2 (n INT);")
    sandbox.sql(f"CREATE TABLE {some.names[1]}_prod.gold.t2 (n INT)")
    first, failed, third = some.rollout(parallel=1).apply()
    assert (first.state, failed.state, third.state) == ("current", "failed", "current")
    assert failed.detail.startswith("migrations/tenants/1_x.sql:3: [TABLE_OR_VIEW_ALREADY_EXISTS]")
    sandbox.sql(f"DROP TABLE {some.names[1]}_prod.gold.t2")
    assert some.apply() == [("current", 1)] * 3
    assert some.rows(1) == 1


def test_a_failed_canary_holds_the_others_back_and_only_its_remaining_statements_may_change(tenants):
    some = tenants(2, f"{CREATE}INSERT INTO {T} VALUES (NULL);")
    assert some.apply(canaries=some.names[1:]) == [("failed", 0), ("held back", 0)]
    assert some.functions() == []
    some.write(CREATE.replace("NOT NULL", "") + INSERT)
    with pytest.raises(Refused, match="it has changed up to statement 1, which has run"):
        some.apply()
    some.write(CREATE + INSERT)
    assert some.apply(canaries=some.names[1:]) == [("current", 1)] * 2


def test_an_edited_or_missing_applied_file_stops_everything(tenants):
    some = tenants(1, CREATE, INSERT)
    some.apply()
    some.write(CREATE.replace("INT", "BIGINT"), INSERT, INSERT)
    with pytest.raises(Refused, match=rf"1_x.sql: it has changed since it was applied \(in {some.names[0]}\)"):
        some.apply()
    assert some.rows() == 1
    some.write(CREATE)
    for version in (2, 3):
        (some.project / f"migrations/tenants/{version}_x.sql").unlink()
    with pytest.raises(Refused, match=r"2_x\.sql: it is missing, but has been applied"):
        some.apply()


def test_killed_after_any_request_it_resumes_and_runs_each_statement_once(tenants, sandbox):
    seen = set()
    for fatal in itertools.count(1):
        some, writes = tenants(1, CREATE.replace("TABLE", "TABLE IF NOT EXISTS") + INSERT), itertools.count(1)

        def die(request, send, writes=writes, fatal=fatal):
            response = send()
            if request.method != "GET" and next(writes) == fatal:
                raise Killed
            return response

        dying = some.rollout()
        try:
            with around_requests(die):
                dying.apply()
            break
        except Killed:
            (standing,) = some.rollout().survey()
        if standing.state == "locked":
            assert f"tenancy migrate unlock {dying.run} -s prod" in standing.detail
            assert some.apply() == [("locked", standing.version)]
            (standing,) = some.rollout().unlock(dying.run)
        if standing.state == "in doubt":
            assert standing.detail.startswith("migrations/tenants/1_x.sql:2 was sent")
            assert some.apply() == [("in doubt", 0)]
            seen.add(ran := some.rows() == 1)
            some.rollout().resolve(some.names, ran=ran)
        assert (some.apply(), some.rows()) == ([("current", 1)], 1)
        assert sandbox.unity_catalog.get(f"/tables/{some.names[0]}_prod.gold.t")["owner"] == sandbox.admin_group
    assert (fatal, seen) == (12, {True, False})


def test_a_dropped_connection_does_not_repeat_the_statement(tenants):
    some, dropped = tenants(1, CREATE + INSERT), []

    def drop_the_answer(request, send):
        body = request.body.getvalue().decode() if hasattr(request.body, "getvalue") else str(request.body)
        response = send()
        if "INSERT" in body and not dropped:
            dropped.append(request)
            raise requests.ConnectionError("reset by peer")
        return response

    with around_requests(drop_the_answer):
        assert some.apply() == [("in doubt", 0)]
    assert some.rows() == 1


def test_throttling_and_pending_statements_change_nothing(tenants, sandbox):
    some = tenants(1, CREATE + INSERT)
    sandbox.control.set_faults(pending_polls=1, page_size=1, failures=[{"body": "INSERT", "status": 429}])
    assert (some.apply(), some.rows()) == ([("current", 1)], 1)


def test_a_target_that_cannot_be_read_is_left_alone(tenants, sandbox):
    some = tenants(2, CREATE)
    sandbox.control.set_faults(failures=[{"method": "GET", "path": "/functions"}])
    assert some.apply(parallel=1) == [("unreachable", None), ("current", 1)]


def test_runs_that_race_apply_each_statement_once(tenants, sandbox):
    some = tenants(4, CREATE + INSERT)
    sandbox.control.set_faults(statement_latency_seconds=0.02)
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda rollout: rollout.apply(), [some.rollout() for _ in range(3)]))
    assert sorted(each.target.name for run in runs for each in run if each.applied) == sorted(some.names)
    assert {each.state for run in runs for each in run} <= {"current", "locked"}
    assert [some.rows(position) for position in range(4)] == [1] * 4


def test_a_run_that_read_the_history_long_ago_changes_nothing(tenants):
    some = tenants(1, CREATE + INSERT)
    late = some.rollout()
    surveyed = late.survey()
    some.apply()
    with mock.patch.object(late, "survey", return_value=surveyed):
        (standing,) = late.apply()
    assert (standing.state, standing.applied, some.rows(), len(some.functions())) == ("current", (), 1, 1)


def test_a_run_that_was_unlocked_alive_starts_no_further_statement(tenants):
    some = tenants(1, CREATE + INSERT)
    slow = some.rollout()
    with mock.patch.object(Connection, "hand_over", side_effect=lambda *_: some.rollout().unlock(slow.run)):
        (standing,) = slow.apply()
    assert (standing.state, some.rows()) == ("in doubt", 0)


def test_stopping_records_the_running_statement_and_frees_the_lease(tenants):
    some = tenants(2, CREATE + INSERT)
    rollout = some.rollout(parallel=1)
    with mock.patch.object(Connection, "hand_over", side_effect=lambda *_: rollout.stopping.set()):
        assert [(s.state, s.detail) for s in rollout.apply()] == [
            ("pending", "It resumes at migrations/tenants/1_x.sql:2."),
            ("pending", ""),
        ]
    assert (some.apply(), some.rows()) == ([("current", 1)] * 2, 1)


def test_a_history_of_a_later_format_is_left_alone(tenants, sandbox):
    some = tenants(1, CREATE)
    name = f"{some.names[0]}_prod.gold.tenancy_migrations_1"
    sandbox.sql(f"""CREATE FUNCTION {name}() RETURN '{{"format": 2}}'""")
    sandbox.sql(f"ALTER FUNCTION {name} OWNER TO {sandbox.admin_group}")
    (standing,) = some.rollout().apply()
    assert (standing.state, standing.detail) == ("failed", f"{name} has format 2, not 1. Upgrade tenancy.")


def test_the_history_follows_a_change_of_layers(tenants, sandbox):
    some = tenants(1, CREATE + INSERT)
    some.apply()
    sandbox.create("schemas", f"{some.names[0]}_prod.platinum")
    some.declare(layers=["gold", "platinum"])
    assert (some.apply(), some.rows()) == ([("current", 1)], 1)
    assert (len(some.functions()), len(some.functions("platinum"))) == (0, 1)


def test_only_what_is_locked_or_in_doubt_can_be_unlocked_or_resolved(tenants):
    some = tenants(1, CREATE)
    with pytest.raises(Refused, match="it holds no lease"):
        some.rollout().unlock("0badcafe")
    with pytest.raises(Refused, match="it is pending, not in doubt"):
        some.rollout().resolve(some.names, ran=True)
    with pytest.raises(Refused, match="--canary: 'nobody' is not among those migrated"):
        some.rollout(canaries=["nobody"])
