"""Nearest neighbours on packed bits: a model small enough for a microcontroller."""

import json
import math
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from sensorbench.adapters.arrays import Cases, Floats, Ints
from sensorbench.adapters.classifiers.base import Classifier
from sensorbench.adapters.kernels.compiling import across_cores, kernel
from sensorbench.adapters.reduction.attributes import VIEWS, Attributes
from sensorbench.adapters.space import Choice, Space


class HamNn(Classifier):
    """Votes among the training cases at the smallest Hamming distance, widening it on a tie.

    An attribute takes one bit for each cut between its bins, set where it lies above the cut. So
    the Hamming distance counts how many bins apart two cases are.

    Parameters
    ----------
    n_attributes
        How many attributes to keep: those that tell most about the class.
    n_bins
        How many bins each attribute is cut into.
    attributes
        What describes a case: its "values" step by step, their "statistics", or "both".
    """

    holds_training_rows: ClassVar[bool] = True

    n_attributes: int = 64
    n_bins: int = 4
    attributes: str = "both"

    def search_space(self) -> Space:
        return {
            "n_attributes": Choice(8, 16, 32, 64, 128),
            "n_bins": Choice(2, 3, 4, 6),
            "attributes": Choice(*VIEWS),
        }

    def fit_cases(self, cases: Cases, classes: Ints) -> None:
        self.require_count("n_attributes", "n_bins")
        self.require_one_of("attributes", *VIEWS)
        self.attributes_ = Attributes.fit(cases, self.attributes)
        vectors = self.attributes_(cases)
        cuts = _cuts(vectors, self.n_bins)
        best = np.argsort(_entropy_left(vectors, cuts, classes), kind="stable")[: self.n_attributes]
        self.kept_ = best.astype(np.min_scalar_type(vectors.shape[1]))
        self.cuts_ = cuts[:, best]
        self.codes_ = self._pack(vectors)
        self.answers_ = classes.astype(np.min_scalar_type(classes.max()))

    def predict_cases(self, cases: Cases) -> Ints:
        queries, known = _words(self._pack(self.attributes_(cases))), _words(self.codes_)
        by_word = np.ascontiguousarray(known.T)
        classes, answers = self.answers_.astype(np.int64), np.empty(len(queries), np.int64)
        across_cores(
            lambda start, stop: _vote(queries[start:stop], by_word, classes, answers[start:stop]),
            len(queries),
            max(2**21 // max(known.size, 1), 1),
        )
        return answers

    def artifacts(self) -> dict[str, bytes]:
        """Return the size of everything that a device must store to answer."""
        arrays = {
            "codes": self.codes_,
            "classes": self.answers_,
            "cuts": self.cuts_,
            "attribute_numbers": self.kept_,
        }
        parts = {name: array.nbytes for name, array in arrays.items()}
        size = {
            "bytes": sum(parts.values()),
            "bytes_by_part": parts,
            "cases": len(self.codes_),
            "bits_per_case": self.cuts_.size,
        }
        return {"size.json": json.dumps(size, indent=2).encode()}

    def _pack(self, vectors: Floats) -> NDArray[np.uint8]:
        above = vectors[:, None, self.kept_] > self.cuts_
        return np.packbits(above.reshape(len(vectors), -1), axis=1)


def _cuts(vectors: Floats, bins: int) -> Floats:
    """Return (cut, attribute): near the quantiles, and midway between two distinct values."""
    ordered = np.sort(vectors, axis=0)
    cuts = np.empty((bins - 1, vectors.shape[1]))
    for cut, value in zip(cuts, ordered[np.arange(1, bins) * len(ordered) // bins], strict=True):
        # A flag that is mostly off has its quantiles at the least value, with nothing below them.
        lower = (ordered < value).sum(axis=0)
        place = np.where(lower > 0, lower, (ordered <= value).sum(axis=0))
        sides = np.minimum([place - 1, place], len(ordered) - 1)
        cut[:] = np.take_along_axis(ordered, sides, axis=0).mean(axis=0)
    return cuts


def _entropy_left(vectors: Floats, cuts: Floats, classes: Ints) -> Floats:
    """Return, for each attribute, how uncertain the class remains once its bin is known."""
    shape = (vectors.shape[1], len(cuts) + 1, int(classes.max()) + 1)
    bins = (vectors[:, None, :] > cuts).sum(axis=1)
    cells = (np.arange(shape[0]) * shape[1] + bins) * shape[2] + classes[:, None]
    counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape)
    sizes = counts.sum(axis=2)
    entropy: Floats = xlogy(sizes, sizes).sum(axis=1) - xlogy(counts, counts).sum(axis=(1, 2))
    return entropy.round(9)


def _words(codes: NDArray[np.uint8]) -> NDArray[np.uint64]:
    padded = np.zeros((len(codes), 8 * math.ceil(codes.shape[1] / 8)), np.uint8)
    padded[:, : codes.shape[1]] = codes
    return padded.view(np.uint64)


@kernel(inline="always")
def _bit_count(word: np.uint64) -> np.int64:
    # LLVM knows this sequence, and turns it into the processor's own instruction.
    pairs, nibbles = np.uint64(0x5555555555555555), np.uint64(0x3333333333333333)
    word = word - ((word >> np.uint64(1)) & pairs)
    word = (word & nibbles) + ((word >> np.uint64(2)) & nibbles)
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))


@kernel
def _vote(
    queries: NDArray[np.uint64], known: NDArray[np.uint64], classes: Ints, answers: Ints
) -> None:
    """Fill `answers` for (query, word) codes from (word, case) ones."""
    distances = np.empty(len(classes), np.int64)
    votes = np.empty(classes.max() + 1, np.int64)
    for index in range(len(queries)):
        distances[:] = 0
        for word in range(len(known)):
            query, codes = queries[index, word], known[word]
            for case in range(len(classes)):
                distances[case] += _bit_count(query ^ codes[case])
        nearest = 64 * len(known)
        for case in range(len(classes)):
            nearest = min(nearest, distances[case])
        votes[:] = 0
        for radius in range(nearest, 64 * len(known) + 1):
            for case in range(len(classes)):
                if distances[case] == radius:
                    votes[classes[case]] += 1
            if np.count_nonzero(votes == votes.max()) == 1:
                break
        answers[index] = votes.argmax()
