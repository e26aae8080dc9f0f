"""The folder that receives a report. It holds one report's files, and sets larger ones aside."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter

from sensorbench.harness.report.figures import FOLDER as CHARTS
from sensorbench.harness.report.leaderboard import Leaderboard

CONTENTS, EARLIER = ".report/contents.json", "earlier"
_UNLISTED = (
    *("leaderboard.html", "leaderboard.md", "leaderboard.csv", "incidents.html"),
    *("units.csv", "seeds.csv", "comparison.csv", f"{CHARTS}/*.*.svg"),
    *("latex/paper.tex", "latex/*-results.tex", "latex/*-series.tex", "latex/*-published.tex"),
    *("latex/*-ranks.*", "scores/*-seed-*.parquet"),
)
"""The files of a report that has no list of its contents, as up to release 0.2."""


@dataclass(frozen=True)
class _Contents:
    """What a folder's report is of, and which of the folder's files belong to it."""

    benchmark: str
    runs: frozenset[str]
    results: frozenset[tuple[str, str, int]]
    """Each dataset, model and seed."""
    files: frozenset[str]


_CONTENTS = TypeAdapter(_Contents)


def write_folder(out: Path, board: Leaderboard, files: Mapping[str, bytes]) -> Path | None:
    """Put a report into a folder that exists, and return where the one before it went, if it did.

    That one is replaced if this one has all its results and files, and else moved to `earlier/`.
    So nothing is lost, and no old file lies among the new. The user's own files are not touched.
    """
    results = {(each.result.dataset, each.result.model, each.result.seed) for each in board.entries}
    runs, names, aside = frozenset(board.record.run_ids), set(files), None
    (out / CONTENTS).parent.mkdir(exist_ok=True)
    with FileLock(out / f"{CONTENTS}.lock"):
        old = _contents(out)
        present = {name for name in old.files if _is_within(out, name)}
        others = present - names
        if old.runs == runs:  # The pictures and tables of the same results still hold.
            names |= others
        elif present and not (old.results and old.results <= results and _are_charts(others)):
            aside = _set_aside(out, old.benchmark, present)
        else:
            for name in others:
                (out / name).unlink()
        new = _Contents(board.run_id, runs, frozenset(results), frozenset(names))
        (out / CONTENTS).write_bytes(_CONTENTS.dump_json(new))
        for name, content in files.items():
            (out / name).parent.mkdir(exist_ok=True)
            (out / name).write_bytes(content)
    return aside


def set_aside_note(aside: Path) -> str:
    """Tell the user where the folder's last report went."""
    return f"The report before this one has results or files that this one lacks. It is in {aside}"


def _contents(out: Path) -> _Contents:
    with suppress(FileNotFoundError, ValueError):
        return _CONTENTS.validate_json((out / CONTENTS).read_bytes())
    patterns = _UNLISTED if (out / _UNLISTED[0]).exists() else ()
    names = (path.relative_to(out).as_posix() for each in patterns for path in out.glob(each))
    return _Contents("report", frozenset(), frozenset(), frozenset(names))


def _is_within(out: Path, name: str) -> bool:
    return (out / name).is_file() and (out / name).resolve().is_relative_to(out.resolve())


def _are_charts(names: Iterable[str]) -> bool:
    """Which charts there are varies from night to night, and a missing one is no loss."""
    return all(name.startswith(f"{CHARTS}/") for name in names)


def _set_aside(out: Path, benchmark: str, names: Iterable[str]) -> Path:
    stem = "".join(filter(str.isalnum, benchmark[:8]))
    folders = (out / EARLIER / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    aside = next(folder for folder in folders if not folder.exists())
    for name in names:
        (aside / name).parent.mkdir(parents=True, exist_ok=True)
        (out / name).rename(aside / name)
    return aside
