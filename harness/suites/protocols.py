"""A dataset as TSB-AD's protocol splits it: the first rows train, and every row is scored."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sensorbench.datasets import Dataset, Recording, Unit
from sensorbench.datasets.known.detection.tsb_ad import Series
from sensorbench.harness.errors import UsageError


def in_tsb_ad_layout(dataset: Dataset) -> bool:
    """Tell whether the dataset was read from TSB-AD's files."""
    return all(isinstance(unit, Series) for unit in dataset.units)


def whole_series(dataset: Dataset) -> Dataset:
    """Return the dataset with each whole series as its test recording."""
    if not in_tsb_ad_layout(dataset):
        raise UsageError(
            f"--protocol tsb-ad: {dataset.name} is not in TSB-AD's layout. Give --datasets "
            "tsb-ad-m, or a folder of files such as pump_tr_500_1st_900.csv, whose name says how "
            "many rows train and whose last column is Label."
        )
    units = [unit for unit in dataset.units if isinstance(unit, Series)]
    return replace(dataset, units=tuple(map(_whole, units)))


def _whole(series: Series) -> Unit:
    (train,), (test,) = series.train, series.test
    rows = pd.concat([train.rows, test.rows], ignore_index=True)
    labels = np.concatenate([series.training_labels, np.asarray(test.labels)])
    if words := list(rows.select_dtypes(exclude=["number", "bool"])):
        raise UsageError(
            f"--protocol tsb-ad: column {words[0]!r} of {series.name} holds text, and the "
            "protocol takes numbers only. Mend the column, or take it out."
        )
    complete = rows.notna().all(axis=1).to_numpy()  # TSB-AD drops the others before it counts
    whole = Recording(test.name, rows[complete].reset_index(drop=True), labels=labels[complete])
    if len(whole) <= len(train):
        raise UsageError(
            f"--protocol tsb-ad drops rows with an empty cell, which leaves {series.name} "
            f"{len(whole):,} rows, and {len(train):,} are to train. Fill the cells."
        )
    return Unit(series.name, (replace(whole.cut(0, len(train)), labels=None),), (whole,))
