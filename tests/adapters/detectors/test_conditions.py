"""Machines whose recipe or weather changes, with no inputs named."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from sensorbench.adapters import detector
from tests.adapters.plant import timed


def told(model, rows):
    return model.events(rows).query("kind in ('opened', 'worse')")


@pytest.mark.parametrize("seed", range(3))
def test_a_small_fault_within_one_recipe_is_called_and_changeovers_are_not(seed):
    generator = np.random.default_rng(seed)
    order = generator.integers(1, 3, 40).cumsum() % 3
    recipe = np.repeat(order, generator.integers(300, 700, 40))[:14_000]
    targets = pd.DataFrame({"heat": [180, 200, 220], "speed": [40, 55, 30], "bar": [5, 7, 9]})
    rows = targets.iloc[recipe].reset_index(drop=True).ewm(alpha=0.2).mean()
    rows += generator.normal(size=rows.shape) * [0.5, 0.4, 0.08]
    start = 8000 + np.flatnonzero(np.diff(recipe[8000:]))[4] + 120
    rows.loc[start : start + 99, "heat"] += 5
    rows = timed(rows.assign(recipe=np.array(["A", "B", "C"])[recipe]))
    events = told(detector("auto").fit(rows[:8000]), rows[8000:])
    is_prompt = (events["row"] + 8000 - start).between(0, 15)
    assert events["channel"][is_prompt].tolist() == ["heat"]
    assert len(events) <= 2  # A dozen changeovers, and a budget of one call.


@pytest.mark.parametrize("seed", range(3))
def test_a_gearbox_is_blamed_for_its_own_warming_and_not_for_the_summer(seed):
    generator, hours = np.random.default_rng(seed), np.arange(5760)

    def wandering(memory):
        return lfilter([np.sqrt(1 - memory**2)], [1, -memory], generator.normal(size=len(hours)))

    load = 60 + 12 * wandering(0.9)
    ambient = 12 - 11 * np.cos(hours / 8760 * 2 * np.pi) + 4 * np.sin(hours / 24 * 2 * np.pi)
    ambient += 2 * wandering(0.97)
    gearbox, oil = ambient + 0.4 * load, 10 + 0.8 * ambient + 0.3 * load
    rows = pd.DataFrame({"ambient": ambient, "load": load, "gearbox": gearbox, "oil": oil})
    rows[["gearbox", "oil"]] += generator.normal(0, 0.4, (len(hours), 2))
    model, rows = detector("auto").fit(timed(rows, "h")[:1440]), timed(rows, "h")[1440:]
    assert len(told(model, rows)) <= 1  # The budget allows two.
    assert model.report(rows)["changed"].str.contains("gearbox").mean() < 0.01
    rows = rows.assign(gearbox=rows["gearbox"] + np.r_[np.zeros(3000), np.linspace(0, 8, 1320)])
    assert "gearbox" in told(model, rows).query("row > 3000")["channel"].tolist()
