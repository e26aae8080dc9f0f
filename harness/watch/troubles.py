"""What is wrong at the moment, for the log, the page and `/health`."""

import logging

from sensorbench.harness.text import one_line

log = logging.getLogger("sensorbench.watch")

ENGINE = "scoring"
"""With a trouble of this part, no row is scored."""


class Troubles:
    """Each part's present trouble. It is logged when it begins and when it ends."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}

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


def described(error: Exception) -> str:
    """Return an error on one line, without the credentials of any address in it."""
    return one_line(error) or type(error).__name__
