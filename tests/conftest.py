import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
os.environ.pop("MLFLOW_TRACKING_URI", None)
# Test processes already fill the cores.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["NUMBA_THREADING_LAYER"] = "workqueue"

# Taken out of the environment, so that only the tests that ask for real data see any.
DATA = os.environ.pop("SENSORBENCH_DATA", None) or os.environ.get("SENSORBENCH_TEST_DATA")
if DATA:
    DATA = os.environ["SENSORBENCH_TEST_DATA"] = str(Path(DATA).resolve())

gc.set_threshold(20_000)  # Collecting less often speeds up imports and compiling.

settings.register_profile("quick", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def data_dir():
    if not DATA:
        pytest.skip("needs the real datasets: set SENSORBENCH_DATA")
    return Path(DATA)
