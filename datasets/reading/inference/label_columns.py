"""Which columns are labels. None of them may reach a model as a channel."""

import re
from collections.abc import Sequence
from difflib import get_close_matches

import pyarrow.compute as pc

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_text
from sensorbench.datasets.reading.labels import ANOMALOUS, NORMAL, TELLING, UNLABELLED, meaning
from sensorbench.datasets.reading.names import LABEL_NAMES, plain, tokens

_LABEL_WORDS = {"label", "labels", "anomaly", "anomalies", "changepoint"}
_MAYBE_LABELS = ("fault", "isfault", "faulty", "failure", "target")
_MAYBE_CLASSES = ("activity", "activityid", "gesture", "faulttype", "faultnumber", "classid")
_FLAG_WORDS = {"att", "attack", "attacked", "anom", "anomalous", "abnormal", "intrusion", "outlier"}
_FLAG_WORDS |= {"gt", "truth", "fault", "faulty", "failure", "failed", "broken", "defect"}
_BY_NAME_AND_CONTENT, _BY_VAGUE_NAME, _BY_CONTENT, _AS_FLAG, _AS_CHANGEPOINT = range(100, 105)
"""How a label was told, the surest way first. One of `LABEL_NAMES` ranks before them all."""
_MOST_FLAGS = 2
"""More columns like `motor_fault` are a controller's status bits, and so they are sensors."""


def label_columns(cells: Cells, names: Sequence[str], verbatim: bool) -> list[str]:
    """Return the columns that hold labels, the surest first."""
    ranks = {name: rank for name in names if (rank := _rank(cells, name))}
    if not verbatim:
        found = [name for name in names if name not in ranks and _is_flag(cells, name)]
        ranks |= dict.fromkeys(found if len(found) <= _MOST_FLAGS else (), _AS_FLAG)
    return sorted(ranks, key=lambda name: (ranks[name], name))


def classes_in(cells: Cells, name: str) -> set[str] | None:
    """Return a column's distinct values, if they are few words or whole numbers."""
    if len(pc.unique(cells.table[name][:1000])) > 200:
        return None
    mark = cells.decimal if is_text(cells.table[name]) else "."
    distinct = Cells.of("", {name: cells.coded(name)[1]}, decimal=mark)
    values = pc.unique(distinct.values(name)).drop_null()
    if len(values) > 100:
        return None
    found = {meaning(value) for value in values.to_pylist()}
    return found if is_text(values) or not any("." in word for word in found) else None


def refuse_misspelt_label(cells: Cells, name: str, given: str | None) -> None:
    usual = ["label", "labels", "anomaly", "isanomaly", "attack", "normalattack"]
    close = get_close_matches(plain(name), [*usual, plain(given or "label")], n=1, cutoff=0.8)
    if close and classes_in(cells, name) is not None:
        raise DataError(
            f"{cells.source}: column {name!r} looks like a misspelt {close[0]!r}; rename it or "
            "name it as the `label`, or else list it under `use` or `drop`"
        )


def _rank(cells: Cells, name: str) -> int:
    """Return how surely a column is the label, from 1 down; or 0 if it is none."""
    key = plain(name)
    if key in LABEL_NAMES:
        return 1 + LABEL_NAMES.index(key)
    words = tokens(re.sub(r"\d+", " ", name))
    if key in _MAYBE_CLASSES or _LABEL_WORDS.intersection(words) or words[:1] == ("attack",):
        if classes_in(cells, name) is None:
            return 0
        return _AS_CHANGEPOINT if key == "changepoint" else _BY_NAME_AND_CONTENT
    if key in _MAYBE_LABELS or is_text(cells.table[name]):
        found = classes_in(cells, name) or set()
        verdicts = found and found <= NORMAL | ANOMALOUS
        if key in _MAYBE_LABELS and (verdicts or any(word[:1].isalpha() for word in found)):
            return _BY_VAGUE_NAME
        if (found & TELLING and found & NORMAL) or (found and found <= TELLING):
            return _BY_CONTENT
    return 0


def _is_flag(cells: Cells, name: str) -> bool:
    """Tell the likes of `ATT_FLAG`, a lone `y` of zeros and ones, and `normal` beside `broken`."""
    is_target = name.lower() == "y" and not any(other.lower() == "x" for other in cells.names)
    is_named = is_target or plain(name) == "flag" or _FLAG_WORDS.intersection(tokens(name))
    first = cells.table[name][0].as_py()
    if not (is_named or isinstance(first, str) or meaning(first) in UNLABELLED):
        return False
    found = classes_in(cells, name) or set()
    if "normal" in found and found & {"broken", "fault", "faulty", "failure"}:
        return True
    if found - UNLABELLED == {"1"} and found & UNLABELLED:
        return True
    return bool(is_named and found and found <= NORMAL | ANOMALOUS | UNLABELLED)
