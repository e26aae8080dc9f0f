"""What each column should read, given the others, and how far off it has ever been in training."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.pipeline.regression import usual_ridge

MOST_RELATED = 128
"""With more columns than this, each is simply expected at its mean."""
MOST_ISOLATED = 16
ORDINARY, UNLIKELY = 3.0, 0.01
"""A reading within so many deviations is hardly the culprit if it would have to lie beyond."""
COMMON_SHIFT = 10.0
"""Columns that move together explain each other for at least so many deviations."""
MOST_CELLS, FOLDS = 2**22, 4
MARGIN, LASTING_MARGIN = 2.0, 3.0
"""A single row is an alarm from so many times the largest departure in held-out training rows. A
lasting one must pass the scatter by the second number times as much as any there did."""
LEAST_SCATTERS, CLOSE_SCATTERS = 4.0, 8.0
"""Nor is one a fault below so many times its usual scatter. The second number holds for one below
the column's own deviation: very close relations shift a little whenever a sensor is serviced."""
WANDER, MOST_WIDENING = 100.0, 4.0
"""Limits widen by this many times the share of a departure's variance that is slow, up to the
second number: a column that wandered in training will wander further. All these were set on the
field families."""


@dataclass(frozen=True)
class Baseline:
    """A normal distribution of the scaled rows, with limits for each column's departure from it."""

    mean: Floats
    deviation: Floats
    precision: Floats | None
    scatter: Floats
    """The standard deviation of a normal departure."""
    largest: Floats
    """The largest departure of a single row in training."""
    drift: Floats
    """A lasting departure above this is more than training showed."""
    lasting: Floats
    gross: Floats
    """The limits of an alarm: for a departure that lasts, and for a single row."""
    farthest: float = np.inf
    """The squared Mahalanobis distance beyond which columns no longer explain each other."""
    wander: Floats | None = None
    """The largest mean departure of an eighth of training. Formats 1 and 2 did not keep it."""

    @classmethod
    def fit(cls, stretches: Sequence[Floats], lasting_rows: int) -> "Baseline":
        """Learn from scaled rows. A departure lasts if it does over `lasting_rows`."""
        rows = np.concatenate(stretches)
        (count, width), span = rows.shape, max(min(lasting_rows, len(rows) // 8), 1)
        blocks = rows[: count // span * span].reshape(count // span, span, width)
        blocks = blocks[:: min(rows.size // MOST_CELLS + 1, len(blocks) // 40 + 1)]
        rows = blocks.reshape(len(blocks) * span, width)
        mean, deviation = rows.mean(axis=0), rows.std(axis=0)
        deviation[deviation < 1e-9] = 1
        is_related = 1 < width <= min(MOST_RELATED, len(rows) // 5)

        held_out = np.empty_like(rows)
        for fold in np.array_split(np.arange(len(rows)), min(FOLDS, len(rows))):
            others = np.delete(rows, fold, axis=0)
            held_out[fold] = rows[fold] - others.mean(axis=0)
            if is_related:
                own = _precision(others, deviation)
                held_out[fold] = held_out[fold] @ (own / own.diagonal())
        precision = _precision(rows, deviation) if is_related else None

        farthest = np.inf
        if precision is not None:
            distances = np.vecdot((rows - mean) @ precision, rows - mean)
            farthest = max(MARGIN**2 * float(distances.max()), COMMON_SHIFT**2)

        variance = np.square(held_out).mean(axis=0)
        least = deviation**2 if precision is None else 1 / precision.diagonal()
        scatter = np.sqrt(np.maximum(variance, least))
        eighths = [part.mean(axis=0) for part in np.array_split(held_out, min(8, len(rows)))]
        widening = np.minimum(
            1 + WANDER * np.square(eighths).mean(axis=0) / scatter**2, MOST_WIDENING
        )
        sizes = np.abs(held_out, out=held_out)
        largest = sizes.max(axis=0)
        longest = sizes.reshape(blocks.shape).mean(axis=1).max(axis=0)
        drift = np.maximum(scatter + LASTING_MARGIN * (longest - scatter), LEAST_SCATTERS * scatter)
        lasting = np.maximum(widening * drift, np.minimum(deviation, CLOSE_SCATTERS * scatter))
        gross = np.maximum(widening * MARGIN * largest, MARGIN * lasting)
        return cls(
            mean,
            deviation,
            precision,
            scatter,
            np.maximum(largest, drift),
            drift,
            lasting,
            gross,
            farthest,
            np.abs(eighths).max(axis=0),
        )

    def departures(self, rows: Floats) -> Floats:
        """Return scaled rows minus what is expected of them."""
        return self._from_expected(rows, False)

    def sizes(self, rows: Floats) -> Floats:
        """Return how far off the columns are, as shares of the limits for a lasting departure."""
        return np.abs(self._from_expected(rows, True)) / self.lasting

    def _from_expected(self, rows: Floats, is_discounted: bool) -> Floats:
        departures = rows - self.mean
        if self.precision is not None:
            _unexplained(
                departures,
                self.precision,
                self.deviation,
                self.largest,
                self.farthest,
                is_discounted,
            )
        return departures


def _precision(rows: Floats, deviation: Floats) -> Floats:
    covariance = np.cov(rows[:: len(rows) // 20_000 + 1], rowvar=False, bias=True)
    return np.asarray(np.linalg.inv(covariance + np.diag(usual_ridge(rows) * deviation**2)))


@kernel(fastmath={"reassoc", "contract", "nnan", "nsz"})
def _unexplained(
    rows: Floats,
    precision: Floats,
    deviation: Floats,
    largest: Floats,
    farthest: float,
    is_discounted: bool,
) -> None:
    """Replace centred rows by what the sound columns leave unexplained of each column.

    A faulty column would make its fellows look wrong too. So while some column is further off than
    ever in training, the likeliest culprit is taken out of the evidence: a step of a Cholesky
    factorisation of the precision matrix, with that column as its pivot. The others are then known
    less exactly, and `is_discounted` shrinks their departures by as much.
    """
    width = len(precision)
    factor, order = np.empty((MOST_ISOLATED, width)), np.empty(MOST_ISOLATED, np.int64)
    pulls, weights, shifts = np.empty(width), np.empty(width), np.empty(MOST_ISOLATED)
    for row in rows:
        for column in range(width):
            pull = 0.0
            for other in range(width):
                pull += precision[column, other] * row[other]
            pulls[column], weights[column] = pull, precision[column, column]
        isolated, total = 0, 0.0
        for column in range(width):
            total += row[column] * pulls[column]
        while isolated < MOST_ISOLATED:
            culprit, most, is_off = 0, 0.0, total > farthest
            for column in range(width):
                surprise = pulls[column] ** 2 / weights[column]
                is_off |= surprise > largest[column] ** 2 * precision[column, column]
                # Where several sensors fail together, a sound one seems to be what is wrong. But it
                # would itself have to read far out, and leaves more unexplained than training did.
                far, corrected = (
                    ORDINARY * deviation[column],
                    row[column] - pulls[column] / weights[column],
                )
                if (
                    abs(row[column]) < far < abs(corrected)
                    and total - surprise > farthest / MARGIN**2
                ):
                    surprise *= UNLIKELY
                if surprise > most:
                    culprit, most = column, surprise
            if not is_off:
                break
            root = np.sqrt(weights[culprit])
            order[isolated], shifts[isolated] = culprit, pulls[culprit] / root
            for column in range(width):
                entry = precision[culprit, column]
                for earlier in range(isolated):
                    entry -= factor[earlier, culprit] * factor[earlier, column]
                factor[isolated, column] = entry = entry / root
                pulls[column] -= shifts[isolated] * entry
                weights[column] -= entry * entry
            weights[culprit] = 1e300
            total -= shifts[isolated] ** 2
            isolated += 1
        for column in range(width):
            row[column] = pulls[column] / weights[column]
            if is_discounted and isolated:
                row[column] *= np.sqrt(weights[column] / precision[column, column])
        for at in range(isolated - 1, -1, -1):
            for later in range(at + 1, isolated):
                shifts[at] -= factor[at, order[later]] * row[order[later]]
            row[order[at]] = shifts[at] / factor[at, order[at]]
