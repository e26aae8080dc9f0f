"""`auto` on nineteen families of field data, the UCR archive and TSB-AD, with the first seed."""

from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.quality.common import make_job, print_table
from sensorbench.adapters.detectors.auto.consensus import AUTO_VOTES
from sensorbench.harness.evaluation.scoring import evaluate
from sensorbench.harness.suites.protocols import whole_series
from sensorbench.harness.tuning import models

UCR, TSB_AD = "ucr", "tsb-ad-m"
KIN = (
    ("asd", "smd", "msl", "smap", TSB_AD),
    ("femto", "ims", "paderborn"),
    ("gecco", "logan_river"),
    ("hrss", "hydraulic", "fridges"),
    ("batadal", "tep"),
    ("alfa", "kairos"),
    ("skab", "wells3w"),
    ("smarthome",),
    (UCR,),
)
"""Families that are alike, or share series, are left out together."""
NAMES = sorted(name for kin in KIN for name in kin)
FAMILIES = [name for name in NAMES if name not in (UCR, TSB_AD)]
UCR_SLACK = 100
COLUMNS = {
    "vus_pr": ("VUS-PR", ".3f"),
    "fault_coverage": ("Coverage", ".2f"),
    "false_alarm_rate": ("Healthy in alarm", ".1%"),
    "faults_caught": ("Caught", ".2f"),
    "false_incidents": ("False calls per 1,000 rows", ".2f"),
    "incident_f1": ("Incident F1", ".2f"),
}


def report(settings):
    auto, baseline = (_table(settings, NAMES, model) for model in ("auto", "z-score"))
    rows = [*((f"`{name}`", name) for name in FAMILIES), ("**Mean**", FAMILIES)]
    print_table(
        "`auto` on field data",
        ["Family", *(title for title, _ in COLUMNS.values()), "`z-score`: VUS-PR, F1"],
        (
            [title, *_cells(auto, at), ", ".join(_cells(baseline, at, ("vus_pr", "incident_f1")))]
            for title, at in rows
        ),
    )
    ranks = _without_each_vote(settings)
    ranks["none"] = auto.vus_pr
    print_table(
        "`auto` without one vote",
        ["Without", "The families: VUS-PR", "UCR archive", "TSB-AD"],
        (
            [name, *map("{:.3f}".format, (own[FAMILIES].mean(), own[UCR], own[TSB_AD]))]
            for name, own in ranks.items()
        ),
    )
    left_out = pd.concat(
        _table(settings, kin, "auto", ranks.drop(list(kin)).mean().idxmax()) for kin in KIN
    )
    tables = auto, left_out, baseline
    print_table(
        "`auto`, and with its votes chosen on the other families",
        ["Figure", "`auto`", "Left out", "`z-score`"],
        [
            *(
                [title, *(_cells(table, FAMILIES, [name])[0] for table in tables)]
                for name, (title, _) in COLUMNS.items()
            ),
            ["UCR archive: found", *(f"{table.vus_pr[UCR]:.2f}" for table in tables)],
            ["TSB-AD: VUS-PR", *(f"{table.vus_pr[TSB_AD]:.3f}" for table in tables)],
        ],
    )
    print(f"`cycle` finds {_measure(settings, UCR, 'cycle')['vus_pr']:.2f} of the UCR archive.\n")


def found_in(labels, scores):
    """The UCR archive's measure: whether the highest score lies at the series' one anomaly."""
    rows = np.flatnonzero(labels)
    slack = max(len(rows), UCR_SLACK)
    return bool(rows[0] - slack <= np.argmax(scores) <= rows[-1] + slack)


def _without_each_vote(settings):
    """Return datasets by the vote that is silenced: how well the scores then rank."""
    return pd.DataFrame(
        {
            vote.residual: _table(settings, NAMES, "auto", vote.residual, alarms=False).vus_pr
            for vote in AUTO_VOTES
        }
    )


def _table(settings, names, model, silenced=None, alarms=True):
    return pd.DataFrame(
        {name: _measure(settings, name, model, silenced, alarms) for name in names}
    ).T


def _measure(settings, name, model, silenced=None, alarms=True):
    """Return a dataset's metrics. The UCR archive's own measure stands in for its VUS-PR."""
    dataset, protocol = settings.dataset(name), "tsb-ad" if name == TSB_AD else None
    dataset, alarms = whole_series(dataset) if protocol else dataset, alarms and name in FAMILIES
    job, fitted = make_job(dataset, model, seed=0), []
    for unit in dataset.units:
        detector = models.build(job, {}, unit.train)
        if silenced:
            detector.votes = tuple(
                replace(vote, weight=0, alone=0) if vote.residual == silenced else vote
                for vote in AUTO_VOTES
            )
        fitted.append(models.fit(detector, unit.train, alarms))
    evaluation = evaluate(fitted, dataset, alarms, protocol)
    if name == UCR:
        found = [found_in(each.anomalous, each.scores) for (each,) in evaluation.ranked]
        return {"vus_pr": np.mean(found)}
    return evaluation.metrics


def _cells(table, families, names=tuple(COLUMNS)):
    return [format(np.mean(table.loc[families, name]), COLUMNS[name][1]) for name in names]
