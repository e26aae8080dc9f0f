"""Records that hold only a time, a machine's name and numbers, as nearly all of a live feed do.

They need no cells, whose columns cost far more than the one row of a message does.
"""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any, cast

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.reading.gaps import SENTINELS
from sensorbench.datasets.reading.machines import Machines
from sensorbench.datasets.reading.row_info import RowInfo
from sensorbench.datasets.reading.schema import Schema
from sensorbench.datasets.reading.times import TimeFormat, parse_times

_TIME_TYPES = (pa.string(), pa.int64(), pa.float64())


class PlainRecords:
    """Takes such records apart. Wherever one needs any care, it leaves them all to the parser."""

    def __init__(self, schema: Schema, columns: Sequence[str]) -> None:
        self._schema, self._readings = schema, itemgetter(*columns)
        self._codes = sorted({code for channel in schema.channels for code in channel.codes})

    @staticmethod
    def suit(schema: Schema) -> bool:
        """Tell whether a schema can have such records."""
        roles = schema.roles
        has_more = (
            roles.sensor or roles.unit or roles.date or roles.quality or schema.layout.missing
        )
        has_runs = len(roles.group) > bool(roles.machine)
        has_words = any(channel.words for channel in schema.channels)
        return bool(schema.channels and schema.time) and not (has_more or has_runs or has_words)

    def read(
        self, records: Sequence[Any], machines: Machines
    ) -> tuple[RowInfo, NDArray[np.float64]] | None:
        """Return the info, with the times as they read, and the (channel, row) readings."""
        roles, names = self._schema.roles, None
        try:
            block = np.array(list(map(self._readings, records))).reshape(len(records), -1).T
            stamps = pa.chunked_array([[one[roles.time] for one in records]])
            if roles.machine:
                names = np.array(
                    [machines.find(str(one[roles.machine])) for one in records], object
                )
        except (TypeError, LookupError, ValueError, OverflowError, pa.ArrowException):
            return None
        if block.dtype.kind not in "if" or len(block) != len(self._schema.channels):
            return None
        if not block.min() > max(SENTINELS) or (self._codes and np.isin(block, self._codes).any()):
            return None
        if stamps.type not in _TIME_TYPES or (names is not None and not all(names)):
            return None
        times = parse_times(stamps, cast(TimeFormat, self._schema.time), self._schema.decimal)
        if np.isnan(times.seconds).any():
            return None
        info = RowInfo(np.arange(1, len(records) + 1), stamps, *times, names, machines=names)
        return info, block.astype(np.float64, copy=False)
