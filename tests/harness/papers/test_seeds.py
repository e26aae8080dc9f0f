from dataclasses import replace
from statistics import mean, stdev

import pytest

from sensorbench.harness import write_report
from sensorbench.harness.errors import UsageError
from sensorbench.harness.suites import Suite
from tests.harness.helpers import plant
from tests.harness.report.samples import judge, made_up
from tests.harness.stores import run_benchmark


def test_the_leaderboard_has_the_means_and_deviations_of_the_seeds(paper):
    seeds = paper.board.seeds_frame().query("model == 'random'")
    table = paper.board.to_frame().set_index("model")
    assert list(seeds.seed) == [0, 1] and list(table.seeds) == [2, 2, 2]
    assert table.vus_pr["random"] == pytest.approx(mean(seeds.vus_pr))
    assert table.vus_pr_std["random"] == pytest.approx(stdev(seeds.vus_pr)) != 0
    assert table.vus_pr_std["z-score"] == 0


def test_the_mean_chooses_the_winner_and_a_failed_seed_is_not_averaged_away():
    qualities = {"lucky": (0.9, 0.3), "steady": (0.7, 0.7), "fragile": (0.99, None)}
    pairs = [made_up("a", model, each) for model, own in qualities.items() for each in own]
    board, _ = judge(*((replace(r, seed=n % 2), e) for n, (r, e) in enumerate(pairs)))
    table = board.to_frame()
    assert list(table.model) == ["steady", "lucky", "fragile"] and table.winner[0]
    assert table.status[2] == "failed" and table.reason[2].startswith("Seed 1")
    assert (table.macro_f1_low[1] + table.macro_f1_high[1]) / 2 == pytest.approx(0.6)


def test_a_joined_report_keeps_every_seed_but_never_mixes_settings(store):
    data, options = plant(), {"register": False}
    wide = {"name": "z-score", "params": {"window": 9}}
    run_benchmark(data, [wide], seed=5, **options)
    run_benchmark(data, "z-score", seed=2, **options)
    run_benchmark(data, "z-score", seed=1, **options)
    board = write_report("all")
    seeds = board.seeds_frame().groupby("model").seed.agg(list).to_dict()
    assert seeds == {"random": [1, 2, 5], "z-score": [1, 2]}
    assert "1 earlier result" in " ".join(board.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"seeds": "0,0"}, "each seed once"),
        ({"seeds": "0,x"}, "--seeds 0,x"),
        ({"seeds": "-1"}, "--seeds -1"),
        ({"seeds": ""}, "--seeds"),
        ({"seeds": list(range(101))}, "at most 100"),
        ({"seeds": [0], "seed": 1}, "not both"),
    ],
)
def test_bad_seeds_are_refused(options, message):
    with pytest.raises(UsageError, match=message):
        Suite().overridden(**options)


def test_an_option_takes_the_place_of_a_suites_seed_or_seeds():
    assert Suite(seed=3).overridden(seeds=" 2, 1").seeds == [1, 2]
    assert Suite(seeds=[1, 2]).overridden(seed=3).seeds is None
