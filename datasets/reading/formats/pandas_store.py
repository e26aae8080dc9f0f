"""The data frames that pandas keeps in HDF5. Its own reader would run their pickles as code."""

import io
import pickle
import re
from typing import Any

import numpy as np
import pandas as pd


class _Inert:
    """Stands for any class or function that a pickle names. It only keeps the items it is given."""

    def __init__(self, *_: Any) -> None: ...

    def __call__(self, *_: Any) -> None: ...

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _DataOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Inert


def is_frame(group: Any) -> bool:
    fields = getattr(getattr(group.get("table"), "dtype", None), "names", None) or ()
    return "pandas_type" in group.attrs or {"index", "values_block_0"} <= set(fields)


def frame_columns(group: Any) -> dict[str, Any]:
    """Return the index, unless it only numbers the rows, and then the columns in their order."""
    columns: dict[Any, Any] = {}
    if "table" in group:
        rows, about = _values(group["table"]), group["table"].attrs
        for field in rows.dtype.names[1:]:
            block, names = rows[field].reshape(len(rows), -1).T, about.get(f"{field}_kind")
            if kinds := group.get(f"meta/{field}/meta/table"):
                block = np.append(kinds["values"].astype(bytes), b"")[block]
            names = _unpickled(names) if names else [f"{field}[{n}]" for n in range(len(block))]
            columns |= dict(zip(names, _typed(block, about.get(f"{field}_dtype")), strict=True))
        order = group.attrs.get("non_index_axes")
        order, info = _unpickled(order)[0][1] if order else columns, group.attrs.get("info", b"")
        index, zone = _typed(rows["index"], about.get("index_kind")), b"Vtz\n" in info and info
        name = _unpickled(info)["index"].get("index_name") if info else None
        is_period = b"Vfreq\n" in info and b"offsets" in info and index.dtype.kind == "i"
    elif axis := group.get("axis1", group.get("index")):
        for key in (key for key in group if key.endswith("values")):
            names = group.get(key.removesuffix("values") + "items", [group.attrs.get("name")])
            block = _typed(_values(group[key]), group[key].attrs.get("value_type"))
            if block.dtype == object:
                block = np.array(_unpickled(block[0].tobytes()).state[-1], object)
            columns |= dict(zip(names, block.reshape(len(axis), -1).T, strict=True))
        order, zone = group.get("axis0", columns), axis.attrs.get("tz")
        index, name = _typed(axis[()], axis.attrs.get("kind")), _text(axis.attrs.get("name"))
        is_period = axis.attrs.get("index_class") == b"period"
    else:
        raise ValueError("its index has several levels; save it after `reset_index()`")
    if is_period:
        raise ValueError("its index holds periods; save it after `to_timestamp()`")
    if zone:
        region = re.search(rb"[A-Z][a-z]+(/[A-Z][\w+-]+)+", zone)
        index = pd.DatetimeIndex(index, tz="UTC").tz_convert(_text(region and region[0]) or "UTC")
    if not name and (index.dtype.kind in "Mmf" or (index.dtype.kind == "i" and index[0] > 1e9)):
        name = "time (s)" if index.dtype.kind == "m" else "time"
    name = name or ("Unnamed: 0" if index.dtype.kind == "S" else "")
    named = {_text(key) or "value": columns[key] for key in order}
    return {str(name): index} | named if name else named


def _values(array: Any) -> Any:
    """Read an array in its own type, as HDF5 cannot convert the bit fields of pandas' booleans."""
    from h5py.h5s import ALL

    if array.dtype.hasobject:
        return array[()]
    array.id.read(ALL, ALL, values := np.empty(array.shape, array.dtype), array.id.get_type())
    return values


def _unpickled(data: bytes) -> Any:
    return _DataOnly(io.BytesIO(data)).load()


def _text(name: Any) -> str:
    text = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
    return "" if name is None or text == "N." else text  # `N.` is a pickled None.


def _typed(values: Any, kind: bytes | None) -> Any:
    if match := re.match(r"(datetime64|timedelta64)(?:\[(\w+))?", _text(kind)):
        return values.astype(f"{match[1]}[{match[2] or 'ns'}]")
    return values
