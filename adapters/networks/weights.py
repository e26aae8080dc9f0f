"""What passes between a network and its training loop: plain arrays, and nothing of torch's."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Batch: TypeAlias = tuple[NDArray[Any], ...]
"""The arguments of a net's `loss`."""
Arrays: TypeAlias = dict[str, NDArray[Any]]
"""A net's weights, or their gradients, by name."""
Shapes: TypeAlias = dict[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Weights:
    """A trained net, by the names that torch gives its parameters."""

    arrays: dict[str, NDArray[np.float32]]
    steps: int
    """How many steps were taken before training stopped."""
