import pytest

from tests.harness.report.samples import judge, made_up


def test_an_offline_model_is_ranked_apart_and_never_wins():
    board, _ = judge(
        made_up("a", "centred", 0.99, offline=True),
        made_up("a", "live", 0.6),
        made_up("a", "majority", 0.1),
        made_up("a", "broken", None),
    )
    frame = board.to_frame()
    assert list(frame.model) == ["live", "majority", "centred", "broken"]
    assert list(frame.offline) == [False, False, True, False]
    assert [board.rank(entry) for entry in board.by_dataset()["a"]] == [1, 2, 1, None]
    assert board.winners["a"].result.model == "live" and frame.verdict[2] == "unfit"
    assert not judge(made_up("a", "centred", 0.99, offline=True))[0].winners


def test_the_table_has_the_ranking_metrics_interval():
    row = judge(made_up("a", "live", 0.6))[0].to_frame().iloc[0]
    # Student's 2.09 for 20 pieces, times a deviation of 0.1 and the bootstrap's correction.
    assert row.macro_f1_high - 0.6 == pytest.approx(0.215, abs=0.015)
    assert row.macro_f1_high - 0.6 == pytest.approx(0.6 - row.macro_f1_low)


def test_the_units_table_has_a_row_for_each_unit():
    own = {"x": {"macro_f1": 0.5}, "y": {"accuracy": 0.7, "macro_f1": 0.7}}
    frame = judge(made_up("a", "live", 0.6, unit_metrics=own))[0].units_frame()
    assert list(frame)[:3] == ["dataset", "model", "unit"]
    assert dict(zip(frame.unit, frame.macro_f1, strict=True)) == {"x": 0.5, "y": 0.7}
