"""What a service would have been like: a replay's figures, and the choice of a budget."""

import shlex

from sensorbench.datasets.records import Task
from sensorbench.harness.evidence import Timeline
from sensorbench.harness.metrics.table import METRICS, UNRETRAINED
from sensorbench.harness.records import Result
from sensorbench.harness.report import formats
from sensorbench.harness.report.charts.replays import false_calls, false_calls_title
from sensorbench.harness.report.contests import Contest
from sensorbench.harness.report.text_table import TextTable

MOST_TIMELINES, WORST_MACHINES = 200, 3


def replay_table(contest: Contest) -> TextTable | None:
    """Return two lines for each model: with retraining, and as it was first trained."""
    results = [row.result for row in contest.rows if "retrainings" in row.result.metrics]
    if not results:
        return None
    first, in_time = results[0], "calls_per_week" in results[0].metrics
    names = ["calls_per_week" if in_time else "calls", "faults_caught", "warning_time"]
    names += ["alarm_share", "false_alarm_rate"]

    def cells(metrics: dict[str, float], prefix: str) -> list[str]:
        own = {name: metrics[prefix + name] for name in names if prefix + name in metrics}
        written = {name: formats.metric(own, name) for name in names}
        if "warning_time" in own:
            written["warning_time"] = formats.stretch(own["warning_time"], in_time)
        return list(written.values())

    rows = []
    for result in results:
        done, kept = (result.metrics[name] for name in ("retrainings", "refusals"))
        rows.append([result.model, f"{done:.3g} of {done + kept:.3g}", *cells(result.metrics, "")])
        rows.append([result.model, "never", *cells(result.metrics, UNRETRAINED)])
    titles = [METRICS[name].title.partition(",")[0] for name in names]
    header = ["Model", "Retrained", *titles[:-1], "Healthy time in alarm"]
    return TextTable(f"{contest.title}, with and without retraining", header, rows, [about(first)])


def about(result: Result) -> str:
    """Say how a replay was lived."""
    every = f"{result.retrain} rows" if str(result.retrain).isdecimal() else result.retrain
    who = "An operator marks each fault, and accepts a false incident that lasts."
    if result.unattended or result.injected:
        who = "Nobody marks or accepts an incident."
    return (
        f"The test rows are replayed with retraining every {every}, where the rule and the gate "
        f"allow it. {who} A model that is never retrained has no operator. Calls are per machine."
    )


def timelines(contest: Contest) -> tuple[Timeline, ...]:
    """Return the featured model's. Of a large fleet, those of the machines with the most calls."""
    best = contest.featured
    found = best.evidence.timelines if best and best.evidence else ()
    if len(found) <= MOST_TIMELINES:
        return found
    return tuple(sorted(found, key=lambda each: -len(each.calls))[:MOST_TIMELINES])


def budget_table(contest: Contest) -> TextTable | None:
    """Return the winner's results at other budgets, each with the command that sets it."""
    best, address = contest.winner, contest.address
    if not best or not best.evidence or not (points := best.evidence.budgets):
        return None
    command = "sensorbench benchmark ..."
    if address:
        command = f"sensorbench recalibrate {shlex.quote(address.name)} --version {address.version}"
    rows = [
        [
            f"{number}. {point.budget}",
            f"{command} --false-alarms {shlex.quote(point.budget)}",
            formats.percent(point.faults_caught),
            formats.rounded(false_calls(point)),
            formats.percent(point.false_alarm_rate),
        ]
        for number, point in enumerate(points, 1)
    ]
    header = ["Budget", "Command", "Faults caught", false_calls_title(points), "False alarms"]
    note = (
        "These are for the model as first trained. They come from the test rows, so the budget "
        "that you choose by them may do a little worse on new ones."
    )
    return TextTable(f"Budgets for {formats.model(best.result)}", header, rows, [note])


def worst_machines(result: Result) -> str:
    """Name the machines with the most missed faults and healthy time in alarm."""

    def harm(name: str) -> float:
        own = result.unit_metrics[name]
        return 1 - own.get("faults_caught", 1) + own.get("false_alarm_rate", 0)

    if result.task != Task.DETECTION or result.protocol or len(result.unit_metrics) < 2:
        return ""
    told = []
    for name in sorted(filter(harm, result.unit_metrics), key=harm, reverse=True)[:WORST_MACHINES]:
        own = result.unit_metrics[name]
        wordings = {"faults_caught": "of faults caught", "false_alarm_rate": "false alarms"}
        facts = (f"{own[key]:.0%} {words}" for key, words in wordings.items() if key in own)
        told.append(f"{name} ({', '.join(facts)})")
    return f"Worst machines of {result.model}: {', '.join(told)}." if told else ""
