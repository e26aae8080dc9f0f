"""What the MLflow UI shows of a version: its card and its tags."""

import shlex
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from sensorbench.datasets.records import Task
from sensorbench.harness.metrics.table import METRICS, shown
from sensorbench.harness.metrics.verdict import Fitness
from sensorbench.harness.packaging.bundle import Manifest
from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.report import formats
from sensorbench.harness.text import markdown_code, markdown_safe, without_credentials
from sensorbench.harness.tracking.provenance import GENERATED
from sensorbench.harness.tracking.results import Stored
from sensorbench.harness.tracking.run_contents import asked_fields
from sensorbench.harness.tracking.store import registry_uri, sqlite_file
from sensorbench.harness.workers.keys import fingerprint

IDENTITY, INPUTS = "sensorbench.identity", "sensorbench.inputs"
"""Version tags: hashes of what it was made from, and of what its callers have to give it."""
SOURCE_RUN = "sensorbench.source_run"
"""A tag of a recalibrated version and of its run: the run that fitted the model."""
KEEPS = "sensorbench.keeps"
"""A tag of a run that has new units beside kept ones: the version that those are from."""

_ANSWERS = {
    Task.DETECTION: "`score`, `alarm`, `cause`, `changed`, `ready` and `level` for each row",
    Task.CLASSIFICATION: "a `label` for each recording",
    Task.LABELLING: "`label` and `ready` for each row",
}
_CELL, _LONG_CELL, _TAG = 200, 600, 4900
"""In characters. The registry's database takes 5,000 for a card, and for a tag."""


@dataclass(frozen=True)
class Card:
    """The facts of one version."""

    entry: Stored
    manifest: Manifest
    holds_training_rows: bool
    notes: tuple[str, ...]
    """What a detector made of its training rows."""
    adapts: bool
    fitness: Fitness
    store_uri: str

    @property
    def is_generated(self) -> bool:
        return bool(self.entry.run.data.tags.get(GENERATED) == "true")

    @property
    def metrics(self) -> dict[str, float]:
        """The run's metrics, less those that were measured at another threshold."""
        result = self.entry.result
        unchanged = self.manifest.asked in (None, result.asked)
        metrics = [*shown("card"), METRICS["objective"]]
        names = [metric.name for metric in metrics if unchanged or not metric.at_threshold]
        return {name: result.metrics[name] for name in names if name in result.metrics}

    def tags(self) -> dict[str, str]:
        result, manifest = self.entry.result, self.manifest
        tags = {
            "model": result.model,
            "verdict": self.fitness.verdict,
            "task": result.task,
            "dataset": result.dataset,
            "dataset_digest": result.digest,
            "simulated": str(result.simulated).lower(),
            GENERATED: str(self.is_generated).lower(),
            "injected": str(result.injected).lower(),
            "holds_training_rows": str(self.holds_training_rows).lower(),
            "context_rows": manifest.context_rows,
            **(asked_fields(asked) if (asked := manifest.asked or result.budget) else {}),
            "threshold": _fitting(self._thresholds(), _TAG),
            **self.metrics,
            INPUTS: inputs_hash(manifest.channels, manifest.horizon),
            SOURCE_RUN: self.entry.run.data.tags.get(SOURCE_RUN),
        }
        return {name: str(value)[:_TAG] for name, value in tags.items() if value not in (None, "")}

    def markdown(self, address: str) -> str:
        """Return the card of the model that loads from this address."""
        result, manifest, run = self.entry.result, self.manifest, self.entry.run.info
        units = [unit.name for unit in manifest.units]
        rate = manifest.false_alarm_rate
        marks = {"simulated": result.simulated, "generated": self.is_generated}
        data = [result.dataset, *(mark for mark, holds in marks.items() if holds)]
        objective = formats.metric(result.metrics, "objective")
        verdict = f"{self.fitness}. {self.fitness.remedies}"
        facts = {
            "Verdict": _cell([verdict], _LONG_CELL),
            "Data": _cell([*data, f"digest {result.digest}"]),
            "Parameters": _cell([f"{key}={value}" for key, value in result.params.items()]),
            "On injected faults" if result.injected else "On held-out data": self._measured(),
            "In tuning": objective and f"objective {objective}, measured without the test rows",
            "False alarms asked for": markdown_safe(
                manifest.false_alarms or result.default_budget or ""
            )
            or (rate and f"{100 * rate:g}% of normal rows"),
            "What to expect": result.task == Task.DETECTION
            and manifest.asked == result.asked
            and markdown_safe(formats.expectation(result)),
            "Threshold": _cell(self._thresholds()),
            f"Channels ({len(manifest.channels)})": _cell(manifest.channels),
            f"Units ({len(units)})": len(units) > 1 and _cell(units),
            "Machine column": manifest.is_fleet and _cell([manifest.unit_column or ""]),
            "Context": self._context(),
            "Notes": _cell(self.notes, _LONG_CELL, " "),
            "Training rows": self.holds_training_rows and "can be read back from this model",
        }
        return "\n".join(
            [
                f"**{_cell([result.model])}** gives {_ANSWERS[result.task]}.\n",
                *(f"- **{name}:** {text}" for name, text in facts.items() if text),
                f"\n[Its run](#/experiments/{run.experiment_id}/runs/{run.run_id})\n",
                self._usage(address),
            ]
        )

    def overview(self, name: str) -> str:
        """Return the description of the registered model, which holds for all its versions."""
        return "\n\n".join(
            [
                f"Each version gives {_ANSWERS[self.manifest.task]}, and has a card with its "
                "metrics. `@champion` is the one in service; `@challenger` awaits "
                "`sensorbench promote`. The tags `sensorbench.move.N` are the champion's history.",
                f"**Channels:** {_cell(self.manifest.channels, _LONG_CELL)}",
                self._usage(f"models:/{name}@champion"),
            ]
        )

    def _usage(self, address: str) -> str:
        units = self.manifest.units
        unit = units[0].name[:_CELL] if len(units) > 1 else None
        column = self.manifest.unit_column if self.manifest.is_fleet else None
        uris = {"tracking": self.store_uri, "registry": registry_uri(self.store_uri)}
        if uris["registry"] == self.store_uri:
            del uris["registry"]
        uris = {kind: _shareable(uri) for kind, uri in uris.items()}
        files = [file.name for uri in uris.values() if (file := sqlite_file(uri))]
        where = f", in the folder that holds {_cell(files)}" if files else ""
        python = [
            "import mlflow",
            *(f"mlflow.set_{kind}_uri({uri!r})" for kind, uri in uris.items()),
            f"model = mlflow.pyfunc.load_model({address!r})",
            "rows = model.input_example  # a column for each channel, oldest row first",
            f"model.predict(rows, params={{'unit': {unit!r}}})" if unit else "model.predict(rows)",
        ]
        predict = ["sensorbench", "predict", address, "rows.csv"]
        commands = [
            *(f"export MLFLOW_{kind.upper()}_URI={shlex.quote(uri)}" for kind, uri in uris.items()),
            shlex.join([*predict, "--unit", unit] if unit and not column else predict),
            shlex.join(["mlflow", "models", "serve", "-m", address, "--env-manager", "local"]),
        ]
        blocks = [
            f"In Python{where}:",
            markdown_code(python),
            "In a shell:",
            markdown_code(commands),
        ]
        return "\n\n".join(blocks)

    def _measured(self) -> str:
        result = self.entry.result
        if RANKING_METRIC[result.task] not in result.metrics:
            return "not measured"
        figures = formats.titled(result.metrics, shown("card", result.task))
        return _cell(figures, _LONG_CELL)

    def _context(self) -> str:
        if self.adapts:
            return "the whole recording, as its alarms stay on"
        return f"{rows} earlier rows" if (rows := self.manifest.context_rows) else ""

    def _thresholds(self) -> list[str]:
        units = [unit for unit in self.manifest.units if unit.threshold is not None]
        if len(units) == 1:
            return [repr(units[0].threshold)]
        return [f"{unit.name}: {unit.threshold:.6g}" for unit in units]


def inputs_hash(channels: Sequence[str], horizon: int) -> str:
    """Return the value of the tag `INPUTS`."""
    return fingerprint(sorted(channels), horizon)


def _shareable(uri: str) -> str:
    """Return a store's address without a password, or a path on this machine."""
    if file := sqlite_file(uri):
        return f"sqlite:///{file.name}"
    return without_credentials(uri).replace("***@", "")


def _cell(items: Sequence[str], room: int = _CELL, separator: str = ", ") -> str:
    """Return the items as Markdown. One that is too long by itself is cut between words."""
    safe = [textwrap.shorten(markdown_safe(item), room, break_on_hyphens=False) for item in items]
    return _fitting(safe, room, separator)


def _fitting(items: Sequence[str], room: int, separator: str = ", ") -> str:
    """Join as many whole items as fit, and count the others."""
    length = -len(separator)
    for count, item in enumerate(items):
        length += len(separator + item)
        if length > room:
            return f"{separator.join(items[:count])} and {len(items) - count} more"
    return separator.join(items)
