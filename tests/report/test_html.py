"""The page, in a real browser."""

import re

import pytest

from tenancy.report import as_html
from tests.report.browser import Browser
from tests.report.estates import CROWD, EIGHT_TENANTS, declared, grant, proof, report_naming, report_on

GRANT = "SELECT, USE CATALOG, USE SCHEMA on catalog"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    with Browser.start(tmp_path_factory.mktemp("chromium")) as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    def show(report, **size):
        page = tmp_path / "report.html"
        page.write_text(as_html.render(report), encoding="utf-8")
        browser.open(page, **size)
        requested = {event["request"]["url"] for event in browser.events("Network.requestWillBeSent")}
        assert requested - {"data:,"} == {page.as_uri()}
        assert browser.events("Log.entryAdded") + browser.events("Runtime.exceptionThrown") == []
        assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return show


def ask(browser, source, target):
    browser.evaluate("document.querySelector('form').reset()")
    browser.type("[name=source]", source)
    browser.type("[name=target]", target)
    return browser.texts("output > *")


def test_eight_tenants_show_every_pair(browser, show, tmp_path):
    estate, ownership = declared(tmp_path, EIGHT_TENANTS)
    grant(estate, "stark_prod", "ann@acme.example")
    report = report_on(estate, ownership, proofs=(proof("denied", "leaked"),))
    show(report)

    assert browser.texts("#verdict strong") == ["Violation"]
    assert "abababababab, with uncommitted changes" in browser.texts("#scope dd")
    assert browser.texts(".route span") == ["ann@acme.example", f"{GRANT} stark_prod"]
    assert browser.texts(".grid thead th")[1:] == [
        f"{number}{name}"
        for number, name in enumerate(
            ["acme", "globex", "hooli", "initech", "medbank", "rows/wonka", "stark", "umbrella"], 1
        )
    ]
    assert browser.texts(".grid tbody tr:first-child td") == ["", "BGS", "R", "G", "MGS", "R", "OPEN", "G"]
    assert browser.texts("#environments .tag") == ["no", "no"]
    assert browser.texts("svg .violated title") == ["stark_prod: tenant stark"]
    assert browser.texts("#declared-crossings td")[:4] == [
        "ian@initech.example",
        "read",
        "acme in prod",
        "Support contract",
    ]
    assert browser.texts("#probes td") == ["prod", "prod", "acme", "1", "0", "1"]
    assert browser.evaluate("[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))")

    browser.click(".grid .declared button")
    assert browser.texts("output li") == ["ian@initech.example may read: Support contract"]
    assert ask(browser, "acme", "stark") == ["acme to stark: Yes.", f"ann@acme.example → {GRANT} stark_prod"]
    assert ask(browser, "acme", "nobody") == []
    assert 2 <= len(re.findall(rb"/Type /Page\b", browser.pdf())) <= 4
    show(report, width=390)


def test_five_hundred_tenants_stay_small_and_the_leak_stands_out(browser, show, tmp_path):
    estate, ownership = declared(tmp_path, CROWD, ["prod"], TENANTS=500, ROSTER=0)
    grant(estate, "t300_prod", "t451@example.com")
    page = show(report_on(estate, ownership))

    assert page.stat().st_size < 100_000
    assert browser.evaluate("document.documentElement.scrollHeight") < 4000
    assert browser.texts(".grid tbody th") == [
        "1t451 schema in teams",
        "2t300 own catalog",
        "3165 tenants rows in rows",
        "4164 tenants own catalog",
        "5164 tenants schema in teams",
        "65 tenants own catalog, own workspace",
    ]
    assert browser.texts(".grid .yes") == ["OPEN"]
    assert ask(browser, "t451", "t300")[0] == "t451 to t300: Yes."
    assert "164 of 26,732 pairs were examined" in ask(browser, "t003", "t006")[0]
    assert browser.texts("svg .violated title") == ["t300_prod: tenant t300"]
    assert "164 catalogs: t000_prod and 163 more" in browser.texts("svg .catalogs title")


def test_ten_thousand_roster_tenants_are_one_row(browser, show, tmp_path):
    page = show(report_on(*declared(tmp_path, CROWD, ["prod"], TENANTS=1, ROSTER=10_000)))
    assert page.stat().st_size < 200_000
    assert browser.texts(".grid tbody th") == ["110,000 tenants rows in rows", "2t000 own catalog"]
    assert "row filter: every table" in ask(browser, "rows/r9999", "rows/r17")[-1]


def test_names_stay_text_in_the_page_its_drawing_and_its_data(browser, show):
    name = """</script></title></text><img src=x onerror=alert(1)>"'><!--<script>{{7*7}}"""
    count = "document.querySelectorAll(':not(wbr)').length"
    show(report_naming("acme"))
    elements = browser.evaluate(count)
    show(report_naming(name))

    assert browser.evaluate(count) == elements
    assert browser.texts("h1") == [name]
    assert browser.texts("svg .workspaces title") == [f"{name}: shared in prod"]
    assert ask(browser, name, "globex") == [f"{name} to globex: Yes.", f"{name}@example.com → {GRANT} b"]
    assert browser.texts("img") == []
