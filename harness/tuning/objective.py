"""How good a configuration is on a probe: the task's ranking metric, higher being better."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, cast

from sensorbench.adapters.detectors.base import Detector
from sensorbench.datasets.records import Recording, Task
from sensorbench.harness.metrics import macro_f1, typical_buffer
from sensorbench.harness.metrics.detection import Ranked, unit_vus_pr
from sensorbench.harness.records import Job
from sensorbench.harness.tuning import models
from sensorbench.harness.tuning.probes import make_probes

BRIEF_WEIGHT = 1 / 3
"""The weight of brief faults in a geometric mean, where no gain makes up for losing them wholly.
More forgoes the gain of any window; less lets long ones blur short events.
At 0, tuning gained 0.016 more on held-back families, but cut `smarthome`'s VUS-PR by a third."""
SHARED_FITS = 120
"""Fitted detectors that a study keeps: enough for 20 trials on six probes."""

# A worker takes one dataset's jobs one after another, and all have the same probes.
_last_probes = lru_cache(maxsize=1)(make_probes)


class Objective:
    """Judges one job's configurations step by step. A step is a probe."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._probes = _last_probes(job.dataset, job.seed)
        self.steps = len(self._probes)
        self._shared_fit = lru_cache(SHARED_FITS)(self._fit)

    def __call__(self, params: dict[str, Any], step: int) -> float:
        """Return the metric of these tuned parameters at one step."""
        probe, dataset = self._probes[step], self._job.dataset
        if dataset.task != Task.DETECTION:
            model = models.fit(models.build(self._job, params), probe.train)
            return macro_f1(*models.pooled(models.label_pairs(model, probe.judged, dataset)))
        detector = self._detector(params, step)
        area = _area(detector, probe.judged)
        if not probe.brief:
            return area
        return float(area ** (1 - BRIEF_WEIGHT) * _area(detector, probe.brief) ** BRIEF_WEIGHT)

    def _detector(self, params: dict[str, Any], step: int) -> Detector:
        """Return the detector fitted on a probe. Trials that differ only in smoothing share a fit.

        A built-in detector uses its smoothing only to calibrate and to score. A user's may not.
        """
        if "smoothing" not in params or ":" in self._job.model.name:
            return self._fit(step, **params)
        detector = self._shared_fit(step, **dict(sorted((params | {"smoothing": 1}).items())))
        detector.smoothing = params["smoothing"]
        detector.check_parameters()
        return detector

    def _fit(self, step: int, /, **params: Any) -> Detector:
        train = self._probes[step].train
        model = models.build(self._job, params, train)
        return cast(Detector, models.fit(model, train, calibrate=False))


def _area(detector: Detector, recordings: Sequence[Recording]) -> float:
    scored = [Ranked(each, detector.decision_function(each.timed_rows)) for each in recordings]
    return unit_vus_pr(scored, typical_buffer(each.anomalous for each in scored))
