"""The curve of faults caught against false calls, from which a user chooses a budget."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.detectors.budgets import alarms_and_calls, with_budget
from sensorbench.harness.evaluation.passes import Pass
from sensorbench.harness.evaluation.scoring import Answered, Evaluation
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
    budgets = _round_budgets([unit[0].model for unit in evaluation.passes])
    if not budgets or "faults_caught" not in evaluation.metrics:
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


def judge_at_budgets(unit: Answered) -> None:
    """Do one unit's work for the curve ahead, at the budgets that it would have on its own."""
    budgets = _round_budgets([unit.passes[0].model])
    for passes in (unit.passes, unit.untouched):
        _judge(passes, budgets)


def _round_budgets(models: Sequence[Detector]) -> tuple[str, ...]:
    if any(
        model.offline or not model.notices_surprises or getattr(model, "threshold", "") == "rule"
        for model in models
    ):
        return ()
    steps = [model.conditioning_.sampling.step for model in models if model.conditioning_.sampling]
    budgets = IN_ROWS
    if len(steps) == len(models):
        budgets = tuple(b for b in IN_TIME if Budget.parse(b).rows(max(steps)) >= FEWEST_ROWS)
    return budgets[-MOST_POINTS:]


def _judge(unit: Sequence[Pass], budgets: Sequence[str]) -> list[Pass]:
    """Return the passes that have rows, with their `at_budgets` filled in."""
    passes = [each for each in unit if len(each.scored.scores)]
    if lacking := [b for b in budgets if any(b not in each.at_budgets for each in passes)]:
        variants = [with_budget(unit[0].model, budget) for budget in lacking]
        for each in passes:
            found = alarms_and_calls(variants, each.scored.recording.timed_rows, each.scored.scores)
            each.at_budgets.update(zip(lacking, found, strict=True))
    return passes


def _metrics(units: Sequence[Sequence[Pass]], budgets: Sequence[str]) -> list[dict[str, float]]:
    passes = [each for unit in units for each in _judge(unit, budgets)]

    def at(budget: str, each: Pass) -> Alarmed:
        alarms, calls = each.at_budgets[budget]
        return replace(each.scored, alarms=alarms, calls=calls)

    return [alarm_metrics([at(budget, each) for each in passes]) for budget in budgets]
