"""Delivering the ledger's notices, in order and until they are accepted."""

import hashlib
import logging
import re
import threading
import time
from collections.abc import Callable

from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.notices import Notice
from sensorbench.harness.watch.troubles import Troubles, log

FIRST_WAIT, LONGEST_WAIT = 1.0, 120.0
"""Seconds between attempts. The wait doubles with each."""
OLDEST_SECONDS = 86_400.0
"""A notice this old is given up, so that one which is always refused cannot block the rest."""


class Recipient:
    """One address. It is known by its place and its service, as the URL holds secrets."""

    def __init__(self, name: str, key: str, send: Callable[[Notice], bool]) -> None:
        self.name, self._key, self._send = name, f"told {key}", send
        self.told = 0

    @classmethod
    def of_log(cls) -> "Recipient":
        def send(notice: Notice) -> bool:
            log.info("%s. %s", notice.title, notice.body.replace("\n", "; "))
            return True

        return cls("the log", "log", send)

    @classmethod
    def at(cls, url: str, place: int) -> "Recipient":
        """Take any of Apprise's URLs, or a plain webhook's."""
        import apprise

        for library in ("apprise", "urllib3"):  # They log URLs, and the tokens in them.
            logging.getLogger(library).addHandler(logging.NullHandler())
            logging.getLogger(library).propagate = False
        instantiate = apprise.Apprise.instantiate
        service = instantiate(url) or instantiate(_as_json_service(url))
        if service is None:
            raise UsageError(
                f"--notify number {place} is no address that Apprise knows. Write one such as "
                "https://host/hook, ntfy://topic or slack://token."
            )
        sender = apprise.Apprise()
        sender.add(service)

        def send(notice: Notice) -> bool:
            text = apprise.NotifyFormat.TEXT
            return bool(sender.notify(notice.body, notice.title, notice.level, body_format=text))

        key = hashlib.sha256(url.encode()).hexdigest()[:16]
        return cls(f"--notify number {place} ({service.service_name})", key, send)

    def begin(self, inbox: Inbox, ledger: Ledger) -> None:
        """Go on after the last notice that it accepted. A new address is spared the old ones."""
        told = inbox.position(self._key)
        self.told = ledger.last_notice() if told is None else told
        inbox.set_position(self._key, self.told)

    def run(
        self, inbox: Inbox, ledger: Ledger, troubles: Troubles, stopping: threading.Event
    ) -> None:
        wait = FIRST_WAIT
        while True:
            if not (found := ledger.notice_after(self.told)):
                if stopping.wait(0.1):
                    return
                continue
            number, raised, notice = found
            if self._send(notice):
                troubles.clear(self.name)
            elif time.time() - raised > OLDEST_SECONDS:
                log.warning("%s: gave up on %r after a day", self.name, notice.title)
            else:
                troubles.report(self.name, "A notice was not accepted. It will be sent again.")
                if stopping.wait(wait):
                    return
                wait = min(2 * wait, LONGEST_WAIT)
                continue
            inbox.set_position(self._key, number)
            self.told, wait = number, FIRST_WAIT


def _as_json_service(url: str) -> str:
    """Spell a webhook as Apprise does, which sends only the parameters that begin with `-`."""
    address, mark, query = url.partition("?")
    parameters = "&".join(f"-{each}" for each in query.split("&") if each)
    return re.sub(r"(?i)^http(s?)://", r"json\1://", address) + mark + parameters
