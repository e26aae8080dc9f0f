"""Bytes into text."""

import math
from pathlib import Path

import pyarrow as pa

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import LIMITS, check_limit

UTF_8 = "utf_8"


class NotText(DataError):
    """A file is in none of the encodings that are told without a setting."""


def encoding_of(source: object, sample: bytes) -> str:
    """Name the encoding of some whole lines."""
    from charset_normalizer import from_bytes

    # The library scores how much a text looks like prose, and so takes a log's "°C" for Chinese.
    # With one byte to score and no threshold, it goes by which encoding decodes the whole sample.
    match = from_bytes(
        sample,
        cp_isolation=[UTF_8, "utf_16", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise NotText(f"{source}: is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return match.encoding


def read_text(path: Path, limit: str, encoding: str | None = None) -> str:
    """Read a whole file, if it is within the limit of this name."""
    try:
        check_limit(path, path.stat().st_size, limit)
        with pa.input_stream(path) as stream:
            blocks, size = [], 0
            while size <= LIMITS[limit] and (block := stream.read(2**20)):
                blocks.append(block)
                size += len(block)
    except OSError as error:
        raise DataError(f"{path}: cannot be read ({error.strerror or error})") from error
    check_limit(path, size, limit)
    data = b"".join(blocks)
    return data.decode(encoding or encoding_of(path, data), "replace").removeprefix("\ufeff")
