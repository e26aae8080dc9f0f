import re
import shlex
import shutil
import subprocess
from contextlib import chdir
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

from sensorbench.harness.evidence import Confusion
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.figures import chart_files
from sensorbench.harness.report.page.html import to_html
from tests.harness.helpers import plant_rows
from tests.harness.report.samples import MARKUP, attacked, judge, made_up
from tests.harness.stores import run

PHONE = {"width": 390, "height": 800}


def opened(tab, path):
    tab.goto(path.as_uri())
    yield tab
    assert tab.errors == []
    assert all(url.startswith(path.parent.as_uri()) and ".html" in url for url in tab.requested)


@pytest.fixture
def page(tab, history):
    yield from opened(tab, history.folder / "results/leaderboard.html")


@pytest.fixture
def crowded(tab, tmp_path):
    """A page with wide tables, a diagram of ranks and a confusion matrix of many classes."""
    models = [f"a-model-with-a-long-name-{n}" for n in range(9)]
    pairs = [made_up(f"data-{d}", m, n / 10) for d in range(12) for n, m in enumerate(models)]
    classes = tuple(f"a long class name {n}" for n in range(40))
    many = Confusion(classes, tuple(map(tuple, (1000 * np.eye(40, dtype=int) + 1).tolist())))
    pairs[8] = pairs[8][0], replace(pairs[8][1], confusion=many)
    html = to_html(*judge(*pairs))
    # The sections of the other datasets are alike, and would only take time to print.
    html = re.sub(
        r'<section class="card dataset" id="dataset-(?!1").*?</section>', "", html, flags=re.S
    )
    (tmp_path / "crowded.html").write_text(html)
    yield from opened(tab, tmp_path / "crowded.html")


def test_the_first_screen_gives_the_verdict_and_a_command_that_works(page, history, tmp_path):
    best, second, *_ = (entry.result for entry in history.second.by_dataset()["plant"])
    row = page.locator(".decision", has=page.get_by_role("link", name="plant", exact=True))
    assert row.locator(".headline").inner_text() == f"{best.model} is the best, but not proven"
    for words in (
        f"It caught {8 * best.metrics['faults_caught']:.0f} of 8 faults",
        f"{best.metrics['false_alarm_rate']:.1%} of normal rows were in alarm; you asked for 1%",
        f"Quality {best.quality:.3f}",
        "over z-score",
        f"z-score is {best.quality - second.quality:.3f} behind",
        "usual relations (PCA, L2 norm)",
        "Registered as models:/plant@champion, version 1",
        "1 failed",
    ):
        assert words in row.inner_text()
    assert row.bounding_box()["y"] < 300
    assert "VUS" not in "".join(page.locator(".summary").all_inner_texts())
    assert re.fullmatch(r"20\d\d-\d\d-\d\d \d\d:\d\d UTC", page.locator("time").inner_text())

    new = tmp_path / "new.csv"
    plant_rows(200, 9).assign(level=lambda rows: rows.level + 20 * (rows.index > 99)).to_csv(
        new, index=False
    )
    _, *words = shlex.split(row.locator("pre").inner_text().splitlines()[0])
    words = [new if word == "new.csv" else word for word in words]
    with chdir(history.folder):
        found = run(*words, "--pictures", tmp_path / "new.html").table()
    assert [100, "level"] in found[["start", "cause"]].values.tolist()
    tab = page.context.browser.new_page()
    tab.goto((tmp_path / "new.html").as_uri())
    assert tab.locator(".choices small").all_inner_texts() == [f"row {n}" for n in found.start]
    tab.get_by_text("row 100").first.click()
    assert "level" in tab.locator(".chosen svg").first.text_content()
    tab.close()


def test_a_table_sorts_both_ways_and_guessing_and_failures_stay_last(page, history):
    *results, guess, failure = [entry.result for entry in history.second.by_dataset()["plant"]]

    def order(table, heading):
        page.locator(f"#dataset-1 table.{table}").get_by_role("button", name=heading).click()
        return page.locator(f"#dataset-1 table.{table} tbody th .name").all_inner_texts()

    names, last = [result.model for result in results], [guess.model, failure.model]
    assert order("results", "Quality") == names[::-1] + last
    assert order("results", "Quality") == names + last
    for _ in range(2):
        assert order("results", "False calls")[-2:] == last
    assert order("results", "Model") == sorted(names) + last
    table = page.locator("#dataset-1 table.results")
    assert failure.reason in table.inner_text()
    assert "guessing" in table.locator("tr", has_text="random").locator("th").inner_text()
    page.locator("#dataset-1").get_by_text("More measures").click()
    by_size = [r.model for r in sorted(results, key=lambda r: r.metrics["model_bytes"])]
    assert order("measures", "Size") == [*by_size, guess.model]
    assert order("measures", "Size") == [*by_size[::-1], guess.model]


def test_a_dataset_has_all_its_figures(page):
    assert page.locator("#dataset-1 h4").all_inner_texts() == [
        "Choose a budget of false calls",
        "Faults and false incidents of pca-median",
        "Score over time",
        "Quality against time",
        "Quality against size",
        "Sensors behind the alarms of pca-median",
        "Confusion matrix of pca-median",
        "Recall at a fixed, lower threshold",
        "Alarms by kind of attack or fault",
    ]
    score = page.locator("#dataset-1 path.score").first.bounding_box()
    event = page.locator("#dataset-1 rect.event").first.bounding_box()
    assert (event["x"] - score["x"]) / score["width"] == pytest.approx(100 / 1600, abs=0.005)
    assert score["y"] == pytest.approx(event["y"] + 5, abs=3)  # the peak reaches the top


def across(page, chart, share):
    """Move the mouse to a share of a chart's width, and return the lines of its tip."""
    chart.scroll_into_view_if_needed()
    box = chart.locator("rect.grid").first.bounding_box()
    page.mouse.move(box["x"] + share * box["width"], box["y"] + 20)
    return chart.locator(".tip").inner_text().splitlines()


def test_a_chart_answers_hover_zoom_and_the_keyboard(page):
    chart = page.locator("#dataset-1 .time-chart")
    time, score, alarm, *_ = across(page, chart, 104 / 1600)
    assert time in ("00:01:43", "00:01:44") and alarm == "in alarm, during a fault"
    assert float(score.split()[1]) > 1
    across(page, chart, 0.25)
    page.mouse.down()
    across(page, chart, 0.5)
    page.mouse.up()
    assert across(page, chart, 0.5)[0] in ("00:09:58", "00:09:59", "00:10:00")
    page.keyboard.press("Escape")
    for key in ("ArrowRight", "ArrowRight"):
        page.keyboard.press(key)
    assert chart.locator(".tip b").inner_text() == "00:00:01"
    chart.get_by_role("button", name="Zoom in").click()
    assert across(page, chart, 0.001)[0].startswith("00:06:4")


def test_each_recording_has_its_own_clock(tab, history, tmp_path):
    best = history.second.winners["plant"]
    evidence = history.second.evidence[best.run_id]
    times = [*(1.7e9 + np.arange(500.0)), *(1.6e9 + np.arange(500.0))]
    trace = replace(evidence.trace, recordings=(("may", 0), ("june", 800)), times=tuple(times))
    (tmp_path / "two.html").write_text(
        to_html(*judge((best.result, replace(evidence, trace=trace))))
    )
    tab.goto((tmp_path / "two.html").as_uri())
    chart = tab.locator(".time-chart")
    assert across(tab, chart, 0.75)[0].startswith("june, 2020-09-13 12:30:")
    tab.mouse.down()
    tab.mouse.up()
    assert tab.get_by_label("Recording").input_value() == "1"
    assert {"12:30", "2020-09-13"} <= set(chart.locator("text").all_text_contents())


@pytest.mark.parametrize("size", [{"width": 1300, "height": 900}, PHONE])
def test_choosing_a_fault_shows_its_sensors_against_what_was_expected(page, size):
    page.set_viewport_size(size)
    line = page.locator("#dataset-1 .episodes tr", has_text="Fault 3")
    assert line.locator("td").all_inner_texts()[:5] == [
        "caught",
        "plant",
        "00:08:20",
        "29 s",
        "at once",
    ]
    line.get_by_role("link").click()
    chosen = page.locator("#gallery-1 .chosen")
    assert chosen.locator("h3").inner_text() == "Fault 3 caught"
    time, *lines = across(page, chosen.locator(".time-chart"), 0.6)
    words = next(each for each in lines if each.startswith("level: ")).replace(
        "\N{MINUS SIGN}", "-"
    )
    reading, low, high = map(float, re.findall(r"-?[\d.]+", words))
    truth = attacked().units[0].test[0].rows.level[int(time[3:5]) * 60 + int(time[6:])]
    assert reading == pytest.approx(truth, abs=1e-5) and low < truth - 12 < high < reading
    page.keyboard.press("ArrowDown")
    assert chosen.locator("h3").inner_text().startswith("Fault 4")
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert MARKUP in page.locator("#gallery-2").inner_text() and page.locator("img").count() == 0


def test_any_sensor_can_be_added_and_the_address_and_the_file_say_which_picture(page):
    page.get_by_role("link", name="Fault 1").first.click()
    gallery = page.locator("#gallery-1")
    gallery.get_by_text("Fault 3").click()
    gallery.get_by_label("Add a sensor").select_option("power")
    page.reload()
    assert gallery.locator(".chosen h3").inner_text() == "Fault 3 caught"
    time, *lines = across(page, gallery.locator(".time-chart"), 0.6)
    words = next(each for each in lines if each.startswith("power: about "))
    truth = attacked().units[0].test[0].rows.power[int(time[3:5]) * 60 + int(time[6:])]
    assert float(words.split()[-1].replace("\N{MINUS SIGN}", "-")) == pytest.approx(truth, abs=0.02)
    with page.expect_download() as saved:
        gallery.get_by_role("button", name="Save as SVG").click()
    assert saved.value.suggested_filename == "fault-3-pca-median-on-plant.svg"
    assert "Fault 3, pca-median on plant" in saved.value.path().read_text()


def test_a_copied_table_has_a_line_for_each_row_and_a_figure_in_each_cell(page, history):
    copied = page.locator("#dataset-1 table.results").evaluate(
        """table => {
            getSelection().selectAllChildren(table);
            const clipboardData = new DataTransfer();
            dispatchEvent(new ClipboardEvent("copy", { clipboardData }));
            return clipboardData.getData("text/plain");
        }"""
    )
    header, *rows = (line.split("\t") for line in copied.splitlines())
    *results, guess, failure = [entry.result for entry in history.second.by_dataset()["plant"]]
    names = [result.model for result in results]
    assert [row[0] for row in rows] == [*names, "random (guessing)", f"'{failure.model}"]
    qualities = [float(row[header.index("Quality (VUS-PR)")]) for row in rows[:-1]]
    assert qualities == [round(result.quality, 3) for result in (*results, guess)]
    assert "--latex" in page.inner_text("main") and "leaderboard.csv" in page.inner_text("main")


def test_each_heading_of_a_measure_is_explained_below_its_table(page):
    unexplained = page.locator("table:is(.results, .measures)").evaluate_all(
        """tables => tables.flatMap(table => {
            const terms = [...table.parentElement.nextElementSibling.querySelectorAll("dfn")];
            const headings = [...table.querySelectorAll("thead button")].slice(1);
            return headings.map(each => each.textContent).filter(
                heading => !terms.some(term => term.textContent === heading));
        })"""
    )
    assert unexplained == []


def test_no_words_of_an_exported_chart_overlap_and_it_names_its_models(tab, history):
    models = [f"model-with-a-name-{n}" for n in range(16)]
    pairs = [
        (replace(result, metrics=result.metrics | {"fit_seconds": 1 + n % 3}), evidence)
        for n, model in enumerate(models)
        for result, evidence in [made_up("crowd", model, 0.9 + n / 1000)]
    ]
    files = chart_files(judge(*pairs)[1]) | chart_files(contests(history.second))
    for name, content in files.items():
        tab.set_content(content.decode())
        boxes = tab.locator("text:not([transform])").evaluate_all(
            "all => all.map(each => each.getBoundingClientRect().toJSON())"
        )
        edge = tab.locator("svg").first.bounding_box()
        assert max(box["right"] for box in boxes) <= edge["x"] + edge["width"], name
        for a, b in combinations(boxes, 2):
            across = min(a["right"], b["right"]) - max(a["left"], b["left"])
            assert across <= 0 or min(a["bottom"], b["bottom"]) - max(a["top"], b["top"]) < 2, name
    for kind in ("time", "quality"):
        text = files[f"charts/crowd.{kind}.svg"].decode()
        assert all(
            f"{words}</text>" in text for words in (*models, "Quality (Macro F1)", "on crowd")
        )


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_a_long_table_has_its_headings_on_each_sheet(page, tmp_path):
    page.locator("#dataset-1 .episodes tbody").evaluate(
        "body => body.innerHTML = body.innerHTML.replaceAll('Fault ', 'Long ').repeat(15)"
    )
    page.pdf(path=tmp_path / "a4.pdf", prefer_css_page_size=True)
    sheets = subprocess.check_output(["pdftotext", tmp_path / "a4.pdf", "-"], text=True).split("\f")
    headed = ["Lasted" in sheet for sheet in sheets if "Long 1" in sheet]
    assert len(headed) > 2 and all(headed)


def test_names_stay_text(page):
    assert page.locator("img").count() == 0
    assert page.locator("script").count() == 1
    assert page.get_by_role("link", name=MARKUP, exact=True).count() == 1
    assert page.get_by_role("button", name=MARKUP, exact=True).count() == 2  # dataset and kind


def test_every_chart_is_a_file_and_keeps_its_colours_when_copied(page, history):
    files = list((history.folder / "results/charts").iterdir())
    texts = [path.read_text() for path in files]
    drawn = page.locator("svg.chart").evaluate_all("charts => charts.map(each => each.outerHTML)")
    assert len(files) == len(drawn) + 2  # two score charts, which each show two models
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save as SVG").first.click()
    for text in [*texts, *drawn, saved.value.path().read_text()]:
        assert "var(" not in text
        for shape in ElementTree.fromstring(text).iter():
            if re.search("(rect|path|circle|text|line)$", shape.tag):
                assert {"fill", "stroke"} & set(shape.attrib)


def assert_fits(page, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.wait_for_function(
        """width => [...document.querySelectorAll("svg.chart")].every(
            chart => chart.getBoundingClientRect().right < width)""",
        arg=width,
    )
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_on_a_phone_names_and_headings_stay_in_view_and_no_chart_is_cut(page):
    for width in (1100, 800, 390):
        assert_fits(page, width)
    table = page.locator("#dataset-1 table.results")
    name = table.locator("tbody th").first
    before = name.bounding_box()["x"]
    assert table.evaluate(
        "t => { t.parentElement.scrollLeft = 1e4; return t.parentElement.scrollLeft }"
    )
    assert name.bounding_box()["x"] == before
    assert all(page.get_by_text(words).first.is_visible() for words in ("Real data", "Quality"))


def test_wide_diagrams_are_drawn_again_for_a_phone_and_not_shrunk(crowded):
    assert_fits(crowded, 390)
    charts = crowded.locator("svg.chart:visible")
    scales = charts.evaluate_all("all => all.map(c => c.clientWidth / c.viewBox.baseVal.width)")
    assert min(scales) > 0.99
    assert crowded.get_by_role("img", name="Critical-difference diagram").is_visible()


@pytest.mark.skipif(not shutil.which("pdftohtml"), reason="needs Poppler's pdftohtml")
@pytest.mark.parametrize("name", ["page", "crowded", "pictures"])
def test_on_a4_no_text_is_under_eight_points_or_beyond_the_edge(name, request, tmp_path):
    page = request.getfixturevalue("page" if name == "pictures" else name)
    if name == "pictures":
        page.get_by_role("link", name="Fault 1").first.click()
        page.locator(".chosen svg").first.wait_for()
    page.pdf(path=tmp_path / "a4.pdf", prefer_css_page_size=True)
    words = ["pdftohtml", "-xml", "-zoom", "3", "-stdout", "-i", tmp_path / "a4.pdf"]
    paper = ElementTree.fromstring(subprocess.check_output(words))
    assert min(int(font.get("size")) for font in paper.iter("fontspec")) >= 3 * 8
    texts = list(paper.iter("text"))
    assert max(int(each.get("left")) + int(each.get("width")) for each in texts) < 3 * 565
    wanted = {"page": "Scoring time", "crowded": "0.800", "pictures": "threshold"}[name]
    assert any(wanted in "".join(each.itertext()) for each in texts)


def test_it_is_dark_on_a_dark_screen_and_black_on_white_on_paper(page):
    def inks(**media):
        page.emulate_media(**media)
        colours = page.evaluate(
            """[getComputedStyle(document.body).color,
                getComputedStyle(document.querySelector(".chart text.ink.bold")).fill]"""
        )
        return [int(colour[4:].split(",")[0]) for colour in colours]

    assert max(inks(color_scheme="light")) < 50
    assert min(inks(color_scheme="dark")) > 200
    assert max(inks(color_scheme="dark", media="print")) < 50
