"""Delivering the ledger's notices, in order and until they are accepted."""

import hashlib
import sqlite3
import threading
import time
from contextlib import suppress

from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.notice_targets import Send, Undelivered, targets_of
from sensorbench.harness.watch.notices import Notice
from sensorbench.harness.watch.troubles import Troubles, log

FIRST_WAIT, LONGEST_WAIT = 1.0, 120.0
"""Seconds between attempts. The wait doubles with each."""
OLDEST_SECONDS = 86_400.0
"""A notice this old is given up, so that one which is always refused cannot block the rest."""


class Recipient:
    """One target. It is known by its place and its service, as the URL holds secrets."""

    def __init__(self, name: str, address: str, send: Send, target: int = 0) -> None:
        self.name, self._send = name, send
        self._address = f"told {address}"
        self._key = f"{self._address} {target}" if target else self._address
        self.told = 0
        self._told_unstored = 0

    @classmethod
    def of_log(cls) -> "Recipient":
        def send(notice: Notice) -> None:
            log.info("%s. %s", notice.title, notice.body.replace("\n", "; "))

        return cls("the log", "log", send)

    @classmethod
    def all_at(cls, url: str, place: int) -> list["Recipient"]:
        """Return one for each of the address's targets, so that a dead one holds up no other."""
        service, targets = targets_of(url, place)
        name, key = f"--notify number {place}", hashlib.sha256(url.encode()).hexdigest()[:16]
        if len(targets) == 1:
            return [cls(f"{name} ({service})", key, targets[0])]
        return [
            cls(f"{name} ({service}, target {number})", key, send, number)
            for number, send in enumerate(targets, 1)
        ]

    def begin(self, inbox: Inbox, ledger: Ledger) -> None:
        """Go on after the last notice that it accepted. A new address is spared the old ones."""
        places = inbox.position(self._key), inbox.position(self._address), ledger.last_notice()
        self.told = next(place for place in places if place is not None)
        inbox.set_position(self._key, self.told)
        self._watch = ledger.fact("identity")

    def run(
        self, inbox: Inbox, ledger: Ledger, troubles: Troubles, stopping: threading.Event
    ) -> None:
        while True:
            if self._told_unstored < len(troubles.unstored):
                if not self._deliver(*troubles.unstored[self._told_unstored], troubles, stopping):
                    return
                self._told_unstored += 1
            elif found := ledger.notice_after(self.told):
                if not self._deliver(*found[1:], troubles, stopping):
                    return
                with suppress(sqlite3.Error):  # On a full disk, people are still told, and once.
                    inbox.set_position(self._key, found[0])
                self.told = found[0]
            elif stopping.wait(0.1):
                return

    def _deliver(
        self, raised: float, notice: Notice, troubles: Troubles, stopping: threading.Event
    ) -> bool:
        """Try until the notice is accepted or too old. Return False if told to stop before."""
        wait = FIRST_WAIT
        while True:
            try:
                self._send(notice._replace(topic=notice.topic and f"{self._watch} {notice.topic}"))
            except Undelivered as error:
                if time.time() - raised > OLDEST_SECONDS:
                    log.warning("%s: gave up on %r after a day", self.name, notice.title)
                    return True
                text = f"A notice was not accepted: {error}. It will be sent again."
                troubles.report(self.name, text)
            else:
                troubles.clear(self.name)
                return True
            if stopping.wait(wait):
                return False
            wait = min(2 * wait, LONGEST_WAIT)
