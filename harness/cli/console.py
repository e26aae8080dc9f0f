"""The terminal, for tables."""

from typing import Any

from rich.console import Console
from rich.text import Text

from sensorbench.harness.text import printable


class _PlainConsole(Console):
    """Replaces the control characters in whatever it prints, as a terminal would obey them."""

    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(printable(text), **options)


def plain_console() -> Console:
    """Return a console that prints users' text as it is, and does not squeeze tables in a log."""
    console = _PlainConsole(markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 160
    return console
