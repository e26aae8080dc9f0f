import io
import subprocess
import sys
import tracemalloc
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.drawing import figure, write_clip
from sensorbench.adapters import detector, labeller
from sensorbench.datasets import load
from sensorbench.harness.predict import inputs
from sensorbench.harness.predict.csv_answers import Events, predict
from sensorbench.harness.predict.inputs import Part
from sensorbench.harness.predict.label_periods import label_events
from sensorbench.harness.predict.streams import Recordings
from sensorbench.harness.tracking.store import open_store
from tests.harness.helpers import BIN, activity, gestures, plant, working_in
from tests.harness.stores import add_version, load_pyfunc, run

UNIT = plant().units[0]
TIMES = pd.date_range("2026-01-13 08:00", periods=200, freq="min").strftime("%d.%m.%Y %H:%M")
LOG = UNIT.test[0].rows.assign(Zeit=TIMES)


@pytest.fixture(scope="module", autouse=True)
def models(tmp_path_factory, empty_store):
    with working_in(tmp_path_factory.mktemp("models"), empty_store):
        store = open_store()
        add_version(store, "plant", "pca-median", smoothing=2)
        add_version(store, "gestures", "hamnn", gestures())
        add_version(store, "activity", "hamnn", activity())
        LOG.to_csv("log.csv", index=False)
        yield store


def test_files_and_pipes_give_the_models_answers_with_the_time_as_written(models, monkeypatch):
    model = detector("pca-median", smoothing=2, false_alarm_rate=0.01).fit(UNIT.train[0].rows)
    expected = model.report(LOG).set_axis(TIMES).reset_index(names="Zeit")
    assert set(expected.level) >= {0, 2} and set(expected.ready) == {0, 1}
    LOG.iloc[:, ::-1].rename(columns=str.title).to_csv("de.csv", sep=";", decimal=",", index=False)
    folder = models.client.get_model_version_download_uri("plant", "1")
    tables = [
        run("predict", "models:/plant@champion", "log.csv").table(),
        run("predict", "models:/plant/latest", "de.csv").table(),
        run("predict", folder, "-", stdin=Path("de.csv").read_bytes()).table(),
    ]
    monkeypatch.setenv("MLFLOW_TRACKING_URI", models.uri)
    for table in [*tables, run("predict", "models:/plant/1", "log.csv").table()]:
        pd.testing.assert_frame_equal(table, expected, check_dtype=False)
    alarms = run("predict", "plant", "log.csv", "--false-alarm-rate", 0.3).table().alarm
    assert list(alarms) == list(model.set_params(false_alarm_rate=0.3).predict(LOG))


def test_each_row_is_answered_before_the_next_is_sent():
    header, *lines = Path("log.csv").read_text().splitlines(keepends=True)
    command = [BIN / "sensorbench", "predict", "plant", "-"]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as process:
        process.stdin.write(header + lines[0])
        assert process.stdout.readline() == "Zeit,score,alarm,cause,changed,ready,level\n"
        for number in range(3):
            assert process.stdout.readline().startswith(TIMES[number])
            process.stdin.write(lines[number + 1])
        process.communicate()
    assert process.returncode == 0


def test_a_pipes_memory_does_not_grow(monkeypatch):
    header, _, block = LOG.round(2).to_csv(index=False).encode().partition(b"\n")
    sizes = []

    def blocks():
        yield header + b"\n"
        for _ in range(30):
            yield block * 5
            sizes.append(tracemalloc.get_traced_memory()[0])

    source = blocks()
    pipe = SimpleNamespace(read=lambda _: next(source, b""))
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=pipe))
    tracemalloc.start()
    try:
        predict("plant", ["-"], io.StringIO(), events=Events(1, 10**6))
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[9] < 20_000 * 8  # less than one number for each row


@pytest.mark.parametrize(
    ("name", "order", "is_whole"),
    [("a.csv", 1, False), ("a.csv.gz", 1, False), ("a.parquet", 1, False), ("b.csv", -1, True)],
)
def test_a_long_file_is_read_whole_only_to_put_it_in_order(monkeypatch, name, order, is_whole):
    LOG[::order].to_parquet(name) if "parquet" in name else LOG[::order].to_csv(name, index=False)
    expected = run("predict", "plant", "log.csv")
    monkeypatch.setattr(inputs, "LONG_FILE_BYTES", 0)
    monkeypatch.setattr(inputs, "read_file", whole := mock.Mock(wraps=inputs.read_file))
    pd.testing.assert_frame_equal(run("predict", "plant", name).table(), expected.table())
    assert whole.called == is_whole


def test_too_little_memory_is_one_line(monkeypatch):
    pd.concat([LOG] * 100).to_csv("long.csv")
    refused = run("train", "z-score", "long.csv", "--name", "pump", "--memory-limit", "1MiB")
    assert refused.err.count("\n") == 1 and "raise --memory-limit" in refused.err
    monkeypatch.setattr(inputs, "read_file", lambda *_: pa.allocate_buffer(2**60))
    failed = run("predict", "plant", "log.csv")
    assert failed.err.count("\n") == 1 and "too little memory" in failed.err


def test_one_fault_is_one_event_and_a_bad_row_does_not_lose_it():
    words = ["predict", "plant", "-", "--events", "--min-duration", 13]
    lines = Path("log.csv").read_bytes().splitlines(keepends=True)
    (event,) = run(*words, stdin=b"".join(lines)).table().itertuples()
    assert event.cause == "level" and event.start in TIMES[90:101] and event.end in TIMES[113:141]

    broken = run(*words, stdin=b"".join([*lines[:121], b"1,oops\n", *lines[121:]]))
    assert broken.err.startswith("standard input: row 122 skipped: has 2 cells")
    assert list(broken.table().itertuples()) == [event]


def test_events_are_the_models_own_incidents():
    model = detector("pca-median", smoothing=2, false_alarm_rate=0.01).fit(UNIT.train[0].rows)
    expected = model.set_params(false_alarms="1/100 rows").incidents(LOG.set_axis(TIMES))
    found = run("predict", "plant", "log.csv", "--events", "--false-alarms", "1/100 rows").table()
    assert len(found) > 1
    pd.testing.assert_frame_equal(found, expected, check_dtype=False)


def test_groups_and_gaps_start_a_recording_anew():
    halves = [LOG[:100], LOG[100:].assign(Zeit=TIMES[:100])]
    for name, half in zip("ab", halves, strict=True):
        half.to_csv(f"{name}.csv", index=False)
    apart = run("predict", "plant", "a.csv", "b.csv").table()
    pd.concat(halves).assign(recording=apart.file.to_numpy()).to_csv("both.csv", index=False)
    assert (
        run("predict", "plant", "both.csv")
        .table()
        .equals(apart.rename(columns={"file": "recording"}))
    )

    LOG.assign(Zeit=np.r_[0:100, 500:600]).to_csv("paused.csv", index=False)
    Path("dataset.yaml").write_text("max_gap: 1 min")
    paused = run("predict", "plant", "paused.csv", "--settings", "dataset.yaml").table()
    assert list(paused.score) == list(apart.score)


def test_a_model_reads_new_files_as_its_dataset_was_read(models):
    def saved(rows, path):
        seconds = np.arange(len(rows)) + 3600 * (np.arange(len(rows)) >= 50)
        times = pd.Timestamp("2026-03-02") + pd.to_timedelta(seconds, "s")
        # Alone, these dates fit both ways, and these commas could part thousands.
        table = (rows.abs() + 1).map(lambda value: f"{value:.3f}".replace(".", ","))
        table["when"], table["run"] = times.strftime("%d/%m/%Y %X"), np.arange(len(rows)) // 120
        Path(path).parent.mkdir(parents=True)
        table.to_csv(path, index=False)
        return Path(path).read_bytes()

    saved(UNIT.train[0].rows, "de/train/a.csv")
    sent = saved(UNIT.test[0].rows, "de/test/b.csv")
    Path("de/dataset.yaml").write_text(
        'decimal: ","\nday_first: true\ngroup: run\nmax_gap: 1 min\nextra: time_since_last'
    )
    dataset = load("de")
    test = dataset.units[0].test
    add_version(models, "de", "pca-median", dataset, window=4)
    served = load_pyfunc(models, "de", 1)
    expected = served.get_raw_model().report([each.rows for each in test]).score
    assert len(test) == 3
    for source in ("de/test/b.csv", "-"):
        table = run("predict", "models:/de/1", source, stdin=sent).table()
        assert list(table)[:2] == ["run", "when"] and np.allclose(table.score, expected)
    runs = pd.concat(each.rows.assign(run=number) for number, each in enumerate(test))
    assert np.allclose(served.predict(runs).score, expected)

    bare = runs[:50].drop(columns="run").to_csv(index=False, sep=";", decimal=",").encode()
    Path("bare.csv").write_bytes(bare)
    for source in ("bare.csv", "-"):
        assert np.allclose(
            run("predict", "models:/de/1", source, stdin=bare).table().score, expected[:50]
        )
    mixed = run(
        "predict",
        "models:/de/1",
        "-",
        stdin=sent + sent.splitlines(keepends=True)[1].replace(b":00:00", b":00:01"),
    )
    assert list(mixed.table().run[-2:]) == [1, 0] and np.allclose(
        mixed.table().score[:-1], expected
    )


def test_a_sensor_that_falls_silent_is_the_cause():
    silent = UNIT.train[0].rows.copy()
    silent.loc[100:, "heat"] = np.nan
    table = run("predict", "plant", "-", stdin=silent.to_csv(index=False).encode()).table()
    first = 100 + table.cause[100:].eq("heat").argmax()
    assert first <= 130 and table.alarm[first]
    assert all("heat" in (row.cause, *row.changed.split(", ")) for row in table[130:].itertuples())


def test_classifiers_label_each_file_or_recording():
    cases = gestures().units[0].test[:2]
    for name, case in zip(["=a.csv", "b.csv"], cases, strict=True):
        case.rows.to_csv(name, index=False)
    assert run("predict", "gestures", "b.csv").out == "label\nfast\n"
    assert (
        run("predict", "gestures", "=a.csv", "b.csv").out
        == "file,label\n'=a.csv,slow\nb.csv,fast\n"
    )
    both = pd.concat(case.rows.assign(Recording=case.name) for case in cases).to_csv(index=False)
    assert (
        run("predict", "gestures", "-", stdin=both.encode()).out
        == "Recording,label\n0,slow\n1,fast\n"
    )


def test_labellers_give_rows_and_periods():
    unit = activity().units[0]
    model = labeller("hamnn").fit(*zip(*((r.rows, r.labels) for r in unit.train), strict=True))
    unit.test[0].rows.to_csv("day.csv", index=False)
    labels = list(model.predict(unit.test[0].rows))
    assert list(run("predict", "activity", "day.csv").table().label) == labels
    periods = run("predict", "activity", "day.csv", "--events").table()
    assert list(periods.label.repeat(periods.end - periods.start + 1)) == labels


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["models:/plnt@champion", "log.csv"], "Did you mean 'plant'"),
        (["models:/plant@challenger", "log.csv"], "has no @challenger"),
        (["models:/plant/7", "log.csv"], "has no version 7"),
        (["runs:/1/model", "log.csv"], "is no model"),
        (["plant", "none.csv"], "none.csv: is not a file"),
        (["plant", "log.csv", "--unit", "b"], "no unit 'b'"),
        (["plant", "log.csv", "--false-alarm-rate", 2], "between 0 and 1"),
        (["plant", "-"], "standard input"),
        (["activity", "log.csv"], "'a'"),
        (["gestures", "log.csv", "--events"], "labels recordings"),
    ],
)
def test_mistakes_get_one_line(words, message):
    ran = run("predict", *words)
    assert (ran.status, ran.out, ran.err.count("\n")) == (2, "", 1) and message in ran.err


def test_a_pipe_without_rows_is_no_success():
    ran = run("predict", "plant", "-", stdin=b"flow,level,heat,power\n")
    assert ran.status == 2 and "standard input" in ran.err


def test_no_store_is_made_where_there_is_none(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "There is no store" in run("predict", "plant", "log.csv").err
    assert not list(tmp_path.iterdir())


def in_batches(table, cuts):
    edges = sorted({0, len(table), *(cut % len(table) for cut in cuts)})
    return [table[start:stop] for start, stop in pairwise(edges)]


@cache
def fixed_on_one_sensor():
    normal = pd.DataFrame({"x": np.random.default_rng(0).normal(size=2000)})
    return detector("z-score", adapt=False).fit(normal)


CUTS = st.lists(st.integers(0, 40), max_size=8)


@given(
    st.lists(st.integers(0, 3), min_size=1, max_size=40), CUTS, st.integers(1, 3), st.integers(0, 3)
)
def test_alarm_events_do_not_depend_on_the_batches(scores, cuts, least, hold):
    model = fixed_on_one_sensor()
    table = pd.DataFrame({"x": np.array(scores) * 2.0})
    rows, heights = np.flatnonzero(np.array(scores) > 1), model.decision_function(table)
    groups = np.split(rows, np.flatnonzero(np.diff(rows) > hold + 1) + 1)
    expected = [[g[0], g[-1], heights[g].max(), "x"] for g in groups if len(g) >= least]
    recordings = Recordings(lambda unit: model, Events(least, hold), 1)
    parts = [Part(names={}, unit="", rows=rows, times=None) for rows in in_batches(table, cuts)]
    found = [*(each for part in parts for each in recordings.answer(part)), *recordings.close()]
    assert [row for _, part in found for row in part.to_numpy().tolist()] == expected


@given(st.text("ab", min_size=1, max_size=40), CUTS, st.integers(1, 3))
def test_label_events_absorb_flickers_whatever_the_batches(text, cuts, least):
    expected, start = [], 0
    for label, same in groupby(text):
        stop = start + len(list(same))
        if stop - start >= least and (not expected or expected[-1][2] != label):
            expected.append([start, stop - 1, label])
        elif expected:
            expected[-1][1] = stop - 1
        start = stop
    found = label_events(in_batches(pd.DataFrame({"label": list(text)}), cuts), least)
    assert [row for part in found for row in part.to_numpy().tolist()] == expected


def test_the_periods_of_a_video_are_in_seconds(models):
    generator = np.random.default_rng(0)
    for name in ("train/one.mp4", "test/two.mp4"):
        Path("lab", name).parent.mkdir(parents=True)
        write_clip(Path("lab", name), figure(["walk"] * 30 + ["wave"] * 30, 10, generator), 10)
    Path("lab/dataset.yaml").write_text("periods: periods.csv")
    Path("lab/periods.csv").write_text("file,start,end,label\none,3,6,wave\ntwo,3,6,wave\n")
    add_version(models, "lab", "majority", load("lab"))
    periods = run("predict", "models:/lab/1", "lab/test/two.mp4", "--events").table()
    assert (periods.start.iloc[0], periods.end.iloc[-1]) == (0, 5.9)
