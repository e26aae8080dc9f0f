"""The one loop that trains every network, be it torch's or on our own kernels."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.networks.weights import Arrays, Batch, Shapes, Weights

CHECKS = 10
"""How often in a training the held-out loss is measured."""
PATIENCE = 4
"""Training stops after this many checks in a row without a new best."""
BETAS, EPSILON = (0.9, 0.99), 1e-8
"""Adam's settings."""
LONGEST_GRADIENT = 1.0
"""A longer gradient is scaled down to this length."""


class Learner(Protocol):
    """A net in training, with its optimiser."""

    def shapes(self) -> Shapes:
        """Return the shape of each weight."""

    def start(self, weights: Arrays) -> None:
        """Take the first weights."""

    def step(self, batch: Batch, learning_rate: float) -> None:
        """Take one step of Adam."""

    def loss(self, batch: Batch) -> float:
        """Return the loss, and learn nothing."""

    def weights(self) -> Arrays:
        """Return a copy of the present weights, as float32."""


def train(
    learner: Learner,
    draw: Callable[[np.random.Generator], Batch],
    held_out: Sequence[Batch],
    steps: int,
    learning_rate: float,
    seed: int,
    least_gain: float = 0.0,
) -> Weights:
    """Take up to `steps` steps of Adam, and return the weights that did best on `held_out`.

    Later weights do better only if they lower the loss by more than the share `least_gain`.
    With nothing held out, all the steps are taken and the last weights are returned.
    """
    generator = np.random.default_rng(seed)
    learner.start(first_weights(learner.shapes(), generator))
    checks = {math.ceil(steps * check / CHECKS) for check in range(1, CHECKS + 1)}
    best, least, stale = None, math.inf, 0

    for step in range(1, steps + 1):
        learner.step(draw(generator), learning_rate * _pace(step, steps))
        if held_out and step in checks:
            loss = sum(map(learner.loss, held_out))
            stale += 1
            if loss < least * (1 - least_gain):
                best, least, stale = learner.weights(), loss, 0
            if stale == PATIENCE:
                break

    best = best or learner.weights()
    if not all(np.isfinite(values).all() for values in best.values()):
        raise ModelError("The network's training diverged. Lower learning_rate.")
    return Weights(best, step)


def first_weights(shapes: Shapes, generator: np.random.Generator) -> Arrays:
    """Draw matrices that keep their inputs' variance. Biases start at 0."""
    weights: Arrays = {}
    for name, shape in shapes.items():
        if len(shape) > 1:
            bound = math.sqrt(3 / math.prod(shape[1:]))
            weights[name] = generator.uniform(-bound, bound, shape)
        else:
            weights[name] = np.zeros(shape)
            if "bias_hh" in name:  # An LSTM starts with its forget gates open, so it remembers.
                weights[name].reshape(4, -1)[1] = 1
    return weights


def _pace(step: int, steps: int) -> float:
    """Return the share of the learning rate: it rises briefly, then falls to nearly nothing."""
    return min(step / (0.05 * steps), 1.0, (steps - step + 1) / (0.6 * steps))
