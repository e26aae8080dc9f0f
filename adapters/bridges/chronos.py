"""The error of a pretrained Chronos model's forecast (Ansari et al. 2024)."""

import hashlib
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.rows import variances
from sensorbench.adapters.errors import ModelError, blaming
from sensorbench.adapters.pipeline.windows import Windows
from sensorbench.adapters.space import Space

BATCH = 256
"""Single-channel contexts in one call, which bounds the memory."""
OPENINGS = 16
"""Padded windows that show how a recording's start scores. Each costs a forecast of its own."""
_FILES = ("*.json", "*.safetensors")
"""All that is downloaded and read. Weights in any other format are pickles."""


class Chronos(Detector):
    """How far a row lies from what a pretrained model forecast from the rows before it.

    Nothing is trained. Each column's error is divided by its usual step from row to row in
    training, and the score is the root mean square over the columns.

    Parameters
    ----------
    source
        A Chronos-Bolt or Chronos-2 model: its name on Hugging Face, or its folder.
    window
        The rows that a forecast is made from, plus the `stride` rows that it is for.
    stride
        A forecast is made once in so many rows, for all of them. The cost falls in proportion.
    """

    default_trials: ClassVar[int] = 0
    explains_itself: ClassVar[bool] = True
    requirements: ClassVar[tuple[str, ...]] = ("chronos-forecasting", "torch", "transformers")

    source: str = "amazon/chronos-bolt-tiny"
    window: int = 80
    stride: int = 16

    def search_space(self) -> Space:
        return {}

    def check_parameters(self) -> None:
        super().check_parameters()
        self.require_count("stride")
        if self.stride >= self.window:
            raise ModelError(
                f"stride {self.stride} leaves no rows to forecast from. Give a longer window."
            )

    def fit_windows(self, windows: Windows) -> None:
        self.source_, self.revision_ = _pinned(self.source)
        steps = windows.rows[windows.ends] - windows.rows[windows.ends - 1]
        self.usual_step_ = np.sqrt(variances(steps))

    def score_windows(self, windows: Windows) -> Floats:
        return np.asarray(np.sqrt(self.explain_windows(windows).mean(axis=1)))

    def explain_windows(self, windows: Windows) -> Floats:
        # Forecasts begin at fixed rows of a recording, however its rows are batched.
        leads = (windows.first_row + windows.ends) % self.stride
        origins, places = np.unique(windows.ends - leads - 1, return_inverse=True)
        contexts = Windows(windows.rows, origins, self.window - self.stride)
        cells = BATCH * contexts.length
        forecasts = np.concatenate([self._forecast(batch) for batch in contexts.batches(cells)])
        errors = windows.rows[windows.ends] - forecasts[places, :, leads]
        return np.asarray(np.square(errors / self.usual_step_))

    def _opening_allowance(self, windows: Windows) -> float:
        return super()._opening_allowance(windows.sample(OPENINGS, self.random_state))

    def _forecast(self, contexts: Windows) -> Floats:
        """Return the median forecasts as (context, column, lead)."""
        pipeline = _pipeline(self.source_, self.revision_)
        import torch

        series = contexts.blocks().transpose(0, 2, 1).astype(np.float32)
        shape = len(contexts), contexts.width, self.stride
        if type(pipeline).__name__ == "Chronos2Pipeline":  # It forecasts the channels together.
            medians = pipeline.predict_quantiles(torch.tensor(series), self.stride, [0.5])[1]
            return np.asarray(torch.stack(medians).numpy(), np.float64).reshape(shape)
        # A switch that rests gives the same context again and again.
        kinds, places = np.unique(series.reshape(-1, contexts.length), axis=0, return_inverse=True)
        medians = pipeline.predict_quantiles(torch.tensor(kinds), self.stride, [0.5])[1]
        return np.asarray(medians.numpy()[places], np.float64).reshape(shape)


def require_extra() -> None:
    if not find_spec("chronos"):
        raise ModelError('chronos needs its extra: in the checkout, pip install ".[chronos]".')


def folder_digest(source: str) -> str:
    """Return a hash of a model's folder, whose weights may change under its name; else nothing."""
    if not (folder := _as_folder(source)):
        return ""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _FILES for path in folder.glob(pattern)):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def _as_folder(source: str) -> Path | None:
    """Return the folder that the source names. What looks like a path never goes to the network."""
    path = Path(source).expanduser()
    if path.is_dir():
        return path.resolve()
    if source.startswith((".", "/", "~")) or source.count("/") != 1:
        raise ModelError(
            f"chronos: {source!r} is neither a folder nor a name such as amazon/chronos-2."
        )
    return None


def _pinned(source: str) -> tuple[str, str | None]:
    """Return a folder's whole path, or a name and its commit, for a stored model to keep to."""
    if folder := _as_folder(source):
        return str(folder), None
    return source, _download(source, None).name


@lru_cache
def _download(name: str, revision: str | None) -> Path:
    require_extra()
    from huggingface_hub import snapshot_download

    with blaming(f"Cannot get {name} from Hugging Face. Check the name, or give chronos:FOLDER"):
        return Path(snapshot_download(name, revision=revision, allow_patterns=list(_FILES)))


@lru_cache(maxsize=1)
def _pipeline(source: str, revision: str | None) -> Any:
    """Return the network. It is kept outside the detectors, whose files so hold no weights."""
    require_extra()
    from chronos import BaseChronosPipeline, ForecastType  # type: ignore[import-untyped]

    folder = _download(source, revision) if revision else Path(source)
    with blaming(f"{source} holds no Chronos model with weights as safetensors"):
        pipeline = BaseChronosPipeline.from_pretrained(
            str(folder), use_safetensors=True, local_files_only=True
        )
    if pipeline.forecast_type != ForecastType.QUANTILES:
        raise ModelError(f"{source} forecasts by random samples. Use Chronos-Bolt or Chronos-2.")
    return pipeline
