"""What `--json` prints. Scripts read these keys, so add to them and never rename one."""

from datetime import UTC, datetime
from typing import Any

from sensorbench.harness.metrics.table import METRICS
from sensorbench.harness.registry.lookup import require_model, versions_of
from sensorbench.harness.registry.promotion import Promotion
from sensorbench.harness.report.leaderboard import Leaderboard
from sensorbench.harness.tracking.store import Store


def benchmark_summary(board: Leaderboard, problems: list[str] | None) -> dict[str, Any]:
    """Describe every result. `problems` is what `--check` found, if it was given."""
    results = [
        {
            "dataset": dataset,
            "model": entry.result.model,
            "run_id": entry.run_id,
            "status": entry.result.status,
            "offline": entry.result.offline,
            "winner": entry is board.winners.get(dataset),
            "verdict": board.fitness[entry.run_id].verdict,
            "reasons": [reason.text for reason in board.fitness[entry.run_id].reasons],
            "metrics": entry.result.metrics,
            "seeds": [run.result.seed for run in entry.seeds],
            "deviations": entry.deviations,
        }
        for dataset, entries in board.by_dataset().items()
        for entry in entries
    ]
    return {"run_id": board.run_id, "ok": board.ok, "problems": problems, "results": results}


def promotion_summary(promotion: Promotion) -> dict[str, Any]:
    """Describe how a promotion ended, and the scores behind that."""
    outcome = "refused" if promotion.objections else "nothing to do"
    scores = {}
    if comparison := promotion.comparison:
        for role, score in comparison.by_role().items():
            verdict, metrics = comparison.fitness(score).verdict, dict(score.measured.metrics)
            scores[role] = {"name": score.name, "verdict": verdict, "metrics": metrics}
    return {
        "name": promotion.name,
        "version": promotion.version,
        "outcome": promotion.move.kind if promotion.move else outcome,
        "objections": promotion.objections,
        "scores": scores,
    }


def version_summaries(store: Store, name: str) -> list[dict[str, Any]]:
    """Describe each version by its tags, oldest first."""
    model = require_model(store, name)
    return [
        {
            "version": number,
            "aliases": sorted(alias for alias, at in model.aliases.items() if int(at) == number),
            "created": datetime.fromtimestamp(version.creation_timestamp // 1000, UTC).isoformat(),
            "run_id": version.run_id,
            **{key: version.tags.get(key) for key in ("model", "dataset", "verdict")},
            "metrics": {key: float(version.tags[key]) for key in METRICS if key in version.tags},
        }
        for number, version in versions_of(store, model.name).items()
    ]
