import pytest

from prc.report.render import render
from tests.report.browser import Browser
from tests.report.runs import enlarged, hostile

TROUBLE = ("Runtime.exceptionThrown", "Log.entryAdded", "Page.javascriptDialogOpening")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def show(browser, tmp_path):
    def show(run, change=lambda page: page, **window):
        (tmp_path / "report.html").write_bytes(change(render(run, "html")))
        browser.open(tmp_path / "report.html", **window)

    return show


def test_the_grid_gives_each_fix_the_verdicts_that_are_known_of_it(backlog, browser, show):
    show(backlog)
    gates = browser.texts(".head .cells span")
    assert gates == [gate.replace("_", " ") for gate in backlog.candidate.contract.acceptance]
    marks = dict(zip(browser.texts("#fixes .badge"), browser.texts("summary .cells"), strict=True))
    assert marks["verified"] == "✓" * len(gates)
    assert marks["rejected"] == "".join("✕" if gate == "tests" else "·" for gate in gates)
    assert marks["uncertain"].strip("·") == "?"
    browser.click("details:not([open]) summary")
    assert "-import json" in browser.texts(".diff .removed")
    assert not browser.heard(*TROUBLE)


def test_filters_narrow_both_lists(backlog, browser, show):
    show(backlog)
    browser.click("#statuses .rejected")
    assert browser.texts(".list .badge") == ["rejected", "rejected"]
    browser.click("#statuses .rejected")
    browser.type("#search", "SHOP.py:5 up0")
    assert browser.texts(".list .what b") == ["UP025 at shop.py:5", "UP025"]
    browser.type("#search", " ")
    browser.value("rule = document.querySelector('#rule'); rule.value = 'E741'")
    browser.value("rule.dispatchEvent(new Event('input', {bubbles: true}))")
    assert browser.texts(".list .what b") == ["E741"]
    assert browser.texts(".list small") == [f"0 of {len(backlog.fixes)}", f"1 of {len(backlog.outcomes)}"]


def test_planted_markup_stays_text_and_nothing_is_fetched(backlog, browser, show, tmp_path):
    show(hostile(backlog, tmp_path / "run"))
    browser.click("details:not([open]) summary")
    for selector in ("title", "header", ".cards dt", "summary", ".diff .added", "#findings .what"):
        assert "<script>window.planted=1</script>" in browser.texts(selector)[0]
    assert browser.value("[window.planted, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert len(browser.heard("Network.requestWillBeSent")) == 1
    assert not browser.heard(*TROUBLE)


def test_the_policy_would_stop_a_script_that_got_through(backlog, browser, show):
    show(backlog, lambda page: page.replace(b"<body>", b"<body><script>window.planted=1</script>"))
    assert browser.value("window.planted") is None
    assert "Content Security Policy" in browser.heard("Log.entryAdded")[0]["entry"]["text"]


def test_both_themes_fit_a_narrow_window(backlog, browser, show, tmp_path):
    run, backgrounds = hostile(backlog, tmp_path / "run"), set()
    for theme in ("light", "dark"):
        show(run, width=360, theme=theme)
        assert browser.value("document.documentElement.scrollWidth") == 360
        backgrounds.add(browser.value("getComputedStyle(document.body).backgroundColor"))
    assert len(backgrounds) == 2


def test_5000_findings_are_drawn_a_page_at_a_time_and_all_are_searched(backlog, browser, show):
    show(enlarged(backlog, 5000))
    assert len(browser.texts(".row")) == 200
    browser.click("#findings .more")
    assert len(set(browser.texts("#findings .row"))) == 200
    browser.type("#search", "module_4999.py")
    assert browser.texts(".list small") == ["1 of 5,000", "1 of 5,000"]


def test_a_catalog_run_shows_its_fixes_and_the_checks_that_remain(hygiene, browser, show):
    run = hygiene({"a.py": ("1", 0o666)}, profile="prc/core-repository")
    show(run)
    assert browser.texts("#fixes .badge") == ["verified", "verified"]
    assert len(browser.texts(".checks dt")) == len(run.remaining) > 0
    assert browser.value("document.querySelector('#findings').hidden")
    assert not browser.heard(*TROUBLE)
