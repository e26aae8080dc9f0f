"""Running jobs side by side on this machine."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from queue import SimpleQueue
from threading import Thread

from joblib import cpu_count

from sensorbench.harness.records import Job, Outcome
from sensorbench.harness.workers.process import Stopped, WorkerProcess
from sensorbench.harness.workers.supervisor import Closed, Supervisor


@dataclass(frozen=True)
class Listeners:
    """Called as jobs advance, from any thread, so that a slow store holds none of them up."""

    started: Callable[[Job], None]
    tried: Callable[[Job], None]
    finished: Callable[[Job, Outcome], None]


@contextmanager
def local_supervisors(workers: int | None, most: int) -> Iterator[list[Supervisor]]:
    """Start a worker per core, or `workers`, which import their libraries while the caller does.

    No job can begin before the caller is ready, so it keeps one core to itself: the workers for
    which there is none left start once the first has finished importing.
    """
    supervisors = [Supervisor() for _ in range(min(workers or cpu_count(), most))]
    at_once = max(cpu_count() - 1, 1)

    def start_the_rest(first: WorkerProcess) -> None:
        with suppress(Stopped, Closed):  # A job will meet the same failure, and report it.
            first.wait_until_ready()
            for supervisor in supervisors[at_once:]:
                supervisor.start()

    try:
        started = [supervisor.start() for supervisor in supervisors[:at_once]]
        if supervisors[at_once:]:
            Thread(target=start_the_rest, args=[started[0]], daemon=True).start()
        yield supervisors
    finally:
        for supervisor in supervisors:
            supervisor.close()
            supervisor.release()


@contextmanager
def run_locally(
    jobs: Sequence[Job], listeners: Listeners, supervisors: Sequence[Supervisor]
) -> Iterator[Iterator[tuple[Job, Outcome]]]:
    """Start the jobs in their order, and give their outcomes as they come. Leaving stops them."""
    cores = cpu_count()  # heeds affinity and container quotas
    waiting, busy = deque(jobs), set(supervisors)
    ended: SimpleQueue[tuple[Job, Outcome] | BaseException] = SimpleQueue()

    def work(supervisor: Supervisor) -> None:
        try:
            for job in _drain(waiting):
                listeners.started(job)
                outcome = supervisor.run(
                    job, max(cores // min(len(supervisors), len(jobs)), 1), listeners.tried
                )
                listeners.finished(job, outcome)
                ended.put((job, outcome))
        except Closed:
            pass
        except BaseException as error:
            ended.put(error)
        finally:
            supervisor.release()
            busy.remove(supervisor)
            if len(left := list(busy)) == 1:
                left[0].alone.set()

    def outcomes() -> Iterator[tuple[Job, Outcome]]:
        for _ in jobs:
            item = ended.get()
            if isinstance(item, BaseException):
                raise item
            yield item

    threads = [Thread(target=work, args=[supervisor], daemon=True) for supervisor in supervisors]
    try:
        for thread in threads:
            thread.start()
        yield outcomes()
    finally:
        for supervisor in supervisors:
            supervisor.close()
        for thread in filter(Thread.is_alive, threads):
            thread.join()


def _drain(waiting: deque[Job]) -> Iterator[Job]:
    while True:
        try:
            yield waiting.popleft()
        except IndexError:
            return
