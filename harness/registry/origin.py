"""Finding the data that a version was benchmarked on."""

from mlflow.entities.model_registry import ModelVersion

from sensorbench.harness.registry.lookup import find_run, versions_of
from sensorbench.harness.tracking.benchmarks import read_record
from sensorbench.harness.tracking.private_paths import locate
from sensorbench.harness.tracking.results import BENCHMARK
from sensorbench.harness.tracking.store import Store

SOURCE, DATA_DIR = "sensorbench.source", "sensorbench.data_dir"
"""The tags of a version that say where its data was, since its benchmark may be deleted."""


def origin_tags(store: Store, name: str, benchmark: str, dataset: str) -> dict[str, str]:
    """Return the tags of a version of `name` that comes from this benchmark of the dataset."""
    if run := find_run(store, benchmark):
        record = read_record(store, run)
        source = {each.name: each.source for each in record.datasets}.get(dataset)
        return {SOURCE: source or "", DATA_DIR: record.data_dir, BENCHMARK: benchmark}
    siblings = (version.tags for version in versions_of(store, name).values())
    alike = {BENCHMARK: benchmark, "dataset": dataset}.items()
    tags = next((tags for tags in siblings if alike <= tags.items()), {})
    return {key: tags.get(key, "") for key in (SOURCE, DATA_DIR)} | {BENCHMARK: benchmark}


def benchmarked_source(store: Store, version: ModelVersion) -> tuple[str | None, str]:
    """Return what loads the version's dataset again, and the data folder of its benchmark."""
    tags = origin_tags(store, version.name, version.tags[BENCHMARK], version.tags["dataset"])
    return locate(tags[SOURCE]) or None, locate(tags[DATA_DIR]) or ""
