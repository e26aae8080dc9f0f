import random
import subprocess
import sys

import numpy as np
import torch

from sensorbench.adapters.networks import training
from sensorbench.adapters.networks.layers import Net
from sensorbench.adapters.networks.torch_learner import TorchLearner


class Line(Net):
    def __init__(self):
        super().__init__()
        self.line = torch.nn.Linear(2, 1)

    def loss(self, inputs, targets):
        return (self.line(inputs)[:, 0] - targets).square().mean()


def draw(generator):
    inputs = generator.normal(size=(32, 2))
    return inputs, inputs @ [2.0, -3.0] + 1


def test_training_finds_a_known_line():
    weights = training.train(
        TorchLearner(Line), draw, [draw(np.random.default_rng(9))], 200, 0.1, seed=0
    )
    np.testing.assert_allclose(weights.arrays["line.weight"], [[2, -3]], atol=0.02)
    np.testing.assert_allclose(weights.arrays["line.bias"], [1], atol=0.02)


def test_training_stops_when_the_held_out_loss_rises_and_keeps_the_best_weights():
    inputs, targets = draw(np.random.default_rng(9))
    stopped = training.train(TorchLearner(Line), draw, [(inputs, -targets)], 100, 0.02, seed=0)
    finished = training.train(TorchLearner(Line), draw, [], 100, 0.02, seed=0)
    assert (stopped.steps, finished.steps) == (50, 100)
    assert stopped.arrays["line.bias"] < 0.25 < finished.arrays["line.bias"]


def test_a_seed_decides_the_weights_and_no_global_generator_is_used():
    def states():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return torch.get_rng_state().tolist(), numpy_state[2], random.getstate()

    before = states()
    first, again, other = (
        training.train(TorchLearner(Line), draw, [], 3, 0.1, seed).arrays["line.weight"]
        for seed in (1, 1, 2)
    )
    assert states() == before
    np.testing.assert_array_equal(first, again)
    assert (first != other).all()


def test_only_fitting_one_of_torchs_networks_imports_it():
    program = (
        "import sys, numpy; from sensorbench.adapters import classifier, detector\n"
        "classifier('ieblock').search_space()\n"
        "rows = numpy.random.default_rng(0).normal(size=(50, 2))\n"
        "detector('lstm-ae', window=3, steps=2).fit(rows).report(rows)\n"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
