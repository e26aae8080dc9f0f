import json
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sensorbench.adapters import ModelError, detector
from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.alarms.incidents import IncidentLog, incident_table
from tests.adapters.plant import plant, starts, timed


@cache
def one_sensor(adapt):
    normal = np.random.default_rng(0).normal(size=(2000, 1))
    return detector("z-score", adapt=adapt, false_alarm_rate=0.01).fit(normal)


@given(
    st.integers(0, 1000),
    st.floats(0, 0.3),
    st.lists(st.integers(0, 200), max_size=6),
    st.booleans(),
)
def test_a_saved_log_gives_the_same_incidents_in_any_chunks(seed, share, cuts, adapt):
    generator, model = np.random.default_rng(seed), one_sensor(adapt)
    rows = (9 + generator.random((200, 1))) * (generator.random((200, 1)) < share)
    stream, log, found = model.stream(), IncidentLog(), []
    for start, stop in pairwise([0, *sorted(cuts), 200]):
        found += log.follow(range(start, stop), stream.answers(rows[start:stop]))
        log = IncidentLog(json.loads(json.dumps(log.save())))
    table, report = incident_table(found + log.finish()), model.report(rows)
    pd.testing.assert_frame_equal(table, model.incidents(rows))
    events = model.events(rows)
    assert table["start"].tolist() == events.query("kind == 'opened'")["row"].tolist()
    if not adapt:
        assert table["start"].tolist() == starts(report)
    for row, stop in zip(table.itertuples(), [*table["start"][1:], 200], strict=False):
        alarms = report[row.start : stop].query("alarm == 1")
        assert (row.end, row.peak) == (alarms.index[-1], alarms["score"].max())


def test_incidents_have_their_times_and_cause():
    model = detector("z-score", false_alarm_rate=0.0001).fit(plant(3000, 0))
    rows = timed(plant(300, 1))
    assert list(model.incidents(rows)) == ["start", "end", "peak", "cause"]
    assert model.incidents(rows).empty
    rows.iloc[100:103, 2] += 12
    rows.iloc[200:203, 4] -= 12
    incidents = model.incidents(rows)
    assert incidents["start"].tolist() == rows.index[[100, 200]].tolist()
    assert incidents["cause"].tolist() == ["c", "e"]
    assert len(model.incidents([rows[:102], rows[102:]])) == 3


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("1/week", 10_080),
        ("2 per Day", 720),
        ("1 a month", 43_830),
        ("3/8 hours", 160),
        ("1/30d", 43_200),
        ("0.5/h", 120),
        ("1/2000 rows", 2000),
        ("1 in 2,000 rows", 2000),
    ],
)
def test_a_budget_is_read_as_people_say_it(text, rows):
    assert Budget.parse(text).rows(step=60) == pytest.approx(rows)


@pytest.mark.parametrize("text", ["weekly", "1/2000", "0/week", "1/0 rows", "1/m", 0.01, ""])
def test_an_unreadable_budget_is_refused(text):
    with pytest.raises(ModelError, match="1/week"):
        detector("z-score", false_alarms=text).fit(plant(100, 0))


def test_a_budget_per_time_needs_times():
    with pytest.raises(ModelError, match="time column"):
        detector("z-score", false_alarms="1/week").fit(plant(100, 0))
    rows = plant(3000, 0)
    by_rows = detector("z-score", false_alarms="1/1440 rows").fit(rows)
    for dated in (timed(rows), timed(rows).reset_index()):
        assert detector("z-score", false_alarms="1/day").fit(dated).threshold_ == by_rows.threshold_


@pytest.mark.parametrize("name", ["auto", "pca-median"])
@pytest.mark.parametrize("adapt", [True, False])
def test_a_budget_holds_on_fresh_rows(name, adapt):
    models = (detector(name, false_alarms="1/500 rows", adapt=adapt) for _ in range(4))
    counts = [
        len(model.fit(plant(6000, seed)).incidents(plant(10_000, 100 + seed)))
        for seed, model in enumerate(models)
    ]
    assert 20 / 1.5 < np.mean(counts) < 20 * 1.5


def test_a_note_says_when_training_is_too_short_to_vouch():
    model = detector("z-score", false_alarms="1/week").fit(timed(plant(3000, 0)))
    assert "too short to vouch for 1/week" in model.notes()[0]
    assert not model.set_params(false_alarms="2/day").notes()


@pytest.mark.parametrize("name", ["isolation-forest", "sklearn.svm:OneClassSVM"])
def test_no_budget_blinds_a_bounded_score_to_a_gross_fault(name):
    model = detector(name, false_alarms="1/1000000 rows").fit(plant(300, 0))
    rows = plant(100, 1)
    rows[50:] += 10 * np.random.default_rng(0).choice([-1, 1], (50, 6))
    assert starts(model.report(rows)) == [50]
