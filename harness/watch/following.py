"""Rows from a file that grows. Its lines reach the inbox together with the place read up to."""

import codecs
import hashlib
import os
import threading
from pathlib import Path
from typing import BinaryIO

from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Inbox, Message
from sensorbench.harness.watch.troubles import Troubles

READ_BYTES = 2**20
KNOWN_BYTES = 4096
"""A file is the one that was read before if so many bytes before that place are the same."""
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Follower:
    """Reads from the start, and again from the start when the file is replaced or emptied."""

    def __init__(self, path: Path, inbox: Inbox) -> None:
        self._path, self._inbox, self._name = path, inbox, f"--follow {path.absolute()}"
        position: tuple[int, str] = inbox.position(self._name) or (0, "")
        self._place, self._digest = position

    def run(self, troubles: Troubles, stopping: threading.Event) -> None:
        while not stopping.is_set():
            try:
                with self._path.open("rb") as file:
                    troubles.clear(self._name)
                    self._read_until_replaced(file, stopping)
            except OSError as error:
                troubles.report(self._name, f"{error.strerror}. It is tried again.")
                stopping.wait(0.5)

    def read(self, file: BinaryIO) -> bool:
        """Pass on the next whole lines, and tell whether there were any."""
        if _digest_before(file, self._place) != self._digest:
            self._place = 0
        mark = os.pread(file.fileno(), 2, 0)
        endings = [each.encode(_UTF_16.get(mark, "ascii")) for each in "\n\r"]
        content = os.pread(file.fileno(), READ_BYTES, self._place)
        if len(content) == READ_BYTES and not _end_of_lines(content, endings):
            content = os.pread(file.fileno(), MESSAGE_BYTES, self._place)
        if end := _end_of_lines(content, endings):
            content = content[:end]
            later = Message("lines", mark + content if mark in _UTF_16 else content)
            message = later if self._place else Message("first lines", content)
        elif len(content) == MESSAGE_BYTES:
            message = Message("too large", b"")
        else:
            return False
        place = self._place + len(content)
        position = place, _digest_before(file, place)
        self._inbox.add([message], position=(self._name, position))
        self._place, self._digest = position
        return True

    def _read_until_replaced(self, file: BinaryIO, stopping: threading.Event) -> None:
        """A file that was rotated away is read to its end first."""
        while not stopping.is_set():
            opened = os.fstat(file.fileno())
            is_replaced = not (self._path.exists() and os.path.samestat(self._path.stat(), opened))
            if self._inbox.is_full:
                stopping.wait(0.2)
            elif not self.read(file):
                if is_replaced:
                    return
                stopping.wait(0.2)


def _end_of_lines(content: bytes, endings: list[bytes]) -> int:
    return max((content.rindex(one) + len(one) for one in endings if one in content), default=0)


def _digest_before(file: BinaryIO, place: int) -> str:
    size = min(place, KNOWN_BYTES)
    return hashlib.sha256(os.pread(file.fileno(), size, place - size)).hexdigest()
