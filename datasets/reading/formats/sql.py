"""The rows of a database, which a settings file names with `sql` and `query`."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa
import sqlalchemy
from pydantic import model_validator
from sqlalchemy import URL, Connection, Executable, NullPool, TextClause

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.limits import check_shape
from sensorbench.datasets.reading.cells import Cells
from sensorbench.datasets.reading.formats.typed import cells_of, column_of
from sensorbench.datasets.reading.layout import Layout
from sensorbench.datasets.reading.names import find, unique
from sensorbench.datasets.reading.settings import SettingsModel, read_settings

CHUNK_ROWS = 10_000
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_PACKAGES = {"psycopg2": "psycopg2-binary", "MySQLdb": "mysqlclient"}
_READ_ONLY = {
    "postgresql": "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
    "sqlite": "PRAGMA query_only = ON",
}
"""In any other database, the transaction is never committed."""


class _Keys(SettingsModel):
    """Those of a dataset's settings that are about its database."""

    sql: str | None = None
    query: str | None = None
    cursor: str | None = None
    time: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _without_others(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {key: each for key, each in given.items() if find(str(key), cls.model_fields)}


class Query:
    """No error or attribute of it holds a password."""

    def __init__(self, path: Path) -> None:
        keys = read_settings(path, _Keys)
        if not keys.sql or not keys.query:
            raise DataError(f"{path}: names no database; add `sql` and `query`, or give a table")
        self.path, self.cursor = path, keys.cursor or keys.time
        self.text = keys.query.strip().rstrip(";")
        self._url = self._address(keys.sql)

    @property
    def clause(self) -> TextClause:
        """A colon in the query, as in `'08:00'`, stands for itself."""
        return sqlalchemy.text(self.text.replace(":", r"\:") + "\n")

    @contextmanager
    def connected(self) -> Iterator[Connection]:
        try:
            with sqlalchemy.create_engine(self._url, poolclass=NullPool).connect() as connection:
                if statement := _READ_ONLY.get(connection.dialect.name):
                    connection.exec_driver_sql(statement)
                    connection.commit()
                yield connection
        except ImportError as error:
            package = _PACKAGES.get(str(error.name), error.name)
            raise DataError(f"{self.path}: `sql` needs a driver; pip install {package}") from None
        except sqlalchemy.exc.SQLAlchemyError as error:
            problem = " ".join(str(getattr(error, "orig", None) or error).split())
            for secret in (self._url.password, self._url.query.get("password")):
                problem = problem.replace(str(secret), "***") if secret else problem
            raise DataError(
                f"{self.path}: the database cannot be read ({problem[:300]}); "
                "check `sql` and `query`"
            ) from None

    def _address(self, written: str) -> URL:
        """Fill in each `${NAME}` from the environment."""

        def value(match: re.Match[str]) -> str:
            if match[1] not in os.environ:
                raise DataError(f"{self.path}: `sql` needs the variable {match[1]}; set it")
            is_credential = "@" in written[match.end() :] or "?" in written[: match.start()]
            return quote(os.environ[match[1]], safe="") if is_credential else os.environ[match[1]]

        filled = _VARIABLE.sub(value, written.strip())
        try:
            url = sqlalchemy.make_url(re.sub("^postgres:", "postgresql:", filled))
        except (sqlalchemy.exc.ArgumentError, ValueError):
            url = None
        if url is None or "@" in (url.host or ""):
            raise DataError(
                f"{self.path}: `sql` is no database's URL; write one such as "
                "postgresql://host/plant or sqlite:///plant.db, with a password as ${VARIABLE}"
            )
        if url.drivername == "postgresql":
            url = url.set("postgresql+" + ("psycopg" if find_spec("psycopg") else "psycopg2"))
        if url.get_backend_name() == "sqlite":
            file = (self.path.parent / (url.database or "")).absolute()
            url = url.set(database=file.as_uri(), query={"mode": "ro", "uri": "true"})
        return url


def chunks(connection: Connection, query: Executable) -> Iterator[Sequence[sqlalchemy.Row[Any]]]:
    """Yield the rows a few at a time. The server holds the rest."""
    options = {"yield_per": CHUNK_ROWS}
    with connection.execute(query, execution_options=options) as result:
        yield from result.partitions(CHUNK_ROWS)


def plain(cell: Any) -> Any:
    """Return a cell as JSON has it, so that a dataset and a watch get the same."""
    if cell is None or isinstance(cell, float | int | str):
        return cell
    if isinstance(cell, Decimal):
        return float(cell)
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, bytes | memoryview | list | dict):
        return None
    return cell.isoformat().replace("T", " ") if isinstance(cell, date | time) else str(cell)


def read_query(path: Path, layout: Layout) -> Cells:
    query, count = Query(path), 0
    parts: dict[str, list[Any]] = {}
    with query.connected() as connection:
        for rows in chunks(connection, query.clause):
            check_shape(path, count := count + len(rows), len(rows[0]))
            for name, cells in zip(unique(rows[0]._fields), zip(*rows, strict=True), strict=True):
                is_plain = {*map(type, cells)} <= {float, int, str, type(None)}
                parts.setdefault(name, []).append(
                    column_of(cells if is_plain else list(map(plain, cells)))
                )
    if not count:
        raise DataError(f"{path}: `query` gives no rows; check its conditions")
    return cells_of(path, {name: _joined(columns) for name, columns in parts.items()})


def _joined(parts: list[Any]) -> Any:
    """One chunk of a column may hold only whole numbers or gaps, and another words."""
    kinds = {part.type for part in parts if part.null_count < len(part)}
    mixed = pa.string() if pa.string() in kinds else pa.float64()
    kind = kinds.pop() if len(kinds) == 1 else mixed
    return pa.chunked_array([part.cast(kind, safe=False) for part in parts])
