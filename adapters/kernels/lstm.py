"""One LSTM layer in float32, forwards and backwards in time. A vector is sixteen of its units.

The weights are laid out as torch's are, with the gates in the order input, forget, candidate,
output. With z the weights' product with a step's input and the last state, plus the biases:

    cell = sigmoid(z_forget) * last_cell + sigmoid(z_input) * tanh(z_candidate)
    state = sigmoid(z_output) * tanh(cell)

Forwards, no window's numbers depend on the other windows. The gradients' sums are left to BLAS.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sensorbench.adapters.kernels.classical.products import affine
from sensorbench.adapters.kernels.compiling import kernel, subroutine
from sensorbench.adapters.kernels.lanes import (
    LANES,
    Lanes,
    Singles,
    aligned,
    every,
    greater,
    lesser,
    load,
    multiply_add,
    spread,
    store,
)

GATES = 4


class Layer(NamedTuple):
    """An LSTM's weights, or the loss's gradients at them."""

    inputs: Singles
    """(gate and unit, column)"""
    recurrent: Singles
    """(gate and unit, unit)"""
    biases: Singles


@dataclass(frozen=True)
class Unrolled:
    """A pass through a layer, whose units are filled up to whole vectors with idle ones."""

    layer: Layer
    inputs: Singles
    gates: Singles
    """(time, window, gate, unit)"""
    memory: Singles
    """The cells and the states: (2, time, window, unit), from the zeros before the first step."""

    @property
    def states(self) -> Singles:
        """The state after each step: (time, window, unit)."""
        return self.memory[1, 1:, :, : self.layer.recurrent.shape[1]]


def unroll(layer: Layer, inputs: Singles, steps: int) -> Unrolled:
    """Run on (time, window, column) inputs. If their time is 1, every step gets the same."""
    _, windows, width = inputs.shape
    weights, biases = _by_gate(layer.inputs), _by_gate(layer.biases[:, None])
    units = weights.shape[1]
    drive = affine(inputs.reshape(-1, width), weights.reshape(-1, width), biases.ravel())
    recurrent = _zeros(layer.recurrent.shape[1], GATES, units)
    recurrent[:] = _by_gate(layer.recurrent).transpose(2, 0, 1)
    gates = np.empty((steps, windows, GATES, units), np.float32)
    memory = np.empty((2, steps + 1, windows, units), np.float32)
    memory[:, 0] = 0
    _forwards(drive.reshape(-1, windows, GATES, units), recurrent, gates, *memory)
    return Unrolled(layer, inputs, gates, memory)


def backpropagate(unrolled: Unrolled, at_states: Singles) -> tuple[Layer, Singles]:
    """Take the loss's gradient at the states of the last steps. This uses the pass up.

    Return the gradients at the weights, and at the (window, gate and unit) sums of all the steps.
    """
    layer, inputs, gates = unrolled.layer, unrolled.inputs, unrolled.gates
    cells, states = unrolled.memory
    steps, windows, _, units = gates.shape
    hidden = layer.recurrent.shape[1]
    recurrent, incoming = _zeros(GATES, units, units), _zeros(steps, windows, units)
    recurrent[..., :hidden] = _by_gate(layer.recurrent)
    incoming[-len(at_states) :, :, :hidden] = at_states
    _backwards(gates, cells, recurrent.reshape(-1, units), incoming, _zeros(windows, units))

    at_sums = gates[..., :hidden].reshape(steps * windows, -1)
    over_time = at_sums.reshape(steps, windows, -1).sum(axis=0)
    at_drive = over_time if len(inputs) == 1 else at_sums
    gradients = Layer(
        at_drive.T @ inputs.reshape(len(at_drive), -1),
        at_sums.T @ states[:-1, :, :hidden].reshape(-1, hidden),
        over_time.sum(axis=0),
    )
    return gradients, over_time


def _by_gate(weights: Singles) -> Singles:
    """Return (gate, unit, column), with idle units added. With no weights, their state stays 0."""
    by_gate = weights.reshape(GATES, -1, weights.shape[1])
    idle = -by_gate.shape[1] % LANES
    return np.pad(by_gate, [(0, 0), (0, idle), (0, 0)]) if idle else by_gate


def _zeros(*shape: int) -> Singles:
    return aligned(math.prod(shape)).reshape(shape)


@kernel
def _forwards(
    drive: Singles, recurrent: Singles, gates: Singles, cells: Singles, states: Singles
) -> None:
    """Fill the gates, cells and states. `drive` is z but for the last state's part in it."""
    steps, windows, _, units = gates.shape
    for step in range(steps):
        given = step % len(drive)
        for unit in range(0, units, LANES):
            for window in range(windows):
                i, f = load(drive, (given, window, 0, unit)), load(drive, (given, window, 1, unit))
                g, o = load(drive, (given, window, 2, unit)), load(drive, (given, window, 3, unit))
                for other in range(len(recurrent)):
                    state = spread(states, (step, window, other))
                    i = multiply_add(state, load(recurrent, (other, 0, unit)), i)
                    f = multiply_add(state, load(recurrent, (other, 1, unit)), f)
                    g = multiply_add(state, load(recurrent, (other, 2, unit)), g)
                    o = multiply_add(state, load(recurrent, (other, 3, unit)), o)
                i, f, g, o = _sigmoid(i), _sigmoid(f), _tanh(g), _sigmoid(o)
                store(gates, (step, window, 0, unit), i)
                store(gates, (step, window, 1, unit), f)
                store(gates, (step, window, 2, unit), g)
                store(gates, (step, window, 3, unit), o)
                cell = multiply_add(f, load(cells, (step, window, unit)), i * g)
                store(cells, (step + 1, window, unit), cell)
        # Apart from the loop above, where it would wait for the gates with nothing else to do.
        for window in range(windows):
            for unit in range(0, units, LANES):
                squashed = _tanh(load(cells, (step + 1, window, unit)))
                store(
                    states,
                    (step + 1, window, unit),
                    load(gates, (step, window, 3, unit)) * squashed,
                )


@kernel
def _backwards(
    gates: Singles, cells: Singles, recurrent: Singles, at_states: Singles, at_cells: Singles
) -> None:
    """Replace each gate by the gradient at its z. `at_states` gains what later steps add to it."""
    steps, windows, _, units = gates.shape
    one = every(1)
    for step in range(steps - 1, -1, -1):
        for window in range(windows):
            for unit in range(0, units, LANES):
                i, f = load(gates, (step, window, 0, unit)), load(gates, (step, window, 1, unit))
                g, o = load(gates, (step, window, 2, unit)), load(gates, (step, window, 3, unit))
                last_cell = load(cells, (step, window, unit))
                squashed = _tanh(load(cells, (step + 1, window, unit)))
                at_squashed = load(at_states, (step, window, unit)) * o
                at_cell = load(at_cells, (window, unit)) + at_squashed * (one - squashed * squashed)
                store(gates, (step, window, 0, unit), at_cell * i * g * (one - i))
                store(gates, (step, window, 1, unit), at_cell * f * last_cell * (one - f))
                store(gates, (step, window, 2, unit), at_cell * i * (one - g * g))
                store(gates, (step, window, 3, unit), at_squashed * squashed * (one - o))
                store(at_cells, (window, unit), at_cell * f)
        if step:
            _add_products(gates[step], recurrent, at_states[step - 1])


@subroutine
def _add_products(rows: Singles, weights: Singles, out: Singles) -> None:
    """Add the (window, gate, unit) rows' products with (gate and unit, unit) weights to `out`."""
    for unit in range(0, out.shape[1], LANES):
        for a in range(0, len(rows), 4):
            # Four windows at a time. Past the last one, that one is simply done again.
            b, c, d = (
                min(a + 1, len(rows) - 1),
                min(a + 2, len(rows) - 1),
                min(a + 3, len(rows) - 1),
            )
            sum_a, sum_b = load(out, (a, unit)), load(out, (b, unit))
            sum_c, sum_d = load(out, (c, unit)), load(out, (d, unit))
            for term in range(len(weights)):
                weight = load(weights, (term, unit))
                sum_a = multiply_add(spread(rows, (a, 0, term)), weight, sum_a)
                sum_b = multiply_add(spread(rows, (b, 0, term)), weight, sum_b)
                sum_c = multiply_add(spread(rows, (c, 0, term)), weight, sum_c)
                sum_d = multiply_add(spread(rows, (d, 0, term)), weight, sum_d)
            store(out, (a, unit), sum_a)
            store(out, (b, unit), sum_b)
            store(out, (c, unit), sum_c)
            store(out, (d, unit), sum_d)


@subroutine(forceinline=True)
def _sigmoid(x: Lanes) -> Lanes:
    half = every(0.5)
    return multiply_add(half, _tanh(half * x), half)


@subroutine(forceinline=True)
def _tanh(x: Lanes) -> Lanes:
    """Return tanh to within 3e-7, with one division.

    Padé's fraction of degree 5 gives t = tanh(x / 4), and then tanh(2y) = 2t / (1 + t ** 2) is
    applied twice to its numerator and denominator.
    """
    y = greater(lesser(x, every(10)), every(-10)) * every(0.25)
    square, one = y * y, every(1)
    top = y * multiply_add(square, multiply_add(square, every(1 / 945), every(1 / 9)), one)
    bottom = multiply_add(square, multiply_add(square, every(1 / 63), every(4 / 9)), one)
    for _ in range(2):
        top, bottom = (top + top) * bottom, multiply_add(top, top, bottom * bottom)
    return top / bottom
