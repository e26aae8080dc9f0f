"""MLflow's table of runs, laid out as a leaderboard.

The formats of a view and of its copy in the browser are MLflow's own; browser tests guard them.
"""

import json
from urllib.parse import quote, urlencode

from mlflow.entities import Experiment, Run, RunTag

from sensorbench.harness.metrics.table import shown
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.contents import QUALITY
from sensorbench.harness.tracking.store import Store

VIEW = "board"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
_ROW = "sensorbench.row"
"""A run's place in the latest view. MLflow sorts by one key, and its groups mix up their runs."""
_NAME = "attributes.`Run Name`"
_TAG_COLUMNS = ("status", "simulated", "cut_short", "injected")
_CHARTS = (QUALITY, "incident_f1", "faults_caught", "false_incidents", "false_alarm_rate")


def save_view(store: Store, parent: Run, board: Leaderboard) -> None:
    """Point the experiment's saved view at a benchmark's results: each dataset's, best first.

    Reused results are children of earlier benchmarks, so the view finds them all by a tag, which
    holds their rank in this one.
    """
    rank = _rank_tag(parent.info.run_id)
    for number, entries in enumerate(board.by_dataset().values()):
        for place, entry in enumerate(entries, 1):
            result, fitness = entry.result, board.fitness[entry.run_id]
            tags = {
                "verdict": fitness.verdict,
                "verdict_reasons": fitness.why,
                rank: str(board.rank(entry) or "none") + (" offline" if result.offline else ""),
                _ROW: f"{number:05}.{place:05}",
            }
            for run in entry.seeds:
                store.client.log_batch(run.run_id, tags=[RunTag(*tag) for tag in tags.items()])
    present = {name for entry in board.entries for name in entry.result.metrics}
    metrics = [metric.name for metric in shown("ui") if metric.name in present]
    columns = {  # with their widths in pixels
        "tags.`verdict`": 90,
        **{f"metrics.`{name}`": max(100, 40 + 7 * len(name)) for name in metrics},
        "attributes.`Models`": 150,
        **{f"tags.`{name}`": 110 for name in (rank, *_TAG_COLUMNS)},
        "tags.`verdict_reasons`": 500,
    }
    state = {
        "searchFilter": f"tags.`{rank}` != ''",
        "orderByKey": f"tags.`{_ROW}`",
        "orderByAsc": True,
        "selectedColumns": list(columns),
        "columnOrder": [_NAME, *columns],
        "columnWidths": {_NAME: 290} | columns,
        "runsHiddenMode": "SHOW_ALL",
        **_charts([name for name in _CHARTS if name in {QUALITY, *present}]),
    }
    view = {"name": "Leaderboard", "createdAt": parent.info.start_time, "state": json.dumps(state)}
    store.client.set_experiment_tag(parent.info.experiment_id, VIEW_TAG, json.dumps(view))


def table_link(experiment: Experiment) -> str:
    """Return the link to the table of runs, on the saved view once there is one."""
    return _link(
        experiment.experiment_id, **({"viewStateShareKey": VIEW} if _state(experiment) else {})
    )


def chart_link(parent: Run, digest: str) -> str:
    """Return the link to bar charts of a benchmark's models on the dataset with this digest."""
    rank = _rank_tag(parent.info.run_id)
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


def _rank_tag(benchmark: str) -> str:
    return f"rank.{benchmark[:8]}"
