"""Long tables, with one reading a row, become wide ones."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import LIMITS, check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.columns import is_text, without
from sensorbench.datasets.reading.machines import with_column
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.reading.schema import Channel, Roles
from sensorbench.datasets.reading.values import ValueReader

_MOST_CELLS_A_READING = 50
_STEPS = (0.001, 0.01, 0.1, 1, 10, 60, 600, 3600, 86_400)


def sensor_names(
    cells: Cells, columns: Sequence[str], mark: str = "."
) -> tuple[NDArray[Any], list[str]]:
    """Return a code for each row's sensor or group, and each code's name, which may be empty."""
    *devices, sensor = columns
    if not devices:
        codes, names = cells.coded(sensor)
        return codes, names.fill_null("").to_pylist()
    prefixes = (pc.binary_join_element_wise(cells.text(n), "", mark).fill_null("") for n in devices)
    joined = pc.binary_join_element_wise(*prefixes, cells.text(sensor), "")
    return sensor_names(Cells.of("", {sensor: joined}), [sensor])


def by_sensor(codes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the stable order of these codes. NumPy sorts short integers in linear time."""
    short = np.min_scalar_type(-1 - codes.max(initial=0))
    return np.argsort(codes.astype(short), kind="stable")


def with_units(cells: Cells, roles: Roles, name: str, usual: Any = "") -> Cells:
    """Write each number's unit after it, where a column has others than the `usual` ones."""
    if roles.unit is None or pc.all(pc.equal(cells.text(roles.unit), usual)).as_py():
        return cells
    values = cells.text(name)
    if not is_text(cells.table[name]):
        values = pc.replace_substring(values, ".", cells.decimal or ".")
    units = cells.words(roles.unit)
    units = without(units, pc.invert(pc.match_substring_regex(units, r"^[^\d\s]\S{0,5}$")))
    joined = pc.binary_join_element_wise(values, units, " ")
    ends_in_digit = pc.match_substring_regex(values, r"\d$")
    column = pc.coalesce(pc.if_else(ends_in_digit, joined, values), values)
    return replace(with_column(cells, name, column), block=None)


class SensorReader:
    """Turns the rows of a long table into pairs of a channel's place and a number."""

    def __init__(self, channels: Sequence[Channel], left_out: Iterable[str]) -> None:
        self._channels = channels
        self._places = dict.fromkeys(left_out, -1)
        self._places |= {channel.name: place for place, channel in enumerate(channels)}
        self.vocabulary: dict[str, int] = {}
        """Words travel as their places in this."""

    def places(self, names: Sequence[str]) -> NDArray[np.intp]:
        """Return each sensor's place among the channels, or -1."""
        return np.array([self._places.get(find(one, self._places) or "", -1) for one in names])

    def read(
        self, cells: Cells, column: str, places: NDArray[np.intp], values: ValueReader
    ) -> NDArray[np.float64]:
        """Read the value cells. Those of all channels that are written alike are read at once."""
        cells = replace(cells, table=cells.table.select([column]))
        alike: dict[Channel, list[int]] = defaultdict(list)
        for place in np.flatnonzero(np.bincount(places + 1)[1:]).tolist():
            alike[replace(self._channels[place], name="", optional=False)].append(place)
        numbers = np.full(len(cells), np.nan)
        for channel, members in alike.items():
            is_all = len(alike) == 1 and places.min() >= 0
            rows = slice(None) if is_all else np.flatnonzero(np.isin(places, members))
            own = cells if isinstance(rows, slice) else cells.take(rows)
            if channel.words:
                coded = values.words(own, column).dictionary_encode()
                known = self.vocabulary
                codes = [known.setdefault(one, len(known)) for one in coded.dictionary.to_pylist()]
                numbers[rows] = np.array([*codes, np.nan])[coded.indices.fill_null(-1).to_numpy()]
            else:
                block = np.array([values.numbers(own, column, channel)])
                values.remove_codes(own, [column], [channel], block)
                numbers[rows] = block[0]
        return numbers

    def words(self, codes: NDArray[np.float64]) -> Any:
        """Return the words that `read` gave these numbers for."""
        places = pa.array(np.nan_to_num(codes).astype(np.int64), mask=np.isnan(codes))
        return pa.array(list(self.vocabulary), pa.string()).take(places)


def check_size(
    source: str, times: NDArray[np.float64], sensors: int, readings: int, verbatim: bool
) -> None:
    """Refuse a wide table that would be out of all proportion to its readings."""
    check_shape(source, len(times), sensors)
    most = max(LIMITS["cells from a sparse long table"], _MOST_CELLS_A_READING * readings)
    if len(times) * sensors > most and not verbatim:
        fitting = (one for one in _STEPS if len(np.unique(times // one)) * sensors <= most / 4)
        raise DataError(
            f"{source}: its {sensors:,} sensors report at {len(times):,} different times, which "
            f"makes {8e-9 * len(times) * sensors:.1f} GB of rows; set "
            f"`step: {next(fitting, _STEPS[-1]):g} s` in dataset.yaml, or list fewer under `use`"
        )
