"""The part of a job's end that one unit needs no other for: its fit, its answers and its file."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from sensorbench.adapters import saving
from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.model import Model
from sensorbench.harness.evaluation.budgets import judge_at_budgets
from sensorbench.harness.evaluation.job_replay import Replayer
from sensorbench.harness.evaluation.scoring import Answered, answer, needs_injection
from sensorbench.harness.records import Job, Trial
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.tuning import models
from sensorbench.harness.tuning.study import choose


@dataclass
class UnitWork:
    """The answers are None where they were not asked for, or the unit has no test rows."""

    model: Model
    fit_seconds: float
    plain: Answered | None = None
    untuned: Answered | None = None
    replayed: Answered | None = None
    replayer: Replayer | None = None
    saved: bytes | None = None


def tuning_of(job: Job) -> tuple[Job, Trial | None, dict[str, Any]]:
    """Return the job with the trials that count, the chosen one, and its parameters if it won."""
    # The trials may come from a longer study, which began as this one would have.
    job = replace(job, trials=job.trials[: models.trials_wanted(models.build(job, {}), job.model)])
    chosen = choose(job.trials)
    return job, chosen, chosen.params if chosen and chosen.number else {}


def work_on(job: Job, place: int) -> UnitWork:
    """Fit the unit at this place, and take it through its test rows."""
    (job, _, tuned), dataset = tuning_of(job), job.dataset
    unit, began = dataset.units[place], time.perf_counter()
    model = models.fit(models.build(job, tuned, unit.train), unit.train)
    work = UnitWork(model, time.perf_counter() - began)
    work.plain = None if job.training_only else answer(model, unit, dataset)
    if work.plain and work.plain.passes and not job.protocol:
        judge_at_budgets(work.plain)
    if work.plain and job.retrain and not model.offline:
        is_attended = not (job.unattended or needs_injection(dataset))
        work.replayer = Replayer(Schedule.parse(job.retrain), is_attended)
        work.replayed = answer(model, unit, dataset, watch=work.replayer)
    elif work.plain and tuned and job.trials[0].state == "complete":
        default = models.fit(models.build(job, {}, unit.train), unit.train, calibrate=False)
        work.untuned = answer(default, unit, dataset, calibrated=False)
    with suppress(ModelError):  # `store_units` meets it again, and knows what follows from it.
        work.saved = saving.dumps(model)
    return work
