"""Rows from an MQTT broker. A message is acknowledged once it is in the inbox."""

import queue
import secrets
import threading
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from sensorbench.harness.errors import UsageError
from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Inbox, Message
from sensorbench.harness.watch.troubles import Troubles, log

_PORTS = {"mqtt": 1883, "mqtts": 8883}
HELD_MESSAGES = 10_000
"""In memory. A broker does not wait for the acknowledgement of messages sent with QoS 0."""


@dataclass(frozen=True)
class Subscription:
    host: str
    port: int
    is_secure: bool
    topic: str
    user: str | None = field(repr=False)
    password: str | None = field(repr=False)

    @classmethod
    def parse(cls, url: str) -> "Subscription":
        """No error quotes the URL, as it may hold a password."""
        try:
            parts = urlsplit(url, allow_fragments=False)  # `#` is a wildcard here
            port = parts.port or _PORTS[parts.scheme]
            topic = unquote(parts.path[1:])
            levels = topic.split("/")
            is_wildcard = [level in ("+", "#") for level in levels]
            is_valid = topic.count("+") + topic.count("#") == sum(is_wildcard)
            if parts.scheme in _PORTS and parts.hostname and topic and "@" not in parts.path:
                user, password = (
                    each and unquote(each) for each in (parts.username, parts.password)
                )
                if is_valid and "#" not in levels[:-1] and not parts.query:
                    return cls(parts.hostname, port, parts.scheme == "mqtts", topic, user, password)
        except (ValueError, KeyError):
            pass
        raise UsageError(
            "--mqtt needs a broker and a topic, as in mqtt://host:1883/plant/+/rows, "
            "or mqtts:// for TLS. Write / ? @ in a password or a topic level as %2F %3F %40."
        )

    def __str__(self) -> str:
        return f"MQTT {self.host}:{self.port}/{self.topic}"

    def machine_in(self, topic: str) -> str | None:
        """Return the level that the last wildcard stands for, which may name the machine."""
        wanted, levels = self.topic.split("/"), topic.split("/")
        places = [place for place, level in enumerate(wanted) if level in ("+", "#")]
        return levels[places[-1]] if places and places[-1] < len(levels) else None


def subscribe(
    subscription: Subscription, inbox: Inbox, troubles: Troubles, stopping: threading.Event
) -> None:
    """Take messages until told to stop. The broker keeps the session while the watch is away."""
    name = str(subscription)
    identity = inbox.position(name) or f"sensorbench{secrets.token_hex(6)}"
    inbox.set_position(name, identity)
    arrived = queue.Queue[MQTTMessage](HELD_MESSAGES)
    client = _client(subscription, identity, troubles, stopping)

    def hold(_: Client, __: Any, message: MQTTMessage) -> None:
        while not stopping.is_set():
            try:
                return arrived.put(message, timeout=0.2)
            except queue.Full:
                continue
        return None

    client.on_message = hold
    client.connect_async(subscription.host, subscription.port, keepalive=30)
    client.loop_start()
    try:
        while not stopping.is_set():
            if inbox.is_full:
                stopping.wait(0.2)
            elif messages := _all_of(arrived):
                inbox.add([_message(each, subscription) for each in messages])
                for each in messages:
                    client.ack(each.mid, each.qos)
    finally:
        client.on_message = None
        _all_of(arrived)  # frees a callback that waits for room
        client.disconnect()
        client.loop_stop()


def _client(
    subscription: Subscription, identity: str, troubles: Troubles, stopping: threading.Event
) -> Client:
    name = str(subscription)
    client = Client(CallbackAPIVersion.VERSION2, identity, clean_session=False, manual_ack=True)
    client.reconnect_delay_set(1, 10)
    if subscription.user:
        client.username_pw_set(subscription.user, subscription.password)
    if subscription.is_secure:
        client.tls_set()

    def connected(client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            troubles.report(name, f"The broker refused the connection: {reason}.")
        else:
            client.subscribe(subscription.topic, qos=1)

    def subscribed(client: Client, _: Any, number: int, reasons: Any, properties: Any) -> None:
        if reasons[0].is_failure:
            troubles.report(name, "The broker refused the topic. Check the user's rights.")
        else:
            troubles.clear(name)
            log.info("Subscribed to %s", name)

    def lost(*_: Any) -> None:
        if not stopping.is_set() and name not in troubles.present():
            troubles.report(name, "There is no connection to the broker. It is tried again.")

    client.on_connect, client.on_subscribe = connected, subscribed
    client.on_disconnect = client.on_connect_fail = lost
    return client


def _all_of(arrived: "queue.Queue[MQTTMessage]") -> list[MQTTMessage]:
    try:
        messages = [arrived.get(timeout=0.2)]
    except queue.Empty:
        return []
    return messages + [arrived.get() for _ in range(arrived.qsize())]


def _message(message: MQTTMessage, subscription: Subscription) -> Message:
    if len(message.payload) > MESSAGE_BYTES:
        return Message("too large", b"")
    return Message("records", bytes(message.payload), subscription.machine_in(message.topic))
