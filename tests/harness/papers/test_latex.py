import string
from pathlib import Path
from xml.etree import ElementTree

from sensorbench.harness.report.file_names import file_stems
from sensorbench.harness.report.latex import latex_files
from sensorbench.harness.report.tex import Cell, TexTable
from tests.harness.report.samples import MARKUP, judge, made_up
from tests.harness.stores import run

ODD = (
    "[1cm]",
    "*star",
    "(a)",
    r"\input{secret} ^^5c",
    "Größe β 泵 é\x1b\n\n",
    MARKUP,
    string.punctuation,
)


def test_a_paper_has_the_figures_of_the_leaderboard(paper, typeset):
    assert run("report", "--runs", paper.board.run_id, "--latex").status == 0
    folder, row = Path("results/latex"), paper.board.to_frame().set_index("model").loc["random"]
    figure = f"{row.vus_pr:.3f} $\\pm$ {row.vus_pr_std:.3f}"
    for name in ("pumps-results.tex", "pumps-published.tex"):
        assert figure in (folder / name).read_text() and r"\toprule" in (folder / name).read_text()
    text = " ".join(typeset(folder / "paper.tex").split())
    assert "Mean ranks over 5 series of pumps" in text and "100%" in text and "0.950" in text
    diagram = "".join(ElementTree.parse(folder / "pumps-ranks.svg").getroot().itertext())
    assert "Weak_&_100%" in diagram and "CD = 2.10" in diagram  # Nemenyi's 2.569 for 4 methods


def test_users_text_stays_text_and_datasets_are_blocks_too(tmp_path, typeset):
    pairs = [
        made_up(dataset, model, 0.1 * place, offline=place == 6)
        for dataset in ODD[2:]
        for place, model in enumerate(ODD)
    ]
    for name, content in latex_files(judge(*pairs, made_up(ODD[2], "broken", None))[0]).items():
        (tmp_path / name).write_bytes(content)
    text = typeset(tmp_path / "paper.tex")
    for words in (r"\input{secret}", "[1cm]", "*star", "[U+6CF5]", "(offline)", "broken (failed)"):
        assert words in text
    assert (tmp_path / "classification-on-real-data-ranks.pdf").read_bytes().startswith(b"%PDF")


def test_a_table_of_a_thousand_series_goes_on_over_pages(tmp_path, typeset):
    rows = [[Cell(f"series-{n}"), *(Cell(f"{n}.{m:03}") for m in range(12))] for n in range(1000)]
    source = TexTable("long", "Long.", ["Series", *"abcdefghijkl"], [rows]).source()
    (tmp_path / "own.tex").write_text(
        f"\\documentclass{{article}}\\usepackage{{booktabs}}\\begin{{document}}{source}\\end{{document}}"
    )
    assert {cell.text for row in rows for cell in row} <= set(typeset(tmp_path / "own.tex").split())


def test_no_two_names_share_a_file():
    assert file_stems(["A b", "a/B", "../..", "a-b-2"]) == ["a-b", "a-b-2", "unnamed", "a-b-2-2"]
