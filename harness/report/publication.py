"""Putting a leaderboard where people read it: beside its run, in a folder, and in MLflow's UI."""

from collections.abc import Sequence
from pathlib import Path

from mlflow.entities import Run

from sensorbench.datasets import Dataset
from sensorbench.harness.report.addresses import addresses
from sensorbench.harness.report.contests import Contest, contests
from sensorbench.harness.report.description import description
from sensorbench.harness.report.figures import chart_files
from sensorbench.harness.report.folder import set_aside_note, write_folder
from sensorbench.harness.report.incidents import INCIDENTS, incidents_page
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.mlflow_view import save_view
from sensorbench.harness.report.page.html import to_html
from sensorbench.harness.report.tables import to_markdown
from sensorbench.harness.text import spreadsheet_safe
from sensorbench.harness.tracking.run_contents import DESCRIPTION
from sensorbench.harness.tracking.store import Store

PAGE, MARKDOWN, CSV = "leaderboard.html", "leaderboard.md", "leaderboard.csv"


def publish(
    store: Store,
    parent: Run,
    board: Leaderboard,
    out: Path | None,
    datasets: Sequence[Dataset] = (),
) -> list[str]:
    """Write the leaderboard's files to the parent run, and to `out` if there is one.

    Only `out` gets the charts, and the pictures of incidents, which hold the datasets' readings.
    Return what the user has to be told.
    """
    judged = contests(board, addresses(store, board))
    files = _files(board, judged)
    store.write_files(parent, files)
    store.client.set_tag(parent.info.run_id, DESCRIPTION, description(parent, board, judged))
    save_view(store, parent, board)
    if out is None:
        return []
    files |= chart_files(judged)
    if page := incidents_page(store, judged, datasets):
        files[INCIDENTS] = page.encode()
    aside = write_folder(out, board, files)
    return [set_aside_note(aside.absolute())] if aside else []


def report_files(store: Store, board: Leaderboard) -> dict[str, bytes]:
    """Return the leaderboard's files and charts by their paths. None holds a reading."""
    judged = contests(board, addresses(store, board))
    return _files(board, judged) | chart_files(judged)


def _files(board: Leaderboard, judged: Sequence[Contest]) -> dict[str, bytes]:
    frames = {CSV: board.to_frame(), "units.csv": board.units_frame()}
    if any(contest.seeds > 1 for contest in judged):
        frames["seeds.csv"] = board.seeds_frame()
    if any(contest.comparison for contest in judged):
        frames["comparison.csv"] = board.comparison_frame()
    texts = {PAGE: to_html(board, judged), MARKDOWN: to_markdown(board, judged)}
    texts |= {name: spreadsheet_safe(frame).to_csv(index=False) for name, frame in frames.items()}
    return {name: text.encode() for name, text in texts.items()}
