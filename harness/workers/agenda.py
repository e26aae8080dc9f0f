"""Cutting jobs into steps, so that the machines of a fleet can go to different workers."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sensorbench.harness.records import Job, Outcome, Result
from sensorbench.harness.workers.process import timeout
from sensorbench.harness.workers.supervisor import Answer, Step, UnitDone


@dataclass(frozen=True)
class Listeners:
    """Called as jobs advance, from any thread, so that a slow store holds none of them up."""

    started: Callable[[Job], None]
    tried: Callable[[Job], None]
    finished: Callable[[Job, Outcome], None]
    unit_done: Callable[[Job, int, bytes], None]
    earlier_units: Callable[[Job], dict[int, bytes]]
    """Returns what `unit_done` was told of a job with these trials, in a run that was stopped."""


class Agenda:
    """Tells what follows each step. A fleet is tuned, then done unit by unit, and then finished."""

    def __init__(self, jobs: Sequence[Job], listeners: Listeners) -> None:
        self.open = dict(enumerate(jobs))
        """The jobs that have not ended, by their places."""
        self.lock = threading.Lock()
        self._listeners = listeners
        self._last_steps: dict[int, Step] = {}

    def after(self, place: int, answer: Answer) -> tuple[list[Step], list[tuple[Job, Outcome]]]:
        """Return the job's steps that can now begin, and its outcome if it has ended."""
        with self.lock:
            if (job := self.open.get(place)) is None:  # Another of its units has failed.
                return [], []
            if isinstance(answer, Step):
                self.open[place] = job = replace(job, trials=answer.trials)
                done = self._listeners.earlier_units(job)
                self._last_steps[place] = last = replace(answer, done=done)
                units = (unit for unit in range(len(job.dataset.units)) if unit not in done)
                return [replace(answer, unit=unit) for unit in units] or [last], []
            if isinstance(answer, UnitDone):
                self._listeners.unit_done(job, answer.unit, answer.work)
                last = self._last_steps[place]
                last.done[answer.unit] = answer.work
                self._last_steps[place] = last = replace(last, left=last.left - answer.seconds)
                if last.left > 0:
                    return [last] if len(last.done) == len(job.dataset.units) else [], []
                reason = timeout(job).reason
                answer = Outcome(Result.of(job, "timeout", reason=reason, params=job.model.params))
            del self.open[place]
            self._last_steps.pop(place, None)
            self._listeners.started(job)  # A cluster's word of that may come late.
            self._listeners.finished(job, answer)
            return [], [(job, answer)]
