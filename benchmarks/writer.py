"""What a job costs the parent, which alone writes to MLflow: `python -m benchmarks.writer`.

It writes to MLFLOW_TRACKING_URI, in the experiment `writer-timing`, or else to a temporary store.
"""

import tempfile
import time
from contextlib import chdir
from dataclasses import replace

from sensorbench.harness.evaluation.final_fit import finish
from sensorbench.harness.suites import Suite, make_plan
from sensorbench.harness.tracking.parent import parent_run
from sensorbench.harness.tracking.provenance import Provenance
from sensorbench.harness.tracking.results import write_result
from sensorbench.harness.tracking.spool import Spool
from sensorbench.harness.tracking.store import open_store
from sensorbench.harness.tuning.study import tune
from sensorbench.harness.workers.keys import job_keys

REPEATS = 50


def main() -> None:
    job = make_plan(Suite(datasets=["swat-sim"], models=["lof"]), None).jobs[0]
    job = replace(job, trials=tuple(tune(job)))
    outcome, keys = finish(job), job_keys(job, {})
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        store = open_store()
        spool = Spool(store)
        with parent_run(store, "writer-timing") as parent:
            began = time.perf_counter()
            for _ in range(REPEATS):
                for count in range(len(job.trials)):
                    spool.keep_trials(keys, job.trials[: count + 1])
                spool.keep_outcome(keys, outcome)
                write_result(store, parent, keys, outcome, Provenance(None, ""))
                spool.forget(keys)
            seconds = (time.perf_counter() - began) / REPEATS
            store.client.set_terminated(parent.info.run_id)
    size = sum(map(len, outcome.files.values())) / 1e6
    print(f"{seconds * 1000:.0f} ms for a job of {len(job.trials)} trials and {size:.1f} MB")


if __name__ == "__main__":
    main()
