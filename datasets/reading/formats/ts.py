"""The `.ts` files of the UEA and UCR archives and of sktime: one case on each line."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit
from sensorbench.datasets.reading.columns import matches
from sensorbench.datasets.reading.formats.encoding import read_text
from sensorbench.datasets.reading.gaps import GAPS
from sensorbench.datasets.reading.numbers import NUMBER
from sensorbench.datasets.records import Recording


def read_ts(path: Path | str) -> list[Recording]:
    r"""Read each case as a recording with the channels `dim_0`, `dim_1` and so on.

    Parameters
    ----------
    path : str or path
        A `.ts` file.

    Returns
    -------
    list of Recording
        Each with rows of shape (n_rows, n_channels) and its `label`. Lengths may differ.

    Examples
    --------
    >>> _ = Path("a.ts").write_text("@classLabel true up down\n@data\n1,2,3:4,5,6:up\n")
    >>> [(case.rows.shape, case.label) for case in read_ts("a.ts")]
    [((3, 2), 'up')]
    """
    path = Path(path)
    tags: dict[str, list[str]] = {}
    recordings: list[Recording] = []
    channels = None
    for number, line in enumerate(read_text(path, "bytes").splitlines(), 1):
        line = line.strip()
        if line.startswith("@"):
            tag, *values = line.lower().split()
            tags[tag] = values
        elif line and line[0] not in "#%" and "@data" in tags:
            place = f"{path}, row {number}"
            if tags.get("@timestamps") == ["true"]:
                line = re.sub(r"\([^()]*,([^(),]*)\)", r"\1", line)
            series = line.split(":")
            label = _label(place, series, tags)
            if channels is None:
                check_limit(path, len(series), "columns")
                channels = pd.Index([f"dim_{index}" for index in range(len(series))])
            if len(series) != len(channels):
                raise DataError(
                    f"{place}: has {len(series)} channels where the first case has "
                    f"{len(channels)}; correct or delete the row"
                )
            rows = pd.DataFrame(_values(place, series).T, columns=channels, copy=False)
            recordings.append(Recording(f"{path.stem}/{len(recordings)}", rows, label=label))
    if not recordings:
        raise DataError(f"{path}: has no cases after a line `@data`; fill it or take it away")
    return recordings


def _label(place: str, series: list[str], tags: dict[str, list[str]]) -> str | None:
    """Take the class off the end of a case."""
    if tags.get("@targetlabel") == ["true"]:
        raise DataError(f"{place}: has a regression target; only classes can be benchmarked")
    labelled, *classes = tags.get("@classlabel") or ["false"]
    if labelled != "true":
        return None
    label = series.pop().strip()
    if not series or (classes and label.lower() not in classes):
        raise DataError(
            f"{place}: ends in {label[:30]!r}, which `@classLabel` does not list; correct either"
        )
    return label


def _values(place: str, series: list[str]) -> NDArray[np.float64]:
    """Return channels by time. Channels that are shorter than the longest end in gaps."""
    lengths = np.array([values.count(",") + 1 for values in series])
    cells = pc.split_pattern(pa.array([",".join(series)]), ",").values
    try:
        flat = cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
        cells = pc.if_else(pc.is_in(cells, pa.array(GAPS)), "nan", cells)
        try:
            flat = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            stray = cells[int(matches(cells, NUMBER["."] + "|nan").argmin())].as_py()
            raise DataError(f"{place}: {stray[:30]!r} is not a number; write ? for a gap") from None
    check_limit(place, len(series) * int(lengths.max()), "cells")
    values = np.full((len(series), lengths.max()), np.nan)
    values[np.arange(lengths.max()) < lengths[:, None]] = flat.to_numpy()
    return values
