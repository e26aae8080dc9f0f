"""Writing SVG elements. All text and attributes are escaped here."""

import re
import textwrap
from collections.abc import Iterable
from functools import cache

from markupsafe import Markup, escape

from sensorbench.harness.report.charts.theme import FONT, PAINT
from sensorbench.harness.text import printable

WIDE, NARROW = 690, 340
"""In pixels: the text of an A4 page, and a phone. No chart is wider than the first."""
LETTER = 6.6
"""About how wide a letter is, as the text cannot be measured without a browser."""


def tag(name: str, *children: str, kind: str = "", **attributes: float | str) -> Markup:
    """Return an element, painted as the classes in `kind`. A `_` in an attribute's name is `-`."""
    pairs = "".join(
        f' {key.replace("_", "-")}="{escape(value) if isinstance(value, str) else _number(value)}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{_painted(kind)}{pairs}>{Markup().join(children)}</{name}>")


def _number(value: float) -> str:
    return format(round(value, 2), "g")


@cache
def _painted(kind: str) -> str:
    paint = {key: value for each in kind.split() for key, value in PAINT.get(each, {}).items()}
    pairs = "".join(f' {key}="{value}"' for key, value in paint.items())
    return f' class="{kind}"{pairs}' if kind else ""


def text(x: float, y: float, words: str, kind: str = "", **more: str) -> Markup:
    """Return words whose middle is at the height `y`."""
    return tag("text", words, x=x, y=y + 4, kind=f"ink {kind}".strip(), **more)


def titled(title: str, *parts: Markup) -> Markup:
    """Return parts that show a title under the mouse."""
    return tag("g", tag("title", title), *parts)


def line(x1: float, y1: float, x2: float, y2: float, kind: str) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, kind=kind)


def box(x: float, y: float, width: float, height: float, kind: str, **more: float) -> Markup:
    return tag("rect", x=x, y=y, width=width, height=height, kind=kind, **more)


def chart(width: float, height: float, description: str, parts: Iterable[Markup]) -> Markup:
    """Return a whole chart. The description is for screen readers."""
    return tag(
        "svg",
        box(0, 0, width, height, "paper"),
        *parts,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:g} {height:g}",
        width=width,
        height=height,
        kind="chart",
        font_family=FONT,
        font_size=12,
        role="img",
        aria_label=description,
    )


def shortened(words: str, letters: int) -> str:
    """Cut out the middle of a long name, as names often differ only at one end."""
    if len(words) <= letters:
        return words
    return f"{words[: letters // 2]}…{words[len(words) - (letters - 1) // 2 :]}"


def standalone(drawing: Markup, title: str = "", caption: str = "") -> bytes:
    """Return a chart as a file of its own, with the words that a page would put around it."""
    if title:
        width, height = map(float, re.findall(r'viewBox="0 0 (\S+) (\S+)"', drawing)[0])
        width = max(width, NARROW)
        above, below = (textwrap.wrap(each, int(width / LETTER)) for each in (title, caption))
        top = 14 + 16 * len(above)
        parts = [
            *(text(8, 14 + 16 * n, words, "bold") for n, words in enumerate(above)),
            tag("g", drawing, transform=f"translate(8 {top})"),
            *(text(8, top + height + 12 + 16 * n, words, "muted") for n, words in enumerate(below)),
        ]
        drawing = chart(width + 16, top + height + 10 + 16 * len(below), title, parts)
    return printable(str(drawing)).encode()
