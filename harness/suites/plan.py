"""From a suite to its jobs. Every mistake that can be seen in advance is raised here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.catalog import BASELINES, create, tasks_of
from sensorbench.datasets import Dataset, load, real_or_simulated
from sensorbench.datasets.errors import AbsentDataset
from sensorbench.datasets.known.sources import resolve_data_dir
from sensorbench.datasets.limits import within_memory
from sensorbench.datasets.records import Task
from sensorbench.harness.errors import UsageError
from sensorbench.harness.records import Job, JobLimits, ModelSpec
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.suites.protocols import in_tsb_ad_layout, whole_series
from sensorbench.harness.suites.published import PublishedFigures, read_published
from sensorbench.harness.suites.schema import ModelEntry, Suite, anchored, read_suite
from sensorbench.harness.workers.memory import job_memory


@dataclass(frozen=True)
class Plan:
    """The jobs of a benchmark."""

    datasets: tuple[Dataset, ...]
    jobs: tuple[Job, ...]
    sources: dict[str, str]
    """The name or absolute path that loads each dataset again, by the dataset's name."""
    data_dir: Path
    notes: tuple[str, ...]
    """What was left out, and why."""
    training_files: tuple[Path, ...] = ()
    """What `train` was given."""
    published: PublishedFigures | None = None
    off_protocol: tuple[str, ...] = ()
    """The datasets in TSB-AD's layout that are not measured by its protocol."""


def make_plan(suite: Suite, data_dir: str | Path | None, loaded: Sequence[Dataset] = ()) -> Plan:
    """Pair each dataset with the models that serve its task, and with the task's baselines.

    Parameters
    ----------
    suite : Suite
        What to run. Its datasets are loaded here.
    data_dir : str, Path or None
        Where the known datasets' files are. None is `SENSORBENCH_DATA`, else "data".
    loaded : list of Dataset
        Further datasets, which are in memory already.

    Examples
    --------
    >>> [job.name for job in make_plan(Suite(datasets="kairos-sim", models="lof"), None).jobs]
    ['lof / kairos-sim', 'random / kairos-sim', 'z-score / kairos-sim']
    """
    default = read_suite("default")
    specs = [_spec(entry, suite) for entry in suite.models or default.models or ()]
    tasks = {spec.label: tasks_of(spec.name) for spec in specs}
    _refuse_twins([spec.label for spec in specs], "models", "Give each a `label` in a suite file.")

    datasets, sources, notes = list(loaded), {}, []
    for entry in suite.datasets or (() if loaded else default.datasets or ()):
        try:
            read = real_or_simulated if entry.if_missing == "simulate" else load
            with within_memory(job_memory(suite.memory_limit)):
                dataset = read(entry.name, data_dir)
        except AbsentDataset as error:
            if entry.if_missing != "skip":
                raise
            notes.append(f"Left out: {error}")
            continue
        if suite.datasets or any(dataset.task in served for served in tasks.values()):
            datasets.append(dataset)
            sources[dataset.name] = (
                dataset.name if dataset.simulated else anchored(entry.name, Path())
            )
    _refuse_twins(
        [dataset.name for dataset in datasets], "datasets", "Set `name` in a dataset.yaml."
    )
    for dataset in datasets:
        names = [unit.name for unit in dataset.units]
        _refuse_twins(names, f"series or machines of {dataset.name}", "Rename it.")
    if not datasets:
        raise UsageError(
            " ".join(["No dataset is left to run on. Name one with --datasets.", *notes])
        )
    for spec in specs if suite.models else ():
        if not any(dataset.task in tasks[spec.label] for dataset in datasets):
            raise UsageError(
                f"Model {spec.label!r} is for {' and '.join(tasks[spec.label])}, and none of "
                "the datasets is. See `sensorbench models list`."
            )

    _require_replayable(suite, datasets)
    if suite.protocol:
        datasets = list(map(whole_series, datasets))
    off_protocol = tuple(each.name for each in datasets if in_tsb_ad_layout(each))
    published = read_published(suite.published) if suite.published else None
    if published:
        units = {each.name: [unit.name for unit in each.units] for each in datasets}
        published.require_comparable(units, off_protocol)

    jobs, seeds = [], suite.seeds or [suite.seed]
    for dataset in datasets:
        serving = [spec for spec in specs if dataset.task in tasks[spec.label]]
        for spec in serving:
            if spec.params or spec.space:
                create(dataset.task, spec.name, **dict.fromkeys(spec.space) | spec.params)
        baselines = [_spec(ModelEntry(name=name), suite) for name in BASELINES[dataset.task]]
        serving += [spec for spec in baselines if spec.label not in tasks]
        for spec in serving:
            job = replace(_job(dataset, spec, suite), protocol=suite.protocol)
            if dataset.task == Task.DETECTION:
                job = replace(job, retrain=suite.retrain, unattended=bool(suite.unattended))
            jobs += [replace(job, seed=seed, one_of_seeds=len(seeds) > 1) for seed in seeds]
    folder = resolve_data_dir(data_dir).absolute()
    return Plan(
        tuple(datasets), tuple(jobs), sources, folder, tuple(notes), (), published, off_protocol
    )


def training_plan(suite: Suite, model: str, dataset: Dataset, files: Sequence[Path]) -> Plan:
    """Return the plan of one job, which tunes and fits the model and measures nothing."""
    job = replace(_job(dataset, _spec(ModelEntry(name=model), suite), suite), training_only=True)
    return Plan(
        (dataset,), (job,), {}, Path.cwd(), (), tuple(Path(each).absolute() for each in files)
    )


def _job(dataset: Dataset, spec: ModelSpec, suite: Suite) -> Job:
    params = dict(spec.params)
    budget = params.pop("false_alarms", suite.false_alarms)
    if "false_alarm_rate" in params or dataset.task != Task.DETECTION:
        budget = None
    rate = params.pop("false_alarm_rate", suite.false_alarm_rate)
    if budget and Budget.parse(budget).is_time:
        _require_times(dataset, budget)
    if dataset.task == Task.DETECTION and suite.adapt is not None and "adapt" not in spec.space:
        params.setdefault("adapt", suite.adapt)
    limits = JobLimits(suite.time_limit, job_memory(suite.memory_limit))
    return Job(dataset, replace(spec, params=params), suite.seed, rate, limits, false_alarms=budget)


def _require_replayable(suite: Suite, datasets: list[Dataset]) -> None:
    if not suite.retrain:
        if suite.unattended:
            raise UsageError("--unattended is a way to replay. Add --retrain, such as 30d.")
        return
    if suite.protocol:
        raise UsageError("A published protocol has no retraining. Drop --retrain or --protocol.")
    if not (watched := [each for each in datasets if each.task == Task.DETECTION]):
        raise UsageError("--retrain is for detection, and none of the datasets is.")
    for dataset in watched if Schedule.parse(suite.retrain).is_time else ():
        if any(each.times is None for unit in dataset.units for each in (*unit.train, *unit.test)):
            raise UsageError(
                f"--retrain {suite.retrain} needs the times of the rows, and {dataset.name} has "
                "none. Add a time column, or give a number of rows: --retrain 5000."
            )


def _require_times(dataset: Dataset, budget: str) -> None:
    if any(all(each.times is None for each in unit.train) for unit in dataset.units):
        raise UsageError(
            f"--false-alarms {budget} needs the times of the training rows, and {dataset.name} has "
            "none. Add a time column, or give the budget per rows: '1/2000 rows'."
        )


def _spec(entry: ModelEntry, suite: Suite) -> ModelSpec:
    name = entry.name if ":" in entry.name else entry.name.lower()
    space = {parameter: values.dimension() for parameter, values in entry.space.items()}
    trials = suite.trials if entry.trials is None else entry.trials
    return ModelSpec(name, entry.label or name, entry.params, space, trials)


def _refuse_twins(names: list[str], kind: str, remedy: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise UsageError(f"Two {kind} are named {name!r}. Drop one. Or: {remedy}")
