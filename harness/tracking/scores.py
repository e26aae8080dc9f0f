"""Reading a run's raw scores back."""

import io

import pandas as pd

from sensorbench.harness.evaluation.raw_scores import SCORES_FILE
from sensorbench.harness.tracking.results import Stored
from sensorbench.harness.tracking.store import Store


def scores_content(store: Store, entry: Stored) -> bytes | None:
    """Return the run's Parquet file. A failed job has none, and nor has one of an early release."""
    if all(file.path != SCORES_FILE for file in store.client.list_artifacts(entry.run_id)):
        return None
    return store.read_file(entry.run, SCORES_FILE)


def read_scores(store: Store, entry: Stored) -> pd.DataFrame | None:
    """Return a row for each test row, in the dataset's order. `row` is 0 as a recording begins."""
    content = scores_content(store, entry)
    return None if content is None else pd.read_parquet(io.BytesIO(content))
