"""A job's answer for every test row, as one small Parquet file that holds no sensor reading."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from sensorbench.adapters.arrays import Floats
from sensorbench.datasets.records import Dataset, Task
from sensorbench.harness.evaluation.scoring import Evaluation, judged_recordings, scored_in

SCORES_FILE = "scores.parquet"
_LARGEST = 1e38


def scores_file(dataset: Dataset, evaluation: Evaluation) -> bytes:
    """Return a row for each test row or case: its place, its label and the model's answer."""
    if dataset.task == Task.DETECTION:
        scored = evaluation.scored
        names = [[each.recording.name for each in unit] for unit in scored_in(evaluation.passes)]
        lengths = [len(each.scores) for each in scored]
        answers = {
            "label": np.concatenate([each.anomalous for each in scored]),
            "score": single_precision(np.concatenate([each.scores for each in scored])),
            "alarm": np.concatenate([each.alarms for each in scored]),
            "changed": np.concatenate([each.changed for each in scored]),
        }
    else:
        names = [[each.name for each in unit] for unit in judged_recordings(dataset) if unit]
        truths, told = zip(*(pair for unit in evaluation.pairs for pair in unit), strict=True)
        lengths = [len(each) for each in truths]
        answers = {"label": _text(truths), "prediction": _text(told)}
    owners = [unit for unit, own in zip(evaluation.unit_metrics, names, strict=True) for _ in own]
    places = {
        "unit": _repeated(owners, lengths),
        "recording": _repeated([name for own in names for name in own], lengths),
        "row": np.concatenate([np.arange(length, dtype=np.int32) for length in lengths]),
    }
    return _parquet(pa.table(places | answers))


def single_precision(scores: Floats) -> NDArray[np.float32]:
    """Halve the scores' size and keep their order, so that every area stays exactly as it is.

    Where rounding would make two different scores equal, the higher one takes the next float.
    """
    distinct, places = np.unique(scores, return_inverse=True)
    sizes = np.abs(distinct).clip(max=_LARGEST).astype(np.float32).view(np.int32)
    # Floats of one sign are ordered as their bits are.
    ordered, steps = np.where(distinct < 0, -sizes, sizes), np.arange(len(distinct))
    apart = np.maximum.accumulate(ordered - steps) + steps
    rounded = np.abs(apart).astype(np.int32).view(np.float32)
    return np.where(apart < 0, -rounded, rounded)[places]


def _text(labels: Sequence[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate([np.asarray(each, object) for each in labels]).astype(str)


def _repeated(names: list[str], lengths: list[int]) -> pa.Array:
    # A file's name may hold bytes that are no text.
    coded = pa.array([name.encode(errors="replace").decode() for name in names]).dictionary_encode()
    return coded.take(np.repeat(np.arange(len(names)), lengths))


def _parquet(table: pa.Table) -> bytes:
    file, numbers = io.BytesIO(), {"row": "DELTA_BINARY_PACKED", "score": "BYTE_STREAM_SPLIT"}
    pq.write_table(
        table,
        file,
        compression="zstd",
        use_dictionary=[name for name in table.column_names if name not in numbers],
        column_encoding={name: numbers[name] for name in table.column_names if name in numbers},
        write_statistics=False,
    )
    return file.getvalue()
