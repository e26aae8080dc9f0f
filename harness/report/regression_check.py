"""One benchmark after another: what its parent run records, and whether anything got worse."""

import subprocess
from collections.abc import Iterator
from contextlib import suppress

from mlflow.entities import Metric, Run, RunTag
from mlflow.exceptions import MlflowException

from sensorbench.datasets.reading.names import listed
from sensorbench.harness.errors import StoreError
from sensorbench.harness.metrics.bootstrap import interval
from sensorbench.harness.metrics.machines import named, setback
from sensorbench.harness.metrics.significance import LARGE_LEAD
from sensorbench.harness.metrics.table import shown
from sensorbench.harness.records import RANKING_METRIC, Result
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.results import KIND, read_result
from sensorbench.harness.tracking.store import Store

WINNER = "winner"
"""Ends the key of the tag that holds the run of a dataset's winner."""


def log_trends(store: Store, parent: Run, board: Leaderboard) -> None:
    """Give the parent run its command, the current folder's git commit and the winners' metrics."""
    tags = {"command": board.record.command[:5000]}
    with suppress(OSError, subprocess.CalledProcessError):  # no git, or no repository
        commit = subprocess.check_output(["git", "rev-parse", "HEAD"], stderr=subprocess.DEVNULL)
        tags["mlflow.source.git.commit"] = commit.decode().strip()
    tags |= {_key(best.result, WINNER): best.run_id for best in board.winners.values()}
    now = parent.info.start_time
    metrics = [
        Metric(_key(best.result, metric.name), best.result.metrics[metric.name], now, 0)
        for best in board.winners.values()
        for metric in shown("terminal", best.result.task)
        if metric.name in best.result.metrics
    ]
    store.client.log_batch(parent.info.run_id, metrics, tags=[RunTag(*tag) for tag in tags.items()])


def problems(store: Store, board: Leaderboard) -> Iterator[str]:
    """Yield a line for each dataset that has no fit model, or has fallen since its last run."""
    parent = store.client.get_run(board.run_id).info
    condition = f"tags.`{KIND}` = 'benchmark' and attributes.start_time < {parent.start_time}"
    earlier = [run.data for run in store.search([parent.experiment_id], condition)]
    for dataset in board.by_dataset():
        if (best := board.winners.get(dataset)) is None:
            yield f"{dataset} has no fit model: none that looks at the data has a rank."
            continue
        if (fitness := board.fitness[best.run_id]).verdict != "fit":
            yield f"{dataset} has no fit model: {best.result.model} is {fitness}."
        metric, now = RANKING_METRIC[best.result.task], board.measured(best)
        key, quality = _key(best.result, metric), now.quality or 0
        # Release 0.2 gave the figures of a published protocol the same keys as its own.
        alike = (
            each
            for each in earlier
            if key in each.metrics
            and (best.result.protocol or "--protocol" not in each.tags.get("command", ""))
        )
        if (before := next(alike, None)) is None:
            continue
        last = before.metrics[key]
        # The two runs may have other test rows, so there is no paired interval.
        reach = interval(0, now.resamples.values, now.resamples.pieces).high if now.resamples else 0
        if last - quality > max(reach, LARGE_LEAD):
            yield f"{dataset} has fallen since the last run: {metric} {last:.3f} to {quality:.3f}."
        if (run_id := before.tags.get(_key(best.result, WINNER), best.run_id)) != best.run_id:
            with suppress(MlflowException, StoreError, OSError):  # It may have been deleted.
                then = read_result(store, store.client.get_run(run_id)).result
                yield from _machines(best.result, then)


def _machines(now: Result, then: Result) -> Iterator[str]:
    """Name the machines that are clearly worse off than under the last winner, or unmeasured."""
    if len(now.units) < 2:
        return
    shared = (name for name in now.unit_metrics if name in then.unit_metrics)
    reasons = {name: setback(now.unit_metrics[name], then.unit_metrics[name]) for name in shared}
    if worse := {name: reason for name, reason in reasons.items() if reason}:
        yield f"{now.dataset} is clearly worse than in the last run on {named(worse)}."
    before = {unit.name: unit.threshold for unit in then.units}
    if unjudged := [
        unit.name
        for unit in now.units
        if unit.name not in now.unit_metrics
        and before.get(unit.name, unit.threshold) != unit.threshold
    ]:
        yield f"{now.dataset} has a new model for {listed(unjudged)}, and no rows to judge it on."


def _key(result: Result, name: str) -> str:
    """Return a key that MLflow accepts, such as `uea_Epilepsy.macro_f1`.

    Figures that were measured in different ways have different keys.
    """
    dataset = "".join(each if each.isalnum() or each == "-" else "_" for each in result.dataset)
    way = result.protocol or (result.retrain and ("unattended" if result.unattended else "replay"))
    return ".".join(filter(None, [dataset[:200], way, name]))
