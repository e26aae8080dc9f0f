"""What is wrong at the moment, for the log, the page and `/health`."""

import logging

from sensorbench.harness.text import one_line
from sensorbench.harness.watch.notices import Notice

log = logging.getLogger("sensorbench.watch")

ENGINE = "scoring"
"""With a trouble of this part, no row is scored."""
SOURCES = ("MQTT", "--follow", "--sql")
"""How the names of the parts that bring rows begin."""


class Troubles:
    """Each part's present trouble. It is logged when it begins and when it ends."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self.unstored: list[tuple[float, Notice]] = []
        """Notices, after their times, of the very troubles that keep the ledger from taking one."""

    def report(self, part: str, trouble: str | Exception) -> None:
        text = trouble if isinstance(trouble, str) else described(trouble)
        if part not in self._texts:
            log.warning("%s: %s", part, text)
        self._texts[part] = text

    def clear(self, part: str) -> None:
        if self._texts.pop(part, None):
            log.info("%s: works again", part)

    def present(self) -> dict[str, str]:
        return dict(self._texts)

    def of_sources(self) -> list[str]:
        texts = self.present().items()
        return [f"{part}: {text}" for part, text in texts if part.startswith(SOURCES)]


def described(error: Exception) -> str:
    """Return an error on one line, without the credentials of any address in it."""
    return one_line(error) or type(error).__name__
