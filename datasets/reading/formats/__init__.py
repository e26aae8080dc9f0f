"""One module for each kind of file. A format only yields cells, and gives them no meaning."""

import pkgutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_limit, check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.checks import check_lines
from sensorbench.datasets.reading.formats.encoding import NotText
from sensorbench.datasets.reading.formats.stray_rows import without_stray_rows
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.notes import Topic


@dataclass(frozen=True)
class Format:
    name: str
    reader: str
    """A function of a path and a layout, as `module:name`. It is imported when it is needed."""
    suffixes: tuple[str, ...]
    extra: str | None = None
    """The package's extra that brings its library."""
    may_be_sidecar: bool = False
    """Whether such files also lie beside data, holding settings or results."""


TEXT = Format(
    "CSV",
    "delimited:read_delimited",
    (".csv", ".tsv", ".txt", ".dat", ".tab", ".csv.gz", ".tsv.gz", ".txt.gz"),
)
PARQUET = Format("Parquet", "parquet:read_parquet", (".parquet", ".pq"))
ROS = Format("ROS bag", "ros:read_bag", (".bag", ".mcap", ".db3", ".mcap.zstd", ".db3.zstd"), "ros")
SQL = Format("database", "sql:read_query", (".yaml", ".yml"))
"""Not among the `FORMATS`, as in a folder such a file holds settings, and no rows."""
FORMATS = (
    TEXT,
    replace(TEXT, suffixes=(".data",), may_be_sidecar=True),
    Format("workbook", "workbook:read_workbook", (".xlsx", ".xlsm", ".xls", ".ods")),
    PARQUET,
    Format("JSON", "json_rows:read_json", (".json", ".json.gz"), may_be_sidecar=True),
    Format("JSON", "json_rows:read_json", (".jsonl", ".ndjson", ".jsonl.gz")),
    Format("NumPy", "arrays:read_numpy", (".npy", ".npz"), may_be_sidecar=True),
    Format("MATLAB", "arrays:read_matlab", (".mat",), "formats", may_be_sidecar=True),
    Format("HDF5", "arrays:read_hdf5", (".h5", ".hdf5"), "formats", may_be_sidecar=True),
    Format("LabVIEW", "labview:read_lvm", (".lvm",)),
    Format("TDMS", "tdms_ulog:read_tdms", (".tdms",), "formats"),
    Format("ULog", "tdms_ulog:read_ulog", (".ulg",), "formats"),
    ROS,
)
FORMAT_NAMES = ", ".join(dict.fromkeys(one.name for one in FORMATS))


def format_of(path: Path) -> Format | None:
    """Tell a file's format by its name. A ROS 2 bag and a partitioned table are folders."""
    if not path.is_dir():
        return next((one for one in FORMATS if path.name.lower().endswith(one.suffixes)), None)
    if (path / "metadata.yaml").is_file() and ROS in map(format_of, _files(path)):
        return ROS
    entries = [entry for entry in path.iterdir() if not entry.name.startswith((".", "_"))]
    partitions = [entry for entry in entries if entry.is_dir() and "=" in entry.name]
    if "=" in path.name or partitions:
        others = (entry for entry in entries if entry not in partitions)
        allowed = (PARQUET, None) if "=" in path.name else (None,)
        if all(entry.is_file() and format_of(entry) in allowed for entry in others):
            return PARQUET if PARQUET in map(format_of, _files(path)) else None
    return None


def is_table(path: Path) -> bool:
    """Tell by its name whether `read_table` is meant for this file or folder."""
    return format_of(path) is not None


def open_cells(path: Path, layout: Layout | None = None, decimal: str | None = None) -> Cells:
    """Read any table, without its empty rows and columns.

    `decimal` is the mark to go by if neither the layout nor the file gives one.
    """
    layout = layout or Layout()
    try:
        kind = SQL if path.suffix.lower() in SQL.suffixes else format_of(path)
        if path.is_dir() and kind is None:
            raise DataError(f"{path}: is a folder; name one of its files")
        check_limit(path, path.stat().st_size, "bytes")
        if path.is_file() and not path.stat().st_size:
            raise DataError(f"{path}: is empty; fill it or take it away")
        cells = _read(kind or TEXT, path, layout, decimal)
    except OSError as error:
        raise DataError(f"{path}: cannot be read ({error.strerror or error})") from error
    check_shape(path, len(cells), len(cells.names))
    if not cells.names and (odd := [note for note in cells.notes if note.topic is Topic.LEFT_OUT]):
        raise DataError(f"{path}: {odd[0]}, and has no other column; save real numbers or words")
    cells = without_stray_rows(replace(cells, decimal=layout.decimal or cells.decimal or decimal))
    if not len(cells):
        raise DataError(f"{path}: has no rows of data; fill it or take it away")
    return replace(cells, notes=check_lines(cells), is_whole=True)


def _read(kind: Format, path: Path, layout: Layout, decimal: str | None) -> Cells:
    read = pkgutil.resolve_name(f"{__name__}.{kind.reader}")
    try:
        cells: Cells = read(path, layout, decimal) if kind.name == "CSV" else read(path, layout)
    except ImportError as error:
        raise DataError(
            f'{path}: needs {error.name}; in the checkout, pip install ".[{kind.extra}]"'
        ) from None
    except NotText:
        raise DataError(
            f"{path}: is not text, and its name gives no other format. These are read: "
            f"{FORMAT_NAMES}. For text in another encoding than UTF-8, UTF-16 or Windows-1252, "
            "set `encoding`"
        ) from None
    except (DataError, OSError, MemoryError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        problem = " ".join(str(error).split())[:200]
        raise DataError(
            f"{path}: is not a whole {kind.name} file ({problem}); export it again"
        ) from error
    return cells


def _files(folder: Path) -> Iterator[Path]:
    return (path for path in folder.rglob("*") if path.is_file())
