"""A table that the terminal, the Markdown and the page can all show."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TextTable:
    """A table as unescaped text."""

    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    text_columns: int = 2
    """So many columns come first and hold words. The others hold numbers."""
