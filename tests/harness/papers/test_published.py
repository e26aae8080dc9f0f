import numpy as np
import pytest
from scipy.stats import rankdata

from sensorbench.harness.errors import UsageError
from sensorbench.harness.suites.published import PublishedFigures, read_published
from tests.harness.papers.series import name_of

FIGURES = {"A": {"one": 0.5, "two": 0.25}, "B": {"one": 0.75}}


def test_published_methods_are_compared_on_the_same_series_only(paper):
    table = paper.board.comparison_frame().set_index("model")
    assert table["mean"]["Strong"] == pytest.approx(0.95) and set(table.series) == {5}
    assert list(table.query("published").index) == ["Strong", "Weak_&_100%"]
    found = paper.board.comparison("pumps")
    assert "5 series that both have, of 5 here and 6 in published.csv" in found.note
    ranked = [row for row in found.rows if row.name != "random"]
    expected = rankdata(-np.array([row.values for row in ranked]).round(12), axis=0).mean(axis=1)
    assert [row.mean_rank for row in ranked] == pytest.approx(expected)
    assert "buffer" not in found.note


def test_our_means_shrink_to_the_published_series_and_gaps_are_not_filled(paper):
    first, second = (name_of(number).casefold() for number in range(2))
    methods = {"fixed": {first: 0.1, second: 0.3}, "Gappy": {second: 0.9}}
    board = paper.board.beside(PublishedFigures("two.csv", methods, {first: 99}))
    means = board.comparison_frame().set_index("model")["mean"]
    ours = board.units_frame().query("model == 'fixed'").groupby("unit").vus_pr.mean()
    assert means["fixed"] == pytest.approx(ours[:2].mean()) and "Gappy" not in means
    assert means["fixed (published)"] == pytest.approx(0.2)
    note = board.comparison("pumps").note
    assert "Gappy has only 1 of them" in note and "1 buffer" in note
    with pytest.raises(UsageError, match="none of the benchmark's series"):
        board.beside(PublishedFigures("other.csv", FIGURES))


@pytest.mark.parametrize(
    "text",
    [
        "file,A,B\none.csv,0.5,0.75\ntwo.csv.gz,0.25,\n",
        "\ufeffSeries;A;B\r\nOne;0,5;0,75\r\nTwo;0,25;-\r\n",
        "origin,A,B,File,ts_len\nx,0.5,0.75,data/one.csv,900\ny,0.25,n/a,data/two.csv,80\n,,,,\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (tmp_path / "table.csv").write_text(text, "utf-8")
    assert read_published(tmp_path / "table.csv").methods == FIGURES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,A\none,0.5\none.csv,0.6\n", "'one' is in column 'file' twice"),
        ("file,A\none,0.5\ntwo,61.2\n", "61.2, in column 'A' of two, is not from 0 to 1"),
        ("file,A\none,0.5\ntwo,0.6\nsix,oops\n", "'oops', in column 'A' of six"),
        ("file,A,B\none,0.5,0.5 (0.1)\ntwo,0.6,0.6 (0.2)\n", "in column 'B' of one, is not a"),
        ("file,origin\none,x\ntwo,y\n", "has no figures"),
    ],
)
def test_a_bad_table_is_refused_with_its_cell(tmp_path, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(UsageError, match=message):
        read_published(tmp_path / "table.csv")
