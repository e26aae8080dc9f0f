"""Put every PyOD detector through `check_model`, for the table in docs/extending.md.

python -m benchmarks.pyod_table            # all of them, and rewrite the table
python -m benchmarks.pyod_table KNN SAND   # these only, and print what became of them
"""

import re
import signal
import sys
import time
import warnings
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path

from sensorbench.adapters import ModelError, check_model, detector
from sensorbench.adapters.bridges.lookup import definitions
from sensorbench.adapters.contract import ContractError
from sensorbench.adapters.contract.subject import Subject

PAGE = Path(__file__).parents[1] / "docs/extending.md"
HEADER = "| Outcome | PyOD's detectors |\n|---|---|\n"
SECONDS = 40
"""Of processor time for one detector. LOCI would take hours."""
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
    "LMDD": {"n_iter": 1},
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
    r"univariate": "it takes one channel only",
    r"transductive": "it scores only the rows that it was fitted on",
}
"""The table's short words for what the errors say."""


class TooSlow(BaseException):
    """Not an `Exception`, which the check would take for a fault of the model."""


def outcome(name: str) -> str:
    """Return what becomes of one detector, as the table words it."""
    found = ""
    try:
        with redirect_stdout(StringIO()), redirect_stderr(StringIO()):
            model = detector(f"pyod:{name}", **SMALL.get(name, {}))
            reason = model.fit(Subject(model).train, calibrate=False).reach_.offline_reason
            found = f"Offline, as {reason}" if reason else "Live"
            check_model(model)
    except ContractError as error:
        return f"{found}. Fails {', '.join(f'`{each}`' for each in error.failures)}"
    except ModelError as error:
        matches = ((re.search(pattern, str(error)), text) for pattern, text in REFUSALS.items())
        return "Refused: " + next(
            (text.format(*m.groups()) for m, text in matches if m), str(error)
        )
    except TooSlow:
        return f"{found or 'Not known'}. The check was stopped after {SECONDS} s"
    return f"{found}. Passes"


def _stop(*_: object) -> None:
    raise TooSlow


def main(names: list[str]) -> None:
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, _stop)
    groups = defaultdict(list)
    for name in names or sorted(definitions("pyod"), key=str.lower):
        began = time.process_time()
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS)
        groups[found := outcome(name)].append(f"`{name}`")
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        print(f"{name} ({time.process_time() - began:.0f} s): {found}", flush=True)
    if not names:
        order = sorted(groups, key=lambda text: (text != "Live. Passes", text))
        table = HEADER + "".join(f"| {text} | {', '.join(groups[text])} |\n" for text in order)
        before, _, rest = PAGE.read_text("utf-8").partition(HEADER)
        PAGE.write_text(before + table + "\n" + rest.partition("\n\n")[2], "utf-8")


if __name__ == "__main__":
    main(sys.argv[1:])
