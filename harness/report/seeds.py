"""One model's runs on one dataset, with different seeds, as one entry of a leaderboard."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from sensorbench.harness.evidence import Resamples
from sensorbench.harness.metrics.detection import unit_means
from sensorbench.harness.tracking.results import Stored


@dataclass(frozen=True)
class Averaged(Stored):
    """The lowest seed's run, with a result whose metrics are the means over all the seeds.

    If any seed failed, the result is that failure: a mean of the others would flatter the model.
    """

    seeds: tuple[Stored, ...] = ()
    """Each seed's own run and result, lowest seed first."""
    deviations: dict[str, float] = field(default_factory=dict)
    """Each metric's sample standard deviation over the seeds. One seed gives none."""
    unit_deviations: dict[str, dict[str, float]] = field(default_factory=dict)


def average(runs: Iterable[Stored]) -> Averaged:
    """Join one model's runs on one dataset."""
    seeds = tuple(sorted(runs, key=lambda run: run.result.seed))
    first, results = seeds[0], [run.result for run in seeds]
    if len(seeds) == 1:
        return Averaged(first.run, first.result, seeds)
    if failed := next((run for run in seeds if run.result.status != "ok"), None):
        reason = f"Seed {failed.result.seed}: {failed.result.reason}"
        return Averaged(failed.run, replace(failed.result, reason=reason), seeds)
    units = {
        unit: [result.unit_metrics.get(unit, {}) for result in results]
        for unit in first.result.unit_metrics
    }
    metrics = [result.metrics for result in results]
    mean = replace(
        first.result,
        metrics=unit_means(metrics),
        unit_metrics={unit: unit_means(own) for unit, own in units.items()},
        cut_short=any(result.cut_short for result in results),
        offline=any(result.offline for result in results),
    )
    by_unit = {unit: _deviations(own) for unit, own in units.items()}
    return Averaged(first.run, mean, seeds, _deviations(metrics), by_unit)


def mean_resamples(seeds: Sequence[Resamples | None]) -> Resamples | None:
    """Average the seeds' replicates. All met the same resamples, so these are the mean's."""
    present = [each for each in seeds if each]
    if not present:
        return None
    values = np.mean([each.values for each in present], axis=0)
    return replace(present[0], values=tuple(values.tolist()))


def _deviations(seeds: Sequence[Mapping[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for seed in seeds for name in seed)
    values = {name: np.array([seed[name] for seed in seeds if name in seed]) for name in names}
    # Subtracting one value makes the deviation of equal values exactly 0.
    return {name: float(np.std(v - v[0], ddof=1)) for name, v in values.items() if len(v) > 1}
