"""The detectors' two nets, on our own LSTM kernels. Their weights have torch's names and shapes.

A series is (time, window, column). `at_x` is the loss's gradient at x.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from sensorbench.adapters.arrays import Flags
from sensorbench.adapters.kernels.classical.products import affine
from sensorbench.adapters.kernels.lanes import Singles
from sensorbench.adapters.kernels.lstm import GATES, Layer, backpropagate, unroll
from sensorbench.adapters.networks.weights import Arrays, Shapes

Backward: TypeAlias = Callable[[Singles], Arrays]
"""Turns the gradient at a net's output into that at each of its weights."""
_LSTM_WEIGHTS = ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")


@dataclass(frozen=True)
class Rebuilder:
    """A net that gives back its input as well as it can."""

    width: int
    hidden: int

    def shapes(self) -> Shapes:
        """Return the shape of each weight."""
        raise NotImplementedError

    def forward(self, weights: Arrays, series: Singles) -> tuple[Singles, Backward]:
        """Return the rebuilt series, and the way back to the weights."""
        raise NotImplementedError

    def loss(self, weights: Arrays, series: Singles, counted: Flags) -> float:
        """Return the mean squared error in the rows that are `counted`: (time, window) flags."""
        residuals = self.forward(weights, series)[0] - series
        return float(np.sum(np.vecdot(residuals, residuals) * self._shares(counted)))

    def gradients(self, weights: Arrays, series: Singles, counted: Flags) -> Arrays:
        """Return the gradient of `loss` at each weight."""
        at_output, backward = self.forward(weights, series)
        at_output -= series
        at_output *= 2 * self._shares(counted)[:, :, None]
        return backward(at_output)

    def _shares(self, counted: Flags) -> Singles:
        return counted * np.float32(1 / (max(counted.sum(), 1) * self.width))

    def _lstm_shapes(self, name: str, inputs: int) -> Shapes:
        sums = GATES * self.hidden
        shapes = (sums, inputs), (sums, self.hidden), (sums,), (sums,)
        return dict(zip(_names(name), shapes, strict=True))

    def _head_shapes(self) -> Shapes:
        return {"head.weight": (self.width, self.hidden), "head.bias": (self.width,)}


class Autoencoder(Rebuilder):
    """Squeezes a window into one state, and unrolls it again from the newest row backwards."""

    def shapes(self) -> Shapes:
        encoder = self._lstm_shapes("encoder", self.width)
        return encoder | self._lstm_shapes("decoder", self.hidden) | self._head_shapes()

    def forward(self, weights: Arrays, series: Singles) -> tuple[Singles, Backward]:
        encoded = unroll(_layer(weights, "encoder"), series, len(series))
        decoded = unroll(_layer(weights, "decoder"), encoded.states[-1:], len(series))

        def backward(at_output: Singles) -> Arrays:
            head, at_states = _head_gradients(weights, decoded.states, at_output[::-1])
            decoder, at_sums = backpropagate(decoded, at_states)
            encoder, _ = backpropagate(encoded, (at_sums @ decoded.layer.inputs)[None])
            return _named("encoder", encoder) | _named("decoder", decoder) | head

        return _head(weights, decoded.states)[::-1], backward


class Predictor(Rebuilder):
    """Foretells each row of a window from those before it."""

    def shapes(self) -> Shapes:
        return self._lstm_shapes("memory", self.width) | self._head_shapes()

    def forward(self, weights: Arrays, series: Singles) -> tuple[Singles, Backward]:
        earlier = np.concatenate([np.zeros_like(series[:1]), series[:-1]])
        remembered = unroll(_layer(weights, "memory"), earlier, len(series))

        def backward(at_output: Singles) -> Arrays:
            head, at_states = _head_gradients(weights, remembered.states, at_output)
            return _named("memory", backpropagate(remembered, at_states)[0]) | head

        return _head(weights, remembered.states), backward


def _names(lstm: str) -> list[str]:
    return [f"{lstm}.{weight}" for weight in _LSTM_WEIGHTS]


def _layer(weights: Arrays, lstm: str) -> Layer:
    inputs, recurrent, input_biases, recurrent_biases = (weights[name] for name in _names(lstm))
    return Layer(inputs, recurrent, input_biases + recurrent_biases)


def _named(lstm: str, gradients: Layer) -> Arrays:
    """The two biases are only ever added, so they have one gradient."""
    return dict(zip(_names(lstm), [*gradients, gradients.biases], strict=True))


def _head(weights: Arrays, states: Singles) -> Singles:
    rows = affine(states.reshape(-1, states.shape[2]), weights["head.weight"], weights["head.bias"])
    return rows.reshape(*states.shape[:2], -1)


def _head_gradients(weights: Arrays, states: Singles, at_output: Singles) -> tuple[Arrays, Singles]:
    """Return the gradients at the head's weights, and at the states."""
    at_rows = at_output.reshape(-1, at_output.shape[2])
    head = {
        "head.weight": at_rows.T @ states.reshape(len(at_rows), -1),
        "head.bias": at_output.sum(axis=0).sum(axis=0),
    }
    return head, (at_rows @ weights["head.weight"]).reshape(states.shape)
