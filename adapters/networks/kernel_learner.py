"""Training a net that runs on our own kernels. Adam is as in Kingma and Ba, 2015."""

import math

import numpy as np

from sensorbench.adapters.networks.rebuilders import Rebuilder
from sensorbench.adapters.networks.training import BETAS, EPSILON, LONGEST_GRADIENT
from sensorbench.adapters.networks.weights import Arrays, Batch, Shapes


class KernelLearner:
    """A `Learner` whose weights are views of one vector, so that a step updates all at once."""

    def __init__(self, net: Rebuilder) -> None:
        self._net = net

    def shapes(self) -> Shapes:
        return self._net.shapes()

    def start(self, weights: Arrays) -> None:
        self._vector = np.concatenate(list(weights.values()), axis=None, dtype=np.float32)
        stops = np.cumsum([values.size for values in weights.values()])
        self._weights = {
            name: self._vector[stop - values.size : stop].reshape(values.shape)
            for (name, values), stop in zip(weights.items(), stops, strict=True)
        }
        self._means, self._squares = np.zeros((2, len(self._vector)), np.float32)
        self._steps = 0

    def step(self, batch: Batch, learning_rate: float) -> None:
        gradients = self._net.gradients(self._weights, *batch)
        gradient = np.concatenate([gradients[name] for name in self._weights], axis=None)
        gradient *= min(LONGEST_GRADIENT / (float(np.linalg.norm(gradient)) + 1e-6), 1.0)
        self._steps += 1
        self._means += (1 - BETAS[0]) * (gradient - self._means)
        self._squares += (1 - BETAS[1]) * (gradient * gradient - self._squares)
        # Both averages start at 0, so they fall short by these factors.
        mean_share, square_share = (1 - beta**self._steps for beta in BETAS)
        deviations = np.sqrt(self._squares) / math.sqrt(square_share) + EPSILON
        self._vector -= learning_rate / mean_share * self._means / deviations

    def loss(self, batch: Batch) -> float:
        return self._net.loss(self._weights, *batch)

    def weights(self) -> Arrays:
        return {name: values.copy() for name, values in self._weights.items()}
