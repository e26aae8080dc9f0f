"""The record of a whole benchmark, kept with its parent run."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from mlflow.entities import Run

from sensorbench.harness.suites.plan import Plan
from sensorbench.harness.suites.published import PublishedFigures
from sensorbench.harness.text import without_readings
from sensorbench.harness.tracking.formats import RecordFile
from sensorbench.harness.tracking.private_paths import as_place
from sensorbench.harness.tracking.sketches import dataset_sketch
from sensorbench.harness.tracking.store import Store


@dataclass(frozen=True)
class DatasetRecord:
    """What is known of a dataset without its files."""

    name: str
    digest: str
    source: str | None
    """The name or place that loads it again; None if it was handed over in Python."""
    credit: str
    notes: tuple[str, ...]
    sketch: tuple[int, ...] = ()
    """Hashes that a dataset with the same recordings has too."""
    off_protocol: bool = False
    """Whether it is in TSB-AD's layout, and was not measured by TSB-AD's protocol."""


@dataclass(frozen=True)
class Request:
    """All that a benchmark was asked for, which `--repeat` asks for again."""

    suite: dict[str, Any]
    """As in a suite file, with the options and the default suite's choices filled in."""
    name: str
    register: bool


@dataclass(frozen=True)
class BenchmarkRecord:
    """Written once all results are stored, so that a part is never taken for the whole."""

    run_ids: tuple[str, ...]
    """A result that was reused remains a child of the benchmark that computed it."""
    datasets: tuple[DatasetRecord, ...]
    data_dir: str
    command: str
    """The command line that repeats the benchmark."""
    finished: float | None = None
    """In seconds since 1970."""
    published: PublishedFigures | None = None
    request: Request | None = None
    """None if a model's parameter was an object that JSON cannot hold, and in early releases."""

    @classmethod
    def of(
        cls, plan: Plan, run_ids: Sequence[str], command: str, request: Request | None = None
    ) -> "BenchmarkRecord":
        """Return the record of a plan whose results are in these runs."""
        datasets = tuple(
            DatasetRecord(
                each.name,
                each.digest,
                as_place(plan.sources[each.name]) if each.name in plan.sources else None,
                each.credit,
                tuple(map(without_readings, each.notes)),
                dataset_sketch(each),
                each.name in plan.off_protocol,
            )
            for each in plan.datasets
        )
        folder = as_place(plan.data_dir, named=False)
        return cls(tuple(run_ids), datasets, folder, command, time.time(), plan.published, request)


RECORD_FILE = RecordFile("benchmark.json", BenchmarkRecord)


def write_record(store: Store, parent: Run, record: BenchmarkRecord) -> None:
    """Store the record with the parent run."""
    store.write_files(parent, {RECORD_FILE.name: RECORD_FILE.dumps(record)})


def read_record(store: Store, parent: Run) -> BenchmarkRecord:
    """Return the record of a benchmark that ran to its end."""
    return RECORD_FILE.loads(store.read_file(parent, RECORD_FILE.name))


def has_record(store: Store, run_id: str) -> bool:
    """Tell whether a parent run has a record. A benchmark that was stopped has left none."""
    return any(file.path == RECORD_FILE.name for file in store.client.list_artifacts(run_id))
