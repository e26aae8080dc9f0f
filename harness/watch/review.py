"""A watch's page on history: files are scored at once, and nobody is told."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from sensorbench.harness.errors import UsageError
from sensorbench.harness.packaging.unit_choice import read_file, unit_in_path
from sensorbench.harness.watch.engine import Engine

_READ = "reviewed files"


def score_files(engine: Engine, paths: Sequence[Path], unit: str | None) -> int:
    """Score the files that this review has not seen, the earliest first. Count its incidents."""
    ledger, manifest = engine.context.ledger, engine.context.version.manifest
    known, files = ledger.fact(_READ, []), {}
    if ledger.fact("done") and not known:
        raise UsageError("That folder is a live watch's. Name another --state.")
    for path in paths:
        with path.open("rb") as file:
            key = f"{path.name} {hashlib.file_digest(file, 'sha256').hexdigest()}"
        if key not in known:
            files[key] = read_file(manifest, path, unit or unit_in_path(manifest, path))

    def start(key: str) -> float:
        pieces = files[key].pieces
        return min((one.seconds[0] for one in pieces if one.seconds is not None), default=0)

    for key in sorted(files, key=start):
        with engine.paused(), ledger.transaction():
            engine.score_history(files.pop(key))
            ledger.run("UPDATE events SET is_told = 1 WHERE NOT is_told")
            ledger.set_fact(_READ, known := [*known, key])
        engine.store_all(3600)
    return int(ledger.value("SELECT count(*) FROM incidents"))
