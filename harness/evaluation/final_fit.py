"""The end of a job: fit the chosen configuration on all training rows, measure it, and save it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.model import Model
from sensorbench.datasets.records import Task
from sensorbench.harness.evaluation.budgets import budget_curve
from sensorbench.harness.evaluation.diagnostics import bare_evidence, gather
from sensorbench.harness.evaluation.job_replay import beside, timelines
from sensorbench.harness.evaluation.model_files import store_units
from sensorbench.harness.evaluation.raw_scores import SCORES_FILE, scores_file
from sensorbench.harness.evaluation.resamples import area_resamples
from sensorbench.harness.evaluation.scoring import Answered, Evaluation, measure
from sensorbench.harness.evaluation.unit_work import UnitWork, tuning_of, work_on
from sensorbench.harness.evidence import Evidence
from sensorbench.harness.records import RANKING_METRIC, Job, Outcome, Result
from sensorbench.harness.text import without_readings


def finish(job: Job, done: Mapping[int, UnitWork] | None = None) -> Outcome:
    """Return the result of a job whose tuning is over. Some units may have been `done` ahead."""
    (job, chosen, tuned), done = tuning_of(job), done or {}
    works = [done.get(place) or work_on(job, place) for place in range(len(job.dataset.units))]
    fitted = [work.model for work in works]
    metrics = {"fit_seconds": sum(work.fit_seconds for work in works)}
    metrics["tune_seconds"] = sum(trial.seconds for trial in job.trials)
    if chosen and chosen.value is not None:
        metrics["objective"] = chosen.value
    evaluation, evidence = Evaluation({}), None
    if not job.training_only:
        evaluation, evidence, further = _measure(job, tuned, works)
        metrics |= evaluation.metrics | further

    stored = store_units(job, fitted, [work.saved for work in works])
    if stored.units:
        metrics["model_bytes"] = sum(map(len, stored.files.values()))
    files = stored.files | fitted[0].artifacts()
    if evidence:
        files[SCORES_FILE] = scores_file(job.dataset, evaluation)
    result = Result.of(
        job,
        "ok",
        params=job.model.params | (chosen.params if chosen else {}),
        all_params=all_params(fitted[0]),
        metrics=metrics,
        unit_metrics=evaluation.unit_metrics,
        offline=any(getattr(model, "offline", False) for model in fitted),
        injected=evaluation.injected,
        max_buffer=evaluation.max_buffer,
        notes=_notes(job, fitted) + stored.notes,
        units=stored.units,
        trusted_types=stored.trusted_types,
    )
    if job.dataset.task == Task.DETECTION:
        result = replace(result, training_notes=training_notes(_by_unit(job, fitted)))
        if budget := loosest_budget(_by_unit(job, fitted).values()):
            rate = fmean(model.asked_rate for model in fitted)
            default = None if job.false_alarms else budget
            result = replace(result, false_alarm_rate=rate, default_budget=default)
    return Outcome(result, files, evidence)


def _measure(
    job: Job, tuned: dict[str, Any], works: list[UnitWork]
) -> tuple[Evaluation, Evidence, dict[str, float]]:
    """Return what the test rows show, in a replay if one is asked for, and further metrics."""
    works = [work for work in works if work.plain]
    plain = measure((work.plain for work in works), job.dataset, job.protocol)
    budgets = () if job.protocol or not plain.passes else budget_curve(plain)
    replays = [work.replayer.replay for work in works if work.replayer and work.replayer.replay]
    if not replays or len(replays) < len(works):
        evidence, further = gather(job.dataset, plain)
        answers = [work.untuned for work in works] if tuned else []
        evidence, untuned = _with_untuned(job, answers, plain, evidence)
        return plain, replace(evidence, budgets=budgets), further | untuned
    replayed = beside(measure((work.replayed for work in works), job.dataset), plain, replays)
    evidence, further = gather(job.dataset, replayed)
    evidence = replace(evidence, budgets=budgets, timelines=timelines(plain, replays))
    return replayed, evidence, further


def loosest_budget(detectors: Iterable[Detector]) -> str | None:
    """Return the budget that allows the most false calls; None if the detectors keep to a rate."""
    return max(detectors, key=lambda model: model.asked_rate).budget()


def all_params(model: Model) -> dict[str, str]:
    """Return every parameter as text, but for the false alarms, which a result has as `asked`."""
    params = model.get_params(deep=False).items()
    return {name: str(value) for name, value in params if not name.startswith("false_alarm")}


def training_notes(detectors: Mapping[str, Detector]) -> tuple[str, ...]:
    """Return what each unit's detector made of its training rows. Units share an equal note.

    Of warnings that differ only in their figures, as those on a budget do, one stands for all.
    """
    alike: dict[str, dict[str, str]] = defaultdict(dict)
    for unit, model in detectors.items():
        for note in model.notes():
            kind = note if note in model.notes_ else re.sub(r"\d[\d,.]*", "", note)
            alike[kind][unit] = without_readings(note)
    notes = []
    for own in alike.values():
        unit, note = next(iter(own.items()))
        if len(set(own.values())) > 1:
            notes.append(f"{len(own):,} of {len(detectors):,} units, such as {unit}: {note}")
        else:
            notes.append(note if len(own) == len(detectors) else f"{', '.join(own)}: {note}")
    return tuple(notes)


def _by_unit(job: Job, fitted: list[Any]) -> dict[str, Any]:
    return {unit.name: model for unit, model in zip(job.dataset.units, fitted, strict=True)}


def _with_untuned(
    job: Job, answers: list[Answered | None], evaluation: Evaluation, evidence: Evidence
) -> tuple[Evidence, dict[str, float]]:
    """Measure the default configuration too. Where it is the better one, keep its resamples."""
    dataset, ranking = job.dataset, RANKING_METRIC[job.dataset.task]
    if ranking not in evaluation.metrics or not all(answers):
        return evidence, {}
    untuned = measure(answers, dataset, job.protocol) if answers else evaluation
    if untuned.metrics[ranking] > evaluation.metrics[ranking]:
        detects = dataset.task == Task.DETECTION
        own = area_resamples(untuned) if detects else bare_evidence(dataset, untuned).resamples
        evidence = replace(evidence, untuned_resamples=own)
    return evidence, {f"default_{ranking}": untuned.metrics[ranking]}


def _notes(job: Job, fitted: list[Model]) -> tuple[str, ...]:
    if job.dataset.task != Task.DETECTION:
        return ()
    used = sum(model.fitted_windows_ for model in fitted)
    present = sum(model.training_windows_ for model in fitted)
    notes = list(dict.fromkeys(note for model in fitted for note in model.scoring_notes()))
    if used < present:
        notes.append(f"Fitted on a sample of {used:,} of {present:,} training rows.")
    return tuple(notes)
