import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import friedmanchisquare

from sensorbench.harness.records import Trial
from sensorbench.harness.report import formats
from sensorbench.harness.report.charts.single import cause_chart
from sensorbench.harness.report.decisions import decide
from sensorbench.harness.report.page.html import to_html
from sensorbench.harness.report.page.published import published
from sensorbench.harness.report.standings import standings
from sensorbench.harness.report.tables import to_markdown
from sensorbench.harness.tracking.benchmarks import DatasetRecord
from sensorbench.harness.tracking.sketches import dataset_sketch
from tests.harness.helpers import plant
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
    assert (
        "unfit: it is no better than guessing (Macro F1 0.300 to 0.400)" in decide(contest).advice
    )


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


@pytest.mark.parametrize(
    ("untuned", "label", "reason"),
    [
        (0.837, "Too close to call", "untuned spoilt is 0.013 behind"),
        (0.7, "Clear lead", "untuned spoilt is 0.150 behind"),
        (0.95, "Tuning did harm", "untuned spoilt is 0.100 ahead"),
        (0.1, "Clear lead", "next is 0.250 behind"),
    ],
)
def test_a_lead_is_measured_against_the_better_of_tuned_and_untuned(untuned, label, reason):
    metrics = {"macro_f1": 0.259, "default_macro_f1": untuned}
    result, evidence = made_up("d", "spoilt", 0.259, metrics=metrics)
    evidence = replace(evidence, untuned_resamples=made_up("d", "default", untuned)[1].resamples)
    others = made_up("d", "best", 0.85), made_up("d", "next", 0.6)
    (contest,) = judge(*others, (result, evidence))[1]
    assert contest.sureness[0] == label and contest.sureness[1].startswith(reason)


def test_an_offline_model_is_marked_and_is_nobodys_rival():
    board, judged = judge(
        *(made_up(d, m, q) for d in "ab" for m, q in (("live", 0.7), ("next", 0.5))),
        *(made_up(d, "peeks", 0.99, offline=True) for d in "ab"),
    )
    assert [(row.rank, row.standing) for row in judged[0].rows] == [
        (1, "fit"),
        (2, "fit"),
        (1, "offline"),
    ]
    assert judged[0].sureness[0] == "Clear lead"
    assert standings(judged)[0].mean_ranks == {"live": 1, "next": 2}
    assert "| peeks | offline | 0.990 |" in to_markdown(board)
    page = to_html(board, judged)
    assert page.count(">peeks<") == page.count('>peeks</span> <span class="tag offline">') > 4


def test_the_test_of_ranks_leaves_out_guessing_and_counts_shared_recordings_once():
    qualities = np.random.default_rng(1).uniform(0.5, 0.9, (7, 3))
    pairs = [
        made_up(dataset, model, quality)
        for dataset, own in zip("abcdefg", qualities, strict=True)
        for model, quality in zip(("x", "y", "z", "majority"), (*own, 0.1), strict=True)
    ]
    (group,) = standings(judge(*pairs, sketches={"a": (1, 2), "b": (3,), "c": (2, 3)})[1])
    blocks = np.vstack([qualities[:3].mean(axis=0), qualities[3:]])
    assert group.blocks == (("a", "b", "c"), ("d",), ("e",), ("f",), ("g",))
    assert group.test.p_value == pytest.approx(friedmanchisquare(*blocks.T).pvalue)
    assert group.test.p_value > 0.05 > friedmanchisquare(*qualities.T, [0.1] * 7).pvalue


def test_datasets_share_a_sketch_only_where_they_share_readings():
    first, other = plant(seed=0), plant(seed=1)
    mixed = replace(other, units=(replace(other.units[0], test=first.units[0].test),))
    assert set(dataset_sketch(first)).isdisjoint(dataset_sketch(other))
    assert set(dataset_sketch(first)) & set(dataset_sketch(mixed))


def test_the_smarthome_sets_never_pass_for_real_data():
    names = "smarthome", "smarthome-separate", "a", "b"
    board, judged = judge(*(made_up(name, "m", 0.5) for name in names))
    assert [group.title for group in standings(judged)] == [
        "Classification on real data",
        "Classification on generated data",
    ]
    markdown, page = to_markdown(board), to_html(board, judged)
    assert markdown.count("smarthome") == markdown.count("(generated)") == 4
    assert page.index("Real data") < page.index("Generated data") < page.index("smarthome")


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
    assert "### a-sim (simulated)\n" in markdown
    assert re.search(r"### c \(injected faults\)\n\n\*\*m .* \(cut short\)", markdown)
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
    page = to_html(*judge(made_up("a", "m", None), made_up("b", "m", None)))
    assert page.count("No model can be recommended") == 2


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
    assert list(map(formats.moment, (61.5, 3 * 86400 + 60, 1583749474))) == [
        "00:01:01",
        "day 3 00:01:00",
        "2020-03-09 10:24:34",
    ]
    assert formats.metric({"delay": 1}, "delay") == "1 row"
    assert formats.metric({"delay": 1, "delay_seconds": 120}, "delay") == "2 min"


@pytest.mark.parametrize(("adapt", "is_shown"), [("True", False), ("False", True)])
def test_skabs_figures_stand_only_beside_plain_alarms(history, adapt, is_shown):
    best = history.second.winners["plant"]
    result = replace(best.result, dataset="skab", all_params={"adapt": adapt})
    page = to_html(*judge((result, history.second.evidence[best.run_id])))
    assert ("Conv-AE" in page) == is_shown != ("with --no-adapt" in page)


def test_a_sample_of_causes_is_not_given_as_the_total(history):
    evidence = history.second.evidence[history.second.winners["plant"].run_id]
    sampled = replace(
        evidence, true_causes={"a": 7, "b": 6}, tally=replace(evidence.tally, caught=34)
    )
    assert "Faults caught: a sample of 13, out of 34" in cause_chart(sampled)


@pytest.mark.parametrize(
    ("count", "gain", "sureness", "effect"),
    [
        (2, 0.05, "too few", "helped"),
        (8, -0.05, "b may be as good", "did harm"),
        (40, 0, "clearly", "little"),
    ],
)
def test_the_standings_end_in_who_is_best_and_whether_tuning_helped(count, gain, sureness, effect):
    def tuned(dataset, model, quality):
        metrics = {"macro_f1": quality, "default_macro_f1": quality - gain}
        return made_up(dataset, model, quality, metrics=metrics, trials=(Trial(0, "pruned"),) * 2)

    qualities = {"a": 0.9, "b": 0.8, "c": 0.7}
    pairs = [tuned(f"d{n}", *each) for n in range(count) for each in qualities.items()]
    (group,) = standings(judge(*pairs)[1])
    assert group.conclusion.startswith("a ranks best") and sureness in group.conclusion
    assert effect in group.tuning and f"of {3 * count} results" in group.tuning
