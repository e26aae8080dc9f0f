"""A dataset as TSB-AD's protocol splits it: the first rows train, and every row is scored."""

from dataclasses import replace

from sensorbench.datasets import Dataset
from sensorbench.datasets.known.detection.tsb_ad import SeriesUnit
from sensorbench.harness.errors import UsageError


def in_tsb_ad_layout(dataset: Dataset) -> bool:
    """Tell whether the dataset was read from TSB-AD's files."""
    return all(isinstance(unit, SeriesUnit) for unit in dataset.units)


def whole_series(dataset: Dataset) -> Dataset:
    """Return the dataset with each whole series as its test recording."""
    if not in_tsb_ad_layout(dataset):
        raise UsageError(
            f"--protocol tsb-ad: {dataset.name} is not in TSB-AD's layout. Give --datasets "
            "tsb-ad-m, or a folder of files such as pump_tr_500_1st_900.csv, whose name says how "
            "many rows train and whose last column is Label."
        )
    units = [unit for unit in dataset.units if isinstance(unit, SeriesUnit)]
    return replace(dataset, units=tuple(unit.as_published() for unit in units))
