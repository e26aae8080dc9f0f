"""The largest inputs that are read. SWaT, the largest known dataset, has 50 million cells."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from sensorbench.datasets.errors import DataError

LIMITS = {
    "rows": 100_000_000,
    "columns": 20_000,
    "cells": 1_000_000_000,
    "bytes": 16 * 2**30,
    "bytes in one line": 16 * 2**20,
    "bytes of unpacked workbook": 4 * 2**30,
    "cells in one sheet": 200_000_000,
    "cells from a sparse long table": 25_000_000,
    "cells of a sparse sheet": 4_000_000,
    "bytes of JSON": 2**30,
    "bytes of settings": 2**20,
    "bytes of settings with their aliases written out": 2**20,
}
BYTES_PER_CELL = 24
"""The least that a job needs: a number as it was read, its worker's copy, and one to work on."""


@dataclass
class _Room:
    memory: int
    cells: int = 0
    by_source: dict[str, int] = field(default_factory=dict)


_room: ContextVar[_Room | None] = ContextVar("room", default=None)


@contextmanager
def within_memory(memory: int) -> Iterator[None]:
    """Refuse, before they are parsed, tables that no job could hold in so many bytes."""
    token = _room.set(_Room(memory))
    try:
        yield
    finally:
        _room.reset(token)


def check_limit(source: object, count: int, what: str) -> None:
    """Refuse `count` of `what`, a key of `LIMITS`, if that is past the limit."""
    if count > LIMITS[what]:
        raise DataError(
            f"{source}: has more than the limit of {LIMITS[what]:,} {what}; "
            "split it, or keep only the part that you need"
        )


def check_shape(source: object, rows: int, columns: int) -> None:
    """Refuse a table that is too long, too wide or too large."""
    check_limit(source, rows, "rows")
    check_limit(source, columns, "columns")
    check_limit(source, rows * columns, "cells")
    if room := _room.get():
        room.cells += rows * columns - room.by_source.get(str(source), 0)
        room.by_source[str(source)] = rows * columns
        if room.cells * BYTES_PER_CELL > room.memory:
            raise DataError(
                f"{source}: {room.cells:,} cells need over "
                f"{room.cells * BYTES_PER_CELL / 2**20:,.0f} MiB, and a job may use "
                f"{room.memory / 2**20:,.0f} MiB; raise --memory-limit, or give fewer rows"
            )
