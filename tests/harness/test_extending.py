"""The examples of docs/own-models.md, and a torch model, run as the cells of a notebook."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.harness.helpers import ROOT, plant
from tests.harness.notebook import cell as cell
from tests.harness.stores import folder_of, load_pyfunc, run_benchmark

FIRST, BASES, *_ = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/own-models.md").read_text("utf-8"), re.DOTALL
)
TORCH = """
import numpy as np
import torch
from torch import nn
from sensorbench.adapters import load_model
from sensorbench.adapters.bridges import wrap
from sensorbench.adapters.saving import own_types


class WindowAutoencoder:
    def __init__(self, window=16, hidden=8, steps=60):
        self.window, self.hidden, self.steps = window, hidden, steps

    def windows(self, rows):
        rows = torch.tensor(rows, dtype=torch.float32)
        padded = torch.cat([rows[:1].expand(self.window - 1, -1), rows])
        return padded.unfold(0, self.window, 1).flatten(1)  # one window for each row

    def fit(self, rows):
        windows = self.windows(rows)
        width = windows.shape[1]
        self.net = nn.Sequential(
            nn.Linear(width, self.hidden), nn.Tanh(), nn.Linear(self.hidden, width)
        )
        optimiser = torch.optim.Adam(self.net.parameters(), lr=0.01)
        for _ in range(self.steps):
            batch = windows[torch.randint(len(windows), (64,))]
            optimiser.zero_grad()
            nn.functional.mse_loss(self.net(batch), batch).backward()
            optimiser.step()
        self.net.eval()

    @torch.no_grad()
    def decision_function(self, rows):
        windows = self.windows(rows)
        return (self.net(windows) - windows).square().mean(dim=1).numpy()


waves = np.sin(np.arange(600)[:, None] / [5, 8])
waves += np.random.default_rng(0).normal(0, 0.1, (600, 2))
model = wrap(WindowAutoencoder()).fit(waves)
model.save("autoencoder.save")
loaded = load_model("autoencoder.save", trusted=own_types(model))
print(loaded.offline, loaded.predict(waves[:100] * 3).any())  # False True
"""


def centred(rows):
    return pd.Series(np.abs(rows).sum(axis=1)).rolling(9, center=True).mean()


def test_a_function_and_an_instance_are_ranked_on_dataframes(store, cell):
    frame = cell(FIRST).board.to_frame().set_index("model")
    assert set(frame.status) == {"ok"} and set(frame.dataset) == {"data"}
    assert min(frame.vus_pr["from_median"], frame.vus_pr["OneClassSVM"]) > frame.vus_pr["random"]


def test_the_model_on_our_base_keeps_the_contract(cell):
    assert "causal" in cell(BASES.replace("check_model(Median)", "kept = check_model(Median)")).kept


def test_the_torch_model_is_registered_and_loads_without_its_notebook(
    store, cell, capsys, monkeypatch
):
    book = cell(TORCH)
    assert capsys.readouterr().out == "False True\n"
    board, told = run_benchmark(plant(), [book.WindowAutoencoder, centred, lambda rows: rows[:, 0]])
    frame = board.to_frame().set_index("model")
    assert set(frame.status) == {"ok"} and list(frame.index[frame.offline]) == ["centred"]
    assert "Registered WindowAutoencoder" in told

    (module,) = (path.stem for path in Path(folder_of(store, "plant")).rglob("inline_*.py"))
    monkeypatch.delitem(sys.modules, module)
    monkeypatch.setattr(
        sys, "path", [each for each in sys.path if "sensorbench-models" not in each]
    )
    del book.WindowAutoencoder
    answers = load_pyfunc(store, "plant", 1).predict(plant().units[0].test[0].rows)
    assert answers.alarm[100:130].any() and answers.score[110:130].min() > answers.score[:100].max()
