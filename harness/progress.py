"""What a benchmark tells its caller while it runs."""

from sensorbench.harness.records import Job, Result
from sensorbench.harness.suites.plan import Plan


class Progress:
    """Says nothing. Override the methods that you want told of; any thread may call them.

    Examples
    --------
    >>> from sensorbench.harness import benchmark
    >>> class Notes(Progress):
    ...     def note(self, text):
    ...         print(text.partition(" as ")[2])
    >>> board = benchmark("kairos-sim", "pca-median", trials=0, progress=Notes())
    models:/kairos-sim@champion (version 1)
    """

    def planned(self, plan: Plan, reused: int) -> None:
        """The jobs are known, and so many of them have a result already."""

    def started(self, job: Job) -> None:
        """A worker has taken the job."""

    def tried(self, job: Job) -> None:
        """The job has one more trial."""

    def finished(self, job: Job, result: Result) -> None:
        """The job has ended, well or not."""

    def warn(self, text: str) -> None:
        """Something has gone wrong, and the benchmark goes on."""

    def note(self, text: str) -> None:
        """Something else that the user should know."""
