"""A stored model as `mlflow.pyfunc.load_model` and `mlflow models serve` use it."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from mlflow.exceptions import MlflowException

from sensorbench.adapters.errors import ModelError
from sensorbench.adapters.model import Model
from sensorbench.datasets import DataError
from sensorbench.datasets.reading import Schema
from sensorbench.datasets.reading.batches import Batch
from sensorbench.datasets.reading.feed import Feed
from sensorbench.datasets.reading.machines import Machines
from sensorbench.datasets.reading.requests import SOURCE, is_plain, request_cells, request_columns
from sensorbench.datasets.records import Task
from sensorbench.harness.packaging.bundle import Bundle
from sensorbench.harness.packaging.layout import request_schema


class ServedModel:
    """Answers each request from that request's rows alone."""

    def __init__(self, folder: Path) -> None:
        bundle = Bundle(folder)
        self.manifest, self.models = bundle.manifest, bundle.load_all()
        self._schemas: dict[str | None, Schema] = {}
        """For requests to one unit, by its name, and under None for those to any."""
        others = (*request_columns(self._schema(None)), *self.manifest.recording_columns)
        self._beside_channels = {*others, self.manifest.unit_column}
        # An answer without its context must say so, even where the signature has no `ready`.
        self._columns = list(dict.fromkeys([*self.manifest.columns, "ready"]))

    def get_raw_model(self) -> Model | dict[str, Model]:
        """Return the fitted model or, where there are several units, a dictionary of them."""
        return self.models if len(self.models) > 1 else next(iter(self.models.values()))

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Return what a detector reports for each row, or a `label` per row or per recording."""
        try:
            return self._predict(rows, params or {})
        except (ModelError, DataError) as error:  # A server shows its client no other's text.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _predict(self, rows: pd.DataFrame, params: dict[str, Any]) -> pd.DataFrame:
        machines = self.manifest.machines(params.get("unit"))
        if machines.column not in rows:
            unit = self.manifest.unit(params.get("unit")).name
            machines = machines.with_default(unit, None)
            if rows.empty or self._needs_no_reading(rows, unit):
                return self._answer(unit, [rows], params)
        batch = self._read(rows, machines)
        if self.manifest.task == Task.CLASSIFICATION:
            return self._cases(rows, batch)
        if params.get("unit") and (others := {p.unit for p in batch.pieces} - {machines.default}):
            raise ModelError(
                f"The parameter `unit` is {machines.default!r}, but some rows name "
                f"{min(others)!r}. Leave the parameter out."
            )
        return self._rows(rows, batch, params)

    def _schema(self, unit: str | None) -> Schema:
        if unit not in self._schemas:
            units = [self.manifest.unit(unit)] if unit else self.manifest.units
            self._schemas[unit] = request_schema(self.manifest, units)
        return self._schemas[unit]

    def _needs_no_reading(self, rows: pd.DataFrame, unit: str) -> bool:
        if not self._beside_channels.isdisjoint(rows.columns):
            return False
        return "schema" not in self.manifest.reading or is_plain(rows, self._schema(unit))

    def _read(self, rows: pd.DataFrame, machines: Machines) -> Batch:
        schema = self._schema(None if machines.column else machines.default)
        batch = Feed(schema, SOURCE, machines, "request").cells(request_cells(rows))
        for name in batch.unknown:
            self.manifest.unit(name)  # Its error names the machine, and the nearest known one.
        if batch.table is None:
            raise DataError(f"{SOURCE}: has no reading of the model's channels; send some")
        return batch

    def _answer(self, unit: str, parts: list[pd.DataFrame], params: dict[str, Any]) -> pd.DataFrame:
        model = self.models[unit]
        if self.manifest.task == Task.CLASSIFICATION:
            return pd.DataFrame({"label": model.predict(parts)})
        if self.manifest.task == Task.DETECTION:
            answers: pd.DataFrame = model.report(parts)
        else:
            answers = model.stream(params.get("first_row", 0)).report(parts[0])
        if _lacks_a_reading(model, parts[0]):
            answers["ready"] = 0
        return answers if list(answers) == self._columns else answers[self._columns]

    def _rows(self, rows: pd.DataFrame, batch: Batch, params: dict[str, Any]) -> pd.DataFrame:
        """Answer for each row in the request's order, or for each machine's time in a long one."""
        table = batch.pieces[0].shared.table
        parts = [self._answer(piece.unit, [piece.rows], params) for piece in batch.pieces]
        answers = parts[0] if len(parts) == 1 else pd.concat(parts, ignore_index=True)
        roles = table.schema.roles
        if roles.sensor and roles.machine:
            answers.insert(0, str(roles.time), np.array(table.time_text, object))
            answers.insert(0, roles.machine, table.machines)
        if len(parts) > 1:
            answers = answers.take(batch.arrival_order())
        return answers.set_axis(pd.RangeIndex(len(answers)) if roles.sensor else rows.index)

    def _cases(self, rows: pd.DataFrame, batch: Batch) -> pd.DataFrame:
        """Label each recording, beside its names as the request wrote them."""
        table = batch.pieces[0].shared.table
        labels = np.empty(len(batch.pieces), object)
        units = pd.Series([piece.unit for piece in batch.pieces])
        for unit, places in units.groupby(units).indices.items():
            cases = [batch.pieces[int(place)].rows for place in places]
            labels[places] = self.models[str(unit)].predict(cases)
        firsts = table.lines[[piece.start for piece in batch.pieces]]
        names = {name: rows[name].to_numpy()[firsts] for name in table.schema.roles.group}
        return pd.DataFrame(names | {"label": labels.tolist()})


def _lacks_a_reading(model: Model, rows: pd.DataFrame) -> bool:
    """Tell whether these few rows leave a sensor unjudged, which earlier rows would not.

    A counter's rate takes two readings. A sensor with none may have a short gap, or be dead.
    """
    if len(rows) > model.context_rows or not len(rows):
        return False
    conditioning = getattr(model, "conditioning_", None)
    if len(rows) == 1 and conditioning and conditioning.counters is not None:
        return True
    return bool(np.isnan(model.encoder_.channels.read(rows)).all(axis=0).any())


def load_pyfunc(data_path: str) -> ServedModel:
    """Return a stored model. `mlflow.pyfunc.load_model` calls this.

    Parameters
    ----------
    data_path : str
        The `data` folder among the model's files.

    Returns
    -------
    ServedModel
        Its `predict` takes a table of (time, channel) and gives a table of answers.

    Examples
    --------
    >>> import mlflow
    >>> from sensorbench.harness import benchmark
    >>> board = benchmark("kairos-sim", "pca-median", trials=0)
    >>> model = mlflow.pyfunc.load_model("models:/kairos-sim@champion")
    >>> list(model.predict(model.input_example))
    ['score', 'alarm', 'cause', 'changed', 'ready', 'level']
    """
    return ServedModel(Path(data_path))
