"""Training a net of torch's, and running it afterwards."""

from collections.abc import Callable
from typing import cast

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from sensorbench.adapters.arrays import Floats
from sensorbench.adapters.networks.layers import Net
from sensorbench.adapters.networks.training import BETAS, EPSILON, LONGEST_GRADIENT
from sensorbench.adapters.networks.weights import Arrays, Batch, Shapes, Weights


class TorchLearner:
    """A `Learner` on the GPU, where there is one."""

    def __init__(self, build: Callable[[], Net]) -> None:
        self._net = _empty(build)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"

    def shapes(self) -> Shapes:
        return {name: tuple(parameter.shape) for name, parameter in self._net.named_parameters()}

    def start(self, weights: Arrays) -> None:
        _fill(self._net, weights, torch.float32).to(self._device)
        self._parameters: list[Tensor] = list(self._net.parameters())
        self._means = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._squares = [torch.zeros_like(parameter) for parameter in self._parameters]
        self._counts = [parameter.new_zeros(()) for parameter in self._parameters]

    def step(self, batch: Batch, learning_rate: float) -> None:
        self._net.zero_grad()
        with torch.enable_grad():
            self._net.loss(*self._tensors(batch)).backward()
        nn.utils.clip_grad_norm_(self._parameters, LONGEST_GRADIENT, foreach=True)
        gradients = [cast(Tensor, parameter.grad) for parameter in self._parameters]
        # Adam as a function: its class imports torch's compiler, which takes two seconds.
        with torch.no_grad():
            adam(
                self._parameters, gradients, self._means, self._squares, [], self._counts,
                fused=True, amsgrad=False, maximize=False,
                beta1=BETAS[0], beta2=BETAS[1], lr=learning_rate, weight_decay=0.0, eps=EPSILON,
            )  # fmt: skip

    def loss(self, batch: Batch) -> float:
        with torch.no_grad():
            return float(self._net.loss(*self._tensors(batch)))

    def weights(self) -> Arrays:
        state = self._net.state_dict()
        return {name: values.cpu().numpy().copy() for name, values in state.items()}

    def _tensors(self, batch: Batch) -> list[Tensor]:
        kinds = [torch.float32 if part.dtype.kind == "f" else None for part in batch]
        return [
            torch.tensor(part, dtype=kind, device=self._device)
            for part, kind in zip(batch, kinds, strict=True)
        ]


def restore(build: Callable[[], Net], weights: Weights) -> Net:
    """Return the trained net on the CPU, in float64, ready to `run`."""
    return _fill(_empty(build), weights.arrays, torch.float64).eval()


def run(part: Callable[[Tensor], Tensor], inputs: Floats) -> Floats:
    """Apply a restored net, or one of its methods."""
    with torch.inference_mode():
        return part(torch.tensor(inputs, dtype=torch.float64)).numpy()


def _empty(build: Callable[[], Net]) -> Net:
    # Layers built on a real device would draw their first weights from torch's global generator.
    with torch.device("meta"):
        return build()


def _fill(net: Net, arrays: Arrays, dtype: torch.dtype) -> Net:
    state = {name: torch.tensor(values, dtype=dtype) for name, values in arrays.items()}
    net.load_state_dict(state, assign=True)
    return net
