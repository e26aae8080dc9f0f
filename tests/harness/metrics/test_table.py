from dataclasses import replace

import pytest

from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.metrics.table import CLASSES, EVERYWHERE, METRICS, Metric, metric_named
from sensorbench.harness.report.page.html import to_html
from sensorbench.harness.report.tables import to_markdown
from tests.harness.helpers import activity, gestures, make_job, plant
from tests.harness.report.samples import judge, made_up


@pytest.mark.parametrize(
    ("model", "dataset"), [("z-score", plant), ("majority", gestures), ("majority", activity)]
)
def test_every_metric_of_a_job_has_a_row(model, dataset):
    names = list(finish(make_job(model, dataset())).result.metrics)
    assert [metric_named(name).name for name in names] == names


def test_a_new_row_is_shown_everywhere_and_is_empty_for_older_results(monkeypatch):
    row = Metric("doubt", "Doubtful cases", CLASSES, "share", "lower", EVERYWHERE)
    monkeypatch.setitem(METRICS, row.name, row)
    new, evidence = made_up("cases", "new", 0.9)
    new = replace(new, metrics=new.metrics | {"doubt": 0.123})
    board, verdicts = judge((new, evidence), made_up("cases", "old", 0.8))
    page = to_html(board, verdicts)
    assert 'data-first="ascending">Doubtful cases' in page and page.count("12.3%") == 1
    assert "Doubtful cases" in to_markdown(board) and "12.3%" in to_markdown(board)
    assert list(board.to_frame().doubt.fillna(-1)) == [0.123, -1]
