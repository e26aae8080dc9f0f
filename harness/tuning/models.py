"""Building a job's model, and giving it recordings in the form that its task takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.adapters.catalog import create
from sensorbench.adapters.model import Model
from sensorbench.adapters.pipeline.seeds import seeded
from sensorbench.adapters.space import Space
from sensorbench.adapters.storage.keys import OWN
from sensorbench.datasets.records import Dataset, Recording, Task
from sensorbench.harness.records import Job, ModelSpec
from sensorbench.harness.tuning.machines import lacks, normal_rows, own_direction, own_running


def build(job: Job, tuned: dict[str, Any], train: Sequence[Recording] = ()) -> Model:
    """Return the unfitted model with the job's settings and these tuned parameters.

    With a machine's `train` recordings, settings for sensors that it lacks are left out.
    """
    dataset = job.dataset
    settings: dict[str, Any] = {"random_state": job.seed}
    if dataset.task == Task.DETECTION:
        settings |= {
            "false_alarm_rate": job.false_alarm_rate,
            "false_alarms": job.false_alarms,
            "running": dataset.running,
            "direction": dataset.direction or None,
            "inputs": list(dataset.inputs) or None,
        }
    if dataset.horizon:
        settings["horizon"] = dataset.horizon
    if dataset.front_end:
        settings["front_end"] = dataset.front_end
    settings |= job.model.params | tuned
    if train and dataset.task == Task.DETECTION:
        settings["running"] = own_running(settings["running"], dataset, train)
        settings["direction"] = own_direction(settings["direction"], dataset, train)
        if isinstance(inputs := settings["inputs"], list):
            settings["inputs"] = [name for name in inputs if not lacks(dataset, train, name)]
    return create(dataset.task, job.model.name, **settings)


def search_space(model: Model, spec: ModelSpec) -> Space:
    """Return what tuning may change."""
    space = model.search_space() | spec.space
    return {name: values for name, values in space.items() if name not in spec.params}


def trials_wanted(model: Model, spec: ModelSpec) -> int:
    """Return the length of the study."""
    return model.default_trials if spec.trials is None else spec.trials


def fit(model: Model, recordings: Sequence[Recording], calibrate: bool = True) -> Model:
    """Fit any task's model on training recordings, and return it."""
    if type(model).__module__.startswith(OWN):  # ours seed themselves, and what they wrap
        _fit(model, recordings, calibrate)
    else:  # A user's may draw from the global generators; earlier jobs must not show in them.
        seeded(model.random_state, lambda: _fit(model, recordings, calibrate))
    return model


def _fit(model: Model, recordings: Sequence[Recording], calibrate: bool) -> None:
    if model.task == Task.DETECTION:
        model.fit(list(normal_rows(recordings)), calibrate=calibrate)
    else:
        labels = [r.label if model.task == Task.CLASSIFICATION else r.labels for r in recordings]
        model.fit([recording.rows for recording in recordings], labels)


def label_pairs(
    model: Model, recordings: Sequence[Recording], dataset: Dataset
) -> list[tuple[NDArray[Any], NDArray[Any]]]:
    """Return each recording's (true, predicted) labels: one for a case, else one per row."""
    if dataset.task == Task.CLASSIFICATION:
        predicted = model.predict([recording.rows for recording in recordings])
        return [
            (np.array([recording.label]), predicted[place : place + 1])
            for place, recording in enumerate(recordings)
        ]
    # The answer at a row is about the row `horizon` further on.
    truths = [np.asarray(recording.labels)[dataset.horizon :] for recording in recordings]
    return [
        (truth, np.asarray(model.predict(recording.rows))[: len(truth)])
        for truth, recording in zip(truths, recordings, strict=True)
    ]


def pooled(pairs: Sequence[tuple[NDArray[Any], NDArray[Any]]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Join what `label_pairs` returned into all the true labels and all the predicted ones."""
    return np.concatenate([pair[0] for pair in pairs]), np.concatenate([pair[1] for pair in pairs])
