"""Small steps on Arrow columns."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray


def is_text(column: Any) -> bool:
    return bool(pa.types.is_string(column.type))


def flags(column: Any) -> NDArray[np.bool_]:
    """Return Arrow's booleans as numpy's, with false for null."""
    return np.asarray(column.fill_null(False), dtype=bool)


def is_sorted(values: NDArray[Any]) -> bool:
    return bool((values[1:] >= values[:-1]).all())


def matches(text: Any, pattern: str) -> NDArray[np.bool_]:
    """Tell which cells match a pattern whole, in any letter case."""
    return flags(pc.match_substring_regex(text, f"^(?:{pattern})$", ignore_case=True))


def without(text: Any, unwanted: Any) -> Any:
    """Return text with nulls in place of the unwanted cells."""
    if not pc.any(unwanted).as_py():
        return text
    return pc.if_else(unwanted, pa.scalar(None, pa.string()), text)


def trimmed(column: Any) -> Any:
    """Return a column as trimmed text, with nulls for its empty cells."""
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    return without(text, pc.equal(text, ""))


def spread_sample(column: Any, most: int) -> Any:
    """Return at most so many cells, from all over the column."""
    if len(column) <= most:
        return column
    # Runs of neighbours are quick to cut out, and cannot fall in step with a cycle of sensors.
    starts = np.linspace(0, len(column) - most // 20, 20).astype(int)
    chunks = [chunk for start in starts for chunk in column.slice(start, most // 20).chunks]
    return pa.chunked_array(chunks, column.type)
