"""A benchmark from end to end: options, plan, jobs, leaderboard, registry."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union, Unpack

import pandas as pd

from sensorbench.datasets import Dataset
from sensorbench.datasets.own.frames import read_frames
from sensorbench.harness.errors import KEPT, UsageError
from sensorbench.harness.progress import Progress
from sensorbench.harness.suites import Suite, make_plan, read_suite
from sensorbench.harness.suites.schema import SuiteOptions
from sensorbench.harness.tracking.private_paths import as_given, locate
from sensorbench.harness.workers.model_objects import as_entries
from sensorbench.harness.workers.pool import local_supervisors

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from sensorbench.harness.report.leaderboard import Leaderboard
    from sensorbench.harness.tracking.repeat import Original

DatasetsGiven = str | Path | Dataset | pd.DataFrame | Mapping[str, Any]
ModelsGiven = Union[str, Mapping[str, Any], Callable[..., object], "BaseEstimator"]
NOT_REGISTERED = (
    "Nothing is registered under a published protocol, as it scores the training rows too."
)


def benchmark(
    datasets: DatasetsGiven | Sequence[DatasetsGiven] | None = None,
    models: ModelsGiven | Sequence[ModelsGiven] | None = None,
    *,
    suite: str | Path | None = None,
    repeat: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    data_dir: str | Path | None = None,
    out: str | Path | None = None,
    experiment: str | None = None,
    name: str = "",
    register: bool = True,
    progress: Progress | None = None,
    **suite_options: Unpack[SuiteOptions],
) -> "Leaderboard":
    """Tune every model on every dataset, record it in MLflow, and register each dataset's best.

    The store is `MLFLOW_TRACKING_URI`, else `mlflow.db` in the current folder. What it holds from
    earlier calls is reused. A parameter that is None takes the suite's value.

    Parameters
    ----------
    datasets : str, Path, Dataset, DataFrames, or a list of them
        Known names, `uea:<Name>`, files, folders, or loaded datasets. A string may list several,
        with commas between them. DataFrames are read as files would be: give one, `(train, test)`,
        or a dict with `train`, `test` and other keys of `dataset.yaml`.
    models : str, or a list of str, dict, classes, instances and functions
        Names, your own models, or entries as in a suite file, whose `name` may be such a model.
        Instances and functions are not tuned. The task's baselines are always added.
    suite : str or Path, default="default"
        A built-in suite's name, or a YAML file.
    trials : int, default=20, or 4 for a network
        The length of each study. 0 runs the models' defaults.
    seed : int, default=0
        Of tuning and of the models.
    seeds : list of int, optional
        In place of `seed`: run every job with each. The leaderboard has means and deviations,
        and the model that is registered is the lowest seed's.
    protocol : {"tsb-ad"}, optional
        Measure as that benchmark does, so that its published figures can be compared. It scores
        the training rows too, so nothing is registered.
    published : str or Path, optional
        A table of other methods' figures, with a row per series and a column per method.
    repeat : str, optional
        The run id of a benchmark to run again from its record, with its models' code as it was.
    false_alarm_rate : float, optional
        The share of normal rows that may raise an alarm.
    false_alarms : str, optional
        A budget of false calls in place of the rate, such as "1/week" or "1/2000 rows".
    adapt : bool, default=True
        Whether an alarm stays on while its fault stands. If false, it is a plain threshold.
    retrain : str or int, optional
        Replay the test rows as a watch would that retrains this often: "30d", or a number of rows.
        Past labels stand for an operator, who marks faults and accepts false incidents that last.
    unattended : bool, default=False
        Replay with no operator.
    time_limit : float, default=14400
        Seconds for each job.
    memory_limit : int or str, default=three quarters of the machine's
        Bytes for each job, or a size such as "4GB".
    jobs : int, default=one per core
        How many jobs run at once.
    scheduler : str, optional
        The address of a Dask cluster to run the jobs on.
    fresh : bool, default=False
        Reuse no earlier result or trial.
    data_dir : str or Path, default=`SENSORBENCH_DATA`, else "data"
        Where the known datasets' files are.
    out : str or Path, optional
        A folder for the report. The parent run always gets its page and tables; only this folder
        gets `charts/` and `incidents.html`, which holds readings.
    experiment : str, default="sensorbench"
        The MLflow experiment.
    name : str, default=""
        Goes before the dataset's name in each registered model's.
    register : bool, default=True
        Whether to register each dataset's best model.
    progress : Progress, optional
        Is told of each job, trial and registration.

    Returns
    -------
    Leaderboard
        A job that fails is one of its rows, not an exception.

    Examples
    --------
    >>> board = benchmark("kairos-sim", "pca-median", trials=0)
    >>> sorted(board.to_frame().model)
    ['pca-median', 'random', 'z-score']
    """
    if jobs is not None and jobs < 1:
        raise UsageError(f"--jobs {jobs}: give 1 or more, or leave it out to use every core.")
    if scheduler and not find_spec("distributed"):
        raise UsageError(
            '--scheduler needs the dask extra: in the checkout, pip install ".[dask]".'
        )
    progress = progress or Progress()
    names, loaded = _split(read_frames(datasets))
    options: dict[str, Any] = {"datasets": names, "models": as_entries(models), **suite_options}
    options["unattended"] = options.get("unattended") or None
    if not isinstance(options.get("seeds"), str | int | None):
        options["seeds"] = list(options["seeds"])
    given = {"suite": suite, **options, "data_dir": data_dir, "experiment": experiment}
    given |= {"name": name or None, "register": None if register else False, "repeat": repeat}
    suite, data_dir = suite and as_given(suite), data_dir and as_given(data_dir)
    if published := options.get("published"):
        options["published"] = as_given(published)
    with ExitStack() as stack:
        original = None if repeat is None else _original(repeat, stack, progress)
        if original:
            settings = original.suite({"suite": suite, **options}, datasets is not None)
            data_dir, fresh = data_dir or locate(original.record.data_dir), True
            name, register = name or original.request.name, register and original.request.register
        else:
            settings = read_suite(suite) if suite else Suite()
        settings = settings.overridden(**options)
        if loaded and not names:  # they replace the suite's datasets, as names would
            settings = settings.model_copy(update={"datasets": None})
        plan = make_plan(_located(settings), data_dir, loaded)
        if original:
            original.require_same_data(plan)
            plan = replace(plan, published=plan.published or original.record.published)
        folder = _make_folder(out)

        most = 0 if scheduler else sum(len(job.dataset.units) for job in plan.jobs)
        supervisors = stack.enter_context(local_supervisors(jobs, most))
        # Importing MLflow takes as long as starting the workers, so the two go side by side.
        from sensorbench.harness.registry.access import require_may_register
        from sensorbench.harness.registry.registration import register_winners
        from sensorbench.harness.report.leaderboard import Leaderboard
        from sensorbench.harness.report.publication import publish
        from sensorbench.harness.report.regression_check import log_trends
        from sensorbench.harness.report.stored_leaderboards import read_evidence
        from sensorbench.harness.runner import JobRunner
        from sensorbench.harness.tracking.benchmarks import BenchmarkRecord, write_record
        from sensorbench.harness.tracking.parent import parent_run
        from sensorbench.harness.tracking.repeat import command_line, request_of
        from sensorbench.harness.tracking.store import open_store, store_errors

        store = open_store()
        with store_errors(store.uri, KEPT), parent_run(store, experiment) as parent:
            if register and not settings.protocol:
                require_may_register(store, [name + each.name for each in plan.datasets])
            runner = JobRunner(plan, store, parent, progress)
            entries = runner.run(supervisors, scheduler, fresh)
            run_id, request = parent.info.run_id, request_of(settings, plan, name, register)
            run_ids = [entry.run_id for entry in entries]
            command = command_line(given, run_id, in_memory=bool(loaded))
            record = BenchmarkRecord.of(plan, run_ids, command, request)
            write_record(store, parent, record)
            board = Leaderboard(run_id, record, entries, (), read_evidence(store, entries), store)
            if original:
                progress.note(original.compared_with(entries))
            if register and settings.protocol:
                progress.note(NOT_REGISTERED)
            elif register:
                for line in register_winners(store, board, name):
                    progress.note(line)
            for line in publish(store, parent, board, folder, plan.datasets):
                progress.note(line)
            log_trends(store, parent, board)
            store.client.set_terminated(run_id, "FINISHED" if board.ok else "FAILED")
    return board


def _original(run_id: str, stack: ExitStack, progress: Progress) -> "Original":
    """Find the benchmark to repeat. Until the stack closes, its models have their code of then."""
    from sensorbench.harness.packaging.recorded_code import changed_code, importing
    from sensorbench.harness.tracking.repeat import Original
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        original = Original.find(store, run_id)
        if code := changed_code(store, original.runs):
            stack.enter_context(importing(code))
            progress.note(f"Taken from the record, as they were then: {', '.join(code)}.")
    return original


def _located(suite: Suite) -> Suite:
    """Return the suite with paths for those of its datasets that a run or a record has named."""
    if not suite.datasets:
        return suite
    entries = [entry.model_copy(update={"name": as_given(entry.name)}) for entry in suite.datasets]
    return suite.model_copy(update={"datasets": entries})


def _split(datasets: Any) -> tuple[Any, list[Dataset]]:
    """Return the datasets that are still to be loaded, and those that already are."""
    if datasets is None or isinstance(datasets, str):
        return datasets, []
    given = [datasets] if isinstance(datasets, Path | Dataset) else list(datasets)
    loaded = [dataset for dataset in given if isinstance(dataset, Dataset)]
    names = [str(dataset) for dataset in given if not isinstance(dataset, Dataset)]
    return None if loaded and not names else names, loaded


def _make_folder(out: str | Path | None) -> Path | None:
    if out is None:
        return None
    folder = Path(out).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"--out {folder}: {error.strerror}. Name a folder.") from None
    return folder
