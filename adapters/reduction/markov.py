"""A Gaussian hidden Markov model, and the channel weights that best separate its states."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg
from sklearn.cluster import kmeans_plusplus

from sensorbench.adapters.arrays import Floats, Ints
from sensorbench.adapters.kernels.compiling import kernel
from sensorbench.adapters.sharing import shared

MAX_ROUNDS = 30
RIDGE = 1e-3
"""Keeps the covariance of standardised columns invertible when some are constant or twins."""


@dataclass(frozen=True)
class HiddenMarkov:
    """States that differ in their means and share one covariance."""

    shares: Floats
    """How much of the time is spent in each state. Sequences also start by these chances."""
    transitions: Floats
    means: Floats
    covariance: Floats

    def separating_weights(self, count: int) -> Floats:
        """Return orthonormal (column, summary) weights.

        Each has the highest ratio of variance between states to variance within them, among the
        weights at right angles to those before it.
        """
        offsets = self.means - self.shares @ self.means
        between = offsets.T * self.shares @ offsets
        weights = np.empty((len(between), 0))
        free = np.eye(len(between))
        for _ in range(min(count, len(between))):
            axes = scipy.linalg.eigh(free.T @ between @ free, free.T @ self.covariance @ free)[1]
            best = free @ axes[:, -1]
            weights = np.column_stack([weights, best / np.linalg.norm(best)])
            free = scipy.linalg.null_space(weights.T)
        return weights


@shared
def fit_hidden_markov(rows: Floats, stops: Ints, states: int, seed: int) -> HiddenMarkov:
    """Run Baum-Welch on standardised (time, column) sequences laid end to end."""
    states = min(states, len(rows))
    moments = rows.T @ rows / len(rows) + RIDGE * np.eye(rows.shape[1])
    model = HiddenMarkov(
        np.full(states, 1 / states),
        0.8 * np.eye(states) + 0.2 / states,
        kmeans_plusplus(rows, states, random_state=seed)[0],
        np.diag(moments.diagonal()) / 2,
    )
    for _ in range(MAX_ROUNDS):
        # With one covariance, the part of the density that is quadratic in the row cancels.
        slopes = np.linalg.solve(model.covariance, model.means.T)
        logs = rows @ slopes - 0.5 * np.sum(model.means.T * slopes, axis=0)
        chances, moves = forward_backward(logs, stops, model.shares, model.transitions)
        time = chances.sum(axis=0) + 1e-9
        means = chances.T @ rows / time[:, None]
        shares, moves = time / time.sum(), moves + 1e-3
        settled = np.abs(means - model.means).max() < 1e-3
        within = moments - means.T * shares @ means
        model = HiddenMarkov(shares, moves / moves.sum(axis=1, keepdims=True), means, within)
        if settled:
            break
    return model


@kernel
def forward_backward(
    logs: Floats, stops: Ints, first: Floats, transitions: Floats
) -> tuple[Floats, Floats]:
    """Return each row's state chances, and the expected count of each move between states.

    `logs` holds (row, state) log densities, up to a constant per row.
    """
    states = len(first)
    densities, chances = np.empty_like(logs), np.empty_like(logs)
    totals, moves = np.zeros(len(logs)), np.zeros((states, states))
    later, weighted = np.empty(states), np.empty(states)
    start = 0
    for stop in stops:
        for row in range(start, stop):
            top = logs[row].max()
            for state in range(states):
                prior = first[state] if row == start else 0.0
                for source in range(states if row > start else 0):
                    prior += chances[row - 1, source] * transitions[source, state]
                densities[row, state] = np.exp(logs[row, state] - top)
                chances[row, state] = prior * densities[row, state]
                totals[row] += chances[row, state]
            for state in range(states):
                chances[row, state] /= totals[row]
        later[:] = 1.0
        for row in range(stop - 2, start - 1, -1):
            for state in range(states):
                weighted[state] = densities[row + 1, state] * later[state] / totals[row + 1]
            for source in range(states):
                later[source] = 0.0
                for state in range(states):
                    onward = transitions[source, state] * weighted[state]
                    later[source] += onward
                    moves[source, state] += chances[row, source] * onward
                chances[row, source] *= later[source]
        start = stop
    return chances, moves
