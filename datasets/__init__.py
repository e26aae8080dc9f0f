"""Files and simulators become datasets: `load` takes a known name or a path."""

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.loader import load, real_or_simulated
from sensorbench.datasets.records import Dataset, Fault, Recording, Task, Unit
from sensorbench.datasets.wav import read_wav

__all__ = [
    "DataError",
    "Dataset",
    "Fault",
    "Recording",
    "Task",
    "Unit",
    "load",
    "read_wav",
    "real_or_simulated",
]
