"""Users' torch modules are seeded, and stored as safetensors."""

import numpy as np
import pytest
import safetensors.torch
import torch
from torch import nn

from sensorbench.adapters import ModelError, RowDetector, detector, saving
from sensorbench.adapters.storage import tree

ROWS = np.random.default_rng(0).normal(size=(80, 4))


class Zoo(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm, self.norm = nn.LSTM(4, 4), nn.BatchNorm1d(4)
        self.attention = nn.TransformerEncoderLayer(4, 2, 8, batch_first=True)
        self.first, self.last = nn.Linear(4, 4), nn.Linear(4, 4)
        self.last.weight = self.first.weight
        self.squash, self.kind = torch.tanh, torch.float32
        self.register_buffer("offset", torch.rand(8)[::2])

    def forward(self, rows):
        steps = self.lstm(self.norm(rows.to(self.kind))[None])[0][0]
        return (
            self.last(self.squash(self.first(self.attention(steps[:, None])[:, 0]))) + self.offset
        )


class Plain:
    """Draws its weights as it is built, and keeps its optimiser."""

    fits = 0

    def __init__(self):
        self.net, self.device = Zoo(), torch.device("cpu")
        self.optimiser = torch.optim.Adam(self.net.parameters())

    def fit(self, rows):
        Plain.fits += 1
        self.net(torch.tensor(rows)).square().mean().backward()
        self.optimiser.step()
        self.net.eval()

    def decision_function(self, rows):
        return (self.net(torch.tensor(rows)) - torch.tensor(rows)).square().sum(dim=1)


class OnOurBase(RowDetector):
    def fit_rows(self, rows):
        self.net_ = nn.Sequential(nn.Linear(4, 2), nn.ReLU())

    def score_rows(self, rows):
        return self.net_(torch.tensor(rows).float()).sum(dim=1).detach().numpy()


def fitted(seed):
    return detector(f"{__name__}:Plain", random_state=seed).fit(ROWS, calibrate=False)


def test_weights_come_back_from_safetensors_with_no_new_fit():
    model = fitted(0)
    data, fits = saving.dumps(model), Plain.fits
    assert saving.own_types(model) == [f"{__name__}.Plain", f"{__name__}.Zoo"]
    loaded = saving.loads(data, saving.own_types(model))
    np.testing.assert_array_equal(loaded.decision_function(ROWS), model.decision_function(ROWS))
    assert (
        Plain.fits == fits
        and loaded.estimator_.net.last.weight is loaded.estimator_.net.first.weight
    )

    files = tree.unzipped(data)
    assert {name.rpartition(".")[2] for name in files} == {
        "sensorbench-format",
        "json",
        "npy",
        "safetensors",
    }
    stored = safetensors.torch.load(files["weights.safetensors"]).values()
    assert any(torch.equal(each, model.estimator_.net.first.weight) for each in stored)


def test_one_seed_gives_one_network_and_the_callers_generator_is_left_alone():
    before = torch.get_rng_state()
    first, again, other = (fitted(seed).decision_function(ROWS) for seed in (1, 1, 2))
    assert (first == again).all() and not np.allclose(first, other)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_file_may_name_layers_and_activations_but_no_other_function_of_torchs():
    model = OnOurBase().fit(ROWS, calibrate=False)
    trusted = [f"{__name__}.OnOurBase"]
    assert saving.loads(saving.dumps(model), trusted).net_[0].weight.requires_grad
    model.reader_ = torch.load
    with pytest.raises(ModelError, match=r"not trusted: torch\.load"):
        saving.loads(saving.dumps(model), trusted)


def test_what_cannot_be_stored_is_named():
    model = OnOurBase().fit(ROWS, calibrate=False)
    model.generator_ = torch.Generator()
    with pytest.raises(ModelError, match=r"holds a torch\..*Generator"):
        saving.dumps(model)
