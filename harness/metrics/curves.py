"""The areas under the precision-recall and ROC curves, as scikit-learn defines them.

Its own functions take a second to import and sort the scores once each. They are the tests' oracle.
"""

import numpy as np

from sensorbench.adapters.arrays import Flags, Floats


def curve_areas(anomalous: Flags, scores: Floats) -> dict[str, float]:
    """Return `auc_pr`, the average precision, and `auc_roc`. Both kinds of row must be there."""
    faulty, normal = np.sort(scores[anomalous]), np.sort(scores[~anomalous])
    # Each faulty row's score is a threshold, at which the recall rises by that row.
    caught = len(faulty) - np.searchsorted(faulty, faulty)
    below, up_to = np.searchsorted(normal, faulty), np.searchsorted(normal, faulty, "right")
    precisions = caught / (caught + len(normal) - below)
    # The ROC area is the chance that a faulty row outscores a normal one. A tie counts as half.
    outscored = (below + up_to) / (2 * len(normal))
    return {"auc_pr": float(precisions.mean()), "auc_roc": float(outscored.mean())}
