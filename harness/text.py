"""Keeping users' text as text, and their credentials out of it."""

import re
from collections.abc import Iterable, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

# Control characters, the marks that turn the direction of text round, and what is no character.
_UNPRINTABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)


def package_text(package: str, *names: str) -> str:
    """Return these files of one of our packages, such as a page's scripts, one after another."""
    return "\n".join(files(package).joinpath(name).read_text("utf-8") for name in names)


def printable(text: str) -> str:
    """Replace what a terminal would obey or XML cannot hold. Tabs and line feeds stay."""
    return _UNPRINTABLE.sub("\N{REPLACEMENT CHARACTER}", text)


def printable_line(text: str) -> str:
    """The same for a name or a sentence, which may not begin a line of its own either."""
    return re.sub(r"[\t\n\u2028\u2029]", " ", printable(text))


def spreadsheet_safe(frame: "pd.DataFrame") -> "pd.DataFrame":
    """Put an apostrophe before every cell and header that a spreadsheet would run as a formula.

    Control characters are replaced too, as the table may be printed.
    """
    safe = frame.copy(deep=False)
    for place, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            safe.isetitem(place, frame.iloc[:, place].map(_defuse).to_numpy())
    return safe.rename(columns=_defuse)


def markdown_safe(text: str) -> str:
    """Escape what Markdown would read as markup, a link or a table's edge."""
    line = printable(" ".join(text.split()))
    return re.sub(r"([\\`*_\[\]<>|&~$!#@]|:(?=//)|(?<=www)\.)", r"\\\1", line)


def markdown_code(lines: Iterable[str]) -> str:
    """Return a block of code. It is indented, as a line of the text could close a fence."""
    parts = (part for line in lines for part in line.splitlines() or [""])
    return "\n".join(f"    {printable(part)}" for part in parts)


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return a table as lines, with its columns two spaces apart."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def without_credentials(text: str) -> str:
    """Hide the user and password of every URI, and secrets in their queries."""
    text = re.sub(r"(?<=://)\S*@", "***@", text)
    return re.sub(r"(?i)([?&][\w-]*(?:password|pwd|token|secret|key)=)[^\s&]+", r"\1***", text)


def without_readings(note: str) -> str:
    """Take out the cell that a note quotes: the reader's do, and up to 0.2 a detector's did."""
    if "Suspect training cells" in note:
        return re.sub(r" = \S+(?= in row \d)", "", note)
    return re.sub(r""", such as (['"]).*\1(?= in row \d)""", ", first", note)


def without_paths(text: str) -> str:
    """Leave only the last part of each absolute path in a message. A quoted one may hold spaces."""
    quoted, bare = r"""(?<=['"])/(?:[^/'"\n]+/)+""", r"(?<![^\s(\[=,])/(?:[^\s/]+/)+"
    return re.sub(f"{quoted}|{bare}", "\N{HORIZONTAL ELLIPSIS}/", text)


def one_line(error: BaseException) -> str:
    """Return an error's message on one line, without credentials."""
    return printable(without_credentials(" ".join(str(error).split()))[:1000])


def _defuse(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    is_formula = re.match(r"\s*[=+@-](?![\d.]+$)|[\t\r]", cell)
    return printable(f"'{cell}" if is_formula else cell)
