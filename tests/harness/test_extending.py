"""The examples of docs/extending.md, run as the cells of a notebook."""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tests.harness.helpers import ROOT, plant
from tests.harness.notebook import cell as cell
from tests.harness.stores import folder_of, load_pyfunc, run_benchmark

FIRST, TORCH, BASES = re.findall(
    r"```python\n(.*?)```", (ROOT / "docs/extending.md").read_text("utf-8"), re.DOTALL
)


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
