"""Keeping the models of very wide data small: a matrix of 2,000 columns squared takes 32 MB."""

from sensorbench.adapters.arrays import Floats, rounded

WIDE = 512
"""Up to this many columns, nothing is rounded."""
ESTIMATE_BITS, READING_BITS = 8, 24
"""Significant bits. An estimate moves by 0.1% on average, and its sampling error is 0.7% even from
20,000 rows. Readings, and axes that must cancel them, keep the precision of float32."""


def compact(values: Floats, bits: int = ESTIMATE_BITS) -> Floats:
    """Round wide (..., column) values to so many bits. They then compress well when saved.

    A model does this as it is fitted, so it gives the same answers before and after saving.
    """
    return values if values.shape[-1] <= WIDE else rounded(values, bits)


def compact_symmetric(matrix: Floats) -> Floats:
    """Round a wide symmetric matrix, with both halves exactly alike: then only one is saved."""
    return matrix if len(matrix) <= WIDE else compact((matrix + matrix.T) / 2)
