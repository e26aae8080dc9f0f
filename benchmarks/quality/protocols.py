"""`auto` under the protocols of published studies: SKAB, Tennessee Eastman and TSB-AD."""

import numpy as np
import pandas as pd

from benchmarks.quality.common import fit_units, make_job, measure, print_table
from sensorbench.datasets.errors import DataError
from sensorbench.datasets.known.sources import resolve_data_dir
from sensorbench.harness.evaluation.scoring import evaluate
from sensorbench.harness.suites.protocols import whole_series
from sensorbench.harness.suites.published import read_published, series_key

FIXED = {"adapt": False}
TEP_RATE = 0.01


def report(settings):
    _skab(settings)
    _tennessee_eastman(settings)
    _tsb_ad(settings)


def _skab(settings):
    metrics = measure(make_job(settings.dataset("skab"), "auto", seed=0), FIXED)
    f1, false = metrics["f1"], metrics["false_alarm_rate"]
    print_table(
        "SKAB, `adapt=False`, 1% asked",
        ["Row F1", "Healthy in alarm"],
        [[f"{f1:.3f}", f"{false:.1%}"]],
    )


def _tennessee_eastman(settings):
    """Russell, Chiang and Braatz (2000) set each threshold for 1% on the normal test run."""
    table = pd.read_csv(_file(settings, "tep-published-pca.csv", "`fault`, `T2` and `Q`"))
    table, dataset = table.set_index("fault"), settings.dataset("tep")
    (model,) = fit_units(make_job(dataset, "auto", seed=0), FIXED)
    runs = {int(run.name.removeprefix("test_d")): run for run in dataset.units[0].test}
    normal = np.sort(model.decision_function(runs.pop(0).timed_rows))
    threshold = normal[-1 - int(TEP_RATE * len(normal))]
    table["auto"] = pd.Series(
        {
            fault: np.mean(model.decision_function(run.timed_rows)[run.labels == 1] <= threshold)
            for fault, run in runs.items()
        }
    )
    table.loc["**Mean**"] = table.mean()
    print_table(
        f"Tennessee Eastman (simulated), `adapt=False`: `oracle_missed`, the share of a fault's "
        f"rows missed with {np.mean(normal > threshold):.1%} false alarms on `test_d00`",
        ["Fault", "PCA, T-squared", "PCA, Q", "`auto`"],
        ([str(fault), *map("{:.3f}".format, row)] for fault, row in table.iterrows()),
    )


def _tsb_ad(settings):
    """Train on each series' first rows, and score all of it, with the series' own buffer."""
    path = _file(settings, "tsb-ad-m-published.csv", "`file`, `buffer` and one per method")
    dataset = whole_series(settings.dataset("tsb-ad-m"))
    fitted = fit_units(make_job(dataset, "auto", seed=0), calibrate=False)
    evaluation = evaluate(fitted, dataset, calibrated=False, protocol="tsb-ad")
    areas = pd.DataFrame(evaluation.unit_metrics).loc["vus_pr"]
    theirs = pd.DataFrame(read_published(path).methods).loc[areas.index.map(series_key)]
    best, ours = theirs.mean(skipna=False).idxmax(), areas.mean()
    print_table(
        f"TSB-AD's {len(areas)} multivariate series: VUS-PR",
        ["Series", f"{best}, the best published on average", "`auto`"],
        [
            *(
                [name, f"{theirs[best][series_key(name)]:.3f}", f"{area:.3f}"]
                for name, area in areas.items()
            ),
            ["**Mean**", f"{theirs[best].mean():.3f}", f"{ours:.3f}"],
        ],
    )


def _file(settings, name, columns):
    path = resolve_data_dir(settings.data_dir) / "field" / name
    if not path.is_file():
        raise DataError(f"{path} is missing. It holds the published figures: {columns}.")
    return path
