"""MLflow's table of runs, laid out as a leaderboard.

The formats of a view and of its copy in the browser are MLflow's own; browser tests guard them.
"""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, urlencode

from mlflow.entities import Experiment, Run, RunTag

from sensorbench.harness.metrics.table import shown
from sensorbench.harness.report import formats
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.run_contents import QUALITY
from sensorbench.harness.tracking.store import Store

VIEW = "board"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
_ROW = "sensorbench.row"
"""A run's place in a view. MLflow sorts by one key, and its groups mix up their runs."""
_NAME = "attributes.`Run Name`"
_TAG_COLUMNS = ("status", "simulated", "generated", "cut_short", "injected")
_CHARTS = (QUALITY, "incident_f1", "faults_caught", "false_incidents", "false_alarm_rate")


def save_view(store: Store, parent: Run, board: Leaderboard) -> None:
    """Save a view of a benchmark's results, which becomes the experiment's "Leaderboard".

    A benchmark that only repeats a part of that one, on the same data, gets a view of its own. So
    does the earlier one, if this one lacks any of its results.
    """
    experiment = store.client.get_experiment(parent.info.experiment_id)
    _tag_runs(store, board)
    own = {(entry.result.dataset, entry.result.model) for entry in board.entries}
    digests = {entry.result.digest for entry in board.entries}
    new = {"name": "Leaderboard", "createdAt": parent.info.start_time, "state": _layout(board)}
    old = json.loads(experiment.tags.get(VIEW_TAG, "{}"))
    listed = [run.data.params for run in _runs_in(store, experiment)]
    theirs = {(each["dataset"], each["model"]) for each in listed}
    if own < theirs and digests <= {each["dataset_digest"] for each in listed}:
        views = _dated(new)
    else:
        views = ({} if theirs <= own else _dated(old)) | {VIEW_TAG: new}
    for tag, view in views.items():
        store.client.set_experiment_tag(experiment.experiment_id, tag, json.dumps(view))


def _dated(view: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Return a view by the tag that keeps it beside the experiment's main one."""
    name = f"Leaderboard of {formats.date(view['createdAt'] / 1000)}"
    return {f"{VIEW_TAG}-{view['createdAt']}": view | {"name": name}}


def _runs_in(store: Store, experiment: Experiment) -> Iterator[Run]:
    """Yield the runs in the experiment's main view, unless a user has saved another filter."""
    if found := re.search(r"tags\.`rank\.[0-9a-f]{8}` != ''", _state(experiment)):
        yield from store.search([experiment.experiment_id], found[0])


def _tag_runs(store: Store, board: Leaderboard) -> None:
    """Give each run its verdict and its place in this benchmark, with each dataset's winner first.

    Reused results are children of earlier benchmarks, so a view finds them all by these tags.
    """
    for number, (dataset, entries) in enumerate(board.by_dataset().items()):
        winner = board.winners.get(dataset)
        for place, entry in enumerate(entries, 1):
            result, fitness = entry.result, board.fitness[entry.run_id]
            rank = str(board.rank(entry) or "none") + (" offline" if result.offline else "")
            for turn, run in enumerate(entry.seeds):
                row = f"{number:05}.{0 if entry is winner else place:05}.{turn:05}"
                tags = {
                    "verdict": fitness.verdict,
                    "verdict_reasons": fitness.why,
                    _tag("rank", board.run_id): rank,
                    _tag(_ROW, board.run_id): row,
                }
                if entry is winner:
                    tags[_tag("winner", board.run_id)] = "winner"
                if len(entry.seeds) > 1:
                    tags["mlflow.runName"] = f"{result.model} / {dataset} / seed {run.result.seed}"
                store.client.log_batch(run.run_id, tags=[RunTag(*tag) for tag in tags.items()])


def _layout(board: Leaderboard) -> str:
    rank = _tag("rank", board.run_id)
    present = {name for entry in board.entries for name in entry.result.metrics}
    metrics = [metric.name for metric in shown("ui") if metric.name in present]
    columns = {  # with their widths in pixels
        f"tags.`{_tag('winner', board.run_id)}`": 135,
        "tags.`verdict`": 90,
        **{f"metrics.`{name}`": max(100, 40 + 7 * len(name)) for name in metrics},
        "attributes.`Models`": 150,
        **{f"tags.`{name}`": 110 for name in (rank, *_TAG_COLUMNS)},
        "tags.`verdict_reasons`": 500,
    }
    state = {
        "searchFilter": f"tags.`{rank}` != ''",
        "orderByKey": f"tags.`{_tag(_ROW, board.run_id)}`",
        "orderByAsc": True,
        "selectedColumns": list(columns),
        "columnOrder": [_NAME, *columns],
        "columnWidths": {_NAME: 290} | columns,
        "runsHiddenMode": "SHOW_ALL",
        **_charts([name for name in _CHARTS if name in {QUALITY, *present}]),
    }
    return json.dumps(state)


def table_link(experiment: Experiment) -> str:
    """Return the link to the table of runs, on the saved view once there is one."""
    return _link(
        experiment.experiment_id, **({"viewStateShareKey": VIEW} if _state(experiment) else {})
    )


def chart_link(parent: Run, digest: str) -> str:
    """Return the link to bar charts of a benchmark's models on the dataset with this digest."""
    rank = _tag("rank", parent.info.run_id)
    return _link(
        parent.info.experiment_id,
        searchFilter=f"tags.`{rank}` != '' and params.dataset_digest = '{digest}'",
        orderByKey=f"metrics.`{QUALITY}`",
        compareRunsMode="CHART",
    )


def opening_page(experiment: Experiment) -> str:
    """Return a page that makes the saved view the browser's own, and goes on to the table.

    MLflow applies a shared view once, and so loses its columns on a reload or a step back.
    """
    number = experiment.experiment_id
    stored = {
        "mlflow.workflowType_v1": '"machine_learning"',  # else runs open among GenAI's pages
        "mlflow.assistant.fab.autoOpenedOnFirstLoad_v1": "true",  # else its panel covers columns
    }
    if state := _state(experiment):
        stored[f'MLflowLocalStorage-1.1-ExperimentPage-["{number}"]-ReactComponentState'] = state
    items = json.dumps([stored, f"/{_link(number)}"]).replace("<", "\\u003c")
    return (
        f"<!doctype html><title>Leaderboard</title><script>const [stored, table] = {items};"
        "try { Object.assign(localStorage, stored); } finally { location.replace(table); }</script>"
    )


def _charts(metrics: list[str]) -> dict[str, object]:
    """Return a section of bar charts, which stands before those that MLflow makes by itself."""
    section = "Leaderboard"
    bar = {"type": "BAR", "metricSectionId": section, "deleted": False, "isGenerated": True}
    return {
        "compareRunSections": [
            {"uuid": section, "name": section, "display": True, "isReordered": True}
        ],
        "compareRunCharts": [bar | {"uuid": name, "metricKey": name} for name in metrics],
        "isAccordionReordered": True,
    }


def _state(experiment: Experiment) -> str:
    return str(json.loads(experiment.tags.get(VIEW_TAG, "{}")).get("state", ""))


def _link(experiment_id: str, **query: str) -> str:
    query = {"workflowType": "machine_learning"} | query
    return f"#/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"


def _tag(name: str, benchmark: str) -> str:
    return f"{name}.{benchmark[:8]}"
