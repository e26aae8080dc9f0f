"""The ranking metric on resamples of the test data, from which intervals and leads follow."""

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.harness.evaluation.scoring import Evaluation
from sensorbench.harness.evidence import Resamples
from sensorbench.harness.metrics import bootstrap


def resamples_of(pieces: int, kind: str, values: Floats) -> Resamples | None:
    """Return the record of these replicates, unless there were too few pieces to draw from."""
    enough = pieces >= bootstrap.MIN_PIECES
    return Resamples(pieces, kind, tuple(values.round(5).tolist())) if enough else None


def area_resamples(evaluation: Evaluation) -> Resamples | None:
    """Resample VUS-PR over the units, or over blocks of time where they are few."""
    units = zip(evaluation.ranked, evaluation.unit_metrics.values(), strict=True)
    rated = [(unit, own) for unit, own in units if "vus_pr" in own]
    if not rated:
        return None
    if len(rated) >= bootstrap.MIN_PIECES:
        areas = [own["vus_pr"] for _, own in rated]
        return resamples_of(len(areas), "units", bootstrap.mean_replicates(areas))
    blocked = [
        bootstrap.VusBlocks(
            [each.anomalous for each in unit],
            np.concatenate([each.scores for each in unit]),
            int(own.get("buffer", evaluation.max_buffer or 0)),
        )
        for unit, own in rated
    ]
    return resamples_of(
        min(int(blocks.eventful.sum()) for blocks in blocked),
        "blocks of time with events",
        np.mean([blocks.replicates(seed) for seed, blocks in enumerate(blocked)], axis=0),
    )
