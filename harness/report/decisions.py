"""Whether the winner can be used, in plain words: what was asked, what was measured, what next."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass

from sensorbench.adapters.alarms.budget import Budget
from sensorbench.datasets.records import Task
from sensorbench.harness.report import formats
from sensorbench.harness.report.addresses import Address
from sensorbench.harness.report.contests import Contest, Placed

_SPANS = {3600: "an hour", 86_400: "a day", 604_800: "a week", 2_629_800: "a month"}


@dataclass(frozen=True)
class Decision:
    """The answer for one dataset."""

    headline: str
    measured: str = ""
    advice: str = ""
    """Why it is not fit, and what to try."""
    address: str = ""
    """A sentence on where the model is."""
    commands: tuple[str, ...] = ()


def decide(contest: Contest) -> Decision:
    """Put the winner's verdict into words."""
    best = contest.winner
    if best is None:
        failed = " The table gives each failure's reason." if contest.failures else ""
        return Decision("No model can be recommended", advice=contest.sureness[1] + failed)
    name, fitness, address = best.result.model, best.fitness, contest.address
    is_in_earnest = contest.origin == "real" and not best.result.protocol
    headline = {
        "fit": f"{name} is fit " + ("for service" if is_in_earnest else "on this data"),
        "unknown": f"{name} is the best, but not proven",
        "unfit": f"No model is fit for service; {name} comes nearest",
    }[fitness.verdict]
    measured = _alarms(best) if contest.task == Task.DETECTION else _answers(best)
    advice = f"Its verdict is {fitness}. {fitness.remedies}" if fitness.reasons else ""
    if fitness.verdict == "unfit":
        return Decision(headline, measured, advice)
    if address is None:
        if best.result.protocol or not best.result.units:  # neither can be registered
            return Decision(headline, measured, advice)
        command = f"sensorbench register {best.entry.run_id}"
        return Decision(headline, measured, advice, "It is not registered yet.", (command,))
    where = f"Registered as {address.uri}"
    where += f", version {address.version}." if address.is_champion else ", but not as champion."
    return Decision(headline, measured, advice, where, tuple(_commands(best, address)))


def faults_caught(row: Placed) -> str:
    """Write "5 of 8", or the share where the faults were not counted."""
    share = row.result.metrics.get("faults_caught")
    if share is None or not row.tally:
        return formats.percent(share)
    return f"{round(share * row.tally.faults, 1):,g} of {row.tally.faults:,}"


def _answers(best: Placed) -> str:
    noun = "cases" if best.result.task == Task.CLASSIFICATION else "rows"
    return f"It got {formats.percent(best.result.metrics['accuracy'])} of the test {noun} right."


def _alarms(best: Placed) -> str:
    metrics = best.result.metrics
    faults = "injected faults" if best.result.injected else "faults"
    if "faults_caught" not in metrics:  # from release 0.1, which counted no incidents
        caught = f"It alarmed in {formats.metric(metrics, 'event_recall')} of the {faults}."
    else:
        caught = f"It caught {faults_caught(best)}{'' if best.tally else ' of the'} {faults}"
        if metrics["faults_caught"] and metrics.get("delay"):
            caught += f", typically after {formats.metric(metrics, 'delay')}"
        caught += "."
        if "fault_coverage" in metrics:
            caught += f" It showed {formats.metric(metrics, 'fault_coverage')} of a fault's length."
    return f"{caught} {_false_alarms(best)}" if "false_alarm_rate" in metrics else caught


def _false_alarms(best: Placed) -> str:
    """Set what was measured beside what was asked, in the same terms."""
    result, tally = best.result, best.tally
    budget = Budget.parse(result.budget) if result.budget else None
    in_time = "false_alarms_per_hour" in result.metrics and (budget is None or budget.is_time)
    tested = tally and (tally.normal_seconds if in_time else tally.normal_rows)
    pace = formats.false_pace(result.metrics, in_time)
    if pace == "none":
        raised = "no false call"
        raised += f" in {formats.stretch(tested, in_time)} of normal running" if tested else ""
    else:
        raised = pace.replace("one in", "one false call in")
        if tally and tally.false > 1 and not best.entry.deviations:
            raised += f" ({tally.false:,} in all)"
    if budget is None:
        share = formats.metric(result.metrics, "false_alarm_rate")
        rate = 100 * result.false_alarm_rate
        asked = f"{share} of normal rows were in alarm; you asked for {rate:g}%."
        return f"It raised {raised}. {asked}" if raised else asked
    span = _SPANS.get(round(budget.interval)) if budget.is_time else None
    asked = f"one {span}" if span else f"one in {formats.stretch(budget.interval, budget.is_time)}"
    aim = "you asked for" if result.false_alarms else "the default allows"
    words = f"It raised {raised}; {aim} {asked}."
    if pace == "none" and tested and tested < budget.interval:
        words += " The test is too short to confirm that."
    return words


def _commands(best: Placed, address: Address) -> Iterator[str]:
    result = best.result
    name = ["--", address.name] if address.name.startswith("-") else [address.name]
    options = [] if result.task == Task.CLASSIFICATION else ["--events"]
    if len(result.units) > 1 and not _is_fleet(best):
        options += ["--unit", result.units[0].name]
    yield shlex.join(["sensorbench", "predict", address.uri, "new.csv", *options])
    if not address.is_champion:
        yield shlex.join(["sensorbench", "promote", "--version", str(address.version), *name])
    elif result.task == Task.DETECTION and "--unit" not in options:
        yield shlex.join(["sensorbench", "watch", "--http", "8080", *name])


def _is_fleet(best: Placed) -> bool:
    """Tell whether the files have a column that names the machine, by which rows are routed."""
    return bool(best.result.reading.get("unit"))
