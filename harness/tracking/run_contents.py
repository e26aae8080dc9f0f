"""What the run of a result holds: its tags, parameters, metrics and files."""

import json
import math

from mlflow.entities import Metric, Param

from sensorbench.datasets.records import Task
from sensorbench.harness.false_alarms import Asked
from sensorbench.harness.records import Outcome, Result
from sensorbench.harness.tracking.checksums import CHECKSUMS, checksums
from sensorbench.harness.tracking.formats import EVIDENCE_FILE, RESULT_FILE
from sensorbench.harness.workers.keys import versions

TRIALS_FILE = "trials.json"
ASKED_RATE, ASKED_BUDGET = "asked_false_alarm_rate", "asked_false_alarms"
DESCRIPTION, LONGEST_DESCRIPTION = "mlflow.note.content", 5000
"""The tag that MLflow shows as a run's description, and the most that every store accepts."""
QUALITY = "quality"
"""The ranking metric under one key for all tasks, so that one column sorts any table."""


def tags(result: Result) -> dict[str, str]:
    """Return the tags that users filter by."""
    return {
        "dataset": result.dataset,
        "model": result.model,
        "task": result.task,
        "status": result.status,
        "reason": result.reason,
        "simulated": str(result.simulated).lower(),
        "injected": str(result.injected).lower(),
        "cut_short": str(result.cut_short).lower(),
        "offline": str(result.offline).lower(),
        "mlflow.loggedArtifacts": json.dumps([{"path": TRIALS_FILE, "type": "table"}]),
    } | {f"version.{name}": version for name, version in versions().items()}


def params(result: Result) -> list[Param]:
    """Return the settings and the model's parameters."""
    values = (result.all_params or result.params) | {
        "dataset": result.dataset,
        "dataset_digest": result.digest,
        "model": result.model,
        "seed": result.seed,
        "trials": len(result.trials),
    }
    if result.task == Task.DETECTION:
        values |= asked_fields(result.budget or result.false_alarm_rate)
    if result.max_buffer is not None:
        values["max_buffer"] = result.max_buffer
    if result.protocol:
        values["protocol"] = result.protocol
    if result.retrain:
        values |= {"retrain": result.retrain, "unattended": result.unattended or result.injected}
    return [Param(name, str(value)[:6000]) for name, value in values.items()]


def asked_fields(asked: Asked) -> dict[str, Asked]:
    """Return the parameter of a run, or the tag of a version, that says what was asked for."""
    return {ASKED_BUDGET if isinstance(asked, str) else ASKED_RATE: asked}


def metrics(result: Result, now: int) -> list[Metric]:
    """Return the metrics, and the tuning history as curves over the trials."""
    values = result.metrics | ({} if result.quality is None else {QUALITY: result.quality})
    logged, best = [Metric(name, value, now, 0) for name, value in values.items()], -math.inf
    for trial in result.trials:
        if trial.value is not None:
            best = max(best, trial.value)
            logged += [
                Metric("trial_objective", trial.value, now, trial.number),
                Metric("best_objective", best, now, trial.number),
            ]
    return logged


def files(outcome: Outcome) -> dict[str, bytes]:
    """Return the outcome's files, its records, its trials as a table, and their checksums."""
    result = outcome.result
    names = list(dict.fromkeys(name for trial in result.trials for name in trial.params))
    table = {
        "columns": ["trial", "state", "objective", "seconds", *names, "reason"],
        "data": [
            [t.number, t.state, t.value, round(t.seconds, 3), *map(t.params.get, names), t.reason]
            for t in result.trials
        ],
    }
    records = {
        RESULT_FILE.name: RESULT_FILE.dumps(result),
        TRIALS_FILE: json.dumps(table, default=repr).encode(),
    }
    if outcome.evidence:
        records[EVIDENCE_FILE.name] = EVIDENCE_FILE.dumps(outcome.evidence)
    everything = outcome.files | records
    return everything | {CHECKSUMS: checksums(everything)}
