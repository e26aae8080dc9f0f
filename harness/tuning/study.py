"""One job's Optuna study. It is a pure function of the trials so far, so it resumes exactly."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial

from sensorbench.adapters.sharing import trial_cache
from sensorbench.adapters.space import Choice, Dimension, IntRange
from sensorbench.harness.records import Job, Trial, hopeless
from sensorbench.harness.text import one_line
from sensorbench.harness.tuning import models
from sensorbench.harness.tuning.objective import Objective

RANDOM_TRIALS = 7
"""Trials before the sampler starts to learn from them."""
UNPRUNED_TRIALS = 3
DETOURS = 300
"""A study ends early if so many random steps from a repeated point find no new one."""
STANDARD_ERRORS, LEAST_GAIN = 2.0, 0.01
"""A trial replaces the default if its gain, less this many standard errors, is above this."""


def tune(job: Job) -> Iterator[Trial]:
    """Yield the trials that the job still lacks."""
    default = models.build(job, {})
    wanted = models.trials_wanted(default, job.model)
    space = {name: _distribution(d) for name, d in models.search_space(default, job.model).items()}
    trials = list(job.trials)
    if not space or len(trials) >= wanted:
        return
    objective = Objective(job)
    values, paths = default.get_params(), default.parameter_paths()
    defaults = {name: values.get(paths.get(name)) for name in space}
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with trial_cache():
        while objective.steps and len(trials) < wanted and not hopeless(trials):
            study = _replay(trials, space, job.seed)
            asked = study.ask(space if trials else {})
            params = _untried(asked.params or defaults, trials, space, job.seed)
            if params is None:
                return
            trials.append(_run(asked, params, trials, objective))
            yield trials[-1]


def choose(trials: Sequence[Trial]) -> Trial | None:
    """Return the trial with the surest gain, or the default where no gain is beyond the noise."""
    complete = [trial for trial in trials if trial.state == "complete"]
    if not complete or complete[0].number > 0:
        return max(complete, key=lambda trial: trial.value or 0.0, default=None)
    default = complete[0]
    best = max(complete, key=lambda trial: _sure_gain(trial, default))
    return best if _sure_gain(best, default) > LEAST_GAIN else default


def _sure_gain(trial: Trial, default: Trial) -> float:
    gains = np.subtract(trial.steps, default.steps)
    error = gains.std(ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else 0.0
    return float(gains.mean() - STANDARD_ERRORS * error)


def _untried(
    params: dict[str, Any], trials: Sequence[Trial], space: dict[str, BaseDistribution], seed: int
) -> dict[str, Any] | None:
    """Return these parameters or, as the sampler repeats itself in small spaces, some nearby."""
    tried, generator = (
        [trial.params for trial in trials],
        np.random.default_rng([seed, len(trials)]),
    )
    for _ in range(DETOURS):
        if params not in tried:
            return params
        name = list(space)[generator.integers(len(space))]
        params = params | {name: _draw(space[name], generator)}
    return None


def _draw(distribution: Any, generator: np.random.Generator) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[generator.integers(len(distribution.choices))]
    if isinstance(distribution, IntDistribution):
        return int(generator.integers(distribution.low, distribution.high + 1))
    return generator.uniform(distribution.low, distribution.high)


def _run(
    asked: optuna.Trial, params: dict[str, Any], earlier: Sequence[Trial], objective: Objective
) -> Trial:
    trial = Trial(len(earlier), "complete", params)
    # A trial that falls behind the default has next to no chance of a sure gain over it.
    default = earlier[0].steps if len(earlier) >= UNPRUNED_TRIALS else ()
    began = time.perf_counter()
    steps: list[float] = []
    try:
        for step in range(objective.steps):
            if step and (sum(steps) < sum(default[:step]) or asked.should_prune()):
                trial = replace(trial, state="pruned")
                break
            steps.append(objective(params, step))
            asked.report(float(np.mean(steps)), step)
    except MemoryError:
        trial = replace(trial, state="out-of-memory", reason="An allocation failed.")
    except Exception as error:
        trial = replace(trial, state="failed", reason=f"{type(error).__name__}: {one_line(error)}")
    return replace(trial, steps=tuple(steps), seconds=time.perf_counter() - began)


def _replay(trials: Sequence[Trial], space: dict[str, BaseDistribution], seed: int) -> optuna.Study:
    # One sampler per trial: a single one would repeat its first draws after a resume.
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=RANDOM_TRIALS,
        seed=int(np.random.SeedSequence([seed, len(trials)]).generate_state(1)[0]),
    )
    pruner = optuna.pruners.MedianPruner(n_startup_trials=UNPRUNED_TRIALS)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.add_trials(_frozen(trial, space) for trial in trials)
    return study


def _frozen(trial: Trial, space: dict[str, BaseDistribution]) -> FrozenTrial:
    # A default may lie outside the space that a suite gives.
    params = {name: value for name, value in trial.params.items() if _holds(space[name], value)}
    means = np.cumsum(trial.steps) / np.arange(1, len(trial.steps) + 1)
    states = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
    return create_trial(
        state=states.get(trial.state, TrialState.FAIL),
        value=trial.value,
        params=params,
        distributions={name: space[name] for name in params},
        intermediate_values=dict(enumerate(means.tolist())),
    )


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Choice):
        return CategoricalDistribution(dimension.options)
    if isinstance(dimension, IntRange):
        return IntDistribution(dimension.low, dimension.high, dimension.log)
    return FloatDistribution(dimension.low, dimension.high, dimension.log)


def _holds(distribution: Any, value: object) -> bool:
    if isinstance(distribution, CategoricalDistribution):
        return value in distribution.choices
    return isinstance(value, int | float) and distribution.low <= value <= distribution.high
