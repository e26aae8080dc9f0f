"""Seeding the global generators, which other people's models draw from."""

import random
import sys
from collections.abc import Callable
from typing import TypeVar

import numpy as np

Answer = TypeVar("Answer")


def seeded(seed: int, call: Callable[[], Answer]) -> Answer:
    """Make the call with Python's, NumPy's and torch's generators seeded, and then put them back.

    torch takes seconds to import, so it is seeded only once it is in use. The one call that
    imports it is therefore made twice.
    """
    seed, torch = int(seed) % 2**32, sys.modules.get("torch")
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch:
        torch_state = torch.get_rng_state()
        torch.manual_seed(seed)
    try:
        answer = call()
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002
        if torch:
            torch.set_rng_state(torch_state)
    return answer if torch or "torch" not in sys.modules else seeded(seed, call)
