"""Where a leaderboard's winners stand in the registry."""

from contextlib import suppress
from dataclasses import dataclass

from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.results import BENCHMARK, Stored
from sensorbench.harness.tracking.store import Store


@dataclass(frozen=True)
class Address:
    """A registered version."""

    name: str
    version: int
    is_champion: bool

    @property
    def uri(self) -> str:
        return f"models:/{self.name}" + ("@champion" if self.is_champion else f"/{self.version}")


def addresses(store: Store, board: Leaderboard) -> dict[str, Address]:
    """Return the address of each dataset's winner that is registered, by the dataset's name."""
    found = {}
    with suppress(MlflowException):  # a store may have no registry, or keep it from this user
        # A rerun that makes the same model again is given the version of the earlier run.
        tagged = store.client.search_model_versions(f"tags.`{BENCHMARK}` = '{board.run_id}'")
        for dataset, best in board.winners.items():
            versions = [each for each in tagged if _holds(each, best)]
            versions = versions or store.client.search_model_versions(f"run_id = '{best.run_id}'")
            if versions:
                name, number = versions[0].name, int(versions[0].version)
                champion = store.client.get_registered_model(name).aliases.get("champion", 0)
                found[dataset] = Address(name, number, int(champion) == number)
    return found


def _holds(version: ModelVersion, entry: Stored) -> bool:
    result = entry.result
    wanted = {"model": result.model, "dataset": result.dataset, "dataset_digest": result.digest}
    return wanted.items() <= version.tags.items()
