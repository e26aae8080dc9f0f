"""What a run says of its origin: the data, and how to run it again."""

import json
import shlex
from dataclasses import asdict, dataclass, field
from typing import Any

import yaml
from mlflow.entities import Dataset as DatasetEntity
from mlflow.entities import DatasetInput, InputTag

from sensorbench.adapters.space import Choice
from sensorbench.datasets import Dataset
from sensorbench.datasets.catalog import is_generated
from sensorbench.datasets.known.sources import resolve_data_dir
from sensorbench.datasets.records import Task
from sensorbench.harness.records import Job, Result
from sensorbench.harness.suites.plan import Plan
from sensorbench.harness.text import markdown_code, markdown_safe
from sensorbench.harness.tracking.private_paths import as_typed
from sensorbench.harness.tracking.run_contents import LONGEST_DESCRIPTION

SUITE_FILE = "suite.yaml"
GENERATED = "generated"
"""A tag of runs and versions: whether their data was published as recorded, but seems made up."""
AGAIN = "results/again"
"""Receives the report of one job that is run again, so that its benchmark's stays where it is."""
_LONGEST_SCHEMA = 1_000_000
"""MLflow refuses much more."""
_LINE = 72
_COLUMN_TYPES = {"f": "double", "i": "long", "u": "long", "b": "boolean"}


@dataclass(frozen=True)
class Provenance:
    """A run's input, its description, and the files that the description names."""

    data: DatasetInput | None
    description: str
    files: dict[str, bytes] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)


def of_job(job: Job, plan: Plan, result: Result) -> Provenance:
    """Return the provenance of a job's run."""
    source = plan.sources.get(job.dataset.name)
    generated, source = is_generated(source or ""), source and as_typed(source)
    about = f"**Data:** {markdown_safe(_about(job.dataset, generated)[:1500])}"
    files = {}
    if job.training_only:
        paths = map(as_typed, plan.training_files)
        words = ["train", job.model.name, *paths, "--name", result.dataset]
        how = (
            f"To run it again, with any `--settings` that it had:\n\n{_command(words, job, result)}"
        )
    else:
        suite = yaml.safe_dump(_suite(job, result, source), sort_keys=False, allow_unicode=True)
        files = {SUITE_FILE: suite.encode()}
        how = _how_to_benchmark(job, plan, result, source)
    description = f"{about}\n\n{how}" if len(about + how) < LONGEST_DESCRIPTION - 2 else about
    tags = {GENERATED: str(generated).lower()}
    return Provenance(dataset_input(job.dataset, source), description, files, tags)


def dataset_input(dataset: Dataset, source: str | None) -> DatasetInput:
    """Return the dataset as MLflow lists it. MLflow's own digest would ignore later rows."""
    kinds = {
        name: dtype.kind
        for unit in dataset.units
        for name, dtype in unit.train[0].rows.dtypes.items()
    }
    columns = [
        {"type": _COLUMN_TYPES.get(kind, "string"), "name": name, "required": True}
        for name, kind in kinds.items()
    ]
    schema = json.dumps({"mlflow_colspec": columns})
    train, test = _rows(dataset)
    profile = {"num_rows": train + test, "training_rows": train, "test_rows": test}
    source = source and as_typed(source)
    origin = {"source": source, "credit": dataset.credit[:2000], "terms": dataset.terms[:2000]}
    entity = DatasetEntity(
        dataset.name,
        dataset.digest,
        "code",
        json.dumps({"tags": {"dataset": dataset.name} | origin}),
        schema if len(schema) <= _LONGEST_SCHEMA else None,
        json.dumps(profile),
    )
    return DatasetInput(entity, [InputTag("mlflow.data.context", "benchmark")])


def _rows(dataset: Dataset) -> tuple[int, int]:
    train = sum(len(each) for unit in dataset.units for each in unit.train)
    return train, sum(len(each) for unit in dataset.units for each in unit.test)


def _about(dataset: Dataset, generated: bool) -> str:
    train, test = _rows(dataset)
    mark = " (simulated)" if dataset.simulated else " (generated)" if generated else ""
    size = f"{len(dataset.channels):,} channels, {train:,} training and {test:,} test rows"
    return f"{dataset.name}{mark}, with {size}. {dataset.credit} {dataset.terms}"


def _how_to_benchmark(job: Job, plan: Plan, result: Result, source: str | None) -> str:
    model = job.model
    with_suite = f"To run it again, download `{SUITE_FILE}` from Artifacts"
    if source is None:
        call = f'benchmark(dataset, suite="{SUITE_FILE}", fresh=True, register=False)'
        return f"{with_suite}, and pass the same `Dataset`:\n\n{markdown_code([call])}"
    common = ["--no-register", "--out", AGAIN]
    if plan.data_dir != resolve_data_dir().absolute():
        common += ["--data-dir", as_typed(plan.data_dir, named=False)]
    if model.params.keys() - {"adapt"} or model.space or model.label != model.name:
        words = ["sensorbench", "benchmark", "--suite", SUITE_FILE, *common, "--fresh"]
        return f"{with_suite}:\n\n{_wrapped(words)}"
    words = ["benchmark", "--datasets", source, "--models", model.name, *common]
    return f"To run it again:\n\n{_command(words, job, result)}"


def _command(words: list[str], job: Job, result: Result) -> str:
    options = [
        word
        for name, value in _settings(job, result).items()
        for word in (f"--{name.replace('_', '-')}", str(value))[: 1 if value is True else 2]
    ]
    if "adapt" in job.model.params:
        options.append("--adapt" if job.model.params["adapt"] else "--no-adapt")
    return _wrapped(["sensorbench", *words, *options, "--fresh"])


def _wrapped(words: list[str]) -> str:
    """Return a command as short lines of code. A long one would widen MLflow's whole page."""
    lines = [words[0]]
    for word in map(shlex.quote, words[1:]):
        if len(lines[-1] + word) < _LINE:
            lines[-1] += f" {word}"
        else:
            lines[-1] += " \\"
            lines.append(f"  {word}")
    return markdown_code(lines)


def _settings(job: Job, result: Result) -> dict[str, Any]:
    """Return what a suite and the command line both set. A limit may have cut the trials short."""
    trials = len(result.trials) if result.cut_short else job.model.trials
    settings: dict[str, Any] = {"trials": trials, "seed": job.seed, "protocol": job.protocol}
    settings |= {"retrain": job.retrain, "unattended": job.unattended or None}
    asked: dict[str, Any] = {"false_alarms" if job.false_alarms else "false_alarm_rate": job.asked}
    given = settings | (asked if job.dataset.task == Task.DETECTION else {})
    return {name: value for name, value in given.items() if value is not None}


def _suite(job: Job, result: Result, source: str | None) -> Any:
    model = job.model
    space = {
        name: list(values.options) if isinstance(values, Choice) else asdict(values)
        for name, values in model.space.items()
    }
    entry = {"name": model.name, "label": model.label, "params": model.params, "space": space}
    suite = {"datasets": [source]} if source else {}
    content = suite | {"models": [entry]} | _settings(job, result)
    return json.loads(json.dumps(content, default=repr))  # plain values, whatever `params` holds
