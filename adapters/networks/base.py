"""What every network shares: its training parameters, and weights that are plain arrays."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

import numpy as np

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.imports import require_torch
from sensorbench.adapters.model import Model
from sensorbench.adapters.networks.training import Learner, train
from sensorbench.adapters.networks.weights import Batch, Weights
from sensorbench.adapters.pipeline.windows import Windows

if TYPE_CHECKING:
    from sensorbench.adapters.networks.layers import Net

# Kept outside the models, so that what is saved or copied holds nothing of torch's.
_nets: "WeakKeyDictionary[Weights, Net]" = WeakKeyDictionary()


class Network(Model):
    """Mixed into a detector, classifier or labeller, which gives `learner`.

    Parameters
    ----------
    steps
        The most steps of Adam. None grows with the square root of the number of examples.
    batch_size
        How many examples each step learns from.
    learning_rate
        Adam's highest learning rate.
    random_state
        The seed of the first weights and of the batches.
    """

    default_trials: ClassVar[int] = 4
    effort: ClassVar[float]
    """Steps by default, per square root of the number of training examples."""

    steps: int | None = None
    batch_size: int = 64
    learning_rate: float = 0.01
    random_state: int = 0

    def learner(self) -> Learner:
        """Return the untrained net."""
        raise NotImplementedError

    def train(
        self,
        draw: Callable[[np.random.Generator], Batch],
        held_out: Sequence[Batch],
        examples: int,
        least_gain: float = 0.0,
    ) -> None:
        """Learn from the batches that `draw` gives, until `held_out` stops improving."""
        self.require_count("batch_size")
        if self.steps is not None:
            self.require_count("steps")
        self.require_within("learning_rate", 1e-6, 1)
        # More data earns more steps, but far fewer than whole passes over it would take.
        steps = self.steps or round(self.effort * examples**0.5)
        self.weights_ = train(
            self.learner(), draw, held_out, steps, self.learning_rate, self.random_state, least_gain
        )


class TorchNetwork(Network):
    """A network of torch's layers, which `build` gives.

    It is trained in float32, and answers in float64. In float32, torch's rounding follows the size
    of the batch, so a stream would get other answers than the whole recording.
    """

    requirements: ClassVar[tuple[str, ...]] = ("torch",)

    def build(self) -> "Net":
        """Return the layers. Their weights are set afterwards."""
        raise NotImplementedError

    def learner(self) -> Learner:
        require_torch(type(self).__name__)
        from sensorbench.adapters.networks.torch_learner import TorchLearner

        return TorchLearner(self.build)

    def run(self, inputs: Floats, part: str = "forward") -> Floats:
        """Return what one of the trained net's methods makes of the inputs."""
        require_torch(type(self).__name__)
        from sensorbench.adapters.networks.torch_learner import restore, run

        if self.weights_ not in _nets:
            _nets[self.weights_] = restore(self.build, self.weights_)
        return run(getattr(_nets[self.weights_], part), inputs)


def hold_out(windows: Windows, one_in: int = 10) -> tuple[Windows, Windows]:
    """Return (training, held-out) windows that share no row. The held-out come in stretches."""
    # In a short recording each stretch is the only one of its kind, and none can be spared.
    if len(windows) < max(500, 25 * windows.length):
        return windows, windows[:0]
    period = min(max(60 * windows.length, 250), len(windows) // 2)
    place, reach = np.arange(len(windows)) % period - period // 2, windows.length - 1
    held = (place >= 0) & (place < period // one_in)
    near = (place >= -reach) & (place < period // one_in + reach)
    return windows[~near], windows[held]
