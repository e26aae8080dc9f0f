"""The operator's page, in Chromium."""

from playwright.sync_api import expect

from tests.harness.watch.plant import MARKUP, pump_rows, watched

FAULTS = [("P1", "heat", 100, 104, 9), ("P2", "power", 150, 300, 9), (MARKUP, "flow", 296, 300, 9)]
expect.set_options(timeout=60_000)


def test_an_operator_sees_judges_and_exports(site, tmp_path, tab):
    rows = pump_rows(300, faults=FAULTS)
    with watched(site.pumps, tmp_path) as watch:
        tab.goto(watch.address)
        machines, incidents = tab.locator("#machines > li"), tab.locator("#incidents > li")
        expect(machines.locator(".pill")).to_have_text(["no rows"] * 3)
        watch.send([*rows.to_dict("records"), {"time": "noon", "pump": MARKUP + "?", "flow": 1}])
        expect(machines.locator(".name")).to_have_text([MARKUP, "P2", "P1"])
        expect(machines.locator(".pill")).to_have_text(["incident", "changed", "normal"])
        expect(tab.locator("#remarks")).to_contain_text(MARKUP)
        assert not tab.locator("img").count()

        first = incidents.filter(has_text="P1")
        first.get_by_role("button", name="Picture").click()
        expect(first.locator("svg.chart")).to_contain_text("heat")
        first.get_by_role("button", name="True").click()
        expect(first.get_by_role("button", name="True", pressed=True)).to_be_focused()
        incidents.filter(has_text="P2").get_by_role("button", name="False").click()
        tab.get_by_role("button", name="Accept").click()
        expect(tab.get_by_role("button", name="Accepted")).to_be_visible()
        with tab.expect_download() as download:
            tab.get_by_role("link", name="Export").click()
        lines = download.value.path().read_text().splitlines()
        assert lines[1] == "P1,2026-03-13 01:40:00,2026-03-13 01:49:00,fault"
        assert [line[:3] + line[-6:] for line in lines[2:]] == ["P2,ignore"]

        tab.get_by_role("button", name="P2", exact=True).click()
        expect(incidents).to_have_count(1)
        tab.get_by_role("searchbox").fill("p1")
        expect(machines).to_have_count(1)
        tab.set_viewport_size({"width": 360, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        assert tab.errors == []
        assert all(url.startswith(watch.address) for url in tab.requested)
    expect(tab.get_by_role("alert")).to_contain_text("out of date")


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
