"""The LSTM kernels, their gradients and their optimiser, against torch's."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from sensorbench.adapters.networks import rebuilders, training
from sensorbench.adapters.networks.kernel_learner import KernelLearner
from sensorbench.adapters.networks.layers import Net
from sensorbench.adapters.networks.torch_learner import TorchLearner


class Twin(Net):
    def loss(self, series, counted):
        errors = (self(series) - series).square().mean(dim=2)
        return (errors * counted).sum() / counted.sum().clamp(min=1)


class Autoencoder(Twin):
    def __init__(self, width, hidden):
        super().__init__()
        self.encoder, self.decoder = nn.LSTM(width, hidden), nn.LSTM(hidden, hidden)
        self.head = nn.Linear(hidden, width)

    def forward(self, series):
        code = self.encoder(series)[0][-1:]
        return self.head(self.decoder(code.expand(len(series), -1, -1))[0]).flip(0)


class Predictor(Twin):
    def __init__(self, width, hidden):
        super().__init__()
        self.memory, self.head = nn.LSTM(width, hidden), nn.Linear(hidden, width)

    def forward(self, series):
        return self.head(self.memory(torch.cat([0 * series[:1], series[:-1]]))[0])


TWINS = [(rebuilders.Autoencoder, Autoencoder), (rebuilders.Predictor, Predictor)]


def random_weights(net, generator):
    return {
        name: generator.normal(0, 0.3, shape).astype(np.float32)
        for name, shape in net.shapes().items()
    }


@pytest.mark.parametrize(("ours", "theirs"), TWINS)
@settings(max_examples=25)
@given(
    shape=st.tuples(st.integers(1, 7), st.integers(1, 30), st.integers(1, 40)),
    hidden=st.sampled_from([1, 5, 16, 23, 32, 48]),
    size=st.sampled_from([0.01, 1.0, 30.0]),
)
def test_outputs_loss_and_gradients_equal_torchs(ours, theirs, shape, hidden, size):
    generator = np.random.default_rng(shape)
    net, twin = ours(shape[2], hidden), theirs(shape[2], hidden).double()
    weights = random_weights(net, generator)
    series = generator.normal(0, size, shape).astype(np.float32)
    counted = generator.random(shape[:2]) < 0.8
    twin.load_state_dict({name: torch.tensor(values) for name, values in weights.items()})
    inputs = torch.tensor(series).double()
    loss = twin.loss(inputs, torch.tensor(counted))
    loss.backward()

    np.testing.assert_allclose(net.forward(weights, series)[0], twin(inputs).detach(), atol=1e-4)
    assert net.loss(weights, series, counted) == pytest.approx(loss.item(), rel=1e-4)
    gradients = net.gradients(weights, series, counted)
    largest = max(parameter.grad.abs().max().item() for parameter in twin.parameters())
    for name, parameter in twin.named_parameters():
        np.testing.assert_allclose(gradients[name], parameter.grad, atol=1e-4 * largest)


@pytest.mark.parametrize(("ours", "theirs"), TWINS)
def test_training_takes_the_same_steps_as_torchs_adam(ours, theirs):
    def draw(generator):  # large enough for the gradient to be scaled down
        return generator.normal(5, 3, (6, 9, 3)).astype(np.float32), np.ones((6, 9), bool)

    found, expected = (
        training.train(learner, draw, [], 20, 0.01, seed=0).arrays
        for learner in (KernelLearner(ours(3, 20)), TorchLearner(lambda: theirs(3, 20)))
    )
    assert list(found) == list(expected)
    for name in expected:
        np.testing.assert_allclose(found[name], expected[name], atol=1e-4)


@pytest.mark.parametrize("kind", [rebuilders.Autoencoder, rebuilders.Predictor])
def test_a_window_gets_the_same_bits_in_any_batch_and_a_wild_value_does_no_harm(kind):
    generator = np.random.default_rng(0)
    net, series = kind(5, 32), generator.normal(size=(8, 31, 5)).astype(np.float32)
    series[3, 7, 2] = 1e30
    weights = random_weights(net, generator)
    alone = [net.forward(weights, series[:, [window]])[0] for window in range(31)]
    together, _ = net.forward(weights, series)
    assert np.isfinite(together).all()
    np.testing.assert_array_equal(np.concatenate(alone, axis=1), together)


def test_the_predictor_cannot_see_the_row_that_it_foretells():
    generator, net = np.random.default_rng(0), rebuilders.Predictor(4, 16)
    series = generator.normal(size=(5, 1, 4)).astype(np.float32).repeat(2, axis=1)
    series[-1, 1] += 5
    rebuilt, _ = net.forward(random_weights(net, generator), series)
    np.testing.assert_array_equal(rebuilt[:, 0], rebuilt[:, 1])
