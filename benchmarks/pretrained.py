"""Measure `chronos` beside `auto`: mean VUS-PR over units, and processor time.

SENSORBENCH_DATA=... python -m benchmarks.pretrained DATASET MODELS [EVERY]

MODELS are names with commas between them, each with an optional `@stride`. With EVERY, only one
unit in so many is used.
"""

import sys
import time
from dataclasses import replace

from benchmarks.quality.common import fit_units, make_job
from sensorbench.datasets import load
from sensorbench.harness.evaluation.scoring import evaluate


def main(name: str, models: str, every: str = "1") -> None:
    dataset = load(name)
    dataset = replace(dataset, units=dataset.units[:: int(every)])
    rows = sum(len(each) for unit in dataset.units for each in unit.test)
    print(f"{dataset.name}: {len(dataset.units)} units, {rows:,} test rows")
    for model in models.split(","):
        model_name, _, stride = model.partition("@")
        params = {"stride": int(stride), "window": 64 + int(stride)} if stride else {}
        job = make_job(dataset, model_name, 0)
        # Imports, compiling and reading the weights are left out of the times.
        unit = dataset.units[0]
        few = unit.train[0].cut(0, 84)
        warm = replace(dataset, units=(replace(unit, train=(few,)),))
        fit_units(replace(job, dataset=warm), params, False)[0].decision_function(few.rows[:8])
        began = time.process_time()
        fitted = fit_units(job, params, calibrate=False)
        fitted_at = time.process_time()
        area = evaluate(fitted, dataset, calibrated=False).metrics["vus_pr"]
        per_row = (time.process_time() - fitted_at) / rows
        print(
            f"{model}: VUS-PR {area:.3f}, fitting {fitted_at - began:.1f} s, "
            f"scoring {1000 * per_row:.3f} ms a row",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
