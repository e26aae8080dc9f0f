from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters import detector
from sensorbench.datasets import load
from sensorbench.harness import write_report
from sensorbench.harness.errors import UsageError
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.evaluation.raw_scores import SCORES_FILE, single_precision
from sensorbench.harness.metrics import series_buffer, tsb_ad_metrics
from sensorbench.harness.suites import Suite, make_plan
from sensorbench.harness.suites.protocols import whole_series
from tests.harness.helpers import gestures, make_job, plant
from tests.harness.papers.series import PERIODS, TRAINING_ROWS, name_of, series, write_series
from tests.harness.stores import run, run_benchmark


def test_each_whole_series_is_scored_with_its_own_buffer(paper):
    units = paper.board.units_frame().query("model == 'fixed' and seed == 0").set_index("unit")
    for number, period in enumerate(PERIODS):
        table = series(number)
        labels = table.pop("Label")
        model = detector("z-score", adapt=False, window=3).fit(table[:TRAINING_ROWS])
        expected = tsb_ad_metrics(labels, model.decision_function(table), period)
        assert units.loc[name_of(number), list(expected)].to_dict() == pytest.approx(expected)
    assert tuple(units.buffer) == PERIODS
    row = paper.board.to_frame().set_index("model").loc["fixed"]
    assert row.vus_pr == pytest.approx(units.vus_pr.mean()) and row.protocol == "tsb-ad"
    # Student's interval over five series.
    assert row.vus_pr_high - row.vus_pr == pytest.approx(2.78 * units.vus_pr.sem(), rel=0.15)


def test_nothing_is_registered_under_the_protocol(paper):
    assert "Nothing is registered" in paper.told
    assert not paper.store.client.search_registered_models()


def test_our_own_protocol_has_no_oracle_and_says_that_it_cannot_be_compared(paper):
    board, _ = run_benchmark("pumps", "z-score", register=False, experiment="own")
    assert not [name for name in board.to_frame() if name.startswith("oracle")]
    assert "cannot be compared" in board.protocol_note("pumps")
    with pytest.raises(UsageError, match="--protocol tsb-ad"):
        write_report(board.run_id, published="published.csv")
    with pytest.raises(UsageError, match="--protocol tsb-ad"):
        run_benchmark("pumps", "z-score", published="published.csv")


def test_rows_with_an_empty_cell_are_dropped_before_the_training_rows_are_counted(tmp_path):
    table = series(0)
    table.loc[[3, 300], "1"] = np.nan
    table.to_csv(tmp_path / f"{name_of(0)}.csv", index=False)
    (unit,), kept = whole_series(load(tmp_path)).units, table.dropna()
    assert unit.test[0].labels.tolist() == kept.Label.tolist() and unit.train[0].labels is None
    assert unit.train[0].rows.to_numpy() == pytest.approx(kept.to_numpy()[:TRAINING_ROWS, :2])


def test_a_first_column_that_counts_up_is_a_channel(tmp_path):
    table = series(0).assign(**{"0": np.arange(360)}).rename(columns={"0": "time"})
    table.to_csv(tmp_path / f"{name_of(0)}.csv", index=False)
    assert whole_series(load(tmp_path)).channels == ["time", "1"]


def test_the_protocol_refuses_other_layouts_and_names(tmp_path):
    with pytest.raises(UsageError, match="plant is not in TSB-AD's layout"):
        make_plan(Suite(models="lof", protocol="TSB-AD"), None, [plant()])
    with pytest.raises(UsageError, match=r"--protocol nab: .*tsb-ad"):
        Suite().overridden(protocol="nab")


def test_a_series_beside_its_gzipped_copy_is_not_counted_twice(tmp_path):
    for suffix in (".csv", ".csv.gz"):
        series(0).to_csv(tmp_path / (name_of(0) + suffix), index=False)
    with pytest.raises(UsageError, match=f"Two series .* are named '{name_of(0)}'"):
        make_plan(Suite(datasets=[tmp_path], models="lof"), None)


def test_the_buffers_are_the_published_ones(data_dir):
    table = pd.read_csv(data_dir / "field/tsb-ad-m-published.csv")
    for name, buffer in zip(table.file, table.buffer, strict=True):
        first = pd.read_csv(data_dir / f"field/tsb-ad-m/{name}.gz", usecols=[0])
        assert series_buffer(first.iloc[:, 0]) == buffer, name


def test_the_raw_scores_give_the_leaderboards_figures_from_python_and_as_files(paper):
    assert run("report", "--runs", paper.board.run_id, "--scores", "--out", "raw").status == 0
    scores = paper.board.scores("pumps", "random", seed=1)
    assert scores.equals(pd.read_parquet("raw/scores/pumps-random-seed-1.parquet"))
    assert list(scores) == ["unit", "recording", "row", "label", "score", "alarm", "changed"]
    units = paper.board.units_frame().query("model == 'random' and seed == 1")
    for unit in units.itertuples():
        own = scores[scores.unit == unit.unit]
        assert tsb_ad_metrics(own.label, own.score, unit.buffer)["vus_pr"] == unit.vus_pr
        assert own.alarm[~own.label].mean() == unit.false_alarm_rate
    with pytest.raises(UsageError, match="There is no run"):
        paper.board.scores("pumps", "random", seed=7)


def test_a_classifiers_raw_answers_are_its_predictions(tmp_path):
    (tmp_path / "file").write_bytes(finish(make_job("majority", gestures())).files[SCORES_FILE])
    answers = pd.read_parquet(tmp_path / "file")
    assert list(answers.label) == ["slow", "fast"] * 5 and answers.prediction.nunique() == 1


@given(st.lists(st.floats(allow_nan=False), min_size=1), st.integers(0, 50))
def test_single_precision_keeps_the_order_of_any_scores(values, crowd):
    scores = np.concatenate([values, 1 - 1e-13 * np.arange(crowd)])
    small = single_precision(scores)
    assert np.isfinite(small).all()
    assert (
        np.unique(small, return_inverse=True)[1] == np.unique(scores, return_inverse=True)[1]
    ).all()
    usual = np.abs(scores) < 1e37
    assert small[usual] == pytest.approx(scores[usual], rel=1e-4, abs=1e-40)


def test_tuning_under_the_protocol_measures_the_default_in_the_same_way(tmp_path):
    from sensorbench.harness.evaluation.scoring import evaluate

    dataset = whole_series(load(write_series(tmp_path / "pumps", 2)))
    fitted = [detector("z-score").fit(unit.train[0].rows) for unit in dataset.units]
    job = replace(make_job(dataset=dataset), protocol="tsb-ad")
    unwatched = evaluate(fitted, dataset, calibrated=False, protocol="tsb-ad")
    assert unwatched.metrics["vus_pr"] == pytest.approx(finish(job).result.quality)
