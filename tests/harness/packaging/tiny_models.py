"""A small registered model of every built-in kind."""

from pathlib import Path

import pandas as pd

from sensorbench.adapters.catalog import ENTRIES, create
from sensorbench.harness.registry.registration import register
from tests.harness.helpers import activity, gestures, plant
from tests.harness.stores import add_run

STORED = Path(__file__).parents[2] / "adapters" / "golden"
DATASETS = {"detection": plant(rows=120), "classification": gestures(), "labelling": activity()}
KINDS = [(task, entry.name) for task, entries in ENTRIES.items() for entry in entries]
KINDS += [("labelling", "hamnn"), ("detection", "pyod:HBOS")]
_SMALL = {
    "steps": 3, "hidden": 4, "filters": 2, "n_kernels": 84, "n_estimators": 5, "n_trees": 3,
    "n_candidates": 10, "n_shapelets": 3, "n_windows": 1, "inner": (4,), "outer": (4,),
}  # fmt: skip


def request(task):
    """The test recordings as one request."""
    tests = DATASETS[task].units[0].test
    return pd.concat([each.rows.assign(recording=each.name) for each in tests], ignore_index=True)


def register_all(store):
    """Yield each kind's registered name, and its run's result."""
    for task, model in KINDS:
        defaults = create(task, model).get_params()
        small = {key: size for key, size in _SMALL.items() if defaults.get(key, ()) != ()}
        entry = add_run(store, model, DATASETS[task], **small)
        yield register(store, entry, f"{task}-{model}", None).name, entry.result
