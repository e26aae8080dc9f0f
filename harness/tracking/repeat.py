"""What a benchmark's record keeps of its request, and how `--repeat` asks for the same again."""

import json
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from mlflow.entities import Run

from sensorbench.harness.errors import UsageError
from sensorbench.harness.suites import Suite, read_suite
from sensorbench.harness.suites.plan import Plan
from sensorbench.harness.tracking.benchmarks import BenchmarkRecord, Request, read_record
from sensorbench.harness.tracking.history import benchmark_runs, find_benchmark
from sensorbench.harness.tracking.private_paths import as_place, as_typed
from sensorbench.harness.tracking.results import Stored, result_runs
from sensorbench.harness.tracking.run_contents import QUALITY
from sensorbench.harness.tracking.store import Store

MOST_NAMED = 10
_PATHS = ("suite", "datasets", "published", "data_dir")
MAY_CHANGE = ("datasets", "published", "time_limit", "memory_limit")
"""The options that may go with `--repeat`. Data may have moved, and must be the same."""


def request_of(suite: Suite, plan: Plan, name: str, register: bool) -> Request | None:
    """Return the request, unless a model's parameter is an object that JSON cannot hold."""
    ran = {job.model.label for job in plan.jobs}
    models = suite.models or [
        entry for entry in read_suite("default").models or () if entry.name in ran
    ]
    sources = [plan.sources[each.name] for each in plan.datasets if each.name in plan.sources]
    content = suite.model_dump(exclude_unset=True, exclude={"published"}) | {
        "datasets": list(map(as_place, sources)) or None,
        "models": [entry.model_dump(exclude_unset=True) for entry in models],
    }
    try:
        return Request(json.loads(json.dumps(content, default=np.generic.item)), name, register)
    except TypeError:
        return None


def command_line(options: Mapping[str, Any], run_id: str, in_memory: bool) -> str:
    """Return the command that repeats a benchmark: its own options, if text can spell them all.

    `in_memory` tells whether any dataset was handed over in Python.
    """
    if in_memory:
        return f'benchmark(datasets, repeat="{run_id}")  # in Python, with the same data'
    words = ["sensorbench", "benchmark"]
    for name, value in options.items():
        if isinstance(value, list | tuple | dict):
            is_plain = all(isinstance(item, str | int) and "," not in str(item) for item in value)
            if isinstance(value, dict) or not is_plain:
                return f"sensorbench benchmark --repeat {run_id}"
            value = ",".join(map(str, value))
        if name in _PATHS and value is not None:
            parts = str(value).split(",") if name == "datasets" else [str(value)]
            value = ",".join(as_typed(part.strip(), name != "data_dir") for part in parts)
        option = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        elif value is not None:
            words += [f"--{option}", str(value)]
    return shlex.join(words)


@dataclass(frozen=True)
class Original:
    """The benchmark that is to be repeated."""

    record: BenchmarkRecord
    request: Request
    runs: tuple[Run, ...]
    """Those of its results that have not been deleted."""

    @classmethod
    def find(cls, store: Store, start: str) -> "Original":
        """Look a benchmark up by its run id, or the start of it."""
        parents = list(benchmark_runs(store, None))
        parent = find_benchmark(store, parents, start.strip().lower(), "--repeat")
        record = read_record(store, parent)
        if record.request is None:
            raise UsageError(
                f"Benchmark {start} cannot be repeated from its record: an earlier release made "
                "it, or a model had an object among its parameters. Its command was: "
                f"{record.command} --fresh"
            )
        runs = result_runs(store, [parent.info.experiment_id])
        own = tuple(run for run in runs if run.info.run_id in record.run_ids)
        return cls(record, record.request, own)

    def suite(self, options: Mapping[str, Any], has_data: bool) -> Suite:
        """Return its suite, refusing the options that would make it another benchmark."""
        for name, value in options.items():
            if value is not None and name not in MAY_CHANGE:
                option = f"--{name.replace('_', '-')}"
                raise UsageError(f"--repeat takes {option} from the record. Leave one of them out.")
        in_memory = [each.name for each in self.record.datasets if each.source is None]
        if in_memory and not has_data:
            raise UsageError(
                f"{in_memory[0]} was handed over in Python, and a record holds no readings. "
                "Hand all the data over again: benchmark(datasets, repeat=run_id)."
            )
        return Suite.model_validate(self.request.suite)

    def require_same_data(self, plan: Plan) -> None:
        """Refuse data that differs in any cell: its results would not be a repeat."""
        now = {dataset.digest for dataset in plan.datasets}
        for dataset in self.record.datasets:
            if dataset.digest not in now:
                raise UsageError(
                    f"--repeat: {dataset.name} is not the data that the benchmark ran on. Point "
                    "--data-dir or --datasets at the original, or run a new benchmark."
                )
        if len(plan.datasets) > len(self.record.datasets):
            raise UsageError("--repeat: give only the datasets that the benchmark ran on.")

    def compared_with(self, entries: Sequence[Stored]) -> str:
        """Say whether the repeat has come to the same ranking metrics."""
        now = {(e.result.digest, e.result.model, str(e.result.seed)): e.result for e in entries}
        differing = []
        for run in self.runs:
            params, then = run.data.params, run.data.metrics.get(QUALITY)
            result = now.get((params["dataset_digest"], params["model"], params["seed"]))
            if result is None or result.quality != then:
                differing.append(run.info.run_name)
        count = len(self.runs) - len(differing)
        line = f"{count} of the {len(self.runs)} stored results came out exactly the same."
        return f"{line} Not: {', '.join(differing[:MOST_NAMED])}." if differing else line
