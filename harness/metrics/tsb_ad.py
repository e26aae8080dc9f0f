"""The measures of the TSB-AD benchmark (Liu and Paparrizos, 2024), and its choice of buffer."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from sensorbench.harness.metrics import best_f1
from sensorbench.harness.metrics.curves import curve_areas
from sensorbench.harness.metrics.vus import volumes

# All of these are TSB-AD's.
FIRST_ROWS, FIRST_LAG, LAST_LAG = 20_000, 3, 400
SHORTEST_PERIOD, LONGEST_PERIOD, NO_PERIOD = 6, 303, 125


def tsb_ad_metrics(labels: ArrayLike, scores: ArrayLike, max_buffer: int) -> dict[str, float]:
    """Return TSB-AD's measures of one series, but for its point-adjusted F1.

    Parameters
    ----------
    labels : array-like of shape (time,)
        1 for anomalous rows, else 0. With only one kind of row, no measure is defined.
    scores : array-like of shape (time,)
        Higher is more anomalous.
    max_buffer : int
        The longest buffer of VUS-PR and VUS-ROC. TSB-AD takes `series_buffer`.

    Returns
    -------
    dict of str to float
        `vus_pr`, `vus_roc`, `auc_pr` and `auc_roc`; and `oracle_f1`, `oracle_event_f1`,
        `oracle_range_f1` and `oracle_affiliation_f1`, whose thresholds the labels choose.
        An undefined measure is left out.

    Examples
    --------
    >>> found = tsb_ad_metrics([0, 0, 1, 1, 0, 0], [0.1, 0.2, 0.9, 0.8, 0.3, 0.1], max_buffer=2)
    >>> found["vus_pr"], found["oracle_range_f1"]
    (1.0, 1.0)
    """
    anomalous, scores = np.asarray(labels) != 0, np.asarray(scores, np.float64)
    if anomalous.all() or not anomalous.any():
        return {}
    vus_pr, vus_roc = volumes(anomalous, scores, max_buffer)
    found = {
        "vus_pr": vus_pr,
        "vus_roc": vus_roc,
        **curve_areas(anomalous, scores),
        "oracle_f1": best_f1.oracle_f1(anomalous, scores),
        "oracle_event_f1": best_f1.oracle_event_f1(anomalous, scores),
        "oracle_range_f1": best_f1.oracle_range_f1(anomalous, scores),
        "oracle_affiliation_f1": best_f1.oracle_affiliation_f1(anomalous, scores),
    }
    return {name: value for name, value in found.items() if not np.isnan(value)}


def series_buffer(values: ArrayLike) -> int:
    """Return a series' own buffer: the lag of the highest peak in its autocorrelation.

    Where that lag is not from 6 to 303 rows, or there is no peak, the buffer is 125.

    Parameters
    ----------
    values : array-like of shape (time,)
        The series' first channel.

    Examples
    --------
    >>> series_buffer(np.sin(2 * np.pi * np.arange(2000) / 50))
    50
    """
    first = np.asarray(values, np.float64)[:FIRST_ROWS]
    size = scipy.fft.next_fast_len(2 * len(first) + 1, real=True)
    spectrum = np.fft.fft(first - first.mean(), size)
    by_lag = np.fft.ifft(spectrum * spectrum.conj()).real[: min(LAST_LAG + 1, len(first))]
    lags = np.arange(FIRST_LAG + 1, len(by_lag) - 1)
    peaks = lags[(by_lag[lags] > by_lag[lags - 1]) & (by_lag[lags] > by_lag[lags + 1])]
    period = int(peaks[by_lag[peaks].argmax()]) if len(peaks) else NO_PERIOD
    return period if SHORTEST_PERIOD <= period <= LONGEST_PERIOD else NO_PERIOD
