import subprocess
import sys

import pytest

START = """
import sys
from sensorbench.harness.deferring import defer_scipy_stats
defer_scipy_stats()
import sensorbench.harness.workers.worker, sensorbench.harness.registry.registering
assert "scipy.stats.distributions" not in sys.modules
"""


@pytest.mark.parametrize(
    "use",
    [
        "from scipy.stats import norm",
        "from scipy.stats.distributions import norm",
        "import scipy.stats; norm = scipy.stats.norm",
        "from scipy import stats; import sklearn.metrics; norm = stats.norm",
    ],
)
def test_scipy_stats_waits_until_it_is_used_and_then_works(use):
    program = f"{START}{use}\nassert norm.cdf(0) == 0.5"
    subprocess.run([sys.executable, "-c", program], check=True)
