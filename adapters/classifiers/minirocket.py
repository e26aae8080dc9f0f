"""MiniRocket: ROCKET with 84 fixed kernels, and thresholds learnt from the data."""

from sensorbench.adapters.classifiers.rocket import RocketClassifier
from sensorbench.adapters.kernels.rocket.convolution import Kernels
from sensorbench.adapters.kernels.rocket.random_kernels import draw_minirocket
from sensorbench.adapters.kernels.series import PackedCases


class MiniRocketClassifier(RocketClassifier):
    """ROCKET with 84 fixed kernels at several dilations, and thresholds learnt from the data.

    Parameters
    ----------
    n_kernels
        The number of features, rounded down to a multiple of 84.
    """

    def draw_kernels(self, series: PackedCases, steps: int) -> Kernels:
        return draw_minirocket(self.n_kernels, steps, series, self.random_state)
