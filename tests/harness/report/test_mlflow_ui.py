import json
import re
import shutil
import signal
import socket
import subprocess
from contextlib import chdir
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import Request, urlopen

import psutil
import pytest

from sensorbench.harness.cli.ui import command
from sensorbench.harness.errors import UsageError
from sensorbench.harness.registry.history import moves_of
from sensorbench.harness.report import mlflow_ui
from sensorbench.harness.tracking.results import KIND
from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import BIN, plant, wait_for, write_folder
from tests.harness.stores import jobs_in_this_process, run, run_benchmark

STILL = """
const sheet = new CSSStyleSheet();
sheet.replaceSync(`*, ::before, ::after {
    animation-duration: 1ms !important; animation-iteration-count: 1 !important;
    transition: none !important; caret-color: transparent !important;
}`);
document.adoptedStyleSheets = [sheet];
"""


@pytest.fixture(scope="module")
def folder(history, tmp_path_factory):
    """A copy of the history, with a champion `pump` and a recalibrated challenger."""
    copy = shutil.copytree(history.folder, tmp_path_factory.mktemp("ui") / "copy")
    with chdir(copy), jobs_in_this_process():
        write_folder(copy / "pump", plant(rows=1000))
        run_benchmark("pump", "z-score", adapt=False, experiment="pumps")
        run("recalibrate", "pump", "--false-alarm-rate", 0.2)
    return copy


@pytest.fixture
def client(folder):
    with chdir(folder):
        yield open_store().client


@pytest.fixture(scope="module")
def server(folder):
    words = [BIN / "sensorbench", "ui", "--port", "0", "--experiment", "sensorbench"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with psutil.Popen(words, cwd=folder, text=True, **pipes) as process:
        process.link, process.champions = (process.stdout.readline().split()[1] for _ in range(2))
        process.address = process.champions.partition("/#")[0]
        yield process
        process.send_signal(signal.SIGTERM)
        said = [line for line in process.stdout if "elsewhere.example" not in line]
        assert said == ["Press Ctrl-C to stop.\n"]
        assert process.wait(60) == 0


@pytest.fixture(scope="module")
def window(browser):
    """One tab for all tests, as MLflow's scripts take seconds to load.

    Without a graphics card, painting its spinners would take as long again.
    """
    page = browser.new_page(device_scale_factor=0.25, reduced_motion="reduce")
    page.set_default_timeout(60_000)
    page.add_init_script(STILL)
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    yield page
    page.close()


@pytest.fixture
def tab(window):
    window.set_viewport_size({"width": 1600, "height": 900})
    return window


def test_it_is_one_process_that_serves_this_machine_only(server):
    assert urlopen(f"{server.address}/health").read() == b"OK"
    assert server.children() == []
    listening = [each.laddr.ip for each in server.net_connections() if each.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    with pytest.raises(HTTPError, match="403"):
        urlopen(Request(server.link, headers={"Host": "elsewhere.example"}))


def test_the_assistant_is_off_and_the_terminal_stays_quiet(server):
    for path, body in (("config", None), ("providers", None), ("message", b"{}")):
        with pytest.raises(HTTPError, match="404"):
            urlopen(f"{server.address}/ajax-api/3.0/mlflow/assistant/{path}", body)


def assert_shows_the_leaderboard(tab, board):
    """Each row is one model's, in the leaderboard's order. No group's row mixes several."""
    tab.get_by_text(f"{len(board.entries)} matching runs").wait_for()

    def column(key):
        cells = tab.locator(f'.ag-cell[col-id="{key}"]')
        cells.first.wait_for()
        found = cells.evaluate_all("all => all.map(c => [c.getClientRects()[0].y, c.textContent])")
        return [re.sub(r"^#\w{6}", "", text) for _, text in sorted(found)]  # its colour

    rows = [
        entry
        for name, entries in board.by_dataset().items()
        for entry in sorted(entries, key=lambda each: each is not board.winners.get(name))
    ]
    results, marks = [entry.result for entry in rows], column(f"tags.`winner.{board.run_id[:8]}`")
    assert [mark == "winner" for mark in marks] == [e in board.winners.values() for e in rows]
    assert column("attributes.`Run Name`") == [f"{r.model} / {r.dataset}" for r in results]
    assert column("tags.`verdict`") == [board.fitness[entry.run_id].verdict for entry in rows]
    areas = [None if cell == "-" else float(cell) for cell in column("metrics.`vus_pr`")]
    assert areas == [result.metrics.get("vus_pr") for result in results]


def test_the_link_opens_on_the_whole_sorted_leaderboard_and_the_champion(server, history, tab):
    best = history.second.by_dataset()["plant"][0]
    tab.goto(server.link)
    assert_shows_the_leaderboard(tab, history.second)
    tab.get_by_role("link", name=f"{best.result.model} / plant", exact=True).click()
    tab.get_by_text("To run it again").wait_for()
    for step in (tab.go_back, tab.reload):
        step()
        assert_shows_the_leaderboard(tab, history.second)

    tab.set_viewport_size({"width": 1200, "height": 600})  # MLflow draws every chart in sight
    tab.goto(f"{server.address}/#/experiments/1/runs/{history.second.run_id}")
    verdict = history.second.fitness[best.run_id].verdict
    tab.get_by_text(f"Verdict: {verdict}").first.wait_for()
    table = tab.locator("pre", has_text="VUS-PR").first.text_content().splitlines()
    assert re.split("  +", table[1])[:3] == [
        best.result.model,
        verdict,
        f"{best.result.quality:.3f}",
    ]
    charts = tab.get_by_role("link", name="Compare its models").first.get_attribute("href")
    tab.goto(f"{server.address}/{charts}")
    ranked = [entry.result for entry in history.second.by_dataset()["plant"]]
    expected = sorted(result.quality for result in ranked if result.quality is not None)
    bars = tab.locator(".js-plotly-plot").first
    bars.locator(".bars .point").first.wait_for()
    lengths = bars.evaluate("plot => plot.data.flatMap(trace => trace.x)")
    assert sorted(length for length in lengths if length is not None) == expected

    tab.goto(server.champions)
    tab.locator("[role=row]", has_text="plant").get_by_text("@ champion").wait_for()

    experiment = best.run.info.experiment_id
    parent = f"{server.address}/#/experiments/{experiment}/runs/{history.second.run_id}"
    tab.goto(f"{parent}/artifacts/leaderboard.html")
    report = tab.frame_locator("iframe")

    def follow_the_link():  # A click may come before the frame's script has run.
        report.get_by_role("link", name="plant", exact=True).dispatch_event("click")
        return report.locator("body").evaluate("scrollY")

    assert wait_for(follow_the_link, 30) > 0
    table = report.locator("#dataset-1 table.results")
    table.get_by_role("button", name="Quality").dispatch_event("click")
    assert table.locator("tbody th .name").first.inner_text() == "z-score"

    hosts = {urlsplit(url).hostname for url in tab.requested if url.startswith("http")}
    assert hosts == {"127.0.0.1"}


def test_versions_are_compared_registered_and_made_champion_in_the_ui(server, client, tab):
    runs = {number: client.get_model_version("pump", number).run_id for number in "12"}
    tab.goto(f'{server.address}/#/compare-model-versions?name="pump"&runs={json.dumps(runs)}')
    row = tab.get_by_role("row", name=re.compile(r"^false_alarm_rate \d"))
    rates = [client.get_run(each).data.metrics["false_alarm_rate"] for each in runs.values()]
    shown = [float(cell) for cell in row.inner_text().split()[1:]]
    assert shown == pytest.approx(rates, abs=0.001) and rates[1] > 3 * rates[0]

    tab.goto(f"{server.address}/#/models/pump")
    tab.get_by_text("load_model('models:/pump@champion')").wait_for()
    tab.get_by_text("version none to 1, first").wait_for()
    dialog = tab.get_by_role("dialog")
    for number in "21":
        tab.goto(f"{server.address}/#/models/pump/versions/{number}")
        tab.get_by_text(f"load_model('models:/pump/{number}')").wait_for()
        tab.get_by_role("button", name=re.compile("^(Edit|Add) aliases$|^Add$")).first.click()
        dialog.get_by_role("combobox").press_sequentially("champion\n")
        with tab.expect_response(re.compile("registered-models/alias")):
            dialog.get_by_role("button", name="Save aliases").dispatch_event("click")
        dialog.wait_for(state="hidden")
    assert [move.version for move in moves_of(client.get_registered_model("pump"))] == [1, 2, 1]

    experiment = client.get_experiment_by_name("pumps").experiment_id
    tab.set_viewport_size({"width": 3600, "height": 800})
    tab.goto(f"{server.address}/#/experiments/{experiment}/models?workflowType=machine_learning")
    newest = tab.locator('.ag-row[row-index="0"]')
    newest.get_by_text("v2", exact=True).wait_for()
    cells = " ".join(newest.all_inner_texts())
    assert f"{rates[1]:.6f}"[:5] in cells
    newest.get_by_role("link", name="z-score on pump").click()
    tab.get_by_role("button", name="Register model").click()
    dialog.get_by_role("combobox").click()
    tab.get_by_title("pump", exact=True).last.click()
    with tab.expect_response(re.compile("model-versions/create")):
        dialog.get_by_role("button", name="Register", exact=True).click()
    assert "(version 4)" in run("recalibrate", "pump", "--false-alarm-rate", 0.1).out


def test_the_view_holds_the_results_that_were_reused(history):
    client, board = history.store.client, history.second
    experiment = client.get_run(board.run_id).info.experiment_id
    runs = client.search_runs([experiment], f"tags.`rank.{board.run_id[:8]}` != ''")
    assert {run.info.run_id for run in runs} == set(board.record.run_ids)
    assert {run.data.tags[KIND] for run in runs} == {"result"}
    assert history.first.run_id in {run.data.tags["mlflow.parentRunId"] for run in runs}


def test_a_team_server_gets_its_link_and_no_second_server(
    server, history, workspace, monkeypatch, capsys, tab
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server.address.replace("//", "//me:secret@"))
    monkeypatch.setenv("XDG_STATE_HOME", str(workspace))
    command("sensorbench")
    link, champions = capsys.readouterr().out.split()[1::2]
    assert link.startswith(f"{server.address}/#/") and champions == server.champions
    tab.set_viewport_size({"width": 2200, "height": 900})
    tab.goto(f"{server.address}/health")
    tab.evaluate("localStorage.clear()")  # so that the link alone has to bring the layout
    tab.goto(link)
    assert_shows_the_leaderboard(tab, history.second)


def test_a_port_in_use_is_passed_over_unless_it_was_asked_for(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr(mlflow_ui, "DEFAULT_PORT", port)
        with mlflow_ui.listen(None) as other:
            assert other.getsockname()[1] != port
        with pytest.raises(UsageError, match=f"--port {port}: Address already in use"):
            mlflow_ui.listen(port)


def test_the_wrong_folder_is_named_and_left_alone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="There is no store"):
        command()
    assert list(tmp_path.iterdir()) == []
