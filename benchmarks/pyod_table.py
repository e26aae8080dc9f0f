"""Put every PyOD detector through `check_model`, for the table in docs/own-models.md.

python -m benchmarks.pyod_table            # all of them
python -m benchmarks.pyod_table KNN SAND   # these only
"""

import re
import sys
import time
import warnings
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest import mock

from sensorbench.adapters import ModelError, check_model, detector
from sensorbench.adapters.bridges.lookup import definitions
from sensorbench.adapters.contract import ContractError
from sensorbench.adapters.contract.subject import Subject

PAGE = Path(__file__).parents[1] / "docs/own-models.md"
HEADER = "| Outcome | PyOD's detectors |\n|---|---|\n"
TOO_SLOW = ("LOCI", "RGraph")
"""One fit takes about a minute, so these are only fitted and probed, on `FEW_ROWS`."""
FEW_ROWS = 48
SMALL = {
    "AE1SVM": {"epochs": 2},
    "ALAD": {"epochs": 2},
    "AnoGAN": {"epochs": 1, "epochs_query": 1},
    "AnomalyTransformer": {"epochs": 1, "window_size": 10, "d_model": 8, "n_layers": 1},
    "AutoEncoder": {"epoch_num": 2},
    "DIF": {"n_ensemble": 1, "n_estimators": 3, "hidden_neurons": [16]},
    "IForest": {"n_estimators": 10},
    "INNE": {"n_estimators": 10},
    "KShape": {"window_size": 10, "max_iter": 1, "n_clusters": 1},
    "LSTMAD": {"epochs": 1, "window_size": 10, "hidden_size": 8, "n_layers": 1},
    "LUNAR": {"n_epochs": 5},
    "MO_GAAL": {"stop_epochs": 1},
    "SAND": {"window_size": 10, "max_iter": 1, "n_clusters": 1},
    "SO_GAAL": {"stop_epochs": 1},
    "TimeSeriesOD": {"window_size": 10, "detector": "KNN"},
    "VAE": {"epoch_num": 2},
}
"""The check fits a model some thirty times, so the costly ones are made small."""
REFUSALS = {
    r"No module named '(\w+)'": "it needs `{}`, which is not installed",
    r"requires '(\w+)'": "it needs `{}`, which is not installed",
    r"default arguments": "it has a required argument. Pass an instance",
    r"labelled faults": "it learns from labelled faults",
    r"scores grow": "its scores grow with the number of rows, so no threshold holds",
    r"univariate": "it takes one channel only",
    r"transductive": "it scores only the rows that it was fitted on",
}
"""The table's short words for what the errors say."""


def outcome(name: str) -> str:
    """Return what becomes of one detector, as the table words it."""
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            model = detector(f"pyod:{name}", **SMALL.get(name, {}))
            train = Subject(model).train
            if name in TOO_SLOW:
                with mock.patch("sensorbench.adapters.bridges.detector.LIBRARY_PROBE", FEW_ROWS):
                    model.fit(train[0][:FEW_ROWS], calibrate=False)
                return f"{_kind(model)}. Too slow for the whole check"
            model.fit(train, calibrate=False)
            check_model(model)
    except ContractError as error:
        return f"{_kind(model)}. Fails {', '.join(f'`{each}`' for each in error.failures)}"
    except ModelError as error:
        matches = ((re.search(pattern, str(error)), text) for pattern, text in REFUSALS.items())
        short = (text.format(*match.groups()) for match, text in matches if match)
        return f"Refused: {next(short, error)}"
    return f"{_kind(model)}. Passes"


def _kind(model) -> str:
    return f"Offline: {model.reach_.offline_reason}" if model.offline else "Live"


def listed() -> dict[str, str]:
    """Return each detector's outcome in the table."""
    rows = PAGE.read_text("utf-8").partition(HEADER)[2].partition("\n\n")[0].splitlines()
    cells = (row.strip("| ").split(" | ") for row in rows if row.startswith("|"))
    return {name.strip("`"): text for text, names in cells for name in names.split(", ")}


def write_table(outcomes: dict[str, str]) -> None:
    groups = defaultdict(list)
    for name in sorted(outcomes, key=str.lower):
        groups[outcomes[name]].append(f"`{name}`")
    table = "".join(f"| {text} | {', '.join(groups[text])} |\n" for text in sorted(groups))
    before, _, rest = PAGE.read_text("utf-8").partition(HEADER)
    PAGE.write_text(before + HEADER + table + re.sub(r"^(\|.*\n)*", "", rest), "utf-8")


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    outcomes = listed() if names else {}
    for name in names or definitions("pyod"):
        began = time.process_time()
        outcomes[name] = outcome(name)
        print(f"{name} ({time.process_time() - began:.0f} s): {outcomes[name]}", flush=True)
    write_table(outcomes)


if __name__ == "__main__":
    main(sys.argv[1:])
