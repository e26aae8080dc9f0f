"""Metrics for predicted labels."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from sensorbench.adapters.arrays import Ints


def confusion(truth: ArrayLike, predicted: ArrayLike) -> tuple[NDArray[Any], Ints]:
    """Return the classes that occur, and counts by (true class, predicted class)."""
    both = np.concatenate([np.asarray(truth, object), np.asarray(predicted, object)])
    codes, classes = pd.factorize(both, sort=True)
    true, guessed = codes.reshape(2, -1)
    counts = np.bincount(true * len(classes) + guessed, minlength=len(classes) ** 2)
    return np.asarray(classes), counts.reshape(len(classes), len(classes))


def accuracy(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Return the share of labels that are right.

    Parameters
    ----------
    truth, predicted : array-like of shape (n,)
        The true and the predicted labels, of any one type.

    Examples
    --------
    >>> accuracy(["walk", "walk", "sit", "sit"], ["walk", "sit", "sit", "sit"])
    0.75
    """
    return float(np.mean(np.asarray(truth, object) == np.asarray(predicted, object)))


def macro_f1(truth: ArrayLike, predicted: ArrayLike) -> float:
    """Return the mean F1 of the classes that are true or predicted at least once.

    Parameters
    ----------
    truth, predicted : array-like of shape (n,)
        The true and the predicted labels, of any one type.

    Examples
    --------
    >>> round(macro_f1(["walk", "walk", "sit", "sit"], ["walk", "sit", "sit", "sit"]), 3)
    0.733
    """
    _, counts = confusion(truth, predicted)
    totals = counts.sum(axis=0) + counts.sum(axis=1)
    return float(np.mean(2 * counts.diagonal()[totals > 0] / totals[totals > 0]))
