"""Comparing models over several datasets by their ranks, after Demšar (2006)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import friedmanchisquare, studentized_range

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
    statistic, p_value = friedmanchisquare(*ranks.T)
    quantile = studentized_range.ppf(1 - LEVEL, models, np.inf)
    difference = float(quantile * np.sqrt(models * (models + 1) / (12 * datasets)))
    means = np.sort(ranks.mean(axis=0))
    # Pairs are judged only once the models are shown to differ at all.
    ends = np.searchsorted(means, means + (difference if p_value < LEVEL else np.inf), "right") - 1
    cliques = tuple(
        (float(means[start]), float(means[end]))
        for start, end in enumerate(ends)
        if end > start and (start == 0 or end > ends[start - 1])
    )
    return RankTest(float(statistic), float(p_value), difference, cliques)
