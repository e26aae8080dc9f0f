"""From the readings of devices to records that the model's schema reads."""

import json
from collections import Counter
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.layout import EXTRAS
from sensorbench.datasets.reading.names import find
from sensorbench.datasets.reading.times import TimeFormat
from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch.inbox import Message
from sensorbench.harness.watch.machine import Context
from sensorbench.harness.watch.sampler import SampledRow, Sampler
from sensorbench.harness.watch.topics import Topics

SOURCE = "The devices"
FALLBACK_STEP = 60.0
"""Seconds, for a model that was promoted while the watch ran and has no step."""


class Devices:
    """The rows get the watch's own time, however the training files wrote theirs."""

    def __init__(self, context: Context, topics: Topics, unit: str | None) -> None:
        self._version = version = context.version
        self._ledger, self._topics = context.ledger, topics
        self._machines = machines = version.manifest.machines(unit)
        self._channels = {
            name: [channel for channel in each.channels if channel not in EXTRAS]
            for name, each in version.units.items()
        }
        self._trained_step = cache(self._step_in_training)
        self._sampler = Sampler(
            self._channels,
            lambda name: topics.step or self._trained_step(name) or FALLBACK_STEP,
            topics.hold,
            self._ledger.fact(SOURCE, {}),
        )
        schema, self._time = version.schema, None
        if schema and schema.time:
            roles, self._time = replace(schema.roles, date=None), schema.roles.time
            schema = replace(schema, time=TimeFormat("dates"), roles=roles, coarse_clock=False)
        self.feed = Feed(schema or version.layout, SOURCE, machines)

    def check(self) -> None:
        self._topics.check({name for each in self._channels.values() for name in each})
        if not (self._topics.step or self._trained_step(next(iter(self._channels)))):
            raise UsageError("--topics needs `step`, such as `step: 1min`: the model has no times.")

    def records(
        self, messages: list[Message], until: float
    ) -> tuple[list[dict[str, Any]], Counter[str]]:
        """Return the rows that are due, and how many messages each unknown machine sent."""
        rows, strangers, machines = [], Counter[str](), self._machines
        for message in messages:
            moment, readings, is_news = json.loads(message.content)
            is_named = machines.column and message.machine
            unit = machines.find(str(message.machine)) if is_named else machines.default
            if unit not in self._channels:
                strangers[message.machine or ""] += 1
                continue
            own = self._channels[unit]
            values = {name: each for key, each in readings.items() if (name := find(key, own))}
            rows += self._sampler.take(unit, moment, values, is_news)
        rows += self._sampler.rows_before(until)
        if messages or rows:
            self._ledger.set_fact(SOURCE, self._sampler.save())
        return list(map(self._record, rows)), strangers

    def _record(self, row: SampledRow) -> dict[str, Any]:
        stamp = datetime.fromtimestamp(row.time).astimezone().isoformat(" ")
        marks = {self._time: stamp, self._machines.column: row.machine}
        return {name: mark for name, mark in marks.items() if name} | row.values

    def _step_in_training(self, unit: str) -> float | None:
        sampling = self._version.detector(unit).conditioning_.sampling
        return self._version.layout.step or (float(f"{sampling.step:.3g}") if sampling else None)
