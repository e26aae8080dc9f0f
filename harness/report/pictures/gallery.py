"""A page that lists incidents, and shows the picture of the one that is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass

from sensorbench.harness.report.pictures import assets
from sensorbench.harness.report.pictures.records import Picture
from sensorbench.harness.report.templates import render


@dataclass(frozen=True)
class Item:
    """An incident or a fault."""

    anchor: str
    """Follows the `#` in a link to it."""
    title: str
    outcome: str
    """`caught`, `missed` or `false`; empty where there are no labels to tell."""
    facts: dict[str, str]
    """Those that are not empty are shown. `Recording` and `Began` stand in the list too."""
    picture: Picture
    marked: str = "the incident"


@dataclass(frozen=True)
class Gallery:
    """The items of one model on some data."""

    title: str
    about: str
    items: tuple[Item, ...]


def gallery_page(galleries: Sequence[Gallery]) -> str:
    """Return one file that requests nothing. It holds readings."""
    return render("pictures/gallery", assets.SCRIPT, assets.STYLE, galleries=galleries)
