from dataclasses import replace

import pytest

from sensorbench.harness.report import formats
from sensorbench.harness.report.page.published import published
from sensorbench.harness.report.page.rendering import to_html
from sensorbench.harness.report.standings import standings
from sensorbench.harness.report.tables import to_markdown
from sensorbench.harness.tracking.benchmarks import DatasetRecord
from tests.harness.report.samples import judge, made_up


def contest_of(**qualities):
    return judge(*(made_up("data", model, quality) for model, quality in qualities.items()))[1][0]


def test_a_paired_gap_can_be_clear_where_the_models_own_intervals_overlap():
    contest = contest_of(best=0.7, next=0.65, majority=0.2)
    assert contest.winner.interval.low < contest.runner_up.result.quality
    assert contest.sureness[0] == "Clear lead"
    assert contest.baseline.behind.size == pytest.approx(0.5)
    assert contest.cautions == []


def test_a_lead_is_clear_only_if_it_is_clear_over_every_model():
    assert contest_of(best=0.7, next=0.69).sureness[0] == "Too close to call"
    steady = made_up("d", "best", 0.7), made_up("d", "next", 0.65)
    label, reason = judge(*steady, made_up("d", "erratic", 0.6, noise=0.2))[1][0].sureness
    assert label == "Too close to call"
    assert "erratic may be as good" in reason


def test_a_winner_that_does_not_beat_guessing_is_flagged():
    contest = contest_of(poor=0.3, majority=0.4)
    assert contest.winner.result.model == "poor"
    assert contest.baseline.behind.size == pytest.approx(-0.1)
    assert "unfit: it is no better than guessing (Macro F1 0.300 to 0.400)" in contest.cautions[0]


def test_a_gap_is_never_said_to_pass_one():
    contest = judge(made_up("d", "best", 0.9), made_up("d", "erratic", 0.1, noise=5))[1][0]
    lead = contest.runner_up.behind.interval
    assert (lead.low, lead.high) == (-1, 1)


def test_without_resamples_nothing_is_called_sure():
    pairs = [made_up("d", "best", 0.9), made_up("d", "next", 0.1)]
    _, (contest,) = judge(*((result, replace(each, resamples=None)) for result, each in pairs))
    assert contest.sureness[0] == "Too little test data"
    assert contest.winner.interval is None


def test_an_untuned_model_that_beats_the_winner_is_named():
    spoilt = made_up("d", "spoilt", 0.2, metrics={"macro_f1": 0.2, "default_macro_f1": 0.95})
    (caution,) = judge(made_up("d", "best", 0.7), spoilt)[1][0].cautions
    assert "spoilt reaches 0.950" in caution


def test_a_failure_ranks_last_and_does_not_flatter_a_mean():
    _, judged = judge(
        *(made_up("easy", *each) for each in [("fragile", 0.9), ("sound", 0.8), ("poor", 0.1)]),
        *(made_up("hard", *each) for each in [("fragile", None), ("sound", 0.2), ("poor", 0.0)]),
        made_up("easy", "absent", 1.0),
    )
    (group,) = standings(judged)
    assert [(each.model, each.mean_rank, each.mean) for each in group.models] == [
        ("sound", 1.5, 0.5),
        ("fragile", 2, None),
        ("poor", 2.5, 0.05),
        ("absent", None, None),
    ]


def test_simulated_data_and_injected_faults_are_ranked_apart_and_marked():
    board, judged = judge(
        *(made_up(name, "m", 0.5) for name in ("a-sim", "b-sim", "a", "b")),
        *(made_up(name, "m", 0.5, injected=True, cut_short=True) for name in "cd"),
    )
    groups = [[each.dataset.name for each in group.datasets] for group in standings(judged)]
    assert groups == [["a", "b"], ["c", "d"], ["a-sim", "b-sim"]]
    markdown, page = to_markdown(board, judged), to_html(board, judged)
    assert "| a-sim (simulated) | m |" in markdown
    assert "| c (injected faults) | m (cut short) |" in markdown
    assert all(f">{mark}<" in page for mark in ("simulated", "injected faults", "cut short"))


def test_the_diagram_is_drawn_once_there_are_enough_datasets():
    def page(datasets):
        return to_html(
            *judge(*(made_up(d, m, q / 4) for d in datasets for q, m in enumerate("xyz")))
        )

    assert "Critical-difference diagram" not in page("abcd")
    assert "Critical-difference diagram" in page("abcde")
    assert "χ² = 10.0, p = 0.0067" in page("abcde")


def test_a_page_is_written_when_every_job_failed():
    assert "No winner" in to_html(*judge(made_up("a", "m", None), made_up("b", "m", None)))


def test_published_figures_go_only_with_the_known_dataset():
    assert "HIVE-COTE 2" in to_html(*judge(made_up("uea:Epilepsy", "m", 0.9)))
    assert published(DatasetRecord("skab", "", "skab", "", ()))
    assert not published(DatasetRecord("skab", "", "/logs/skab", "", ()))


def test_numbers_are_written_for_people():
    seconds = (0, 0.0123, 1.94, 89, 600, 7200, 10**6)
    expected = ["0 s", "12 ms", "1.9 s", "89 s", "10 min", "2 h", "12 days"]
    assert list(map(formats.duration, seconds)) == expected
    assert list(map(formats.size, (999, 1500, 25e6))) == ["999 B", "1.5 kB", "25 MB"]
    assert list(map(formats.percent, (None, 0, 1e-5))) == ["", "0.0%", "<0.1%"]
    assert formats.metric({"delay": 1}, "delay") == "1 row"
    assert formats.metric({"delay": 1, "delay_seconds": 120}, "delay") == "2 min"
