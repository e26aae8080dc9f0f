"""Which events become which notices, and when. Call it within the ledger's transaction."""

import sqlite3
import time
from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime

from sensorbench.adapters.alarms.policy import CALLS
from sensorbench.harness.watch import notices, similar_faults
from sensorbench.harness.watch.ledger import Ledger, sensors_of
from sensorbench.harness.watch.machine import Context, Machine
from sensorbench.harness.watch.notices import Call
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.recent_rows import LATE

MANY = 4
"""So many machines at once share a notice."""
AT_ONCE_SECONDS = 600.0
"""By the rows' times, so that a backfill's separate faults stay separate."""
LULL_SECONDS, GATHERING_SECONDS = 1.0, 15.0
"""In a fleet, events wait for others until none has come for the first, and at most the second."""
DAY = 86_400.0
KEPT_ADVISORIES = 100_000
ADDRESS = "address"
"""The ledger's fact that says where the page is."""
Shelves = dict[tuple[str, str], float]
"""Until when each machine's channel is shelved. The channel "" is all of them."""


def dispatch(
    context: Context, options: Options, machines: Mapping[str, Machine], may_wait: bool
) -> None:
    ledger, now = context.ledger, time.time()
    events = ledger.run("SELECT * FROM events WHERE NOT is_told AND incident > 0")
    if may_wait and events and len(machines) >= MANY:
        times = [each["time"] for each in events]
        if 0 <= now - max(times) < LULL_SECONDS and now - min(times) < GATHERING_SECONDS:
            return
    shelves = shelved(ledger)
    for group in _groups(sorted(events, key=lambda each: each["id"])):
        _tell(group, shelves, machines, context)
    _remind(options.remind_seconds, shelves, context)
    _digest(context)


def shelved(ledger: Ledger) -> Shelves:
    rows = ledger.run("SELECT * FROM shelves WHERE until > ?", time.time())
    return {(machine, channel): until for machine, channel, until in rows}


def shelved_until(shelves: Shelves, machine: str, channel: str) -> float | None:
    name = machine.removesuffix(LATE)
    return max(shelves.get((name, ""), 0), shelves.get((name, channel), 0)) or None


def _groups(events: list[sqlite3.Row]) -> list[list[sqlite3.Row]]:
    """Join the events of one kind that many machines have at once. Each machine's stay in order."""
    turns: dict[str, int] = defaultdict(int)
    by_turn = defaultdict(list)
    for event in events:
        turns[event["machine"]] += 1
        by_turn[turns[event["machine"]], event["kind"]].append(event)
    if len(turns) < MANY:
        return [[event] for event in events]
    groups: list[list[sqlite3.Row]] = []
    for _, alike in sorted(by_turn.items(), key=lambda item: item[0]):
        runs: list[list[sqlite3.Row]] = []
        for event in sorted(alike, key=_seconds):
            if not runs or _seconds(event) - _seconds(runs[-1][-1]) > AT_ONCE_SECONDS:
                runs.append([])
            runs[-1].append(event)
        for run in runs:
            groups += [run] if len(run) >= MANY else [[event] for event in run]
    return groups


def _tell(
    events: list[sqlite3.Row], shelves: Shelves, machines: Mapping[str, Machine], context: Context
) -> None:
    """A topic is one alert of a pager. Incidents that open together share it, until all end."""
    ledger, by_topic = context.ledger, defaultdict(list)
    new_topic = f"incident {events[0]['incident']}"
    for event in events:
        ledger.update("events", event["id"], is_told=True)
        [incident] = ledger.run("SELECT * FROM incidents WHERE id = ?", event["incident"])
        topic, machine, like = incident["topic"], machines[event["machine"]], None
        if event["kind"] not in CALLS:
            ledger.update("incidents", incident["id"], topic=None)
            similar_faults.keep_example(context, machine, incident)
        elif shelved_until(shelves, event["machine"], event["channel"]):
            ledger.update("incidents", incident["id"], told_at=None)
            continue
        else:
            topic = topic or new_topic
            ledger.update("incidents", incident["id"], topic=topic, told_at=time.time())
            like = (
                similar_faults.of_incident(context, machine, incident) if len(events) == 1 else None
            )
        if topic:
            by_topic[topic].append(_call(event, incident)._replace(likeness=str(like or "")))
    for topic, calls in by_topic.items():
        query = "SELECT 1 FROM incidents WHERE open AND topic = ?"
        is_early = calls[0].kind not in CALLS and ledger.value(query, topic)
        _send(calls, "" if is_early else topic, context)


def _remind(first: float, shelves: Shelves, context: Context) -> None:
    """Remind after `first` seconds, and then twice as late each time, up to daily.

    An incident that called while it was shelved is due as soon as the shelf ends.
    """
    ledger, now = context.ledger, time.time()
    due = ledger.run(
        """SELECT * FROM incidents WHERE open AND acknowledged IS NULL AND (told_at IS NULL
        OR ? > 0 AND told_at + min(? * (1 << min(reminders, 30)), ?) <= ?)""",
        *(first, first, max(first, DAY), now),
    )
    calls, topic = [], ""
    for each in due:
        channel = each["channel"] or sensors_of(each)[0]
        if not shelved_until(shelves, each["machine"], channel):
            own = each["topic"] or topic or f"incident {each['id']}"
            topic, reminders = topic or own, each["reminders"] + 1
            ledger.update("incidents", each["id"], topic=own, told_at=now, reminders=reminders)
            latest = {"kind": "reminder", "channel": channel, "incident": each["id"]}
            times = {"label": each["end"], "seconds": each["end_seconds"]}
            calls.append(_call(dict(each) | latest | times, each))
    if calls:
        _send(calls, topic, context)


def _digest(context: Context) -> None:
    """Tell of the advisories a day after the first that is untold."""
    ledger, untold = context.ledger, "FROM events WHERE NOT is_told AND incident IS NULL"
    first = ledger.value(f"SELECT time {untold} LIMIT 1")
    if first is None or time.time() - first < DAY:
        return
    query = f"SELECT *, max(id), count(*) AS n {untold} GROUP BY machine, channel ORDER BY n DESC"
    latest = ledger.run(query)
    calls, count = [_call(each, None) for each in latest], sum(each["n"] for each in latest)
    ledger.tell(notices.digest(context.model, ledger.fact(ADDRESS, ""), calls, count))
    ledger.run("UPDATE events SET is_told = 1 WHERE NOT is_told AND incident IS NULL")
    oldest = ledger.value("SELECT max(id) FROM events") - KEPT_ADVISORIES
    ledger.run("DELETE FROM events WHERE incident IS NULL AND id < ?", oldest)


def _send(calls: list[Call], topic: str, context: Context) -> None:
    address = context.ledger.fact(ADDRESS, "")
    context.ledger.tell(notices.of_incidents(context.model, address, calls, topic))


def _call(event: sqlite3.Row | dict[str, object], incident: sqlite3.Row | None) -> Call:
    facts = dict(event)
    call = Call._make(
        [*map(facts.get, Call._fields[:7]), _when(facts["label"], facts["seconds"]), "", (), ""]
    )
    if incident is None:
        return call
    start = _when(incident["start"], incident["seconds"])
    return call._replace(start=start, sensors=sensors_of(incident))


def _when(label: object, seconds: object) -> str:
    """Return a time as it was sent, unless that was a count since 1970."""
    if not isinstance(label, str):
        return f"row {label}"
    if isinstance(seconds, float) and 1e8 < seconds < 2e11 and label.replace(".", "").isdecimal():
        return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S} UTC"
    return label


def _seconds(event: sqlite3.Row) -> float:
    return float(event["seconds"] or 0)
