from dataclasses import replace

import pytest

from sensorbench.harness.cli.tables import print_leaderboard
from sensorbench.harness.evidence import Confusion, Tally
from sensorbench.harness.records import FittedUnit
from sensorbench.harness.report.addresses import Address
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.decisions import decide
from sensorbench.harness.report.figures import chart_files
from sensorbench.harness.report.page.html import to_html
from sensorbench.harness.report.tables import to_markdown
from sensorbench.harness.suites.published import PublishedFigures
from sensorbench.harness.text import spreadsheet_safe
from tests.harness.report.samples import judge, made_up

DAY = 86_400


def watcher(model, quality, false=2, days=6, caught=6, units=("all",), **fields):
    """A detector that met 8 faults, in a row a minute."""
    result, evidence = made_up("pump", model, quality)
    rows = days * 1440
    metrics = {
        "vus_pr": quality,
        "faults_caught": caught / 8,
        "false_incidents": 1000 * false / rows,
        "false_alarms_per_hour": false / days / 24,
        "false_alarm_rate": 17 * false / rows,
        "delay": 3,
        "delay_seconds": 180,
        "model_bytes": 34_000,
    }
    fitted = tuple(FittedUnit(name, "") for name in units)
    counts = Confusion(("normal", "anomalous"), ((rows - 17 * false, 17 * false), (40, 40)))
    tally = Tally(8, caught, false, rows, days * DAY, ())
    return (
        replace(result, task="detection", metrics=metrics, units=fitted, **fields),
        replace(evidence, confusion=counts, tally=tally),
    )


def contest_of(address=None, **options):
    pairs = watcher("lof", 0.8, **options), watcher("random", 0.1)
    return judge(*pairs, addresses={"pump": address})[1][0]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (
            {"false_alarms": "1/week"},
            "one false call in 3 days (2 in all); you asked for one a week.",
        ),
        (
            {"false_alarms": "2/day", "false": 1},
            "one false call in 6 days; you asked for one in 12 h.",
        ),
        (
            {"false_alarms": "1/5000 rows"},
            "one false call in 4,320 rows (2 in all); you asked for one in 5,000 rows.",
        ),
        (
            {"false_alarms": "1/month", "false": 0},
            "no false call in 6 days of normal running; you asked for one a month. "
            "The test is too short to confirm that.",
        ),
        (
            {"false": 1},
            "one false call in 6 days. 0.2% of normal rows were in alarm; you asked for 1%.",
        ),
    ],
)
def test_what_was_measured_stands_beside_what_was_asked(options, words):
    decision = decide(contest_of(**options))
    assert decision.headline == "lof is fit for service"
    assert decision.measured == f"It caught 6 of 8 faults, typically after 3 min. It raised {words}"


def test_a_fit_model_that_overspends_its_budget_is_flagged():
    assert "well above what you asked for" in contest_of(false_alarms="1/week").cautions[0]
    assert contest_of(false_alarms="1/day").cautions == []


def test_an_unfit_model_comes_with_what_to_try_and_no_command():
    decision = decide(contest_of(Address("pump", 1, False), caught=0))
    assert decision.headline == "No model is fit for service; lof comes nearest"
    assert "catches none of the faults. Check that the channels" in decision.advice
    assert decision.commands == ()


@pytest.mark.parametrize(
    ("address", "units", "commands"),
    [
        (None, ["all"], ["register 0"]),
        (
            Address("pump", 3, True),
            ["all"],
            ["predict models:/pump@champion new.csv --events", "watch --http 8080 pump"],
        ),
        (
            Address("-a $b", 3, False),
            ["left arm", "right"],
            [
                "predict 'models:/-a $b/3' new.csv --events --unit 'left arm'",
                "promote --version 3 -- '-a $b'",
            ],
        ),
    ],
)
def test_the_commands_follow_the_registry(address, units, commands):
    found = decide(contest_of(address, units=units)).commands
    assert list(found) == [f"sensorbench {command}" for command in commands]


def test_the_size_is_that_of_all_units_as_in_the_csv():
    page = to_html(*judge(watcher("lof", 0.8, units=list(map(str, range(34))))))
    assert ">34 kB<" in page and ">1 kB<" not in page


def test_control_characters_reach_neither_the_terminal_nor_any_file(capsys):
    name = "a\x1b]0;x\x07\x9b2J\r\u202eb"
    board, judged = judge(
        made_up(name, name, 0.9, notes=(name,)), made_up(name, "other", 0.5, reason=name)
    )
    print_leaderboard(board)
    charts = chart_files(judged)
    for text in (
        capsys.readouterr().out,
        to_html(board, judged),
        to_markdown(board),
        spreadsheet_safe(board.to_frame()).to_csv(lineterminator="\n"),
        " ".join([*charts, *(each.decode() for each in charts.values())]),
    ):
        assert "2J" in text and not set(text) & set("\x1b\x07\x9b\r\u202e")


def test_seeds_the_protocol_and_published_figures_show_in_all_three_forms(capsys):
    series = "abcde"

    def run(model, quality, seed):
        result, evidence = watcher(model, quality, units=series, seed=seed, protocol="tsb-ad")
        own = {name: {"vus_pr": quality} for name in series}
        metrics = result.metrics | {"oracle_f1": 0.456}
        return replace(result, unit_metrics=own, metrics=metrics), evidence

    board, _ = judge(run("mine", 0.7, 0), run("mine", 0.9, 1), run("random", 0.1, 0))
    figures = {"CNN": dict.fromkeys(series, 0.5), "PCA": dict.fromkeys(series, 0.3)}
    board = board.beside(PublishedFigures("theirs.csv", figures))
    judged = contests(board)
    print_leaderboard(board)
    for text in (capsys.readouterr().out, to_markdown(board), to_html(board, judged)):
        for words in ("0.800 ± 0.141", "over 2 seeds", "0.456", "own buffer", "CNN", "theirs.csv"):
            assert words in text
        assert "sensorbench register" not in text
    assert "charts/pump.ranks.svg" in chart_files(judged)
