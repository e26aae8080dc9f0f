"""What label cells mean: normal or anomalous, a kind of fault, or a class."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.names import plain
from sensorbench.datasets.records import Fault, periods

NORMAL = frozenset(
    ("0", "false", "no", "normal", "nominal", "ok", "good", "healthy", "benign", "none", "inlier")
)
# No sensor reports these, so they give a label column away whatever its name.
TELLING = frozenset(("attack", "anomaly", "anomalous", "abnormal", "outlier", "malicious"))
ANOMALOUS = TELLING | {"1", "true", "yes", "fault", "faulty", "failure", "bad", "nok", "alarm"}
IGNORED = frozenset(("ignore", "ignored"))
"""For detection, rows with these labels are neither learned from nor measured."""
UNLABELLED = frozenset(("-999", "-9999"))
"""Where only the anomalies are marked, some datasets write these in place of empty cells."""


def spelling(label: Any) -> str:
    """Return a label as text: 1.0 as `1`, and a gap as nothing."""
    if pd.isna(label):
        return ""
    return f"{label:.15g}" if isinstance(label, float) else str(label)


def meaning(label: Any) -> str:
    """Return one word for all the ways to write a label: `A ttack` and `attack.` are `attack`."""
    text = spelling(label)
    return plain(text) if text[:1].isalpha() else re.sub(r"(?<=\d)[.,]0+$", "", text)


def distinct(labels: NDArray[Any]) -> tuple[NDArray[np.intp], list[str]]:
    """Return a code for each row, and each code's label as text."""
    codes, values = pd.factorize(labels, use_na_sentinel=False)
    return codes, [spelling(value) for value in values]


def class_names(labels: NDArray[Any], source: str, lines: NDArray[np.int64]) -> NDArray[Any]:
    """Return each row's class."""
    codes, names = distinct(labels)
    if "" in names:
        raise _unlabelled(source, lines[codes == names.index("")][0])
    return np.array(names, dtype=object)[codes]


def anomalies(
    labels: NDArray[Any], source: str, lines: NDArray[np.int64], normal: Collection[str] = ()
) -> tuple[NDArray[np.int8], tuple[Fault, ...]]:
    """Return 1 for each row that is not normal, and the periods whose label names a kind."""
    codes, names = distinct(labels)
    words = ["" if meaning(name) in UNLABELLED else meaning(name) for name in names]
    usual = {meaning(word) for word in normal} or NORMAL
    kinds: dict[str, str] = {}
    for code, word in enumerate(words):
        if word in usual or word in ANOMALOUS:
            continue
        line = lines[(codes == code).argmax()]
        if word == "":
            # Blanks are the normal rows where people marked only the anomalies.
            if usual.intersection(words) and not names[code]:
                raise _unlabelled(source, line)
        elif not normal and _is_doubtful(word):
            raise DataError(
                f"{source}, row {line}: the label {names[code]!r} may mean normal or anomalous; "
                "correct it, or list the labels of normal rows under `normal`"
            )
        else:
            kinds.setdefault(word, names[code])
    faults = [
        Fault(int(start), int(stop), kind)
        for word, kind in kinds.items()
        for start, stop in periods((np.array(words) == word)[codes])
    ]
    marks = np.array([word not in usual and word != "" for word in words], dtype=np.int8)
    return marks[codes], tuple(sorted(faults, key=lambda fault: fault.start))


def _is_doubtful(word: str) -> bool:
    """Both 1 and -1 mean normal to some; a fraction is a score; `norml` is a slip."""
    slip = get_close_matches(word, ["normal"], cutoff=0.8)
    return bool(slip or re.fullmatch(r"-1|-?\d*\.\d+", word))


def _unlabelled(source: str, line: int) -> DataError:
    return DataError(f"{source}, row {line}: has no label, unlike other rows; fill it in")
