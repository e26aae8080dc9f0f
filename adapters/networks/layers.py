"""The layers of the classifier and the labellers, in torch."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from sensorbench.adapters.labellers.base import UNLABELLED


class Net(nn.Module):
    """Layers that know their own loss."""

    loss: Callable[..., Tensor]


class Stack(nn.Module):
    """LSTMs of these sizes, one on another. With no sizes it passes its input on."""

    def __init__(self, width: int, sizes: Sequence[int]) -> None:
        super().__init__()
        widths = [width, *sizes]
        self.layers = nn.ModuleList(nn.LSTM(*pair, batch_first=True) for pair in pairwise(widths))
        self.width = widths[-1]

    def forward(self, steps: Tensor) -> Tensor:
        for layer in self.layers:
            steps, _ = layer(steps)
        return steps


class ConvLstm(Net):
    """Convolutions along time, inner LSTMs within each window, outer LSTMs across windows."""

    def __init__(
        self,
        width: int,
        window: int,
        filters: int,
        inner: Sequence[int],
        outer: Sequence[int],
        classes: int,
    ) -> None:
        super().__init__()
        kernel = min(5, (window + 1) // 2)
        self.convolutions = nn.Sequential(
            nn.Conv2d(1, filters, (kernel, 1)),
            nn.ReLU(),
            nn.Conv2d(filters, filters, (kernel, 1)),
            nn.ReLU(),
        )
        self.steps = window - 2 * (kernel - 1)
        self.inner = Stack(width * filters, inner)
        self.outer = Stack(self.steps * self.inner.width, outer)
        self.head = nn.Linear(self.outer.width, classes)

    def summarise(self, blocks: Tensor) -> Tensor:
        """Return one vector for each (window, time, column) block."""
        maps = self.convolutions(blocks[..., None].permute(0, 3, 1, 2))
        states: Tensor = self.inner(maps.permute(0, 2, 3, 1).flatten(2))
        # Unscaled, so many inputs at once would saturate the next layer's gates.
        return states.flatten(1) / math.sqrt(self.steps)

    def forward(self, vectors: Tensor) -> Tensor:
        """Return class scores for each window of each (run, window, vector) run."""
        scores: Tensor = self.head(self.outer(vectors))
        return scores

    def loss(self, runs: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
        vectors = self.summarise(runs.flatten(0, 1)).unflatten(0, runs.shape[:2])
        scores = self(vectors).flatten(0, 1)
        return functional.cross_entropy(scores, targets.flatten(), weights, ignore_index=UNLABELLED)


class ExchangeBlock(nn.Module):
    """LightTS's block on (..., column, step): steps mix into a bottleneck, columns mix there."""

    def __init__(self, steps: int, columns: int, hidden: int) -> None:
        super().__init__()
        bottleneck = max(hidden // 4, 1)
        self.temporal = nn.Sequential(
            nn.Linear(steps, hidden), nn.LeakyReLU(), nn.Linear(hidden, bottleneck)
        )
        self.channel = nn.Linear(columns, columns)
        self.output = nn.Linear(bottleneck, hidden)

    def forward(self, series: Tensor) -> Tensor:
        narrow = self.temporal(series)
        features: Tensor = self.output(narrow + self.channel(narrow.mT).mT)
        return features


class ExchangeClassifier(Net):
    """Three blocks: on each channel's contiguous pieces, on its strided ones, across channels."""

    def __init__(self, width: int, length: int, piece: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.piece, pieces = piece, length // piece
        self.contiguous = ExchangeBlock(piece, pieces, hidden)
        self.strided = ExchangeBlock(piece, pieces, hidden)
        self.across = ExchangeBlock(2 * hidden, width, hidden)
        self.head = nn.Linear(width * hidden, classes)

    def forward(self, cases: Tensor) -> Tensor:
        """Return class scores for (case, column, time) cases."""
        near = self.contiguous(cases.unflatten(2, (-1, self.piece)))
        far = self.strided(cases.unflatten(2, (self.piece, -1)).mT)
        features = torch.cat([near, far], dim=3).relu().mean(dim=2)
        scores: Tensor = self.head(self.across(features).flatten(1))
        return scores

    def loss(self, cases: Tensor, classes: Tensor) -> Tensor:
        return functional.cross_entropy(self(cases), classes, label_smoothing=0.1)
