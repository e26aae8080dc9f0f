"""A stream's state as bytes: every array and number in some nested dataclasses, by its path."""

import dataclasses
import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from sensorbench.adapters.errors import ModelError, blaming


def dump(states: list[Any], model: str) -> bytes:
    """Return the states as an `.npz` file. `model` is a digest of what they belong to."""
    arrays = {path: getattr(owner, name) for path, owner, name in _leaves(states, "")}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, model=model, **arrays)
    return buffer.getvalue()


def restore(states: list[Any], saved: bytes, model: str) -> None:
    """Set fresh states to what `dump` wrote."""
    with blaming("This is not a saved stream, or it is damaged"):
        arrays = np.load(io.BytesIO(saved), allow_pickle=False)
        if arrays["model"] != model:
            raise ModelError("This stream was saved by another model. Start a new stream.")
        for path, owner, name in _leaves(states, ""):
            if path in arrays:  # What an earlier release did not keep starts afresh.
                setattr(owner, name, arrays[path] if arrays[path].ndim else arrays[path].item())


def _leaves(value: Any, path: str) -> Iterator[tuple[str, Any, str]]:
    if isinstance(value, list):
        for place, item in enumerate(value):
            yield from _leaves(item, f"{path}{place}.")
    elif value is not None:
        for name, part in vars(value).items():
            if part is None or isinstance(part, list) or dataclasses.is_dataclass(part):
                yield from _leaves(part, f"{path}{name}.")
            else:
                yield path + name, value, name
