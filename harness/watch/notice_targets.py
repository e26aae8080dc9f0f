"""Sending one notice to one target: a plain webhook, or a service that Apprise knows."""

import copy
import logging
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests

from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch.notices import Notice

Send = Callable[[Notice], None]
TIMEOUT_SECONDS = 10
MOST_REDIRECTS = 5
_WEB = ("http", "https")
_TARGET_LISTS = ("targets", "topics", "channels", "rooms", "users", "devices")
"""The attributes in which Apprise's services keep their targets."""


class Undelivered(Exception):
    """Says why, in words that hold nothing of the URL."""


def targets_of(url: str, place: int) -> tuple[str, list[Send]]:
    """Return the name of the URL's service, and how to send to each of its targets."""
    import apprise

    for library in ("apprise", "urllib3"):  # They log URLs, and the tokens in them.
        logging.getLogger(library).addHandler(logging.NullHandler())
        logging.getLogger(library).propagate = False
    # A redirected POST becomes an empty GET, whose success would count as delivery.
    asset = apprise.AppriseAsset(http_redirects=False)
    if (service := apprise.Apprise.instantiate(url, asset)) is not None:
        return str(service.service_name), [partial(_notify, one) for one in _one_by_one(service)]
    try:
        if requests.Request("POST", url).prepare().path_url and urlsplit(url).scheme in _WEB:
            return "webhook", [partial(_post, url)]
    except ValueError:
        pass
    raise UsageError(
        f"--notify number {place} is no address that Apprise knows. Write one such as "
        "https://host/hook, ntfy://topic or slack://token."
    )


def _one_by_one(service: Any) -> list[Any]:
    """Return a copy of the service for each target, as Apprise does not say which one failed."""
    lists = {n: each for n in _TARGET_LISTS if isinstance(each := vars(service).get(n), list)}
    targets = [(name, target) for name, each in lists.items() for target in each]
    if len(targets) < 2 or len(targets) != len(service):
        return [service]
    copies = [copy.copy(service) for _ in targets]
    for one, (name, target) in zip(copies, targets, strict=True):
        vars(one).update({each: [target] if each == name else [] for each in lists})
    return copies


def _notify(service: Any, notice: Notice) -> None:
    import apprise

    if service.secure_protocol == "pagerduty":
        # A notice of success resolves the alert with its key, and any other triggers it.
        service = copy.copy(service)
        service.action, service.dedup = "map", service.dedup or notice.topic or None
        if notice.level in ("success", "info"):  # Neither needs anyone to get up.
            if not notice.topic:
                return
            notice = notice._replace(level="success")
    sender, text = apprise.Apprise(service), apprise.NotifyFormat.TEXT
    if not sender.notify(notice.body, notice.title, notice.level, body_format=text):
        raise Undelivered("the service refused it, or did not answer")


def _post(url: str, notice: Notice) -> None:
    """Send the JSON of Apprise's `json://`. A redirect on the same host gets the same POST."""
    content = {"version": "1.0", "title": notice.title, "message": notice.body}
    body: dict[str, Any] = content | {"attachments": [], "type": notice.level}
    for _ in range(MOST_REDIRECTS):
        try:
            answer = requests.post(url, json=body, timeout=TIMEOUT_SECONDS, allow_redirects=False)
        except requests.RequestException as error:
            raise Undelivered(f"no answer ({type(error).__name__})") from None
        if 200 <= answer.status_code < 300:
            return
        if not answer.is_redirect:
            raise Undelivered(f"HTTP {answer.status_code}")
        old, new = urlsplit(url), urlsplit(url := urljoin(url, answer.headers["location"]))
        is_safe = new.hostname == old.hostname and new.scheme in (old.scheme, "https")
        if not is_safe or answer.status_code == 303:
            break
    raise Undelivered("the webhook redirects elsewhere, so give its final address")
