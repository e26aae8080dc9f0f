"""Following a workspace that was moved or copied.

MLflow keeps absolute paths to its artifacts and has no call that changes them. So a SQLite store
notes the folders that it has been opened in, and the paths are rewritten when that folder changes.
"""

from pathlib import Path

from sensorbench.harness.tracking.mlflow_internals import move_home, read_homes

ARTIFACTS = "mlruns"


def as_location(folder: Path) -> str:
    """Return a folder as an artifact location. MLflow would decode a `%` in a plain path."""
    return folder.as_uri() if "%" in str(folder) else str(folder)


def follow_move(database: Path) -> None:
    """Point the paths into the last folder's `mlruns` at this one's. Others stay as they are."""
    home, homes = database.parent.resolve(), read_homes(database)
    if homes[-1:] == [home]:
        return
    prefixes = {}
    if homes:
        old, new = homes[-1] / ARTIFACTS, home / ARTIFACTS
        prefixes = {f"{old}/": f"{as_location(new)}/", f"{old.as_uri()}/": f"{new.as_uri()}/"}
    move_home(database, [*homes[-10:], home], prefixes)


def moved_along(database: Path, path: str) -> str:
    """Return where a path is now, if it lay in the workspace and came along. Else return it."""
    homes, old = read_homes(database), Path(path)
    places = (homes[-1] / old.relative_to(home) for home in homes[::-1] if old.is_relative_to(home))
    return next((str(place) for place in places if place.exists()), path)
