"""The operator's page, in Chromium."""

import re
import threading

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from sensorbench.harness.watch.views import Views
from tests.harness.watch.plant import MARKUP, pump_rows, train, watched

FAULTS = [("P1", "heat", 100, 400, 3.5), ("P2", "heat", 150, 400, 15), (MARKUP, "flow", 20, 24, 9)]
ROWS = pump_rows(400, faults=[*FAULTS, (MARKUP, "power", 330, 400, 30)])
SMALL_TARGETS = """[...document.querySelectorAll("a, button, input, select")].filter((each) => {
    const { width, height } = each.getBoundingClientRect();
    return width && Math.min(width, height) < 43.5;
}).map((each) => each.outerHTML)"""
expect.set_options(timeout=30_000)


@pytest.fixture(params=[1280, 360])
def screen(request, tab):
    """A tab of either width, whose page must fit, stay at home and raise no error."""
    tab.set_viewport_size({"width": request.param, "height": 800})

    def check():
        assert tab.evaluate("document.documentElement.scrollWidth") <= request.param
        assert request.param > 1000 or tab.evaluate(SMALL_TARGETS) == []
        assert not tab.locator("img").count()
        assert tab.errors == []
        assert len({url.split("/")[2] for url in tab.requested if "//" in url}) == 1

    tab.check = check
    return tab


def refresh(tab):
    tab.evaluate("view.chartedAt = 0; refresh()")


def test_the_fleet_at_a_glance(site, tmp_path, screen):
    tab, cards, incidents = screen, *map(screen.locator, ("#machines > li", "#incidents > li"))
    with watched(site.pumps, tmp_path, silence_seconds=1) as watch:
        watch.send([*ROWS[:900].to_dict("records"), {"time": "noon", "pump": MARKUP + "?"}])
        tab.goto(watch.address)
        expect(cards.locator(".name")).to_have_text(["P2", "P1", MARKUP])
        expect(cards.first).to_contain_text(re.compile(r"level 2heat 3[45]\S*, expected (20|19.9)"))
        expect(cards.first).to_contain_text(re.compile("since 2026-03-13 02:30:00.*silent for"))
        expect(cards.locator(".trend path")).to_have_count(3)
        expect(incidents.locator("b")).to_have_text(["P2", "P1", MARKUP])
        tab.check()

        # A new incident waits while the pointer is in the list, so the mark lands where it aims.
        (true := incidents.nth(1).get_by_role("button", name="True")).hover()
        watch.send(ROWS[900:])
        refresh(tab)
        expect(tab.get_by_role("button", name="Show 1 new")).to_be_visible()
        tab.mouse.down()
        tab.mouse.up()
        expect(true).to_have_attribute("aria-pressed", "true")
        expect(true).to_be_focused()
        assert [each["unit"] for each in watch.get("/incidents?mark=true")] == ["P1"]
        tab.get_by_role("button", name="Show 1 new").click()
        expect(incidents.locator("b")).to_have_text([MARKUP, "P2", "P1", MARKUP])
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Export").click()
        lines = download.value.path().read_text().splitlines()
        assert re.fullmatch(r"P1,2026-03-13 01:4\d:00,2026-03-13 06:39:00,fault", lines[1])

        tab.get_by_role("searchbox").fill("p")
        tab.locator("[name=mark]").select_option("unmarked")
        tab.reload()
        expect(cards).to_have_count(2)
        expect(incidents.locator("b")).to_have_text(["P2"])
        tab.check()


def test_an_operator_follows_a_notice_and_acts(watch, webhook, screen):
    tab, rows = screen, pump_rows(700, pumps=["P1"])
    rows.loc[100:, "heat"] += 8 + np.arange(600) / 300
    watch.send(rows[:600])
    webhook.titles(1)
    tab.goto(webhook.notices[0]["message"].rpartition("Page: ")[2])
    expect(tab.locator("svg.chart")).to_contain_text("heat")
    expect(tab.locator("#growth")).to_contain_text(
        re.compile(r"rising by about 0\.[12]\d* an hour")
    )
    tab.check()

    (zoom := tab.get_by_role("button", name="Zoom in")).click()
    drawn, scrolled = tab.locator("svg.chart").inner_html(), tab.evaluate("scrollY")
    watch.send(rows[600:650])
    refresh(tab)
    expect(tab.locator("#chart-key")).to_contain_text("stands still")
    expect(zoom).to_be_focused()
    assert (tab.locator("svg.chart").inner_html(), tab.evaluate("scrollY")) == (drawn, scrolled)
    tab.locator("#sensor").select_option("flow")
    expect(tab.locator("svg.chart")).to_contain_text("flow")

    tab.locator("#facts").get_by_role("button", name="Acknowledge").click()
    tab.get_by_label("Kind of fault").fill(MARKUP)
    tab.get_by_role("button", name="Save as true").click()
    expect(tab.locator("#incidents")).to_contain_text(MARKUP)
    tab.get_by_role("button", name="Shelve").click()
    tab.get_by_label("What was repaired").fill("new fan")
    tab.get_by_role("button", name="Log a repair").click()
    expect(tab.locator("#past")).to_contain_text(re.compile("Shelved.*heat.*Repairs.*new fan"))
    watch.send(rows[650:])
    tab.get_by_role("button", name="Accept this change").click()
    [incident] = watch.get("/incidents")
    assert [incident[name] for name in ("open", "acknowledged", "kind")] == [True, True, MARKUP]
    tab.get_by_role("button", name="Accept it as normal").click()
    expect(tab.get_by_role("button", name="Take back")).to_be_visible()
    tab.check()

    tab.locator("#facts").get_by_role("link", name="P1").click()
    expect(tab.locator("svg.chart")).to_contain_text("repair")
    expect(tab.locator("#facts")).to_contain_text("a change is accepted")
    tab.check()


def test_a_hung_watch_and_a_failed_save_are_in_sight(watch, tab, monkeypatch):
    tab.set_viewport_size({"width": 360, "height": 500})
    tab.add_init_script("const usual = AbortSignal.timeout.bind(AbortSignal); var most = 1e9;"
        "AbortSignal.timeout = (patience) => usual(Math.min(patience, most))")  # fmt: skip
    watch.send(ROWS[:900])
    tab.goto(watch.address)
    true, alerts = tab.get_by_role("button", name="True").last, tab.get_by_role("alert")
    true.focus()
    tab.route("**/mark?", lambda route: route.fulfill(status=503, json={"error": "Disk full."}))
    true.press("Enter")
    expect(alerts.get_by_text("That was not saved. Disk full.")).to_be_in_viewport()
    is_freed = threading.Event()
    monkeypatch.setattr(Views, "machines", lambda _: is_freed.wait(60) and [])
    tab.evaluate("most = 300; void refresh()")
    expect(alerts.get_by_text("out of date")).to_be_in_viewport()
    is_freed.set()


def test_epoch_times_are_dates_of_one_named_clock_in_lists_and_charts(site, tmp_path, browser):
    def in_epoch(rows):
        return rows.assign(time=pd.to_datetime(rows["time"]).astype("datetime64[s]").astype(int))

    train("epoch", in_epoch(pump_rows(500, seed=0, first=-500, pumps=["P2"])))
    with (
        watched("epoch", tmp_path) as watch,
        browser.new_page(timezone_id="Asia/Tokyo") as tab,
    ):
        watch.send(in_epoch(ROWS[ROWS["pump"] == "P2"]))
        tab.goto(f"{watch.address}/?incident=1")
        expect(tab.locator("#incidents")).to_contain_text("since 2026-03-13 11:30:00")
        expect(tab.locator("#chart-key")).to_contain_text("Times are in Asia/Tokyo.")
        tab.locator(".canvas").press("ArrowRight")
        expect(tab.locator(".tip")).to_contain_text("2026-03-13 09:00")


def test_another_site_in_the_browser_gets_nothing(watch, webhook, tab):
    tab.goto(webhook.url)  # any page of another origin will do
    outcomes = tab.evaluate(
        """async ([address, rows]) => Promise.all([
            fetch(`${address}/incidents`),
            fetch(`${address}/rows`, {method: "POST", mode: "no-cors", body: rows}),
            fetch(`${address}/rows`, {
                method: "POST", body: rows, headers: {"Content-Type": "application/json"}}),
        ].map((answer) => answer.then((each) => each.text(), () => "")))""",
        [watch.address, pump_rows(1).to_json(orient="records")],
    )
    assert outcomes == ["", "", ""]
    assert watch.send([]) == {}
