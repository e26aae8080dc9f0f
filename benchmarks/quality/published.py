"""`auto` with its default settings, beside the best published results and our other detectors."""

import time

import numpy as np
import pandas as pd

from benchmarks.quality.common import REAL_DETECTION, make_job, measure, print_table

# Dataset, false alarms asked for, metric, and the best published result.
DETECTION = (
    ("skab", 0.01, "f1", "F1 0.78 at 13.6%, looking ahead"),
    ("kairos", 0.01, "accuracy", "accuracy 0.85-0.90"),
    ("smarthome", 0.05, "recall", "47.7% caught at 14.3%"),
    ("smarthome-separate", 0.05, "recall", "83-100% caught at 5%"),
)
HIVE_COTE_2 = {
    "BasicMotions": 1.0,
    "Epilepsy": 1.0,
    "RacketSports": 0.908,
    "GunPoint": 1.0,
    "ItalyPowerDemand": 0.970,
}


def report(settings):
    areas = _areas(settings)
    ranks = areas.rank(ascending=False).mean(axis=1).sort_values()
    accuracies, seconds = _accuracies(settings)
    print_table(
        f"auto, mean of {len(settings.seeds)} seeds (lowest to highest)",
        ["Data", "Best published", "`auto`"],
        [
            *(_detection_row(settings, *study) for study in DETECTION),
            _rank_row(ranks),
            _classification_row(accuracies, seconds),
        ],
    )
    print_table(
        "VUS-PR with default settings",
        ["Detector", "Mean rank", *(f"`{name}`" for name in areas)],
        (
            [f"`{name}`", f"{rank:.1f}", *map("{:.3f}".format, areas.loc[name])]
            for name, rank in ranks.items()
        ),
    )
    print_table(
        "Accuracy",
        ["Set", "HIVE-COTE 2", "`auto`", "CPU seconds"],
        (
            [name, f"{published:.3f}", _spread(accuracies[name]), f"{seconds[name].median():.1f}"]
            for name, published in HIVE_COTE_2.items()
        ),
    )


def _detection_row(settings, name, rate, metric, published):
    dataset = settings.dataset(name)
    # These studies count rows, and a fixed model judges each row by itself.
    jobs = (make_job(dataset, "auto", seed, rate) for seed in settings.seeds)
    runs = pd.DataFrame(measure(job, {"adapt": False}) for job in jobs)
    quality, false = runs[metric], runs["false_alarm_rate"]
    return [
        f"`{name}`, {rate:.0%} asked, `adapt=False`",
        published,
        f"{_spread(quality)} at {_spread(false, '.1%')}",
    ]


def _rank_row(ranks):
    others = ranks.drop("auto")
    return [
        f"{len(REAL_DETECTION)} real detection sets",
        f"`{others.index[0]}`, mean rank {others.iloc[0]:.1f}",
        f"{ranks['auto']:.1f} among {len(ranks)}",
    ]


def _classification_row(accuracies, seconds):
    published = round(np.mean(list(HIVE_COTE_2.values())), 3)
    means, slowest = accuracies.mean(axis=1), seconds.max(axis=None)
    return [
        f"{len(HIVE_COTE_2)} classification sets",
        f"HIVE-COTE 2, mean accuracy {published}",
        f"{_spread(means)}, {slowest:.1f} s at most",
    ]


def _areas(settings):
    """Return detectors by datasets."""

    def area(name, model):
        jobs = (make_job(settings.dataset(name), model, seed) for seed in settings.seeds)
        return np.mean([measure(job, calibrate=False)["vus_pr"] for job in jobs])

    return pd.DataFrame(
        {name: {m: area(name, m) for m in settings.detectors} for name in REAL_DETECTION}
    )


def _accuracies(settings):
    """Return the accuracies and the seconds to fit and predict, each as seeds by datasets."""
    accuracies, seconds = (pd.DataFrame(0.0, settings.seeds, list(HIVE_COTE_2)) for _ in range(2))
    for name in HIVE_COTE_2:
        dataset = settings.dataset(f"uea:{name}")
        for seed in settings.seeds:
            began = time.process_time()
            accuracies.loc[seed, name] = measure(make_job(dataset, "auto", seed))["accuracy"]
            seconds.loc[seed, name] = time.process_time() - began
    return accuracies, seconds


def _spread(values, form=".3f"):
    mean, low, high = (format(value, form) for value in (values.mean(), min(values), max(values)))
    return mean if low == high else f"{mean} ({low} to {high})"
