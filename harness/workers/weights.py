"""Pretrained weights in a folder, which decide a job's result as a user's source files do."""

from sensorbench.adapters.catalog import create, is_chronos
from sensorbench.datasets.records import Task
from sensorbench.harness.records import ModelSpec


def weights_digest(spec: ModelSpec) -> str:
    """Return a hash of the folder from which the model reads its weights, if it has one."""
    if not is_chronos(spec.name):
        return ""
    from sensorbench.adapters.bridges.chronos import folder_digest

    return folder_digest(create(Task.DETECTION, spec.name, **spec.params).source)
