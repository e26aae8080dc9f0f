"""Compile the usual kernels ahead of their first use: `python -m sensorbench.adapters.precompile`.

launch.py runs this while pip installs the other libraries, so it needs only numba, pandas and
scikit-learn. A kernel is compiled for the types that it is called with, so models are simply used.
"""

import gc

import numpy as np
import pandas as pd

from sensorbench.adapters import classifier, detector

DETECTORS = ("auto", "lstm-ae", "dtw", "rocket", "ocsvm", "lof", "isolation-forest")
CLASSIFIERS = ("dtw", "rocket", "auto")


def precompile() -> None:
    """Fit and ask each model on a few made-up rows, with a constant channel and a gap."""
    generator = np.random.default_rng(0)
    normal = pd.DataFrame(generator.normal(size=(300, 4)))
    normal[3] = 1.0
    faulty = normal * 3
    faulty.iloc[5, 0] = np.nan
    for name in DETECTORS:
        detector(name, window=8).fit(normal).report(faulty)
    cases = generator.normal(size=(12, 2, 30))
    for name in CLASSIFIERS:
        classifier(name).fit(cases, [0, 1] * 6).predict(cases)


if __name__ == "__main__":
    gc.freeze()  # Compiling makes many objects, and each sweep would go through the libraries too.
    precompile()
