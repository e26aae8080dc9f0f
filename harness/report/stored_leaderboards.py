"""Reading leaderboards back from the store."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mlflow.entities import Run

from sensorbench.harness.errors import UsageError
from sensorbench.harness.evidence import Evidence
from sensorbench.harness.records import Result
from sensorbench.harness.report import formats
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.benchmarks import DatasetRecord, read_record
from sensorbench.harness.tracking.formats import EVIDENCE_FILE
from sensorbench.harness.tracking.results import Stored, read_result, result_runs
from sensorbench.harness.tracking.store import Store


class ResultsDeleted(UsageError):
    """The store holds none of the benchmarks' results any more."""


def read_leaderboard(store: Store, parents: Sequence[Run]) -> Leaderboard:
    """Join complete benchmarks, given newest first: each model's newest result on the same data.

    Earlier results with other seeds stay beside it, if they differ from it in nothing else.
    Datasets that share a name and differ in content stay apart, with their digests in their names.
    """
    records = [read_record(store, parent) for parent in parents]
    experiments = list({parent.info.experiment_id for parent in parents})
    runs = {run.info.run_id: run for run in result_runs(store, experiments)}
    listed = dict.fromkeys(run_id for record in records for run_id in record.run_ids)
    newest: dict[tuple[str, ...], dict[str, Run]] = {}
    for run in filter(None, map(runs.get, listed)):
        key = tuple(run.data.params[name] for name in ("dataset", "dataset_digest", "model"))
        newest.setdefault(key, {}).setdefault(run.data.params["seed"], run)
    if not newest:
        raise ResultsDeleted("The benchmark's runs were deleted. Restore them, or run it again.")

    datasets: dict[tuple[str, str], DatasetRecord] = {}
    for dataset in (dataset for record in records for dataset in record.datasets):
        datasets.setdefault((dataset.name, dataset.digest), dataset)
    versions = Counter(name for name, _ in datasets)
    for (name, digest), dataset in datasets.items():
        if versions[name] > 1:
            datasets[name, digest] = replace(dataset, name=f"{name} ({digest[:8]})")
    entries, unlike = [], 0
    for by_seed in newest.values():
        seeds = [read_result(store, run) for run in by_seed.values()]
        alike = [each for each in seeds if _setup(each.result) == _setup(seeds[0].result)]
        name = datasets[alike[0].result.dataset, alike[0].result.digest].name
        entries += [Stored(each.run, replace(each.result, dataset=name)) for each in alike]
        unlike += len(seeds) - len(alike)

    notes = []
    if len(parents) > 1:
        notes.append(
            f"From {len(parents)} benchmarks: each model's newest result on the same data, "
            "for each seed."
        )
    if unlike:
        notes.append(
            f"Left out: {formats.counted(unlike, 'earlier result')} of other seeds, made with "
            "other settings or code."
        )
    if deleted := len(listed.keys() - runs.keys()):
        notes.append(f"Left out: {formats.counted(deleted, 'result')} deleted from the store.")
    record = replace(
        records[0],
        run_ids=tuple(entry.run_id for entry in entries),
        datasets=tuple(datasets.values()),
        command="\n".join(dict.fromkeys(record.command for record in reversed(records))),
        published=next((record.published for record in records if record.published), None),
    )
    evidence = read_evidence(store, entries)
    return Leaderboard(
        parents[0].info.run_id, record, tuple(entries), tuple(notes), evidence, store
    )


def _setup(result: Result) -> object:
    """Return what runs must share to be averaged. Early releases stored no hash of it."""
    fixed = None if result.trials else result.params
    return result.setup or (result.model_name, result.asked, len(result.trials), fixed)


def read_evidence(store: Store, entries: Sequence[Stored]) -> dict[str, Evidence]:
    """Return the evidence of the jobs that ended well, by run id."""
    return {
        entry.run_id: EVIDENCE_FILE.loads(store.read_file(entry.run, EVIDENCE_FILE.name))
        for entry in entries
        if entry.result.status == "ok"
    }
