"""Running jobs side by side on this machine."""

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from threading import Condition, Thread

from joblib import cpu_count

from sensorbench.harness.records import Job, Outcome
from sensorbench.harness.workers.agenda import Agenda, Listeners
from sensorbench.harness.workers.process import Stopped, WorkerProcess
from sensorbench.harness.workers.supervisor import Closed, Step, Supervisor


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
    agenda, change = Agenda(jobs, listeners), Condition()
    waiting: deque[tuple[int, Step | None]] = deque((place, None) for place in agenda.open)
    busy: set[Supervisor] = set()
    ended: SimpleQueue[tuple[Job, Outcome] | BaseException] = SimpleQueue()

    def next_step(supervisor: Supervisor) -> tuple[int, Step | None] | None:
        with change:
            busy.discard(supervisor)
            change.notify_all()
            while not waiting and busy:
                if len(busy) == 1:
                    next(iter(busy)).alone.set()
                change.wait()
            if not waiting:
                return None
            supervisor.alone.clear()
            busy.add(supervisor)
            return waiting.popleft()

    def work(supervisor: Supervisor) -> None:
        try:
            while task := next_step(supervisor):
                place, step = task
                if (job := agenda.open.get(place)) is None:
                    continue
                if step is None:
                    listeners.started(job)
                threads = max(cores // min(len(supervisors), len(busy) + len(waiting)), 1)
                answer = supervisor.take(job, step, threads, listeners.tried)
                steps, outcomes = agenda.after(place, answer)
                with change:
                    waiting.extendleft((place, each) for each in reversed(steps))
                for outcome in outcomes:
                    ended.put(outcome)
        except Closed:
            pass
        except BaseException as error:
            ended.put(error)
        finally:
            with change:
                busy.discard(supervisor)
                change.notify_all()
            supervisor.release()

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
