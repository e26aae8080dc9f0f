"""Comparing models over several datasets by their ranks, after Demšar (2006).

`scipy.stats` has both tests, and is their oracle. Importing it would add half a second to a report.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr

from sensorbench.adapters.arrays import Floats

LEVEL = 0.05
MIN_DATASETS, MIN_MODELS = 5, 3


@dataclass(frozen=True)
class RankTest:
    """Friedman's test that the models differ at all, and Nemenyi's of which ones do."""

    statistic: float
    p_value: float
    critical_difference: float
    """Mean ranks that lie further apart than this differ."""
    cliques: tuple[tuple[float, float], ...]
    """The lowest and highest mean rank of each largest set that cannot be told apart."""


def rank_models(qualities: Floats) -> Floats:
    """Rank (dataset, model) qualities within each dataset, 1 best. NaN, a failure, ranks last."""
    table = pd.DataFrame(qualities.round(12))
    return table.rank(axis=1, ascending=False, na_option="bottom").to_numpy()


def compare_ranks(ranks: Floats) -> RankTest | None:
    """Test (dataset, model) ranks, if there are enough of them and they are not all tied."""
    datasets, models = ranks.shape
    if datasets < MIN_DATASETS or models < MIN_MODELS or not np.ptp(ranks):
        return None
    statistic = _friedman(ranks)
    p_value = chdtrc(models - 1, statistic)
    quantile = _range_quantile(models, 1 - LEVEL)
    difference = float(quantile * np.sqrt(models * (models + 1) / (12 * datasets)))
    means = np.sort(ranks.mean(axis=0))
    # Pairs are judged only once the models are shown to differ at all.
    ends = np.searchsorted(means, means + (difference if p_value < LEVEL else np.inf), "right") - 1
    cliques = tuple(
        (float(means[start]), float(means[end]))
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    )
    return RankTest(statistic, float(p_value), difference, cliques)


def _friedman(ranks: Floats) -> float:
    """Return Friedman's statistic, in Conover's form, which allows for ties."""
    centred = ranks - ranks.mean()
    between, total = np.square(centred.sum(axis=0)).sum(), np.square(centred).sum()
    return float((ranks.shape[1] - 1) * between / total)


def _range_quantile(count: int, chance: float) -> float:
    """Return what the range of `count` standard normal numbers stays below with this chance."""
    highest, step = np.linspace(-9, 9, 721, retstep=True)
    weights = count * np.exp(-(highest**2) / 2) / np.sqrt(2 * np.pi) * step
    low, high = 0.0, 20.0
    while high - low > 1e-12:
        middle = (low + high) / 2
        within = weights @ (ndtr(highest) - ndtr(highest - middle)) ** (count - 1)
        low, high = (middle, high) if within < chance else (low, middle)
    return high
