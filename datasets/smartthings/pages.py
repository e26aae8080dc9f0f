"""The event list of a page saved from the SmartThings console."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.encoding import read_text

SUFFIXES = (".html", ".htm")


@dataclass
class _Row:
    line: int
    dates: list[list[str]] = field(default_factory=list)
    links: list[list[str]] = field(default_factory=list)
    """The pieces of text in each link; the first two links are the name and the value."""


class _EventList(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.rows: list[_Row] = []
        self._tables = 0
        """How many table bodies deep the parser is, counting from that of the events."""
        self._text: list[str] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        classes = (dict(attrs).get("class") or "").split()
        if tag == "tbody" and (self._tables or "events-table" in classes):
            self._tables += 1
        elif tag == "tr" and self._tables == 1:
            self.rows.append(_Row(self.getpos()[0]))
        elif self._tables == 1 and self.rows:
            if tag == "span" and "eventDate" in classes:
                self._text = []
                self.rows[-1].dates.append(self._text)
            elif tag == "a" and "tooltip-init" in classes:
                self._text = []
                self.rows[-1].links.append(self._text)

    def handle_endtag(self, tag: str) -> None:
        if tag == "tbody" and self._tables:
            self._tables -= 1
        elif tag in ("a", "td"):
            self._text = None

    def handle_data(self, data: str) -> None:
        if self._text is not None and data.strip():
            self._text.append(" ".join(data.split()))


def read_page(path: Path) -> Cells:
    """Return the columns `time`, `name` and `value`; nothing else is taken from the page."""
    page = _EventList()
    page.feed(read_text(path, "bytes"))
    rows = [row for row in page.rows if row.dates or row.links]
    if not rows:
        raise DataError(f"{path}: has no SmartThings events; save a device's List Events page")
    for row in rows:
        if not (row.dates and row.dates[0] and len(row.links) >= 2):
            raise DataError(
                f"{path}, line {row.line}: an event lacks its date, name or value; save it again"
            )
    columns = {
        "time": [row.dates[0][0] for row in rows],
        "name": [" ".join(row.links[0]) for row in rows],
        "value": [" ".join(row.links[1]) for row in rows],
    }
    return Cells(str(path), pa.table(columns), np.array([row.line for row in rows]))
