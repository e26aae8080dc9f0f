"""A benchmark's progress in the terminal."""

from typing import Self

from rich import progress as bars

from sensorbench.datasets import Dataset
from sensorbench.datasets.catalog import is_generated
from sensorbench.datasets.reading.names import counted
from sensorbench.datasets.records import Task
from sensorbench.harness.cli.console import plain_console
from sensorbench.harness.errors import KEPT
from sensorbench.harness.progress import Progress
from sensorbench.harness.records import RANKING_METRIC, Job, Result
from sensorbench.harness.suites.plan import Plan
from sensorbench.harness.text import printable, printable_line


class Display(Progress):
    """A bar for the whole and a line per running job; in a log, a line per finished job."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        """Held back, so that they can follow the leaderboard."""
        self._console = plain_console()
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(bar_width=20),
            bars.TextColumn("{task.fields[detail]}", markup=False),
            bars.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
            refresh_per_second=4,
        )
        self._whole = self._bars.add_task("Reading the data", total=None, detail="")
        self._running: dict[str, bars.TaskID] = {}
        self._finished: list[str] = []
        self._total = 0

    def __enter__(self) -> Self:
        self._bars.start()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._bars.stop()
        if kind is KeyboardInterrupt:
            self.warn(f"Stopped. {KEPT}")

    def planned(self, plan: Plan, reused: int) -> None:
        for dataset in plan.datasets:
            about = _describe(dataset, plan.sources.get(dataset.name, ""))
            self._console.print(*map(printable_line, (about, *dataset.notes)), sep="\n  ")
        self._total = len(plan.jobs) - reused
        summary = f"{len(plan.jobs)} jobs" + (f", {reused} of them done before" if reused else "")
        self._console.print(*plan.notes, summary, sep="\n")
        self._bars.update(self._whole, description="Benchmark", total=self._total)

    def started(self, job: Job) -> None:
        if job.name not in self._running:
            name = printable_line(job.name)
            self._running[job.name] = self._bars.add_task(name, total=None, detail="")

    def tried(self, job: Job) -> None:
        self._bars.update(self._running[job.name], detail=f"trial {len(job.trials)}")

    def finished(self, job: Job, result: Result) -> None:
        self._finished.append(job.name)
        count = f"{len(self._finished)}/{self._total}"
        line = f"[{count}] {printable_line(job.name)}: {result.status}"
        self._bars.remove_task(self._running.pop(job.name))
        self._bars.update(self._whole, advance=1, detail=count)
        if result.status != "ok":
            self._console.print(f"{line}. {printable_line(result.reason)}", style="red")
        elif not self._console.is_terminal:
            quality = (
                f", {RANKING_METRIC[result.task]} {result.quality:.3f}"
                if result.quality is not None
                else ""
            )
            self._console.print(line + quality + (", offline" if result.offline else ""))

    def warn(self, text: str) -> None:
        self._console.print(text, style="yellow")

    def note(self, text: str) -> None:
        self.notes.append(printable(text))


def _describe(dataset: Dataset, source: str) -> str:
    size = len if dataset.task != Task.CLASSIFICATION else lambda _: 1
    train = sum(size(recording) for unit in dataset.units for recording in unit.train)
    test = sum(size(recording) for unit in dataset.units for recording in unit.test)
    channels = counted(len(dataset.channels), "channel")
    origin = "simulated" if dataset.simulated else "generated" if is_generated(source) else "real"
    return (
        f"{dataset.name}: {origin}, {dataset.task}, {channels}, {train:,} training and "
        f"{test:,} test {'cases' if dataset.task == Task.CLASSIFICATION else 'rows'}"
        + (f" in {len(dataset.units)} units" if len(dataset.units) > 1 else "")
    )
