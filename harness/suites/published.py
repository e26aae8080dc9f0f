"""A user's table of published figures: a row per series, and a column per method."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from sensorbench.datasets.reading import read_cells
from sensorbench.harness.errors import UsageError

NAME_COLUMNS = ("file", "filename", "series", "unit")
BUFFER_COLUMN = "buffer"
OTHER_COLUMNS = (
    *("ts_len", "anomaly_len", "num_anomaly", "avg_anomaly_len"),
    *("anomaly_ratio", "point_anomaly", "seq_anomaly"),
)
"""What TSB-AD's own tables say of each series, beside the methods' figures."""
NO_FIGURE = ("", "-", "\N{EN DASH}", "\N{EM DASH}", "n/a", "na", "nan")


@dataclass(frozen=True)
class PublishedFigures:
    """Other methods' values of the ranking metric."""

    source: str
    """The file's name."""
    methods: dict[str, dict[str, float]]
    """Each method's figures, by `series_key`."""
    buffers: dict[str, int] = field(default_factory=dict)

    @property
    def series(self) -> set[str]:
        return {key for figures in self.methods.values() for key in figures}

    def covers(self, units: Iterable[str]) -> bool:
        """Tell whether any of these units has a figure."""
        return not self.series.isdisjoint(map(series_key, units))

    def require_comparable(
        self, units: Mapping[str, Iterable[str]], off_protocol: Collection[str]
    ) -> None:
        """Refuse figures that can stand beside none of these datasets, given by their units."""
        covered = [dataset for dataset, names in units.items() if self.covers(names)]
        if not covered:
            ours = next((name for names in units.values() for name in names), "none")
            raise UsageError(
                f"{self.source} has none of the benchmark's series. It names them as "
                f"{min(self.series)!r}, and the benchmark as {ours!r}. Use the benchmark's names."
            )
        if all(dataset in off_protocol for dataset in covered):
            raise UsageError(
                f"{self.source} cannot be compared with {covered[0]}, which is not measured as "
                "TSB-AD measures it. Run the benchmark with --protocol tsb-ad."
            )


def series_key(name: str) -> str:
    """Return a series' name without the folder, suffix and letter case in which tables differ."""
    return re.sub(r"^.*[/\\]|\.csv(\.gz)?$", "", name.strip().casefold())


def read_published(path: str | Path) -> PublishedFigures:
    """Read the table. A column of text, such as each series' origin, is passed over."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise UsageError(f"--published {path}: there is no such file. Check the path.")
    table = read_cells(path).dropna(how="all")
    columns = {name.strip().casefold(): name for name in table.columns}
    naming = next((columns[name] for name in NAME_COLUMNS if name in columns), table.columns[0])
    table = table[table[naming].notna()]
    names = [f"{name:.15g}" if isinstance(name, float) else str(name) for name in table.pop(naming)]
    keys = list(map(series_key, names))
    if twice := [key for key, count in Counter(keys).items() if count > 1]:
        raise UsageError(
            f"{path}: {twice[0]!r} is in column {naming!r} twice. Give each series one row, and "
            "each method a column."
        )
    methods, buffers = {}, {}
    for column, cells in table.set_axis(names).items():
        name = str(column).strip()
        if name.casefold() == BUFFER_COLUMN:
            buffers = {series_key(str(row)): int(n) for row, n in _numbers(path, cells).items()}
        elif name.casefold() not in OTHER_COLUMNS and (figures := _figures(path, cells)):
            methods[name] = figures
    if not methods:
        raise UsageError(
            f"{path} has no figures. It needs a column `file` with the series' names, and a column "
            "of numbers from 0 to 1 for each method."
        )
    return PublishedFigures(path.name, methods, buffers)


def _numbers(path: Path, cells: "pd.Series[str]") -> "pd.Series[float]":
    """Return a column's numbers, by series. A column that is mostly text has none."""
    given = cells[cells.notna() & ~cells.astype(str).str.strip().str.casefold().isin(NO_FIGURE)]
    numbers = pd.to_numeric(given, errors="coerce")
    text = given[numbers.isna()]
    is_figure = text.astype(str).str.match(r"\s*\d+([.,]\d|\s*%)")  # such as 0.52 ± 0.03
    if 2 * len(text) > len(given) and not is_figure.all():
        return numbers[:0]
    if len(text):
        raise UsageError(
            f"{path}: {text.iloc[0]!r}, in column {cells.name!r} of {text.index[0]}, is not a "
            "number. Write one, or leave the cell empty."
        )
    return numbers


def _figures(path: Path, cells: "pd.Series[str]") -> dict[str, float]:
    numbers = _numbers(path, cells)
    if len(odd := numbers[~numbers.between(0, 1)]):
        raise UsageError(
            f"{path}: {odd.iloc[0]:g}, in column {cells.name!r} of {odd.index[0]}, is not from 0 "
            "to 1. Divide percentages by 100, and take out columns that are no method's."
        )
    return {series_key(str(row)): float(value) for row, value in numbers.items()}
