"""One row for each step of time: the latest readings, and the features of waveforms."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.columns import flags
from sensorbench.datasets.reading.names import counted, require
from sensorbench.datasets.reading.notes import Note, Topic
from sensorbench.datasets.reading.pivot import Rows, representatives
from sensorbench.datasets.reading.row_info import RowInfo, State
from sensorbench.datasets.reading.schema import Schema, Steps
from sensorbench.datasets.reading.table import Table
from sensorbench.datasets.reading.waveforms import FEWEST_SAMPLES, features

_SAMPLES_AT_ONCE = 2**18
_FEWER, _MORE = 0.8, 1.25
"""A step with fewer or more times the usual samples was cut short, or has another rate."""


def infer_steps(raw: Table, seconds: float) -> Steps:
    """Return the steps of a table with waveforms, from its rows as they were sampled."""
    numeric = [channel.name for channel in raw.schema.channels if not channel.words]
    names = tuple(require(raw.source, name, numeric) for name in raw.schema.layout.waveforms)
    times = raw.by_group()[0][1].times
    if times is None:
        raise DataError(f"{raw.source}: `step` needs times; name their column as `time`")
    numbers, firsts, counts = np.unique(_numbers(times, seconds), True, return_counts=True)
    place = np.argsort(counts)[3 * len(numbers) // 4]
    own = times[firsts[place] : firsts[place] + counts[place]]
    if len(own) < FEWEST_SAMPLES:
        raise DataError(
            f"{raw.source}: has {counted(len(own), 'sample')} in a step of {seconds:g} s, and "
            f"`waveforms` need {FEWEST_SAMPLES}; set a longer `step`, or the right `time_unit`"
        )
    rate = len(own) / seconds if raw.schema.coarse_clock else (len(own) - 1) / np.ptp(own)
    return Steps(seconds, names, len(own), float(f"{rate:.4g}"))


class Stepper:
    """A row is dated at the end of its step. In a pipe, it waits for a reading from then on."""

    def __init__(self, schema: Schema, steps: Steps, is_live: bool) -> None:
        self._schema, self._steps, self._is_live = schema, steps, is_live
        self._numeric = [channel.name for channel in schema.channels if not channel.words]
        self._waiting: Rows | None = None

    def feed(self, rows: Rows | None, notes: list[Note], is_last: bool = False) -> Rows | None:
        """Return the steps that are complete with these rows."""
        parts, self._waiting = [part for part in (self._waiting, rows) if part and part[0]], None
        if not parts:
            return None
        rows = _joined(parts)
        times, runs = rows[0].times, rows[0].group_codes()
        if self._is_live and not is_last:
            # By each group's last row and not its newest, which a wrong clock may have dated.
            lasts = np.zeros(runs.max() + 1, np.intp)
            lasts[runs] = np.arange(len(runs))
            begun = _numbers(times[lasts], self._steps.seconds, not self._schema.coarse_clock)
            waits = _numbers(times, self._steps.seconds) >= begun[runs]
            self._waiting, rows = (_take(rows, np.flatnonzero(one)) for one in (waits, ~waits))
            runs = runs[~waits]
        if (order := rows[0].order(runs)) is not None:
            rows, runs = _take(rows, order), runs[order]
        return self._rows(rows, runs, notes) if len(runs) else None

    def state(self) -> State:
        if not self._waiting or not self._waiting[0]:
            return {}
        info, (block, words) = self._waiting
        texts = np.array([column.fill_null("").to_pylist() for column in words.values()], str)
        parts = info.state() | {"block": block, "words": texts, "names": np.array([*words], str)}
        return {f"step.{name}": part for name, part in parts.items()}

    def restore(self, state: State) -> None:
        if own := {n.removeprefix("step."): state[n] for n in state if n.startswith("step.")}:
            texts = zip(own.pop("names").tolist(), own.pop("words"), strict=True)
            readings = own.pop("block"), {n: pa.array(one, mask=one == "") for n, one in texts}
            self._waiting = RowInfo.restored(own), readings

    def _rows(self, rows: Rows, runs: NDArray[np.intp], notes: list[Note]) -> Rows:
        (info, (block, words)), steps = rows, self._steps
        numbers = _numbers(info.times, steps.seconds)
        is_last = (np.diff(numbers, append=np.inf) != 0) | (np.diff(runs, append=-1) != 0)
        lasts = np.flatnonzero(is_last)
        counts, times = np.diff(lasts, prepend=-1), numbers * steps.seconds
        info = replace(info, times=times, local=info.local + (times - info.times), runs=runs)
        if steps.waveforms:
            is_whole = (counts >= _FEWER * steps.samples) & (counts <= _MORE * steps.samples)
            if len(odd := counts[~is_whole & (counts > 1)]):
                text = (
                    f"left out {counted(len(odd), 'step')} with {odd[0]:,} samples or the like, "
                    f"where a whole one has {steps.samples:,}"
                )
                notes.append(Note(text, Topic.TIME_GAPS, "steps", len(odd)))
            lasts, counts = lasts[is_whole], counts[is_whole]

        def latest(is_read: NDArray[np.bool_]) -> NDArray[np.intp]:
            read = np.maximum.accumulate(np.where(is_read, np.arange(len(is_read)), -1))[lasts]
            return np.where(read > lasts - counts, read, lasts)

        channels = [
            _features(line, lasts, counts)
            if name in steps.waveforms
            else line[latest(line == line)]
            for name, line in zip(self._numeric, block, strict=True)
        ]
        words = {name: one.take(latest(flags(one.is_valid()))) for name, one in words.items()}
        block = np.vstack([np.empty((0, len(lasts))), *channels])
        return info.take(representatives(info, lasts)), (block, words)


def _numbers(
    times: NDArray[np.float64], seconds: float, after: bool = False
) -> NDArray[np.float64]:
    """Return the number of the step that each time is in or ends; or of the one just `after` it."""
    slack = 4 * np.spacing(np.abs(times))
    return np.asarray(np.ceil((times + slack if after else times - slack) / seconds))


def _features(line: NDArray[np.float64], lasts: Any, counts: Any) -> NDArray[np.float64]:
    found = np.empty((len(features(np.zeros((0, FEWEST_SAMPLES)))), len(lasts)))
    for count in np.unique(counts):
        alike = np.flatnonzero(counts == count)
        for some in np.array_split(
            alike, min(len(alike), 1 + len(alike) * count // _SAMPLES_AT_ONCE)
        ):
            found[:, some] = features(line[lasts[some, None] + np.arange(1 - count, 1)])
    return found


def _take(rows: Rows, places: NDArray[np.intp]) -> Rows:
    info, (block, words) = rows
    return info.take(places), (block[:, places], {n: one.take(places) for n, one in words.items()})


def _joined(parts: list[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    info, readings = zip(*parts, strict=True)
    blocks, words = zip(*readings, strict=True)
    joined = {name: pa.concat_arrays([one[name] for one in words]) for name in words[0]}
    return RowInfo.joined(info), (np.hstack(blocks), joined)
