"""Downloads a source's files from its pinned origin: all of them, checked, or none."""

import hashlib
import shutil
import tempfile
import zipfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import pooch
from rich.progress import Progress

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.known.sources import Source

PARALLEL_DOWNLOADS = 8
PATIENCE_SECONDS = 30


def published_files(source: Source) -> dict[str, str]:
    """Return the checksum of each file, by its path inside the source's folder."""
    lines = resources.files(__package__).joinpath("checksums.txt").read_text("utf-8")
    prefix = f"{source.name}/"
    return dict(
        line.removeprefix(prefix).split() for line in lines.splitlines() if line.startswith(prefix)
    )


def fetch(
    source: Source, data_dir: Path, progress: Progress, mirror: str | None = None
) -> list[str]:
    """Download the files that the data dir lacks, and return their paths.

    A mirror is the address of a web server that holds a copy of a data dir.
    """
    if not source.origin:
        raise DataError(f"{source.name} cannot be downloaded. {source.remedy(data_dir)}")
    folder = source.folder(data_dir) or data_dir / source.name
    missing = _missing(folder, published_files(source))
    if not missing:
        return []
    origin = f"{mirror.rstrip('/')}/{source.name}/" if mirror else source.origin
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        # Beside the target, so that moving the checked files in is a rename.
        with tempfile.TemporaryDirectory(prefix=".fetch-", dir=data_dir) as scratch:
            stage = Path(scratch, source.name)
            if origin.endswith(".zip"):
                _download_zip(origin, missing, stage, progress)
            else:
                _download_each(origin, missing, stage, progress)
            _move_in(stage, folder, list(missing))
    except (OSError, zipfile.BadZipFile) as error:
        reason = " ".join(str(error).split())
        raise DataError(
            f"{source.name}: could not be fetched into {data_dir} ({reason}). "
            "Check the connection and the folder, and try again."
        ) from error
    return list(missing)


def _missing(folder: Path, checksums: Mapping[str, str]) -> dict[str, str]:
    missing = {}
    for name, checksum in checksums.items():
        if not (folder / name).exists():
            missing[name] = checksum
        elif not _matches(folder / name, checksum):
            raise DataError(
                f"{folder / name} differs from the published file, and is left as it is. "
                "Move it away to fetch the original."
            )
    return missing


def _matches(file: Path, checksum: str) -> bool:
    kind, expected = checksum.split(":")
    header = b"blob %d\0" % file.stat().st_size
    start = hashlib.sha1(header, usedforsecurity=False) if kind == "git" else hashlib.sha256()
    with file.open("rb") as content:
        return hashlib.file_digest(content, lambda: start).hexdigest() == expected


def _verify(file: Path, checksum: str, where: str) -> None:
    if not _matches(file, checksum):
        raise DataError(
            f"{where} does not match its checksum, so nothing was kept. Try again, or use --mirror."
        )


def _download_each(origin: str, files: Mapping[str, str], stage: Path, progress: Progress) -> None:
    task = progress.add_task(f"{stage.name} (files)", total=len(files))

    def download(name: str) -> None:
        _download(origin + quote(name), stage / name)
        _verify(stage / name, files[name], origin + name)
        progress.advance(task)

    # `map` cancels the downloads that have not begun as soon as one fails.
    with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
        list(pool.map(download, files))


def _download_zip(origin: str, files: Mapping[str, str], stage: Path, progress: Progress) -> None:
    packed = stage.with_suffix(".zip")
    _download(origin, packed, _ByteCounter(progress, f"{stage.name} (bytes)"))
    stage.mkdir()
    with zipfile.ZipFile(packed) as archive:
        members = {PurePosixPath(member).name: member for member in archive.namelist()}
        for name, checksum in files.items():
            if name not in members:
                raise DataError(f"{origin} holds no {name}, so nothing was kept. Use --mirror.")
            with archive.open(members[name]) as content, (stage / name).open("wb") as file:
                shutil.copyfileobj(content, file)
            _verify(stage / name, checksum, f"{name} in {origin}")


class _ByteCounter:
    """A Rich task behind the progress-bar interface that pooch expects."""

    def __init__(self, progress: Progress, title: str) -> None:
        self.progress, self.task = progress, progress.add_task(title, total=None)
        self.total = 0

    def update(self, count: int) -> None:
        self.progress.update(self.task, total=self.total or None, advance=count)

    def reset(self) -> None:
        self.progress.reset(self.task)

    def close(self) -> None:
        self.progress.stop_task(self.task)


def _download(address: str, file: Path, counter: _ByteCounter | None = None) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    downloader = pooch.HTTPDownloader(counter, chunk_size=1 << 16, timeout=PATIENCE_SECONDS)
    downloader(address, file, None)


def _move_in(stage: Path, folder: Path, names: list[str]) -> None:
    if not folder.exists():
        stage.rename(folder)
        return
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(stage / name, folder / name)
