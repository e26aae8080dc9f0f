"""Files of named arrays: NumPy's, MATLAB's and HDF5."""

import math
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit, check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.pandas_store import frame_columns, is_frame
from sensorbench.datasets.reading.formats.typed import cells_of, is_transposed
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import listed, suggestion
from sensorbench.datasets.reading.notes import Note, Topic


def read_numpy(path: Path, layout: Layout) -> Cells:
    # Arrays of objects are pickles, which can run code: `np.load` refuses them.
    if not zipfile.is_zipfile(path):
        return _table(path, {"": np.load(path, mmap_mode="r")}, layout)
    with zipfile.ZipFile(path) as archive:
        check_limit(path, sum(part.file_size for part in archive.infolist()), "bytes")
    with np.load(path) as arrays:
        return _table(path, dict(arrays), layout)


def read_matlab(path: Path, layout: Layout) -> Cells:
    from scipy.io import loadmat, whosmat

    with path.open("rb") as file:
        header = file.read(128)
    if header[124:] in (b"\0\2IM", b"\2\0MI"):  # Version 7.3
        return read_hdf5(path, layout, is_matlab=True)
    if header[116:124].strip(b"\0 "):  # The place of its objects, such as strings and tables.
        return _with_objects(path, layout)
    check_limit(path, sum(math.prod(shape) for _, shape, _ in whosmat(path)), "cells")
    return _table(path, dict(_members("", loadmat(path, simplify_cells=True))), layout)


def _with_objects(path: Path, layout: Layout) -> Cells:
    import matio

    check_limit(path, sum(math.prod(shape) for shape, _ in matio.whosmat(path).values()), "cells")
    return _table(path, dict(_members("", matio.load_from_mat(path))), layout)


def read_hdf5(path: Path, layout: Layout, is_matlab: bool = False) -> Cells:
    import h5py

    found: dict[str, Any] = {}
    frames: dict[str, Any] = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and (item.external or item.is_virtual):
            outside.append(f"{name}/")  # It would read other files on this machine.
        elif isinstance(item, h5py.Dataset) and item.shape:
            found[name] = item
        elif isinstance(item, h5py.Group) and is_frame(item) and not name.startswith((*frames,)):
            frames[f"{name}/"] = item

    if not h5py.is_hdf5(path):
        raise ValueError("it has no HDF5 signature")
    with h5py.File(path, "r") as file:
        outside: list[str] = []
        file.visititems(visit)
        links: dict[str, Any] = {}
        file.visititems_links(links.__setitem__)
        outside += [f"{n}/" for n, link in links.items() if not isinstance(link, h5py.HardLink)]
        check_limit(path, sum(item.size for item in found.values()), "cells")
        check_limit(path, sum(item.nbytes for item in found.values()), "bytes")
        if is_matlab and "#subsystem#" in file and not outside:
            return _with_objects(path, layout)
        arrays = {
            name: item.asstr()[()] if h5py.check_string_dtype(item.dtype) else item[()]
            for name, item in found.items()
            if not name.startswith(("#", *frames))
        }
        for key, group in frames.items():
            if not any(name.startswith(key) for name in outside):
                arrays |= {key + _escaped(n): one for n, one in frame_columns(group).items()}
    return _table(path, {n: one.T if is_matlab else one for n, one in arrays.items()}, layout)


def _escaped(name: str) -> str:
    """Keep the slash of `flow (l/s)` from being taken for that after a group."""
    return name.replace("/", "\0")


def _members(prefix: str, struct: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, pd.DataFrame):
            table = value if isinstance(value.index, pd.RangeIndex) else value.reset_index()
            yield from ((f"{prefix}{name}/{_escaped(str(n))}", one) for n, one in table.items())
        elif isinstance(value, dict):
            yield from _members(f"{prefix}{name}/", value)
        elif isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
            fields = {field: value[field].item() for field in value.dtype.names}
            yield from _members(f"{prefix}{name}/", fields)
        elif isinstance(value, np.ndarray) and not name.startswith("__"):
            plain = value.astype(object) if value.dtype.kind == "T" else value
            yield prefix + name, plain[0] if plain.shape[:-1] == (1,) else plain


def _table(path: Path, arrays: Mapping[str, Any], layout: Layout) -> Cells:
    """Put the arrays of one length side by side."""
    if layout.sheet is not None:
        wanted = layout.sheet.strip("/").casefold() + "/"
        chosen = {
            name: one for name, one in arrays.items() if f"{name}/".casefold().startswith(wanted)
        }
        if not chosen:
            raise DataError(
                f"{path}: has no array {layout.sheet!r}; {suggestion(layout.sheet, arrays)}"
            )
        arrays = chosen
    shaped = {name: _squeezed(one) for name, one in arrays.items()}
    vectors = {len(one) for one in shaped.values() if one.ndim == 1}
    by_length: dict[int, dict[str, Any]] = defaultdict(dict)
    turned = set()
    for name, one in shaped.items():
        if one.ndim == 2 and one.shape[0] not in vectors:
            is_turned = one.shape[1] in vectors or is_transposed(len(one), one.shape[1], layout)
            if is_turned:
                turned.add(name)
        if one.ndim in (1, 2):
            upright = one.T if name in turned else one
            by_length[len(upright)][name] = upright
    if not by_length:
        raise DataError(
            f"{path}: has no array of one or two dimensions; save it as (time, channel)"
        )
    sizes = {rows: sum(one.size for one in own.values()) for rows, own in by_length.items()}
    rows = max(sizes, key=sizes.__getitem__)
    if len(rivals := [length for length in sizes if 5 * sizes[length] >= sizes[rows]]) > 1:
        names = (name for length in rivals for name in by_length[length])
        raise DataError(
            f"{path}: has arrays of different lengths, {listed(names)}; name one, or its group, "
            "as `sheet`"
        )
    table = by_length[rows]
    check_shape(path, rows, sizes[rows] // max(rows, 1))
    notes = [Note("a row of the array for each sensor; else set `transpose`")] if turned else []
    if others := [name for name in arrays if name not in table]:
        notes.append(Note(f"left out {listed(others)} (of another shape)", Topic.LEFT_OUT))
    return cells_of(path, dict(_columns(table)), *notes, transposed=bool(turned))


def _squeezed(array: Any) -> Any:
    """MATLAB has no vectors, only matrices of one column."""
    return array[:, 0] if array.ndim == 2 and array.shape[1] == 1 else array


def _columns(arrays: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """Name the columns, without the groups' names where those are not needed to tell them apart."""
    short = [name.rpartition("/")[2] for name in arrays]
    names = short if len(set(short)) == len(short) else list(arrays)
    for name, array in zip(names, arrays.values(), strict=True):
        if array.dtype.names:
            prefix = f"{name}." if len(arrays) > 1 else ""
            yield from _columns({prefix + field: array[field] for field in array.dtype.names})
        elif array.ndim == 1:
            yield name.replace("\0", "/") or "column 1", array
        elif array.ndim == 2:
            for place, column in enumerate(np.asarray(array).T):
                yield f"{name}[{place}]" if name else f"column {place + 1}", column
