"""The acceptances and repairs in a watch's ledger, as the rule of retraining takes them."""

import json
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from sensorbench.harness.evaluation.retraining import Agreement
from sensorbench.harness.watch.blocks import Block
from sensorbench.harness.watch.ledger import Ledger


def agreements(ledger: Ledger, machine: str, in_time: bool) -> list[Agreement]:
    """Return a machine's, in seconds or else by its rows' numbers."""
    found = []
    for each in ledger.acceptances(machine):
        start, stop = each["first_row"], each["row"] - 1
        if in_time and each["text"]:
            start = ledger.value("SELECT seconds FROM incidents WHERE id = ?", each["incident"])
            stop = Block.decode(0, each["text"], each["numbers"]).seconds[-1]
        if start is not None and (each["text"] or not in_time):
            found.append(Agreement(float(start), float(stop), tuple(json.loads(each["channels"]))))
    for each in ledger.repairs(machine):
        if not in_time:
            found.append(Agreement(float(each["row"])))
        elif each["seconds"] is not None:  # those of the last row before it
            found.append(Agreement(float(np.nextafter(each["seconds"], np.inf))))
    return found


def agreements_in(paths: Sequence[Path]) -> dict[str, list[Agreement]]:
    """Return each unit's, from those of the paths that are a watch's folder."""
    found: dict[str, list[Agreement]] = defaultdict(list)
    for file in (path / ".watch" / "ledger.db" for path in paths):
        if file.is_file():
            with closing(Ledger(file)) as ledger:
                for machine, saved in ledger.machines().items():
                    found[saved["status"]["unit"]] += agreements(ledger, machine, in_time=True)
    return found
