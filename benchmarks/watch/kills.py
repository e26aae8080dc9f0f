"""Kill a watch at random moments while rows come, and compare its incidents with `predict`'s.

    python -m benchmarks.watch.kills [--kills 30] [--source http mqtt file sql]

The model is `auto`, and the rows are a long table, so a kill also meets rows that are half there.
The file is rotated by logrotate now and then, and the database is PostgreSQL.
"""

import argparse
import json
import logging
import random
import re
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import requests
import sqlalchemy
from paho.mqtt.publish import multiple

from benchmarks.watch.process import running
from tests.harness.helpers import free_port, wait_for
from tests.harness.postgres import postgres
from tests.harness.watch import plant

SOURCES = ["http", "mqtt", "file", "sql"]
_READY = {"mqtt": "Subscribed", "sql": "from now on"}
"""What the log says once a source takes rows."""
_LAG = {"file": 0.4, "sql": 1.3}
"""Seconds within which a source that polls has read the rows, so that kills meet that too."""
Send = Callable[[pd.DataFrame], None]


@dataclass(frozen=True)
class Outcome:
    scored: int
    incidents: list[dict[str, Any]]
    notices: list[tuple[str, str]]
    """The title and message of those about incidents, as the webhook got them."""


@contextmanager
def _source(name: str, port: int, folder: Path) -> Iterator[tuple[list[object], Send]]:
    """Give the watch's options, and a function that returns once some rows are acknowledged."""
    if name == "mqtt":
        with plant.mosquitto(folder, broker := free_port()):

            def publish(rows: pd.DataFrame) -> None:
                messages = [("rows", json.dumps(one), 1, False) for one in rows.to_dict("records")]
                multiple(messages, "127.0.0.1", broker)

            yield ["--mqtt", f"mqtt://127.0.0.1:{broker}/rows"], publish
    elif name == "file":
        file, chance = folder / "log.csv", random.Random(0)

        def append(rows: pd.DataFrame) -> None:
            rows.to_csv(file, index=False, header=not file.exists(), mode="a")
            if chance.random() < 0.1:
                way = chance.choice(["copytruncate", "create", "nocreate"])
                rules = f"{file} {{\nrotate 9\n{way}\ncompress\ndelaycompress\n}}\n"
                (folder / "rules").write_text(rules)
                words = "--force", "--state", folder / "rotations", folder / "rules"
                subprocess.run(["/usr/sbin/logrotate", *words], check=True)

        yield ["--follow", file], append
    elif name == "sql":
        with postgres() as url, sqlalchemy.create_engine(url).connect() as database:
            database.exec_driver_sql(
                "CREATE TABLE log (time text, pump text, tag text, value float)"
            )
            database.commit()
            (folder / "log.yaml").write_text(f"sql: {url}\nquery: SELECT * FROM log")

            def insert(rows: pd.DataFrame) -> None:
                rows.to_sql("log", database, index=False, if_exists="append")
                database.commit()

            yield ["--sql", folder / "log.yaml"], insert
    else:
        address = f"http://127.0.0.1:{port}/rows"
        yield (
            [],
            lambda rows: requests.post(
                address, json=rows.to_dict("records"), timeout=600
            ).raise_for_status(),
        )


def kill_repeatedly(
    model: str, rows: pd.DataFrame, folder: Path, kills: int, source: str, seed: int
) -> Outcome:
    """Send the rows in small batches. Only a batch that was not acknowledged is sent again."""
    chance, port, sent = random.Random(seed), free_port(), 0
    share = len(rows) // (kills + 1)
    client = plant.Client(f"http://127.0.0.1:{port}")
    with ExitStack() as stack:
        webhook = stack.enter_context(plant.Webhook())
        words, send = stack.enter_context(_source(source, port, folder))
        for life in range(kills + 1):
            with running(model, port, folder, *words, "--notify", webhook.url) as process:
                wait_for(lambda: _READY.get(source, "") in (folder / "watch.log").read_text())
                client.get("/incidents")  # waits for what the last life left
                stop = len(rows) if life == kills else (life + 1) * share
                killing_row = chance.randrange(sent + (stop - sent) // 4, stop)
                killer = threading.Timer(chance.uniform(0, _LAG.get(source, 0.15)), process.kill)
                while sent < stop and process.poll() is None:
                    batch = rows[sent : min(sent + chance.randint(1, share // 10), stop)]
                    if life < kills and sent <= killing_row < sent + len(batch):
                        killer.start()
                    try:
                        send(batch)
                    except requests.RequestException:
                        break
                    sent += len(batch)
                    if chance.random() < 0.3:
                        _let_it_work(client, chance)
                if life < kills:
                    killer.join()
                else:
                    outcome = _outcome(client, webhook)
    return outcome


def _let_it_work(client: plant.Client, chance: random.Random) -> None:
    """Wait for a round, or mark an incident, which also saves a stream and writes files."""
    try:
        if (incidents := client.get("/incidents")) and chance.random() < 0.5:
            client.post(f"/incidents/{chance.choice(incidents)['id']}/mark", {"mark": True})
    except requests.RequestException:
        return


def _outcome(client: plant.Client, webhook: plant.Webhook) -> Outcome:
    before = None
    while (health := client.get("/health")) != before or health["waiting_notices"]:
        before = health
        client.get("/incidents")
        time.sleep(1.5)
    notices = [(one["title"], one["message"]) for one in webhook.notices]
    about_incidents = [
        notice for notice in notices if re.search("incident (opened|closed)", notice[0])
    ]
    return Outcome(health["rows"]["scored"], client.get("/incidents"), about_incidents)


def main() -> None:
    from sensorbench.harness.tracking.store import open_store
    from tests.harness.stores import folder_of

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=30, help="for each source")
    parser.add_argument("--source", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    logging.getLogger("paho").setLevel(logging.CRITICAL)  # It calls each disconnection an error.
    chance, count = random.Random(options.seed), 150 * (options.kills + 1)
    faults = [
        (pump, chance.choice(plant.CHANNELS), start, start + chance.choice([3, 8, 60]), 9)
        for pump in plant.PUMPS
        for start in range(chance.randrange(30, 90), count - 100, 130)
    ]
    wide = plant.pump_rows(count, options.seed + 1, faults=faults)
    rows, is_right = plant.as_long(wide), True
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        plant.train("pumps", plant.as_long(plant.pump_rows(2000, 0, first=-2000)), "auto")
        model = str(folder_of(open_store(), "pumps"))
        expected = plant.predicted(model, rows, "rows.csv")
        for source in options.source:
            (folder := Path(scratch, source)).mkdir()
            outcome = kill_repeatedly(model, rows, folder, options.kills, source, options.seed)
            is_same = plant.essentials(outcome.incidents) == expected
            due = sum(2 - incident["open"] for incident in outcome.incidents)
            told = len(set(outcome.notices))
            print(
                f"{source}: {options.kills} kills; {outcome.scored:,} of {len(wide):,} rows; "
                f"{len(outcome.incidents)} incidents, {'the same as' if is_same else 'UNLIKE'} the "
                f"{len(expected)} of predict; {told} of {due} notices, "
                f"{len(outcome.notices) - told} delivered twice",
                flush=True,
            )
            is_right &= is_same and outcome.scored == len(wide) and told == due
    raise SystemExit(not is_right)


if __name__ == "__main__":
    main()
