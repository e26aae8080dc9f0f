"""From a label per row to periods, in constant memory."""

from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd

from sensorbench.datasets.records import equal_runs


def label_events(answers: Iterable[pd.DataFrame], min_rows: int) -> Iterator[pd.DataFrame]:
    """Yield `start`, `end` and `label` of the periods that each batch of rows ends.

    A label that lasts fewer than `min_rows` rows is a flicker, and joins the period before it.
    """
    columns = ["start", "end", "label"]
    period: list[Any] = []
    run: list[Any] = []
    length = 0
    for batch in answers:
        labels, ended = batch["label"].to_numpy(), []
        for start, stop in equal_runs(labels):
            if not run or labels[start] != run[2]:
                if run and period:
                    period[1] = run[1]
                run, length = [batch.index[start], None, labels[start]], 0
            run[1], length = batch.index[stop - 1], length + stop - start
            if length >= min_rows and (not period or period[2] != run[2]):
                if period:
                    ended.append(period)
                period = list(run)
        yield pd.DataFrame(ended, columns=columns)
    yield pd.DataFrame([[period[0], run[1], period[2]]] if period else [], columns=columns)
