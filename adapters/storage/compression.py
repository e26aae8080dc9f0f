"""Rewriting a model's large arrays so that they compress well. Unpacking gives the same bits.

Each step adds to the file's name. `3.npy.same` holds the name of an equal file. `3.npy.upper` is a
symmetric matrix with zeros below its diagonal. `3.npy.planes8` is the file cut into items of 8
bytes, with all the first bytes first: like bytes then lie together.
"""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGE = 2**11
"""Smaller files, in bytes, are left as they are."""


def pack(files: dict[str, bytes]) -> dict[str, bytes]:
    """Return the files as they go into the archive."""
    packed: dict[str, bytes] = {}
    firsts: dict[bytes, str] = {}
    for name, content in files.items():
        if not name.endswith(".npy") or len(content) < LARGE:
            packed[name] = content
        elif firsts.setdefault(content, name) != name:
            packed[f"{name}.same"] = firsts[content].encode()
        else:
            steps, content = _pack_array(content)
            packed[name + steps] = content
    return packed


def unpack(packed: dict[str, bytes]) -> dict[str, bytes]:
    """Return the files that `pack` was given."""
    files: dict[str, bytes] = {}
    for name, content in packed.items():
        stem, _, step = name.rpartition(".")
        if step.startswith("planes"):
            name, content = stem, _transposed(content, int(step.removeprefix("planes")), -1)
        if name.endswith(".upper"):
            upper = _array(content)
            whole = np.where(np.tri(len(upper), dtype=bool), upper.T, upper)
            name, content = name.removesuffix(".upper"), _file(np.ascontiguousarray(whole))
        if name.endswith(".same"):
            name, content = name.removesuffix(".same"), files[content.decode()]
        files[name] = content
    return files


def _pack_array(content: bytes) -> tuple[str, bytes]:
    array, steps = _array(content), ""
    if array.dtype.kind not in "fiu" or array.itemsize not in (2, 4, 8):
        return steps, content
    bits = array.view(f"u{array.itemsize}")
    if array.ndim == 2 and array.flags.c_contiguous and np.array_equal(bits, bits.T):
        steps, content = ".upper", _file(np.triu(array))
    return f"{steps}.planes{array.itemsize}", _transposed(content, -1, array.itemsize)


def _transposed(content: bytes, rows: int, columns: int) -> bytes:
    return np.frombuffer(content, np.uint8).reshape(rows, columns).T.tobytes()


def _array(content: bytes) -> NDArray[Any]:
    array: NDArray[Any] = np.load(io.BytesIO(content), allow_pickle=False)
    return array


def _file(array: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
