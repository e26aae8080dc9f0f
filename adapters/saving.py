"""Saving and loading fitted models without pickle."""

from collections.abc import Collection
from pathlib import Path

from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.model import Model
from sensorbench.adapters.storage import archive, tree
from sensorbench.adapters.storage.trust import is_built_in


def dumps(model: Model) -> bytes:
    """Return the content of the file that `model.save` writes."""
    return archive.write(model)


def loads(data: bytes, trusted: Collection[str] = ()) -> Model:
    """Return the model that `dumps` wrote. `trusted` lists further types, as `module.Class`."""
    model = archive.read(data, trusted)
    if not isinstance(model, Model):
        raise ModelError(f"The file holds a {type(model).__name__}, not a model.")
    return model


def load_model(path: str | Path, trusted: Collection[str] = ()) -> Model:
    """Read a model that `Model.save` wrote.

    Parameters
    ----------
    path
        The file, of this or any earlier format.
    trusted
        The types, as `module.Class`, that the model may hold besides the built-in ones: your
        own, which `own_types` lists.

    Returns
    -------
    The model. If it no longer gives the answers that it was saved with, `ModelError` is raised.

    Examples
    --------
    >>> import tempfile
    >>> import numpy as np
    >>> from sensorbench.adapters import detector, load_model
    >>> normal = np.random.default_rng(0).normal(size=(200, 3))  # (time, channel)
    >>> model = detector("z-score").fit(normal)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/pump.save")
    ...     load_model(f"{folder}/pump.save").threshold_ == model.threshold_
    True
    """
    try:
        return loads(Path(path).read_bytes(), trusted)
    except (ModelError, OSError) as error:
        raise ModelError(f"{path}: {getattr(error, 'strerror', error)}") from error


def own_types(model: Model) -> list[str]:
    """Return the types in the model's file that `loads` accepts only if they are `trusted`.

    Parameters
    ----------
    model
        A detector, classifier or labeller.

    Returns
    -------
    Sorted names, as `module.Class`.

    Examples
    --------
    >>> import argparse
    >>> from sensorbench.adapters import detector
    >>> from sensorbench.adapters.saving import own_types
    >>> model = detector("z-score")
    >>> own_types(model)
    []
    >>> model.notes_ = argparse.Namespace(site="north")
    >>> own_types(model)
    ['argparse.Namespace']
    """
    files: dict[str, bytes] = {}
    return [name for name in tree.types(tree.encode(model, files), files) if not is_built_in(name)]
