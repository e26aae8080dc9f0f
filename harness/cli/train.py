"""`sensorbench train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from sensorbench.harness.cli.benchmark import (
    Adapt,
    FalseAlarmRate,
    FalseAlarms,
    Fresh,
    MemoryLimit,
    TimeLimit,
)

if TYPE_CHECKING:
    from sensorbench.datasets.own.settings import Settings

SettingsFile = Annotated[
    Path | None,
    Option("--settings", metavar="FILE", help="A dataset.yaml that says how to read the columns."),
]


def command(
    context: Context,
    model: Annotated[str, Argument(metavar="MODEL", help="A detector: see `models list`.")],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Tables of normal running.")],
    name: Annotated[str, Option("--name", metavar="NAME", help="The registered model's name.")],
    unit: Annotated[
        str | None, Option(metavar="NAME", help="Add or retrain this machine, and keep the rest.")
    ] = None,
    last: Annotated[
        str | None, Option(metavar="TIME", help="Only the newest rows, such as those of 60d.")
    ] = None,
    trials: Annotated[
        int | None, Option(metavar="N", help="20, or 4 for a network. 0 fits the defaults.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N", help="0 unless given.")] = None,
    false_alarm_rate: FalseAlarmRate = None,
    false_alarms: FalseAlarms = None,
    adapt: Adapt = None,
    fresh: Fresh = False,
    time_limit: TimeLimit = None,
    memory_limit: MemoryLimit = None,
    settings: SettingsFile = None,
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="The MLflow experiment: sensorbench.")
    ] = None,
) -> None:
    """Tune, fit and register one detector. It is @challenger where there is a champion."""
    from sensorbench.harness.progress import Progress
    from sensorbench.harness.records import Job, Result
    from sensorbench.harness.tracking.private_paths import as_given
    from sensorbench.harness.train import train

    class Lines(Progress):
        def note(self, text: str) -> None:
            print(text, flush=True)

        def warn(self, text: str) -> None:
            self.note(text)

        def finished(self, job: Job, result: Result) -> None:
            if result.cut_short:
                self.note(f"A limit cut tuning short, at {len(result.trials)} trials.")

        def tried(self, job: Job) -> None:
            trial = job.trials[-1]
            outcome = trial.state if trial.value is None else f"vus_pr {trial.value:.3f}"
            self.note(f"Trial {trial.number}, on injected faults: {outcome} {trial.reason}".strip())

    paths = [Path(as_given(file)) for file in files]
    options: dict[str, Any] = context.params | {
        "files": paths,
        "settings": read_settings_file(settings),
    }
    print(train(**options, progress=Lines()))


def read_settings_file(path: Path | None) -> "Settings | None":
    """Return what `--settings` names, if it was given, with the whole path of its `periods`."""
    from sensorbench.datasets.own.settings import Settings
    from sensorbench.datasets.reading.settings import read_settings

    if path is None:
        return None
    settings = read_settings(path, Settings)
    periods = settings.periods and str((path.parent / settings.periods).absolute())
    return settings.model_copy(update={"periods": periods})
