"""The types that a saved model may name without being told to trust them."""

import importlib
import re

from sensorbench.adapters.storage import tensors
from sensorbench.adapters.storage.keys import KEYS

_ESTIMATOR_PACKAGES = (
    "sklearn.",
    "pyod.models.",
    "sktime.classification.",
    "sktime.dists_kernels.",
    "sktime.transformations.",
)
_TORCH_PACKAGES = ("torch.nn.modules.", "torch.optim.")
_METHODS = ("get_params", "state_dict")
"""An estimator has the first, and a layer or an optimiser the second."""
_PARTS = {
    "numpy.dtype",
    "scipy.sparse._csr.csr_array",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.metrics._dist_metrics.MinkowskiDistance64",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
    "sktime.dists_kernels.base.adapters._sklearn._SklearnDistanceAdapter",
    "torch.device",
}
"""What fitted estimators hold besides estimators, and besides what skops trusts by itself."""


def is_built_in(name: str) -> bool:
    """Tell whether this is a keyed type of ours, or an estimator or layer in its own module.

    So a file can name no function but an activation, and nothing that a module merely imports.
    """
    if name in KEYS or name in _PARTS or tensors.is_harmless(name):
        return True
    module, _, attribute = name.rpartition(".")
    packages = _ESTIMATOR_PACKAGES + _TORCH_PACKAGES
    if not name.startswith(packages) or re.search(r"__|\.(conf)?tests?\.", name):
        return False
    try:
        found = getattr(importlib.import_module(module), attribute, None)
    except ImportError:
        return False
    is_defined_here = isinstance(found, type) and found.__module__ == module
    return is_defined_here and any(hasattr(found, method) for method in _METHODS)
