"""Writing the report of stored benchmarks, from the store alone."""

import os
from collections.abc import Sequence
from pathlib import Path

from mlflow.entities import Run

from sensorbench.harness.errors import UsageError
from sensorbench.harness.progress import Progress
from sensorbench.harness.report.file_names import file_stems
from sensorbench.harness.report.folder import set_aside_note, write_folder
from sensorbench.harness.report.latex import latex_files
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.publication import report_files
from sensorbench.harness.report.stored_leaderboards import ResultsDeleted, read_leaderboard
from sensorbench.harness.suites.published import read_published
from sensorbench.harness.tracking.benchmarks import read_record
from sensorbench.harness.tracking.history import choose_benchmarks
from sensorbench.harness.tracking.scores import scores_content
from sensorbench.harness.tracking.store import Store, existing_store

LATEX, SCORES = "latex", "scores"
AS_STORED = "The benchmark's runs were deleted, so these are the files that it wrote at the time."


def write_report(
    runs: str | Sequence[str] = "",
    *,
    experiment: str | None = None,
    out: str | Path = "results",
    published: str | Path | None = None,
    latex: bool = False,
    scores: bool = False,
    progress: Progress | None = None,
) -> Leaderboard:
    """Write the leaderboard of one stored benchmark, or of several joined, and return it.

    Parameters
    ----------
    runs : str or list of str, default=the latest benchmark
        Run ids, or the start of them; or "all".
    experiment : str, optional
        Look in this MLflow experiment only.
    out : str or Path, default="results"
        The folder that receives the files.
    published : str or Path, optional
        A table of other methods' figures, in place of any that the benchmark was given.
    latex : bool, default=False
        Also write tables and critical-difference diagrams for a paper, into `latex/`.
    scores : bool, default=False
        Also write every run's raw scores as a Parquet file, into `scores/`.
    progress : Progress, optional
        Is told if the folder's last report is set aside.

    Returns
    -------
    Leaderboard
        If all of one benchmark's results were deleted, it has no entries, and a note says that
        the files are those that the benchmark stored.

    Examples
    --------
    >>> from sensorbench.harness import benchmark
    >>> board = benchmark("kairos-sim", "z-score", trials=0, register=False)
    >>> board = write_report(board.run_id, latex=True)
    >>> sorted(file.name for file in Path("results/latex").iterdir())
    ['kairos-sim-results.tex', 'paper.tex']
    """
    wanted = (runs if isinstance(runs, str) else ",".join(runs)).lower().replace(",", " ").split()
    with existing_store() as store:
        parents = choose_benchmarks(store, experiment, wanted)
        try:
            board = read_leaderboard(store, parents)
        except ResultsDeleted:
            if len(parents) > 1 or published or latex or scores:
                raise
            board, files = _as_stored(store, parents[0])
        else:
            if published is not None:
                board = board.beside(read_published(published))
            files = report_files(store, board)
        if latex:
            files |= {f"{LATEX}/{name}": content for name, content in latex_files(board).items()}
        if scores:
            files |= _score_files(store, board)
        if own_run := os.environ.get("MLFLOW_RUN_ID"):  # as `mlflow run` makes one
            store.write_files(store.client.get_run(own_run), files)
    folder = Path(out).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        aside = write_folder(folder, board, files)
    except OSError as error:
        raise UsageError(f"--out {folder}: {error.strerror}. Name a folder to write in.") from None
    if aside:
        (progress or Progress()).note(set_aside_note(aside))
    return board


def _as_stored(store: Store, parent: Run) -> tuple[Leaderboard, dict[str, bytes]]:
    run_id = parent.info.run_id
    names = [file.path for file in store.client.list_artifacts(run_id)]
    tables = [name for name in names if name.endswith((".html", ".md", ".csv"))]
    board = Leaderboard(run_id, read_record(store, parent), (), (AS_STORED,))
    return board, {name: store.read_file(parent, name) for name in tables}


def _score_files(store: Store, board: Leaderboard) -> dict[str, bytes]:
    results = [entry.result for entry in board.entries]
    stems = file_stems([f"{each.dataset}-{each.model}-seed-{each.seed}" for each in results])
    files = {
        f"{SCORES}/{stem}.parquet": content
        for stem, entry in zip(stems, board.entries, strict=True)
        if (content := scores_content(store, entry))
    }
    if not files:
        raise UsageError(
            "--scores: none of these runs has raw scores. They failed, or an earlier release "
            "stored them. Run the benchmark again."
        )
    return files
