"""The report, opened from its file in a real browser."""

import json
from contextlib import contextmanager
from datetime import datetime, timedelta

import pytest

from spark_analyzer_assets.warehouse.rows import insert
from tests.fleet import Fleet, run

END, DAY = datetime(2026, 6, 10, 9), timedelta(days=1)
HOSTILE = '정산 </script><img src=x onerror=alert()> <a href="https://x.test">&lt;b&gt;</a> {{ title }}'


@contextmanager
def opened(browser, file, width=1280):
    """Fails on any request, error or dialog."""
    page, mishaps = browser.new_page(viewport={"width": width, "height": 900}, offline=True), []
    page.on("request", lambda request: request.url == file.as_uri() or mishaps.append(request.url))
    page.on("console", lambda message: message.type == "error" and mishaps.append(message.text))
    page.on("pageerror", lambda error: mishaps.append(error.message))
    page.on("dialog", lambda dialog: (mishaps.append(dialog.message), dialog.dismiss()))
    try:
        page.goto(file.as_uri())
        yield page
    finally:
        page.close()
    assert mishaps == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def open_problem(page, *words):
    rows = page.locator("tr.problem")
    for word in words:
        rows = rows.filter(has_text=word)
    rows.click()
    return page.locator("tr.detail")


def evidence(detail):
    """Each bar's label and figure, from the top down. Plotly draws the labels from the bottom up."""
    labels = [label.strip() for label in reversed(texts(detail, ".evidence .ytick"))]
    return dict(zip(labels, texts(detail, ".bartext"), strict=True))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    mute = '[[mutes]]\njob = "hushed"\nreason = "being rewritten"\nuntil = 2100-01-01'
    fleet = Fleet(tmp_path_factory.mktemp("report"), f"[prices]\ncore_hour = 0.5\n{mute}")
    runs = [run("clicks", END - days * DAY, 3, owner="ads") for days in range(3)]
    runs += [run("mended", END - days * DAY, 10 if days == 3 else None, owner="ads") for days in range(4)]
    runs += [run("index", END, 20, owner="search", rule="gc_pressure"), run("hushed", END, 5)]
    runs += [run(HOSTILE, END, 1, owner=HOSTILE, subject=HOSTILE)]
    runs[-1]["findings"][0] |= {"url": "javascript:alert(1)", "message": HOSTILE, "advice": HOSTILE}
    runs[-3]["findings"][0]["evidence"] = json.dumps({"task_seconds": 60, "gc_seconds": None})
    fleet.record(runs)
    fleet.refresh()
    (problem_id,) = fleet.values("select problem_id from problems where job = 'clicks'")
    ticket = {"problem_id": problem_id, "state": "open", "attempted_at": END, "state_since": END, "dedup_keys": []}
    with fleet.deployment().warehouse.connect() as db:
        insert(db, "tickets", [ticket | {"issue_key": "DATA-7", "url": "https://jira.example.com/browse/DATA-7"}])
    fleet.refresh()
    return fleet.report()


@pytest.fixture(scope="module")
def shared_page(browser, report):
    with opened(browser, report) as page:
        yield page


@pytest.fixture
def page(shared_page):
    """Put back as it was when opened, which is seconds quicker than loading Plotly again."""
    shared_page.evaluate("byId('filters').reset(); view.sortBy = 'weekly'; view.descending = true; applyFilters()")
    return shared_page


def test_totals_count_what_is_open_and_charts_show_all_waste(page):
    assert texts(page, ".tile b") == ["30", "15", "3", "2", "1"]
    assert texts(page, "#legend-rule li") == ["disk_spill", "gc_pressure"]
    assert texts(page, "#legend-owner li") == ["search", "ads", "(unowned)", HOSTILE]
    assert page.evaluate("document.getElementById('by-owner').data[1].y") == [10, 3, 3, 3]
    for chart in ("#by-rule", "#by-owner"):
        assert page.locator(f"{chart} .point path").first.bounding_box()["width"] > 10
    assert "from 20 core-hours to 10 core-hours (-50%)" in page.inner_text("#savings")


def test_sorting_filters_and_search(page):
    assert texts(page, "td.job") == ["index", "clicks", "hushed", HOSTILE, "mended"]
    page.click("th.weekly button")
    assert texts(page, "td.weekly") == ["0", "1.00", "5.00", "9.00", "20"]
    page.click("th.job button")
    assert texts(page, "td.job")[:4] == ["clicks", "hushed", "index", "mended"]

    page.select_option("#owner", "ads")
    assert texts(page, "td.job") == ["clicks", "mended"]
    assert (texts(page, ".tile b")[0], texts(page, "#legend-owner li")) == ("9.00", ["ads"])
    page.select_option("#status", "fixed")
    assert texts(page, "td.job") == ["mended"]
    page.select_option("#rule", "gc_pressure")
    assert page.inner_text("#count") == "none match these filters"

    for name in ("owner", "status", "rule"):
        page.select_option(f"#{name}", "")
    for words, jobs in {"SPILL cli": ["clicks"], "data-7": ["clicks"], "정산": [HOSTILE]}.items():
        page.fill("#search", words)
        assert texts(page, "td.job") == jobs
    assert page.locator("#by-rule").is_visible()


def test_a_problem_opens_with_trend_advice_and_ticket(page):
    detail = open_problem(page, "clicks")
    assert "Use repartition(64)." in detail.locator(".advice").inner_text()
    assert detail.get_by_role("link", name="DATA-7").get_attribute("href") == "https://jira.example.com/browse/DATA-7"
    assert detail.locator(".trend").evaluate("chart => chart.data[0].y") == [0, 3, 3, 3]
    assert evidence(detail) == {"Limit": "1 GiB", "Measured": "2 GiB"}
    page.keyboard.press("Enter")
    assert detail.count() == 0

    assert "being rewritten" in open_problem(page, "hushed").inner_text()
    page.keyboard.press("Enter")
    # Its rule has a picture of its own, but a figure for it is missing.
    assert list(evidence(open_problem(page, "index"))) == ["Limit", "Measured"]


def test_hostile_names_stay_text(page):
    page.select_option("#owner", HOSTILE)
    detail = open_problem(page, "정산")
    assert detail.inner_text().count(HOSTILE) == 2
    assert texts(page, ".subject") == texts(page, "#legend-owner li") == [HOSTILE]

    page.select_option("#owner", "")
    open_problem(page, "정산")
    page.evaluate("Plotly.Fx.hover('by-owner', [{ curveNumber: 3, pointNumber: 3 }])")
    assert page.locator("#by-owner .hovertext .name").text_content() == HOSTILE[:40]
    assert page.locator("img, a").count() == 0


def test_real_logs_show_task_times_and_memory_also_on_a_phone(browser, fleet):
    fleet.add("hot_key_join", END, name="skewed", slower=50)
    fleet.add("roomy_executors", END, name="roomy", slower=50)
    fleet.analyse()
    with opened(browser, fleet.report(), width=390) as page:
        assert list(evidence(open_problem(page, "skewed", "partition_skew"))) == ["Shortest", "Median", "Longest"]
        page.keyboard.press("Enter")
        memory = evidence(open_problem(page, "roomy", "executor_memory_oversized"))
        assert (memory["Heap"], memory["Heap: reserved"], list(memory)[-1]) == ("6 GiB", "300 MiB", "Peak heap")
        assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_an_empty_warehouse(browser, fleet):
    with opened(browser, fleet.report()) as page:
        assert "No runs have been collected yet." in page.inner_text("header")
        assert (page.inner_text("#count"), texts(page, ".tile b")) == ("none found", ["0"] * 4)


def test_five_thousand_problems(browser, fleet):
    fleet.record(
        run(f"job{number}x", END - number % 7 * DAY, number + 1, owner=f"team{number % 40}") for number in range(5000)
    )
    fleet.refresh()
    with opened(browser, fleet.report()) as page:
        assert page.inner_text("#count").startswith("5,000;")
        assert (len(texts(page, "td.job")), texts(page, "#legend-owner li")[-1]) == (50, "33 others")
        page.click("#more")
        assert len(texts(page, "td.job")) == 250
        page.select_option("#owner", "team7")
        assert page.inner_text("#count").startswith("125;")
        page.fill("#search", "job47x")
        assert texts(page, "td.job") == ["job47x"]
