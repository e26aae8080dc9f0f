"""What the reader tells the user, as records: no code needs to read their text."""

from enum import Enum, auto
from typing import Self

from sensorbench.datasets.errors import DataError


class Topic(Enum):
    """What a note is about."""

    HEADER = auto()
    FORMAT = auto()
    SKIPPED_ROW = auto()
    TIME = auto()
    LABELS = auto()
    CHANNELS = auto()
    LEFT_OUT = auto()
    ODD_CELLS = auto()
    MISSING_CODES = auto()
    BAD_QUALITY = auto()
    ORDER = auto()
    CLOCK_CHANGE = auto()
    REPEATED_ROWS = auto()
    REPEATED_TIMES = auto()
    TIME_GAPS = auto()
    UNKNOWN_MACHINE = auto()


class Note(str):
    """A line for the user. Notes of one `topic` and `subject` differ only in their figures."""

    topic: Topic
    subject: str
    rows: int
    """How many rows it is about."""

    def __new__(
        cls, text: str, topic: Topic = Topic.FORMAT, subject: str = "", rows: int = 1
    ) -> Self:
        note = super().__new__(cls, text)
        note.topic, note.subject, note.rows = topic, subject, rows
        return note


def remark(row: int) -> Note:
    return Note(f"row {row} skipped (a remark, with no reading)", Topic.SKIPPED_ROW, str(row))


class RowError(DataError):
    """One row cannot be read. That stops a file, while a pipe goes on without the row."""

    def __init__(
        self, source: str, row: int, problem: str, remedy: str, column: str | None = None
    ) -> None:
        super().__init__(source, row, problem, remedy, column)
        self.source, self.row, self.column = source, int(row), column
        self.problem, self.remedy = problem, remedy

    def __str__(self) -> str:
        column = f", column {self.column!r}" if self.column else ""
        return f"{self.source}, row {self.row}{column}: {self.problem}; {self.remedy}"

    def skipped(self) -> Note:
        """Return the note for a reader that goes on."""
        return Note(f"row {self.row} skipped: {self.problem}", Topic.SKIPPED_ROW, str(self.row))


class AmbiguousTimes(RowError):
    """A file's times can be read in more than one way. Another file may show which one holds."""


class SecondsOrMilliseconds(AmbiguousTimes):
    """Plain counts fit both. Where no result depends on that, either will do."""
