import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.harness.registry import lock, promotion
from sensorbench.harness.registry.gate_rules import Comparison, Score
from sensorbench.harness.registry.history import Move, former_champions, moves_of
from sensorbench.harness.registry.promotion import promote, rollback
from tests.harness.helpers import activity, gestures, plant, plant_rows, write_folder
from tests.harness.metrics.test_verdict import detector
from tests.harness.registry.killing import Killed, dying_after
from tests.harness.stores import add_version, aliases, run, run_benchmark


def moves(store):
    return moves_of(store.client.get_registered_model("plant"))


def story(store):
    return [(move.kind, move.version) for move in moves(store)]


@pytest.fixture
def four_versions(store):
    for seed in range(4):
        add_version(store, "plant", "z-score", seed=seed)
    return store


def compared(candidate, champion, recorded=None):
    scores = Score("new", candidate), champion and Score("old", champion)
    return Comparison("data", *scores, Score("random", detector(0.1)), recorded)


@pytest.mark.parametrize(
    ("candidate", "champion", "objection"),
    [
        (detector(false_alarm_rate=0.015), detector(false_alarm_rate=0), None),
        (detector(false_alarm_rate=0.025), detector(false_alarm_rate=0.024), None),
        (detector(false_alarm_rate=0.025), detector(), "too many false alarms"),
        (detector(false_alarm_rate=0.025), None, "too many false alarms"),
        (detector(faults_caught=0, false_alarm_rate=0), detector(), "catches none"),
        (detector(faults_caught=0.3), detector(), "far fewer faults"),
        (detector(0.99401, false_alarm_rate=0.005), detector(0.99404), None),
        (detector(0.8), detector(0.9), "worse than the champion"),
        (detector(0.7, noise=0.3), detector(0.9), "worse than the champion"),
        (detector(0.1), detector(0.05), "no better than guessing"),
    ],
)
def test_the_gate(candidate, champion, objection):
    found = list(compared(candidate, champion).objections())
    assert objection in found[0] if objection else not found


def test_an_unfit_candidate_replaces_only_a_champion_that_is_clearly_worse():
    noisy, blind = detector(false_alarm_rate=0.25), detector(faults_caught=0, incident_f1=0)
    better = compared(noisy, blind)
    assert not list(better.objections()) and "nothing is fit" in better.warning
    assert "nothing is fit" in next(compared(noisy, noisy).objections())


def test_the_gate_doubts_data_on_which_both_collapse_but_not_a_machine_that_changed():
    assert "in doubt" in compared(detector(0.26), detector(0.18), 0.996).doubt()
    assert compared(detector(0.95), detector(0.18), 0.996).doubt() is None
    assert compared(detector(0.26), detector(0.9), 0.996).doubt() is None


def test_promotion_repeats_the_benchmarks_measurement_and_force_is_recorded(store):
    write_folder(Path("plant"), plant(rows=1000))
    board, _ = run_benchmark("plant", "pca-median")
    rows = board.to_frame().set_index("model")
    assert "no @challenger" in run("promote", "plant").out
    assert "Did you mean 'plant'" in run("promote", "plnt").err
    run("register", rows.run_id["z-score"])

    refused = run("promote", "plant")
    assert refused.status == 1 and "worse than the champion" in refused.err
    assert all(f"{quality:.4f}" in refused.out for quality in rows.vus_pr)
    assert aliases(store, "plant") == {"champion": 1, "challenger": 2}

    assert run("promote", "plant", "--force").status == 0
    assert aliases(store, "plant") == {"champion": 2}
    assert "forced: it is worse than the champion" in run("history", "plant").out
    assert "already" in run("promote", "plant", "--version", 2).out


def test_a_table_without_labels_is_judged_whole_on_injected_faults(store):
    add_version(store, "plant", "z-score", plant(rows=2000))
    add_version(store, "plant", "pca-median", plant(rows=2000), false_alarm_rate=0.05, adapt=False)
    plant_rows(1500, 7).to_csv("week.csv", index=False)
    promotion = promote(store, "plant", data="week.csv")
    assert promotion.move and "injected" in promotion.comparison.data
    for version, score in enumerate(
        [promotion.comparison.champion, promotion.comparison.candidate], 1
    ):
        answers = run("predict", f"plant/{version}", "week.csv").table()
        assert score.measured.metrics["false_alarm_rate"] == answers.alarm.mean()
        assert score.measured.metrics["changed_share"] == (answers.changed != "").mean()


def test_classifiers_and_labellers_must_beat_majority(store):
    rows = activity(seed=1).units[0].test[0]
    rows.rows.assign(label=rows.labels).to_csv("day.csv", index=False)
    for number, case in enumerate(gestures(seed=1).units[0].train):
        Path("cases", case.label).mkdir(parents=True, exist_ok=True)
        case.rows.to_csv(f"cases/{case.label}/{number}.csv", index=False)
    for dataset, data in ((activity(), "day.csv"), (gestures(), "cases")):
        add_version(store, dataset.name, "majority", dataset)
        assert "no better than guessing" in run("promote", dataset.name, "--data", data).err
        add_version(store, dataset.name, "hamnn", dataset)
        assert promote(store, dataset.name, 1, data, force=True).move
        assert promote(store, dataset.name, 2, data).move.kind == "promoted"
    assert "is for labelling" in run("promote", "activity", "--version", 1, "--data", "cases").err


def test_a_version_that_does_not_load_is_refused(four_versions):
    store = four_versions
    folder = Path(store.client.get_model_version_download_uri("plant", "4"))
    (folder / "data" / "fitted" / "0.zip").write_bytes(b"half")
    assert "it does not load" in run("promote", "plant").err
    shutil.rmtree(folder)
    assert "it does not load" in run("promote", "plant").err
    assert aliases(store, "plant")["champion"] == 1


def test_rollback_goes_back_step_by_step_past_outside_moves_and_deleted_versions(four_versions):
    store, client = four_versions, four_versions.client
    promote(store, "plant", 2, force=True)
    client.set_registered_model_alias("plant", "champion", "3")
    assert "outside" in run("history", "plant").out
    promote(store, "plant", 4, force=True)
    assert rollback(store, "plant").version == 3
    client.delete_model_version("plant", "2")
    assert rollback(store, "plant").version == 1
    assert "no earlier champion" in run("rollback", "plant").err
    client.delete_registered_model_alias("plant", "champion")
    assert rollback(store, "plant").version == 1
    assert story(store) == [
        ("first", 1), ("forced", 2), ("outside", 3), ("forced", 4), ("rolled back", 3),
        ("rolled back", 1), ("outside", None), ("rolled back", 1),
    ]  # fmt: skip


@given(st.lists(st.integers(0, 4), max_size=20))
def test_rolling_back_undoes_promotions_as_a_stack_does(steps):
    stack, made = [1], [Move(1, 0, "first", None, 1, "")]
    for step in steps:
        if step and step != stack[-1]:
            stack.append(step)
            made.append(Move(0, 0, "promoted", None, step, ""))
        elif not step and len(stack) > 1:
            stack.pop()
            assert former_champions(made)[0] == stack[-1]
            made.append(Move(0, 0, "rolled back", None, stack[-1], ""))
        assert bool(former_champions(made)) == (len(stack) > 1)


def test_a_kill_during_a_move_leaves_a_true_history(four_versions):
    store = four_versions
    for step in range(7):
        before, wanted = story(store), 2 if aliases(store, "plant")["champion"] == 1 else 1
        with suppress(Killed):
            promote(dying_after(store, step), "plant", wanted, force=True)
        moved = aliases(store, "plant")["champion"] == wanted
        assert story(store) == before + [("forced", wanted)] * moved
    assert 2 < len(story(store)) < 8


@pytest.mark.parametrize("machines", [1, 3])
def test_concurrent_promotions_leave_one_champion_and_a_true_history(four_versions, machines):
    def on_its_machine(version):
        store = four_versions
        if machines > 1:  # They share the registry, and no file to lock.
            Path(str(version)).mkdir()
            store = replace(store, uri="http://127.0.0.1", local=Path(str(version)))
        return promote(store, "plant", version, force=True)

    with ThreadPoolExecutor() as pool:
        assert all(promotion.move for promotion in pool.map(on_its_machine, [2, 3, 4]))
    made = moves(four_versions)
    assert sorted(move.version for move in made) == [1, 2, 3, 4]
    assert all(one.version == next_one.previous for one, next_one in pairwise(made))
    assert made[-1].version == aliases(four_versions, "plant")["champion"]
    assert [model.name for model in four_versions.client.search_registered_models()] == ["plant"]


def test_a_champion_that_changes_during_the_comparison_is_compared_with(store, monkeypatch):
    write_folder(Path("data"), plant(rows=1000))
    for model, seed in (("z-score", 0), ("z-score", 1), ("pca-median", 0)):
        add_version(store, "plant", model, plant(rows=1000), seed)
    compare = promotion.compare

    def overtaken(*arguments):
        store.client.set_registered_model_alias("plant", "champion", "3")
        return compare(*arguments)

    monkeypatch.setattr(promotion, "compare", overtaken)
    assert "worse than the champion" in promote(store, "plant", 2, "data").objections[0]


def test_the_turn_of_a_machine_that_died_lapses(four_versions, monkeypatch):
    store = replace(four_versions, uri="http://127.0.0.1")
    with pytest.raises(Killed):
        promote(dying_after(store, 2), "plant", force=True)  # the permission check, then the lock
    assert len(store.client.search_registered_models()) == 2
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.2)
    assert promote(store, "plant", force=True).move.version == 4


def test_a_trained_version_is_not_judged_on_rows_that_it_was_trained_on(store):
    plant_rows(2000, 0).to_csv("pump.csv", index=False)
    plant_rows(2000, 1).to_csv("other.csv", index=False)
    run_benchmark("pump.csv", "z-score", false_alarm_rate=0.05)
    for file in ("other.csv", "pump.csv"):
        assert run("train", "lof", file, "--name", "pump", "--trials", 0).status == 0
    refused = run("promote", "pump")
    assert (refused.status, aliases(store, "pump")["champion"]) == (2, 1)
    assert "version 3 was trained on the test rows of pump" in refused.err
    assert "vus_pr" in run("promote", "pump", "--version", 2).out
