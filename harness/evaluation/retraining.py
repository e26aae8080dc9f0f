"""The one rule of retraining, for `watch --retrain`, `train --last` and a benchmark's replay.

1. Each channel's level is measured against the healthy model: the one that a person last agreed
   to. What its inputs and the other channels do not explain is taken out of the rows.
2. Rows that the healthy model would still alarm on are left out, and so are known faults.
3. The new model learns the rest, and keeps the healthy model and its limits.
4. Only an acceptance or a repair moves the healthy level, and only as far as the person saw.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sensorbench.adapters.alarms.baseline import Baseline
from sensorbench.adapters.arrays import Flags, Floats, runs_of
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.healthy import Reference
from sensorbench.datasets.records import Recording

ENOUGH_SECONDS = 14 * 86_400.0
"""A new model needs as many rows as the first had, or two weeks of them: two weekends."""
BLOCKS, FEWEST_BLOCK_ROWS = 8, 30
"""A level is a mean over an eighth of the first training, as the baseline's `wander` is."""
LEAD_ROWS = 30
"""Rows before an alarm are left out too, as the fault may have built up in them."""
LASTING_ROWS = 3
"""Briefer alarms are a plain threshold's share of normal rows. Without those rows, each
retraining would lower the threshold."""
CHECKED_ROWS = 2_000


@dataclass(frozen=True)
class Agreement:
    """A person's word that a machine is sound as it is. Times are on the history's clock."""

    start: float
    stop: float | None = None
    """When an acceptance was given: it covers what was seen until then. None for a repair."""
    channels: tuple[str, ...] = ()


@dataclass(frozen=True)
class History:
    """One machine's recent past. Rows that are labelled anomalous are known faults."""

    recordings: Sequence[Recording]
    clock: Floats
    """For each row of them all: its time, or else its number. It never falls."""
    agreements: Sequence[Agreement] = ()
    is_alarmed: bool | None = None
    """Whether an incident is open at its end. None leaves it to the champion to say."""

    @cached_property
    def firsts(self) -> list[int]:
        return list(np.cumsum([0, *map(len, self.recordings)]).tolist())

    @property
    def faulty(self) -> Flags:
        return np.concatenate(
            [np.zeros(len(r), bool) if r.labels is None else r.labels != 0 for r in self.recordings]
        )

    def between(self, first: int, stop: int) -> list[Recording]:
        """Return the rows at these places among them all."""
        return [
            recording.cut(max(first - start, 0), min(stop, end) - start)
            for recording, (start, end) in zip(self.recordings, pairwise(self.firsts), strict=True)
            if max(start, first) < min(end, stop)
        ]


class Lesson:
    """What the rule makes of a machine's history: the rows to learn, and what the model keeps."""

    def __init__(self, champion: Detector, history: History) -> None:
        self.champion, self.history = champion, history
        self._reference = reference = Reference(champion)
        self._block = max(reference.rows // BLOCKS, FEWEST_BLOCK_ROWS)
        self._departures = reference.departures([each.timed_rows for each in history.recordings])
        self._departures[history.faulty] = np.nan
        self._spans = dict(self._new_agreements())

        shifts = self._shifts()
        target, self._baseline = self._healthy_level(shifts[-1])
        # A gross departure is no wear or season, but a failure or another unit. It stays.
        is_gross = np.abs(shifts - shifts.clip(np.fmin(target, 0), np.fmax(target, 0)))
        shifts[is_gross > reference.baseline.gross] = 0
        self.is_learned = ~(self._alarms(self._shifted(-shifts)) | history.faulty)
        amounts = target - shifts
        for agreement, rows in self._spans.items():
            amounts[rows, self._columns(agreement)] = 0
            self.is_learned[rows] = ~history.faulty[rows]
        self._levelled = self._shifted(amounts)

    @property
    def shortfall(self) -> str | None:
        """Why the champion must stay, if the rows could not teach a new model what it knows."""
        needed, usable = needed_rows(self.champion), int(self.is_learned.sum())
        if usable >= needed:
            return None
        text = f"it has {usable:,} rows to learn from, and a new model needs {needed:,}"
        if len(self.is_learned) < needed:
            return text
        return f"{text}. The others are faulty, or in an alarm that nobody has accepted"

    def recordings(self, held_out: slice = slice(0)) -> tuple[Recording, ...]:
        """Return the training recordings. Rows that are not to be learned are labelled."""
        labels = (~self.is_learned).astype(np.int8)
        labels[held_out] = 1
        edges = pairwise(self.history.firsts)
        return tuple(
            replace(each, labels=labels[first:stop], faults=())
            for each, (first, stop) in zip(self._levelled, edges, strict=True)
        )

    def levelled(self, rows: slice) -> list[Recording]:
        """Return the normal stretches among these rows, at the healthy level."""
        pieces = replace(self.history, recordings=self.recordings()).between(rows.start, rows.stop)
        return [each for piece in pieces for each in piece.normal_stretches()]

    def hand_on(self, heir: Detector) -> str | None:
        """Give a model that has learned the lesson what it must keep. Say if it must not serve."""
        clock, reference = self.history.clock, self._reference
        if set(heir.input_channels()) != set(reference.model.input_channels()):
            return "a new model has other inputs, so it could not measure wear as this one does"
        starts = {*reference.agreed, *(each.start for each in self._spans)}
        agreed = tuple(sorted(starts))[-1000:]
        sample = np.flatnonzero(self.is_learned)[-CHECKED_ROWS:]
        learned = [each.timed_rows for each in self.levelled(slice(sample[0], len(clock)))]
        reference.hand_on(heir, learned, self._baseline, agreed)

        newest = self.history.between(len(clock) - CHECKED_ROWS, len(clock))[-1].timed_rows
        is_alarmed = self.history.is_alarmed
        if is_alarmed is None:
            is_alarmed = not self._spans and _ends_in_alarm(self.champion.predict(newest))
        if is_alarmed and not _ends_in_alarm(heir.predict(newest)):
            return "a new model would end an alarm that nobody has accepted"
        return None

    def _new_agreements(self) -> Iterator[tuple[Agreement, slice]]:
        """Yield those that are still to be taken in, with the rows that each vouches for."""
        clock = self.history.clock
        for each in sorted(self.history.agreements, key=lambda each: each.start):
            first = int(clock.searchsorted(each.start))
            stop = first + self._block
            if each.stop is not None:
                stop = int(clock.searchsorted(each.stop, "right"))
            has_rows = first < stop <= len(clock) and (each.stop or each.start) >= clock[0]
            if has_rows and each.start not in self._reference.agreed:
                yield each, slice(first, stop)

    def _columns(self, agreement: Agreement) -> Flags:
        return np.isin(self._reference.names, agreement.channels) | (agreement.stop is None)

    def _shifts(self) -> Floats:
        """Return (time, column): the slow part of the departures, beyond their leeway."""
        count, width = self._departures.shape
        blocks = np.array_split(np.arange(count), max(count // self._block, 1))
        levels = np.array([self._reference.shift(self._departures[rows]) for rows in blocks])
        shifts, middles = np.empty((count, width)), [rows.mean() for rows in blocks]
        for column in range(width):
            shifts[:, column] = np.interp(np.arange(count), middles, levels[:, column])
        return shifts

    def _healthy_level(self, present: Floats) -> tuple[Floats, Baseline]:
        """Return the shift that people have agreed to, and the baseline at that level."""
        reference, base = self._reference, self._reference.baseline
        target, growth = np.zeros(len(present)), np.ones(len(present))
        for agreement, rows in self._spans.items():
            own = self._columns(agreement)
            latest = self._departures[(rows.start + rows.stop) // 2 : rows.stop]
            seen = reference.shift(latest)
            if agreement.stop is not None:  # A change that has gone since needs no new level.
                now = reference.shift(self._departures[-max(len(latest), FEWEST_BLOCK_ROWS) :])
                seen = now.clip(np.fmin(seen, 0), np.fmax(seen, 0))
            target[own] = seen[own]
            if len(known := latest[~np.isnan(latest).any(axis=1)]):
                growth[own] = np.maximum(known.std(axis=0) / base.scatter, 1)[own]
        limits = {name: growth * getattr(base, name) for name in ("largest", "drift", "lasting")}
        mean = base.mean + target + np.sign(target) * reference.leeway
        return target, replace(base, mean=mean, gross=growth * base.gross, **limits)

    def _shifted(self, amounts: Floats) -> list[Recording]:
        edges = pairwise(self.history.firsts)
        return [
            replace(each, rows=self._reference.shifted(each.rows, amounts[first:stop]))
            for each, (first, stop) in zip(self.history.recordings, edges, strict=True)
        ]

    def _alarms(self, recordings: list[Recording]) -> Flags:
        """Flag the healthy model's lasting alarms, which end where a person accepted them."""
        parts = []
        accepted = {rows.stop: each.channels for each, rows in self._spans.items()}
        for recording, (first, stop) in zip(recordings, pairwise(self.history.firsts), strict=True):
            rows, stream = recording.timed_rows, self._reference.model.stream()
            cuts = sorted({first, stop, *(at for at in accepted if first < at < stop)})
            for start, end in pairwise(cuts):
                parts.append(stream.answers(rows.iloc[start - first : end - first], False).alarms)
                for incident in set(stream.open_incidents()) & set(accepted.get(end, ())):
                    stream.accept(incident)
        flags = np.zeros(len(self.history.clock), np.bool_)
        for start, stop in runs_of(np.concatenate(parts)).tolist():
            if stop - start >= LASTING_ROWS:
                flags[max(start - LEAD_ROWS, 0) : stop] = True
        return flags


def logged_repairs(recordings: Sequence[Recording], clock: Floats) -> list[Agreement]:
    """Return a repair for the end of each period whose kind says so, as in a maintenance log."""
    firsts = np.cumsum([0, *map(len, recordings)])
    return [
        Agreement(float(clock[first + fault.stop]))
        for first, recording in zip(firsts, recordings, strict=False)
        for fault in recording.faults
        if "repair" in fault.kind.lower() and first + fault.stop < len(clock)
    ]


def needed_rows(champion: Detector) -> int:
    """Return the fewest rows from which a model may take the champion's place."""
    first, sampling = Reference(champion).rows, champion.conditioning_.sampling
    return min(first, round(ENOUGH_SECONDS / sampling.step)) if sampling else first


def _ends_in_alarm(alarms: Sequence[int] | np.ndarray) -> bool:
    return bool(np.all(alarms[-LASTING_ROWS:]))
