"""Finding a model's channels in a table, and turning their cells into numbers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sensorbench.adapters.arrays import Floats, Rows
from sensorbench.adapters.errors import ModelError, suggest

MAX_WORDS = 32
"""A channel keeps its most frequent words; the others all count as unknown."""
UNKNOWN_WORD = -1.0


@dataclass(frozen=True)
class Channels:
    """The channels that a model was trained on, and the words of those that hold words."""

    names: tuple[str, ...]
    named: bool
    """False after training on bare arrays: columns are then matched by position."""
    words: dict[str, tuple[str, ...]]

    @classmethod
    def fit(cls, recordings: Sequence[Rows]) -> "Channels":
        """Take the channels of the first recording. Times, serial names and `label` are none."""
        if not any(rows.size for rows in recordings):
            raise ModelError("There are no rows to train on.")
        channels = cls._of(recordings)
        if not channels.names:
            raise ModelError("The rows hold no channel, only times or names. Add the readings.")
        return channels

    @classmethod
    def _of(cls, recordings: Sequence[Rows]) -> "Channels":
        first = recordings[0]
        named = isinstance(first, pd.DataFrame)
        if not named and all(np.asarray(rows).dtype.kind in "biuf" for rows in recordings):
            return cls(tuple(map(str, range(first.shape[1]))), named, {})
        kinds = pd.DataFrame(first).dtypes
        names = tuple(
            str(name)
            for name, dtype in kinds.items()
            if dtype.kind not in "mM" and str(name).strip().lower() != "label"
        )
        tables = [cls(names, named, {})._select(pd.DataFrame(rows)) for rows in recordings]
        textual = {
            index
            for table in tables
            for index, dtype in enumerate(table.dtypes)
            if dtype.kind not in "biuf"
        }
        counts = {
            names[index]: _word_counts(pd.concat([table.iloc[:, index] for table in tables]))
            for index in sorted(textual)
        }
        if named:
            names = tuple(name for name in names if not _is_serial(counts.get(name)))
        words = {
            name: tuple(found.index[:MAX_WORDS]) for name, found in counts.items() if len(found)
        }
        return cls(names, named, {name: words[name] for name in names if name in words})

    def read(self, rows: Rows) -> Floats:
        """Return (time, channel) numbers: a word is its place in the vocabulary, a gap is NaN."""
        if isinstance(rows, np.ndarray):
            self._require_width(rows.shape[1])
            if rows.dtype.kind in "biuf" and not self.words:
                return rows.astype(np.float64, copy=False)
            rows = pd.DataFrame(rows, columns=list(self.names))
        table = self._select(rows)
        if not self.words:
            values = table.to_numpy()
            if values.dtype.kind in "biuf":
                return values.astype(np.float64, copy=False)
        # Numeric columns are read together: for a live row, taking each out is the main cost.
        numbers, numeric = np.empty(table.shape), []
        for index, (name, dtype) in enumerate(zip(self.names, table.dtypes.tolist(), strict=True)):
            if words := self.words.get(name):
                numbers[:, index] = _codes(table.iloc[:, index], words)
            elif dtype.kind in "biuf":
                numeric.append(index)
            else:
                numbers[:, index] = _parsed(table.iloc[:, index], name)
        numbers[:, numeric] = table.take(numeric, axis=1).to_numpy(np.float64, na_value=np.nan)
        return numbers

    def place_of(self, name: str, setting: str) -> int:
        """Return the place of the channel that a setting names, in any letter case."""
        for spell in (str, str.casefold):
            if spell(name) in (names := list(map(spell, self.names))):
                return names.index(spell(name))
        raise ModelError(f"{setting}: there is no channel {name!r}. {suggest(name, self.names)}")

    def _select(self, table: pd.DataFrame) -> pd.DataFrame:
        columns = tuple(map(str, table.columns.tolist()))
        if columns == self.names and len(set(columns)) == len(columns):
            return table
        places = {name: place for place, name in enumerate(columns)}
        missing = [name for name in self.names if name not in places]
        if missing and not self.named:
            self._require_width(len(columns))
            return table
        if missing:
            raise ModelError(
                f"Missing channel {', '.join(map(repr, missing[:10]))}: the model was trained "
                "with it. Add the column; empty cells are allowed."
            )
        if len(places) < len(columns):
            for name in self.names:
                if columns.count(name) > 1:
                    raise ModelError(f"Two columns are named {name!r}. Rename or drop one.")
        return table.take([places[name] for name in self.names], axis=1)

    def _require_width(self, width: int) -> None:
        if width != len(self.names):
            raise ModelError(
                f"The model was trained on {len(self.names)} channels, but these rows have "
                f"{width}. A recording is (time, channel)."
            )


def _spelling(cell: Any) -> str:
    # A column of codes may arrive as numbers in one file and as text in the next.
    if isinstance(cell, float) and cell.is_integer():
        cell = int(cell)
    return str(cell).strip().lower()


def _word_counts(cells: "pd.Series[Any]") -> "pd.Series[int]":
    """Count the channel's words, most frequent first; none where it really holds numbers."""
    counts = cells.astype(object).value_counts()
    counts = (
        counts.groupby([_spelling(cell) for cell in counts.index]).sum().drop("", errors="ignore")
    )
    numeric = pd.to_numeric(counts.index.to_series(), errors="coerce").notna()
    if counts[numeric].sum() >= 0.9 * counts.sum() or set(counts.index) <= {"true", "false"}:
        return counts.iloc[:0]
    return counts.sort_values(ascending=False, kind="stable")


def _is_serial(counts: "pd.Series[int] | None") -> bool:
    """Tell whether most words occur once, as times left as text and message ids do."""
    return counts is not None and len(counts) > max(MAX_WORDS, counts.sum() / 2)


def _codes(cells: "pd.Series[Any]", words: tuple[str, ...]) -> Floats:
    places = {"": np.nan} | {word: float(place) for place, word in enumerate(words)}
    index, distinct = cells.array.factorize()
    codes = [places.get(_spelling(cell), UNKNOWN_WORD) for cell in distinct.tolist()]
    return np.take([*codes, np.nan], np.asarray(index, np.intp))  # A gap has the index -1.


def _parsed(cells: "pd.Series[Any]", name: str) -> Floats:
    index, distinct = pd.factorize(cells)
    numbers = np.full(len(distinct) + 1, np.nan)
    for place, cell in enumerate(distinct):
        text = _spelling(cell)
        try:
            numbers[place] = float({"": "nan", "true": "1", "false": "0"}.get(text, text))
        except ValueError:
            raise ModelError(
                f"Channel {name!r} holds numbers, but row {np.argmax(index == place)} has "
                f"{cell!r}. Correct the cell or leave it empty."
            ) from None
    return numbers[index]
