"""Rows from a file that grows. Its lines reach the inbox together with the place read up to.

A file is known by the bytes before that place, not by its name. So the rest of it is found after a
rotation, whether it was renamed, copied or compressed, and also when no watch ran at the time.
"""

import codecs
import glob
import gzip
import hashlib
import os
import re
import threading
import zlib
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import NamedTuple

from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Inbox, Message
from sensorbench.harness.watch.troubles import Troubles, log

READ_BYTES = 2**20
KNOWN_BYTES = 4096
"""A file is the one that was read before if so many bytes before that place are the same."""
MOST_ROTATED = 20
"""So many of the newest rotated files are looked through."""
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Lines(NamedTuple):
    message: Message
    position: tuple[int, str]
    """The place and the digest of a `Tail` that has read them."""


@dataclass(eq=False)
class Tail:
    """How far one file has been read."""

    place: int = 0
    digest: str = hashlib.sha256().hexdigest()
    file: BufferedIOBase | None = None

    @property
    def status(self) -> os.stat_result | None:
        return os.fstat(self.file.fileno()) if self.file else None

    def fits(self, file: BufferedIOBase) -> bool:
        return _digest(_read(file, self.place, 0)[0]) == self.digest

    def close(self) -> None:
        if self.file:
            self.file.close()
        self.file = None


class FileFollower:
    """Follows the file, and the one before it, as a writer may be late to reopen its log."""

    def __init__(self, path: Path, inbox: Inbox) -> None:
        self._path, self._inbox, self._name = path, inbox, f"--follow {path.absolute()}"
        flat = inbox.position(self._name) or []
        self._tails = [Tail(*pair) for pair in zip(flat[::2], flat[1::2], strict=True)]

    def run(self, troubles: Troubles, stopping: threading.Event) -> None:
        try:
            while not stopping.is_set():
                try:
                    has_read = not self._inbox.is_full and self.read()
                    troubles.clear(self._name)
                except OSError as error:
                    has_read = False
                    troubles.report(self._name, f"{error.strerror}. It is tried again.")
                if not has_read:
                    stopping.wait(0.2)
        finally:
            for tail in self._tails:
                tail.close()

    def read(self) -> bool:
        """Pass on the next whole lines, the older file's first. Tell whether there may be more."""
        rotated = self._rotated()
        for tail in list(self._tails):
            if not (tail.file and tail.fits(tail.file)) and not self._find(tail):
                if tail is self._tails[-1]:
                    log.info("%s: the file was replaced, and no copy of it was found", self._name)
                self._tails.remove(tail)
        if any(self._pass_on(tail, self._lines(tail)) for tail in self._tails):
            return True
        for path in self._successors(rotated):
            with suppress(FileNotFoundError), ExitStack() as opened:
                tail = Tail(file=(file := _open(path)))
                opened.callback(tail.close)
                if any(each.fits(file) for each in self._tails) or not (lines := self._lines(tail)):
                    continue
                # If an older file has grown or been renamed meanwhile, it may have to come first.
                if self._rotated() == rotated and self._pass_on(tail, lines):
                    opened.pop_all()
                return True
        self._path.stat()  # An absent file is a trouble.
        return False

    def _successors(self, rotated: list[tuple[int, Path]]) -> list[Path]:
        """Return the files that may have been begun after the newest that was read, in order."""
        if not (newest := self._tails[-1].status if self._tails else None):
            return [self._path]
        with suppress(FileNotFoundError):
            if os.path.samestat(newest, self._path.stat()):
                return []
        # `pump.csv.2` is a rotation of this file, while `pump2.csv` may be another's log.
        numbered = re.compile(re.escape(self._path.name) + r"[.-][\d_-]+(\.gz)?")
        later = [path for time, path in rotated if time >= newest.st_mtime_ns]
        return [*(path for path in later if numbered.fullmatch(path.name)), self._path]

    def _rotated(self) -> list[tuple[int, Path]]:
        """Return the files that are named like it, oldest first, each after its time."""
        found = []
        for path in self._path.parent.glob(f"{glob.escape(self._path.stem)}*"):
            with suppress(FileNotFoundError):
                is_unfinished = path.suffix == ".gz" and path.with_suffix("").exists()
                if path != self._path and path.is_file() and not is_unfinished:
                    found.append((path.stat().st_mtime_ns, path))
        return sorted(found)[-MOST_ROTATED:]

    def _find(self, tail: Tail) -> bool:
        tail.close()
        for _ in range(2):  # A rotation may rename them while they are looked through.
            for path in (self._path, *(path for _, path in reversed(self._rotated()))):
                with suppress(FileNotFoundError):
                    tail.file = _open(path)
                    if tail.fits(tail.file):
                        return True
                    tail.close()
        return False

    def _lines(self, tail: Tail) -> Lines | None:
        assert tail.file
        mark, is_first = _read(tail.file, 0, 2)[1], not tail.place
        endings = [each.encode(_UTF_16.get(mark, "ascii")) for each in "\n\r"]
        start = tail.place or _after_hole(tail.file)
        known, content = _read(tail.file, start, READ_BYTES)
        if len(content) == READ_BYTES and not _end_of_lines(content, endings):
            known, content = _read(tail.file, start, MESSAGE_BYTES)
        if not is_first and _digest(known) != tail.digest:  # It was emptied just now.
            return None
        if end := _end_of_lines(content, endings):
            content = content[:end]
            later = Message("lines", mark + content if mark in _UTF_16 else content)
            message = Message("first lines", content) if is_first else later
        elif len(content) == MESSAGE_BYTES:
            message = Message("too large", b"")
        else:
            return None
        return Lines(message, (start + len(content), _digest(known + content)))

    def _pass_on(self, tail: Tail, lines: Lines | None) -> bool:
        if not lines:
            return False
        (message, position), is_first = lines, not tail.place
        tails = [*self._tails[-1:], tail] if is_first else self._tails
        flat = [part for one in tails for part in (position if one is tail else _position(one))]
        self._inbox.add([message], position=(self._name, flat))
        tail.place, tail.digest = position
        for old in self._tails[:-1] if is_first else ():
            old.close()
        self._tails = tails
        return True


def _position(tail: Tail) -> tuple[int, str]:
    return tail.place, tail.digest


def _open(path: Path) -> BufferedIOBase:
    return gzip.open(path) if path.suffix == ".gz" else path.open("rb")


def _read(file: BufferedIOBase, place: int, size: int) -> tuple[bytes, bytes]:
    """Return the bytes that the file is known by before a place, and so many after it."""
    before = min(place, KNOWN_BYTES)
    if isinstance(file, gzip.GzipFile):
        try:
            file.seek(place - before)
            content = file.read(before + size)
        except (EOFError, gzip.BadGzipFile, zlib.error):  # as while it is being written
            content = b""
    else:
        content = os.pread(file.fileno(), before + size, place - before)
    return content[:before], content[before:]


def _after_hole(file: BufferedIOBase) -> int:
    """A writer that does not append goes on at its old place in an emptied file, after zeros."""
    place = 0
    while (content := _read(file, place, READ_BYTES)[1]).startswith(b"\0"):
        place += len(content) - len(content.lstrip(b"\0"))
    return place


def _end_of_lines(content: bytes, endings: list[bytes]) -> int:
    return max((content.rindex(one) + len(one) for one in endings if one in content), default=0)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content[-KNOWN_BYTES:]).hexdigest()
