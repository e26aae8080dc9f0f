"""Which rows the next model may learn as normal.

"False" on an incident says that nothing needed mending. It does not say that such readings should
pass unnoticed from now on, and a model that learns them is blind to the real fault that looks the
same. So only accepting a change makes an incident's rows normal. Drift that has raised no incident
is left to the rule of retraining.
"""

import sqlite3
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sensorbench.harness.evaluation.retraining import LEAD_ROWS, SLIGHT_ROWS, SLIGHT_SEVERITY
from sensorbench.harness.watch.blocks import SEVERITY, Block

NORMAL, FAULT, IGNORE = "normal", "fault", "ignore"
ACCEPTED_GROWTH = 2.0
"""An accepted change covers rows up to this many times as severe as it was when accepted."""


def row_labels(
    block: Block, incidents: Sequence[sqlite3.Row], acceptances: Sequence[sqlite3.Row]
) -> NDArray[Any]:
    labels = np.full(len(block), NORMAL, object)

    def rows(period: sqlite3.Row, lead: int = 0) -> slice:
        first, stop = period["first_row"] - lead, period["last_row"] + 1
        return slice(max(first - block.first, 0), max(stop - block.first, 0))

    for each in acceptances:
        numbers = np.arange(block.first, block.stop)
        is_own = (numbers >= each["first_row"]) & (numbers < (each["stop_row"] or block.stop))
        labels[is_own] = np.where(
            block.answers[is_own, SEVERITY] > each["severity"], IGNORE, NORMAL
        )
    accepted = {each["incident"] for each in acceptances}
    for incident in incidents:
        if incident["id"] not in accepted and (
            incident["mark"] == "true" or not _is_slight(incident)
        ):
            labels[rows(incident, LEAD_ROWS)] = IGNORE
    for incident in incidents:
        if incident["mark"] == "true":
            labels[rows(incident)] = FAULT
    return labels


def accepted_severity(latest: Block | None) -> float:
    """Return up to where a change is accepted, given its latest rows."""
    severities = latest.answers[:, SEVERITY] if latest else np.empty(0)
    known = severities[np.isfinite(severities)]
    return max(SLIGHT_SEVERITY, ACCEPTED_GROWTH * float(np.median(known)) if len(known) else 0)


def _is_slight(incident: sqlite3.Row) -> bool:
    is_brief = incident["last_row"] - incident["first_row"] < SLIGHT_ROWS
    return bool(is_brief and incident["severity"] < SLIGHT_SEVERITY)
