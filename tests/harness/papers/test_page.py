"""The paper's table of docs/own-models.md, on three short series in place of the 23."""

import re
import shlex
import sys
from pathlib import Path

import pandas as pd

from tests.harness.helpers import ROOT
from tests.harness.papers.series import ROWS, write_published, write_series
from tests.harness.stores import run

PAGE = (ROOT / "docs" / "own-models.md").read_text().partition("## From a torch model")[2]


def test_a_torch_model_becomes_a_table_beside_auto_and_published_methods(
    store, monkeypatch, typeset
):
    monkeypatch.setenv("SENSORBENCH_DATA", "data")
    monkeypatch.setattr(sys, "path", list(sys.path))
    write_series(Path("data/field/tsb-ad-m"), 3)
    write_published(Path("data/field/tsb-ad-m-published.csv"))
    model, program = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    assert len(model.splitlines()) <= 30
    Path("forecaster.py").write_text(model.replace("steps=100", "steps=10"))
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].replace("\\\n", "").splitlines():
        ran = run(*shlex.split(line)[1:])
        assert ran.status == 0, ran.out + ran.err

    table = pd.read_csv("results/leaderboard.csv").set_index("model")
    ours = table.loc["forecaster:Forecaster"]
    assert ours.seeds == 3 and ours.vus_pr_std > 0 and not ours.offline
    assert ours.vus_pr > 2 * table.vus_pr["random"]
    source = Path("results/latex/tsb-ad-m-published.tex").read_text()
    assert f"{ours.vus_pr:.3f} $\\pm$ {ours.vus_pr_std:.3f}" in source
    assert "auto & run here" in source and "Strong & published" in source
    assert "forecaster:Forecaster" in typeset(Path("results/latex/paper.tex"))
    assert len(list(Path("results/scores").iterdir())) == 4 * 3

    names = {}
    exec(program, names)
    assert set(table.run_id) < set(names["board"].record.run_ids)
    assert names["by_series"].shape == (3, 4) and len(names["scores"]) == 3 * ROWS
