"""`auto` replayed with retraining: monthly on water, and each tenth of a bearing's life."""

import time
from collections import Counter

from benchmarks.quality.common import fit_units, make_job, print_table
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.evaluation.replay import Replay
from sensorbench.harness.metrics.detection import alarm_metrics
from sensorbench.harness.schedule import Schedule

WATER, BEARINGS = ("gecco", "logan_river"), ("femto", "ims", "paderborn")
WAYS = {"never": None, "marked": True, "unattended": False}
COLUMNS = {
    "false_alarm_rate": ("Healthy in alarm", ".1%"),
    "fault_coverage": ("Coverage", ".2f"),
    "faults_caught": ("Caught", ".2f"),
    "false_incidents": ("False calls per 1,000 rows", ".2f"),
    "warning_rows": ("Warning, rows", ",.0f"),
}


def report(settings, names=WATER + BEARINGS):
    print_table(
        "`auto` with and without retraining",
        ["Family", "Retraining", *(title for title, _ in COLUMNS.values()), "Retrained", "CPU"],
        (row for name in names for row in _rows(settings.dataset(name))),
    )


def _rows(dataset):
    fitted = fit_units(make_job(dataset, "auto", seed=0))
    for way, is_attended in WAYS.items():
        passes, turns, began = [], Counter(), time.process_time()
        for model, unit in zip(fitted, dataset.units, strict=True):
            if is_attended is None:
                passes += [Pass.through(model, each, len(each)) for each in unit.test]
                continue
            replay = Replay(model, unit.test, _schedule(dataset, unit), is_attended)
            passes += replay.passes
            turns.update(turn.kind for turn in replay.turns)
        seconds = time.process_time() - began
        metrics = alarm_metrics([each.scored for each in passes])
        cells = [format(metrics[name], shape) for name, (_, shape) in COLUMNS.items()]
        done = f"{turns['retrained']} of {turns['retrained'] + turns['kept']}" if turns else ""
        yield [f"`{dataset.name}`", way, *cells, done, f"{seconds:.1f} s"]


def _schedule(dataset, unit):
    if dataset.name in WATER:
        return Schedule.parse("30d")
    return Schedule(sum(map(len, (*unit.train, *unit.test))) // 10, is_time=False)
