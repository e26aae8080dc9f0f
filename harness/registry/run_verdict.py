"""The verdict on a stored run, outside its leaderboard."""

from contextlib import suppress

from sensorbench.adapters.catalog import BASELINES
from sensorbench.harness.errors import StoreError
from sensorbench.harness.metrics.verdict import Fitness, Measured, judge
from sensorbench.harness.tracking.formats import EVIDENCE_FILE
from sensorbench.harness.tracking.results import KIND, RESULT, Stored, read_result
from sensorbench.harness.tracking.store import Store, store_errors


def fitness_of(store: Store, entry: Stored) -> Fitness:
    """Judge a run beside the newest run that guesses on the same data with the same seed."""
    return judge(_measured(store, entry), _guessing(store, entry))


def _measured(store: Store, entry: Stored) -> Measured:
    evidence = None
    with suppress(StoreError), store_errors(store.uri):  # a run of `train` has none
        evidence = EVIDENCE_FILE.loads(store.read_file(entry.run, EVIDENCE_FILE.name))
    return Measured.of(entry.result, evidence)


def _guessing(store: Store, entry: Stored) -> Measured | None:
    result = entry.result
    condition = (
        f"tags.`{KIND}` = '{RESULT}' and attributes.status = 'FINISHED' "
        f"and params.model = '{BASELINES[result.task][0]}' "
        f"and params.dataset_digest = '{result.digest}' and params.seed = '{result.seed}'"
    )
    for run in store.search([entry.run.info.experiment_id], condition):
        with suppress(StoreError), store_errors(store.uri):  # its files may be lost
            return _measured(store, read_result(store, run))
    return None
