"""`train --last` where there is a champion: the rule of retraining, for each of its machines."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets import Dataset, Unit
from sensorbench.harness.evaluation.retraining import (
    Agreement,
    History,
    LevelledHistory,
    logged_repairs,
)
from sensorbench.harness.packaging.bundle import Bundle
from sensorbench.harness.registry.gate_data import unit_names


class FleetRetraining:
    """The rows that each machine's next model may learn. `agreements` are by the champion's units.

    Machines that the champion lacks are trained on their rows as they are.
    """

    def __init__(
        self, bundle: Bundle, dataset: Dataset, agreements: Mapping[str, Sequence[Agreement]]
    ) -> None:
        self._levelled: dict[str, LevelledHistory] = {}
        self.kept: dict[str, str] = {}
        """Why each machine that keeps the champion's model does."""
        units = []
        for unit, known in zip(dataset.units, unit_names(bundle.manifest, dataset), strict=True):
            if known is None:
                units.append(unit)
                continue
            champion = cast(Detector, bundle.load(bundle.manifest.unit(known)))
            dataset = with_roles_of(champion, dataset)
            try:
                levelled = LevelledHistory(champion, _history(unit, agreements.get(known, ())))
                reason = levelled.shortfall
            except ModelError as error:
                reason = str(error).rstrip(".")
            if reason:
                self.kept[unit.name] = reason
            else:
                self._levelled[unit.name] = levelled
                units.append(replace(unit, train=levelled.recordings()))
        self.dataset = replace(dataset, units=tuple(units))

    def hand_on(self, unit: str, successor: Detector) -> bool:
        """Give a machine's new model what it keeps of the champion. Tell whether it may serve."""
        if unit in self._levelled and (reason := self._levelled[unit].hand_on(successor)):
            self.kept[unit] = reason
        return unit not in self.kept


def _history(unit: Unit, agreements: Sequence[Agreement]) -> History:
    timed = sorted(unit.train, key=lambda each: np.asarray(each.times)[0])
    clock = np.maximum.accumulate(np.concatenate([np.asarray(each.times) for each in timed]))
    return History(timed, clock, [*agreements, *logged_repairs(timed, clock)])


def with_roles_of(champion: Detector, dataset: Dataset) -> Dataset:
    """Take `running`, `direction` and `inputs` from a model, where the files do not give them."""
    ways = {key: way for key, way in (champion.direction or {}).items() if key in dataset.channels}
    inputs = tuple(name for name in champion.input_channels() if name in dataset.channels)
    return replace(
        dataset,
        running=dataset.running or champion.running,
        direction=dataset.direction or ways,
        inputs=dataset.inputs or inputs,
    )
