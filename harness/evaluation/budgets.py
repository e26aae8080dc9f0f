"""The curve of faults caught against false calls, from which a user chooses a budget."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.detectors.budgets import alarms_and_calls, with_budget
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.evaluation.scoring import Evaluation
from sensorbench.harness.evidence import BudgetPoint
from sensorbench.harness.metrics.detection import Alarmed, alarm_metrics

IN_TIME = (
    "1/year",
    "1/month",
    "1/week",
    "1/day",
    "1/6 hours",
    "1/hour",
    "1/10 minutes",
    "1/minute",
    "1/10 seconds",
    "1/second",
)
IN_ROWS = tuple(f"1/{rows} rows" for rows in (100_000, 20_000, 5_000, 2_000, 500, 200, 50))
FEWEST_ROWS, MOST_POINTS = 20, 6


def budget_curve(evaluation: Evaluation) -> tuple[BudgetPoint, ...]:
    """Return what the fitted models would do at each of some round budgets.

    A looser budget that catches fewer faults, as its false alarms run together, is left out.
    """
    models = [unit[0].model for unit in evaluation.passes]
    if "faults_caught" not in evaluation.metrics or any(
        model.offline or not model.notices_surprises or getattr(model, "threshold", "") == "rule"
        for model in models
    ):
        return ()
    steps = [model.conditioning_.sampling.step for model in models if model.conditioning_.sampling]
    budgets = IN_ROWS
    if len(steps) == len(models):
        budgets = tuple(b for b in IN_TIME if Budget.parse(b).rows(max(steps)) >= FEWEST_ROWS)
    if not (budgets := budgets[-MOST_POINTS:]):
        return ()
    found = _metrics(evaluation.passes, budgets)
    quiet = _metrics(evaluation.untouched, budgets) if evaluation.injected else found
    most = np.maximum.accumulate([own["faults_caught"] for own in found])
    return tuple(
        BudgetPoint(
            budget,
            own["faults_caught"],
            normal["false_incidents"],
            normal["false_alarm_rate"],
            168 * normal["false_alarms_per_hour"] if "false_alarms_per_hour" in normal else None,
        )
        for budget, own, normal, best in zip(budgets, found, quiet, most, strict=True)
        if "false_incidents" in normal and own["faults_caught"] == best
    )


def _metrics(units: Sequence[Sequence[Pass]], budgets: Sequence[str]) -> list[dict[str, float]]:
    by_budget: list[list[Alarmed]] = [[] for _ in budgets]
    for unit in units:
        variants = [with_budget(unit[0].model, budget) for budget in budgets]
        for scored in (each.scored for each in unit if len(each.scored.scores)):
            answers = alarms_and_calls(variants, scored.recording.timed_rows, scored.scores)
            for own, (alarms, calls) in zip(by_budget, answers, strict=True):
                own.append(replace(scored, alarms=alarms, calls=calls))
    return list(map(alarm_metrics, by_budget))
