"""Time the report on the default suite and on 2,000 results, and a job's evidence.

    python -m benchmarks.report

The default suite runs with `--trials 0`. The large store is filled with copies of real results on
simulated data, under many names.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import chdir
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from sensorbench.datasets import load
from sensorbench.datasets.known.sources import resolve_data_dir
from sensorbench.harness import benchmark
from sensorbench.harness.evaluation.diagnostics import gather
from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.evaluation.scoring import evaluate
from sensorbench.harness.records import Job, JobLimits, ModelSpec, Outcome
from sensorbench.harness.report.contests import contests
from sensorbench.harness.report.incidents import INCIDENTS, incidents_page
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.report.publication import PAGE, publish, report_files
from sensorbench.harness.report.stored_leaderboards import read_evidence
from sensorbench.harness.tracking.benchmarks import BenchmarkRecord, DatasetRecord, write_record
from sensorbench.harness.tracking.parent import parent_run
from sensorbench.harness.tracking.provenance import Provenance
from sensorbench.harness.tracking.results import write_result
from sensorbench.harness.tracking.store import open_store
from sensorbench.harness.tuning.models import build, fit
from sensorbench.harness.tuning.study import tune
from sensorbench.harness.workers.keys import JobKeys

DATASETS = ("pepper-sim", "swat-sim", "boat-sim", "kairos-sim", "smarthome-sim")
MODELS = ("pca-median", "pca-quantile", "gmm", "z-score", "random")


def make_job(dataset: str, model: str) -> Job:
    return Job(load(dataset), ModelSpec(model, model), 0, 0.01, JobLimits(3600, 2**34))


def time_default_suite() -> None:
    """Run the suite in the current folder, and then write each of its pages again."""
    board = benchmark(trials=0, register=False)
    datasets, store = [load(each.source or "") for each in board.record.datasets], open_store()
    print(f"The default suite, {len(board.entries)} results:")
    for name, write in (
        (PAGE, lambda: report_files(store, board)[PAGE]),
        (INCIDENTS, lambda: incidents_page(store, contests(board), datasets).encode()),
    ):
        wall, cpu = time.perf_counter(), time.process_time()
        size = len(write())
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"  {name}: {size / 1e6:.2f} MB in {wall:.1f} s, {cpu:.1f} s of CPU", flush=True)


def time_report(samples: list[list[Outcome]], datasets: int, models: int) -> None:
    """Fill a store in the current folder, publish as a benchmark does, and run the command."""
    store, entries, records = open_store(), [], []
    with parent_run(store, None) as parent:
        for number, outcomes in zip(range(datasets), cycle(samples)):
            name = f"{number}-{outcomes[0].result.dataset}"
            records.append(DatasetRecord(name, outcomes[0].result.digest, None, "", ()))
            for place, outcome in zip(range(models), cycle(outcomes)):
                result = replace(outcome.result, dataset=name, model=f"model-{place}")
                copy = Outcome(result, evidence=outcome.evidence)
                entries.append(
                    write_result(store, parent, JobKeys("", ""), copy, Provenance(None, ""))
                )
        record = BenchmarkRecord(tuple(each.run_id for each in entries), tuple(records), "", "")
        write_record(store, parent, record)
        wall, cpu = time.perf_counter(), time.process_time()
        evidence = read_evidence(store, entries)
        board = Leaderboard(parent.info.run_id, record, tuple(entries), evidence=evidence)
        publish(store, parent, board, Path())
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        store.client.set_terminated(parent.info.run_id)
    print(f"{len(entries):,} results: {Path(PAGE).stat().st_size / 1e6:.1f} MB")
    print(f"  at the end of a benchmark {wall:6.1f} s, {cpu:.1f} s of CPU")

    wall, cpu = time.perf_counter(), children_cpu()
    command = [Path(sys.executable).with_name("sensorbench"), "report"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    wall, cpu = time.perf_counter() - wall, children_cpu() - cpu
    print(f"  sensorbench report        {wall:6.1f} s, {cpu:.1f} s of CPU", flush=True)


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_evidence(job: Job) -> None:
    """Set the evidence beside its job, tuned as by default."""
    began = time.process_time()
    job = replace(job, trials=tuple(tune(job)))
    params = finish(job).result.params
    whole = time.process_time() - began
    fitted = [fit(build(job, params), unit.train) for unit in job.dataset.units]
    evaluation = evaluate(fitted, job.dataset)
    began = time.process_time()
    gather(job.dataset, evaluation)
    part = time.process_time() - began
    print(f"{job.name}: evidence {part:.3f} s of {whole:.1f} s of CPU, {part / whole:.1%}")


def main() -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR"] = "false"
    samples = [[finish(make_job(dataset, model)) for model in MODELS] for dataset in DATASETS]
    for dataset, model in (
        ("swat-sim", "pca-median"),
        ("swat-sim", "lof"),
        ("swat-full-sim", "pca-median"),
    ):
        time_evidence(make_job(dataset, model))
    os.environ["SENSORBENCH_DATA"] = str(resolve_data_dir().absolute())
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        time_default_suite()
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        time_report(samples, datasets=100, models=20)


if __name__ == "__main__":
    main()
