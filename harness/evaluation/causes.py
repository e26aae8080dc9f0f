"""The channels that a detector names for its incidents, and how often they are right."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from sensorbench.harness.evaluation.passes import Pass

EXPLAINED_INCIDENTS = 100
"""The most faults that a job lists with their causes; it lists half as many false incidents.
Each costs a way back to its row."""
NAMING_ROWS = 5
"""An incident's causes are those of its first rows, as naming one costs several scorings."""
EXPLAINED_FAULTS, EXPLAINED_ROWS = 20, 10


def named_causes(scored: Pass, starts: Iterable[int]) -> dict[int, tuple[str, ...]]:
    """Return the causes that the served model names as each of these incidents begins."""
    rows = sorted(set(starts))
    causes: Iterable[Iterable[str]] = (scored.causes[row : row + NAMING_ROWS] for row in rows)
    if not scored.model.adapt:
        visits = scored.revisit([(row, row + NAMING_ROWS) for row in rows])
        causes = (stream.report(alarms)["cause"] for stream, alarms in visits)
    return {
        row: tuple(dict.fromkeys(filter(None, own))) for row, own in zip(rows, causes, strict=True)
    }


def cause_hits(passes: Sequence[Pass]) -> dict[str, float]:
    """Return how often a fault's first alarms rank a faulty channel first, or in the top three."""
    caught = [
        (each, fault, fault.start + alarms[alarms < alarms[0] + EXPLAINED_ROWS])
        for each in passes
        for fault in each.scored.recording.faults
        if fault.channels
        and len(alarms := np.flatnonzero(each.scored.alarms[fault.start : fault.stop]))
    ]
    hits = []
    for each, group in groupby(caught[:: max(len(caught) // EXPLAINED_FAULTS, 1)], itemgetter(0)):
        own = list(group)
        visits = each.revisit([(rows[0], rows[-1] + 1) for _, _, rows in own])
        for (_, fault, rows), (stream, span) in zip(own, visits, strict=True):
            parts = stream.explain(span)
            order = np.argsort(-parts.to_numpy()[rows - rows[0]], axis=1, kind="stable")
            right = parts.columns.isin(fault.channels)[order[:, :3]]
            hits.append((right[:, 0].mean(), right.any(axis=1).mean()))
    if not hits:
        return {}
    top1, top3 = np.mean(hits, axis=0).tolist()
    return {"cause_top1": top1, "cause_top3": top3}
