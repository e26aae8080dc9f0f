"""Naming a fault: which incident of a known kind does a new one resemble?

A plant has one or two examples of each kind, and the next fault may be of none. A trained
classifier needs more, and always names one. So this takes the nearest example, if it is near.
"""

import json
import math
import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.expected import beside_expected, usual_scatter
from sensorbench.adapters.errors import ModelError
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.machine import Context, Machine

ROWS_BEFORE, MOST_ROWS, FEWEST_ROWS = 300, 2_000, 10
NOISE_WEIGHT, LEAST_SIMILARITY = 0.5, 0.8
"""A higher similarity names fewer faults, rightly or wrongly. Set by `benchmarks.watch.naming`."""
MOST_EXAMPLES = 2_000
_NAMED = "FROM incidents WHERE mark IS NOT NULL AND kind IS NOT NULL"

Signature = dict[str, tuple[float, float]]
"""For each sensor: how far its departure has shifted, and how its noise has grown. Both are
logarithmic, so that a mild and a severe fault of one kind point the same way."""


class SimilarFault(NamedTuple):
    incident: int | None = None
    kind: str | None = None

    def __str__(self) -> str:
        return f"like incident {self.incident}, {self.kind}" if self.kind else "like no known fault"


def signature(detector: Detector, rows: pd.DataFrame, before: int) -> Signature:
    """Describe an incident by its rows, of which so many came `before` it."""
    readings, expected = map(pd.DataFrame, beside_expected(detector, rows, detector.adapt))
    scatter, departures = np.maximum(usual_scatter(detector), 1e-12), readings - expected
    shifts = departures[before:].mean() - departures[:before].median().fillna(0)
    earlier, later = (
        part.diff().std(ddof=0) + 0.3 * scatter for part in (readings[:before], readings[before:])
    )
    noises = np.log(later / earlier) * (min(before, len(rows) - before) >= FEWEST_ROWS)
    pairs = np.nan_to_num([np.arcsinh(shifts / scatter), NOISE_WEIGHT * noises]).round(4)
    return {name: (pair[0], pair[1]) for name, pair in zip(rows, pairs.T.tolist(), strict=True)}  # type: ignore[misc]


def nearest(own: Signature, examples: Iterable[tuple[SimilarFault, Signature]]) -> SimilarFault:
    best, found = LEAST_SIMILARITY, SimilarFault()
    for example, other in examples:
        if (similarity := _similarity(own, other)) > best:
            best, found = similarity, example
    return found


def of_incident(context: Context, machine: Machine, incident: sqlite3.Row) -> SimilarFault | None:
    """Return None where nothing can be said: no kind is known, or the rows are gone."""
    query = f"SELECT id, kind, signature {_NAMED} AND signature > '' AND id != ? ORDER BY id DESC"
    examples = context.ledger.run(f"{query} LIMIT ?", incident["id"], MOST_EXAMPLES)
    if not examples or not (own := _signature(context, machine, incident)):
        return None
    return nearest(own, ((SimilarFault(*each[:2]), json.loads(each[2])) for each in examples))


def keep_example(context: Context, machine: Machine, incident: sqlite3.Row) -> None:
    """Store the signature of an incident that has a kind, as its rows will be deleted one day."""
    if incident["kind"] and (own := _signature(context, machine, incident)):
        context.ledger.update("incidents", incident["id"], signature=json.dumps(own))


def kinds(ledger: Ledger) -> list[str]:
    return [kind for (kind,) in ledger.run(f"SELECT DISTINCT kind {_NAMED} ORDER BY 1")]


def _signature(context: Context, machine: Machine, incident: sqlite3.Row) -> Signature | None:
    first = incident["first_row"]
    stop = min(incident["last_row"] + 1, first + MOST_ROWS)
    block = machine.kept(context, first - ROWS_BEFORE, stop)
    if not block or block.first > first:
        return json.loads(incident["signature"] or "null")  # type: ignore[no-any-return]
    try:
        detector = context.version.detector(machine.status.unit)
        return signature(detector, block.frame(), first - block.first)
    except ModelError:
        return None


def _similarity(one: Signature, other: Signature) -> float:
    """Return the cosine over the sensors that both have, if those show most of both faults."""
    shared = [name for name in one if name in other]
    parts = [[size for name in shared for size in each[name]] for each in (one, other)]
    lengths = [math.hypot(*part) for part in parts]
    for each, length in zip((one, other), lengths, strict=True):
        if length <= math.hypot(*(size for pair in each.values() for size in pair)) / 2:
            return 0
    return float(np.dot(parts[0], parts[1])) / math.prod(lengths)
