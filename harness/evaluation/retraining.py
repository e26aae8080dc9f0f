"""The one rule of retraining, for `watch --retrain`, `train --last` and a benchmark's replay.

1. Each channel's level is measured against the healthy model: the one that a person last agreed
   to. What its inputs and the other channels do not explain is taken out of the rows.
2. Rows that the healthy model would still alarm on are left out, and so are known faults.
3. The new model learns the rest, and keeps the healthy model and its limits.
4. Only an acceptance or a repair moves the healthy level, and only as far as the person saw.
"""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from sensorbench.adapters.alarms.baseline import Baseline
from sensorbench.adapters.alarms.events import Answers
from sensorbench.adapters.arrays import Flags, Floats, runs_of
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.budgets import alarms_and_calls
from sensorbench.adapters.detectors.healthy import Reference
from sensorbench.datasets.records import Recording
from sensorbench.harness.tuning.probes import rows_between

ENOUGH_SECONDS = 14 * 86_400.0
"""A new model needs as many rows as the first had, or two weeks of them: two weekends."""
BLOCKS, FEWEST_BLOCK_ROWS = 8, 30
"""A level is a mean over an eighth of the first training, as the baseline's `wander` is."""
LEAD_ROWS = 30
"""Rows before an alarm are left out too, as the fault may have built up in them."""
SLIGHT_ROWS, SLIGHT_SEVERITY = 30, 1.5
"""A briefer alarm that stays below so many times the threshold may be the tail of normal running.
A plain threshold has many, and without their rows each retraining would lower it."""
LASTING_ROWS = 3
GROSS = 5.0
"""A shift beyond so many times the largest departure in training is never taken for drift."""
RUNGS, RAISED = 8, 1.5
"""So many thresholds are tried for a new model, up to so many times its own."""
MORE_ALARMS, MORE_IN_ALARM, MOST_IN_ALARM = 1.1, 0.01, 0.03
"""A new model may be in alarm so many times as much as the champion, and for a share of the time
more: the first sets its threshold, and beyond the second it is refused. Refusing at the first
left a site of `logan_river` with its summer model in winter."""
KEPT_SHARE, CHANCE_MISSES = 0.7, 2
"""A new model must show so much of the alarms that nobody has accepted. It may miss so many
slight ones by chance."""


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
        return rows_between(self.recordings, first, stop)


class LevelledHistory:
    """What the rule makes of a machine's history: the rows to learn, and what the model keeps."""

    def __init__(self, champion: Detector, history: History) -> None:
        self.champion, self.history = champion, history
        self._reference = reference = Reference(champion)
        self._block = max(reference.rows // BLOCKS, FEWEST_BLOCK_ROWS)
        self._departures = reference.departures([each.timed_rows for each in history.recordings])
        self._departures[history.faulty] = np.nan
        self._spans = dict(self._new_agreements())

        shifts = self._shifts()
        target, self._baseline = self._healthy_level()
        # A gross departure is no wear or season, but a failure or another unit. It stays.
        beyond = np.abs(shifts - shifts.clip(np.fmin(target, 0), np.fmax(target, 0)))
        base = reference.baseline
        shifts[beyond > np.minimum(base.gross, GROSS * base.largest)] = 0
        self._scores, self._alarms = self._judged(self._shifted(-shifts))
        if not reference.model.adapt:
            self._alarms = self._serious_alarms()
        amounts = target - shifts
        self.is_learned = np.ones(len(shifts), np.bool_)
        for start, stop in runs_of(self._alarms).tolist():
            self.is_learned[max(start - LEAD_ROWS, 0) : stop] = False
        for agreement, rows in self._spans.items():
            if agreement.stop is not None:
                amounts[rows, self._columns(agreement) | (target != 0)] = 0
                self.is_learned[rows], self._alarms[rows] = True, False
        self.is_learned &= ~history.faulty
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

    def normal_stretches(self, rows: slice) -> list[Recording]:
        """Return the normal stretches among these rows, at the healthy level."""
        pieces = replace(self.history, recordings=self.recordings()).between(rows.start, rows.stop)
        return [each for piece in pieces for each in piece.normal_stretches()]

    def hand_on(self, successor: Detector) -> str | None:
        """Give a model that has learned these rows what it must keep. Say if it must not serve."""
        reference = self._reference
        if set(successor.input_channels()) != set(reference.model.input_channels()):
            return "a new model has other inputs, so it could not measure wear as this one does"
        starts = {*reference.agreed, *(each.start for each in self._spans)}
        agreed = tuple(sorted(starts))[-1000:]
        reference.hand_on(successor, self._baseline, agreed)
        # The two are compared on the rows as they really came, since the last agreement.
        first = max((rows.start for rows in self._spans.values()), default=0)
        rows = self.history.between(first, len(self.history.clock))
        # An alarm of the healthy model is no noise, even where the champion has lost it.
        is_normal = ~(self.history.faulty | self._alarms)[first:]
        before = _alarms(self.champion, rows)

        # Whoever asks for another rate of false alarms wants the threshold that goes with it.
        is_alike = _asked(successor) == _asked(self.champion)
        if is_alike:
            lowest = successor.threshold_
            if _asked(successor) == _asked(reference.model) and not self._spans:
                lowest = reference.matching_threshold(successor, self._scores[self.is_learned])
            threshold = _quiet_threshold(successor, lowest, rows, is_normal, before)
            successor.kept_threshold_ = successor.kept_threshold_[0], threshold
        now = _alarms(successor, rows)
        if is_alike and (reason := _noisier(now & is_normal, before & is_normal, MOST_IN_ALARM)):
            return reason
        return self._ended_alarm(now, before) or self._forgotten_alarms(successor)

    def _forgotten_alarms(self, successor: Detector) -> str | None:
        """Say if it misses the healthy model's alarms: the marked ones, where a person marks."""
        faulty, serious = self.history.faulty, self._serious_alarms()
        # Levelling blurs the step of an agreed change, which leaves an alarm that never was.
        for row in self.history.clock.searchsorted(self._reference.agreed).tolist():
            serious[max(row - self._block, 0) : row + self._block if row else 0] = False
        runs = runs_of(self._alarms & faulty if faulty.any() or self._spans else serious).tolist()
        if _asked(successor) != _asked(self._reference.model) and not faulty.any():
            # Brief alarms may be the false ones that were asked of it, as of a model of 0.1.0.
            runs = [run for run in runs if run[1] - run[0] >= SLIGHT_ROWS]
        own = _alarms(successor, self._levelled) if runs else faulty
        missed = [run for run in runs if not own[run[0] : run[1] + LASTING_ROWS].any()]
        is_chance = len(missed) <= CHANCE_MISSES and not any(serious[run[0]] for run in missed)
        if is_chance or len(missed) <= (1 - KEPT_SHARE) * len(runs):
            return None
        return f"a new model would miss {len(missed)} of the {len(runs)} alarms in its rows"

    def _ended_alarm(self, now: Flags, before: Flags) -> str | None:
        """Say if a new model's alarms would end the one that is open among the champion's."""
        standing = len(before) - int(np.append(before[::-1], False).argmin())
        is_alarmed = self.history.is_alarmed
        if is_alarmed is None:
            is_alarmed = not self._spans and len(before) - standing >= LASTING_ROWS
        is_kept = self._spans or now[standing:].sum() >= KEPT_SHARE * (len(now) - standing)
        if is_alarmed and not (now[-1] and is_kept):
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

    def _healthy_level(self) -> tuple[Floats, Baseline]:
        """Return the shift that people have agreed to, and the baseline at that level."""
        reference, base = self._reference, self._reference.baseline
        target, growth = np.zeros(len(base.mean)), np.ones(len(base.mean))
        for agreement, rows in self._spans.items():
            own = self._columns(agreement)
            latest = self._departures[(rows.start + rows.stop) // 2 : rows.stop]
            seen = reference.shift(latest)
            if agreement.stop is not None:
                # Of related channels, an incident may name another than the one that has moved.
                earlier = self._departures[max(rows.start - self._block, 0) : rows.start]
                step = seen - reference.shift(earlier)
                is_stepped = ~own & (np.abs(step) > reference.leeway) & bool(len(earlier))
                seen, own = np.where(is_stepped, target + step, seen), own | is_stepped
                # A change that has gone since needs no new level.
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

    def _judged(self, recordings: list[Recording]) -> tuple[Floats, Flags]:
        """Return the healthy model's scores, and its alarms up to any acceptance."""
        parts = []
        accepted = {rows.stop: each.channels for each, rows in self._spans.items()}
        for recording, (first, stop) in zip(recordings, pairwise(self.history.firsts), strict=True):
            rows, stream = recording.timed_rows, self._reference.model.stream()
            cuts = sorted({first, stop, *(at for at in accepted if first < at < stop)})
            for start, end in pairwise(cuts):
                parts.append(stream.answers(rows.iloc[start - first : end - first], False))
                for incident in set(stream.open_incidents()) & set(accepted.get(end, ())):
                    stream.accept(incident)
        whole = Answers.joined(parts)
        return whole.scores, whole.alarms

    def _serious_alarms(self) -> Flags:
        model, alarms = self._reference.model, self._alarms.copy()
        limit = model.typical_score_ + SLIGHT_SEVERITY * (model.threshold_ - model.typical_score_)
        for start, stop in runs_of(alarms, 0 if model.adapt else LASTING_ROWS).tolist():
            is_high = stop - start >= LASTING_ROWS and self._scores[start:stop].max() > limit
            alarms[start:stop] = is_high or stop - start >= SLIGHT_ROWS
        return alarms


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


def _alarms(model: Detector, recordings: Sequence[Recording]) -> Flags:
    return model.predict([each.timed_rows for each in recordings]).astype(np.bool_)


def _asked(model: Detector) -> tuple[object, ...]:
    return model.adapt, model.false_alarms or model.false_alarm_rate


def _quiet_threshold(
    successor: Detector, lowest: float, rows: Sequence[Recording], is_normal: Flags, before: Flags
) -> float:
    """Return the lowest threshold at which the successor is no noisier, if there is one."""
    highest = successor.typical_score_ + RAISED * (successor.threshold_ - successor.typical_score_)
    variants = [copy.copy(successor) for _ in range(RUNGS)]
    for each, threshold in zip(variants, np.linspace(lowest, highest, RUNGS), strict=True):
        each.kept_threshold_ = successor.kept_threshold_[0], float(threshold)
    tables = [each.timed_rows for each in rows]
    answers = [
        alarms_and_calls(variants, each, successor.decision_function(each)) for each in tables
    ]
    for variant, own in zip(variants, zip(*answers, strict=True), strict=True):
        now = np.concatenate([alarms for alarms, _ in own])
        if not _noisier(now & is_normal, before & is_normal, MORE_IN_ALARM):
            return variant.threshold_
    return successor.threshold_


def _noisier(now: Flags, before: Flags, slack: float) -> str | None:
    """Say if a new model is in alarm for clearly longer than the champion, or more often."""
    if now.mean() > MORE_ALARMS * before.mean() + slack:
        return (
            f"a new model would be in alarm {now.mean():.1%} of the time, not {before.mean():.1%}"
        )
    counts = len(runs_of(now)), len(runs_of(before))
    if counts[0] > MORE_ALARMS * counts[1] + 2 * np.sqrt(counts[1] + 1):
        return "a new model would raise {} alarms, not {}".format(*counts)
    return None
