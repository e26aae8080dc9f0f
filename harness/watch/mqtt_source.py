"""Rows from an MQTT broker. A message is acknowledged once it is in the inbox."""

import json
import queue
import secrets
import sqlite3
import ssl
import sys
import threading
import time
import zlib
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from paho.mqtt.client import MQTT_LOG_ERR, Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from sensorbench.harness.errors import UsageError
from sensorbench.harness.text import printable_line
from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Inbox, Message
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.topics import Topics, wildcard_in
from sensorbench.harness.watch.troubles import Troubles, described, log

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_ADVICE = {
    "MISMATCH": "Name the broker as its certificate does. ",
    "VERIFY_FAILED": "Give the authority that signed it as --mqtt-ca. ",
    "ALERT": "It may need a certificate that it trusts, as --mqtt-cert. ",
}
"""By what OpenSSL's error holds."""
HELD_MESSAGES = 10_000
"""In memory. A broker does not wait for the acknowledgement of messages sent with QoS 0."""
REMEMBERED_MESSAGES = 200
"""After a kill, a broker sends those again that it had in flight: 20 for Mosquitto."""
LOSS_SECONDS = 3600.0
"""For so long, a lost session shows as a trouble."""
MOST_IGNORED = 20
"""The log names so many of the topics that hold no channel."""


class MqttArrival(NamedTuple):
    message: Message | None
    number: int = 0
    qos: int = 0
    mark: int = 0
    """Tells it from the other messages of late."""
    is_again: bool = False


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


def tls_context(options: Options, subscriptions: list[Subscription]) -> ssl.SSLContext | None:
    files = options.mqtt_ca, options.mqtt_cert, options.mqtt_key
    if not any(each.is_secure for each in subscriptions):
        if any(files):
            raise UsageError("Certificates are for TLS. Begin the address of --mqtt with mqtts://.")
        return None
    option = "--mqtt-ca"
    try:
        context = ssl.create_default_context(cafile=options.mqtt_ca)
        option = "--mqtt-cert and --mqtt-key"
        if own := options.mqtt_cert or options.mqtt_key:
            context.load_cert_chain(own, options.mqtt_key, password="")
    except OSError as error:
        raise UsageError(
            f"{option}: {error.strerror}. Give PEM files that can be read, and a key that belongs "
            "to the certificate and has no passphrase."
        ) from None
    return context


class Subscriber:
    """The broker keeps its session, and queues messages while the watch is away."""

    def __init__(
        self,
        subscription: Subscription,
        tls: ssl.SSLContext | None,
        topics: Topics | None,
        inbox: Inbox,
        troubles: Troubles,
    ) -> None:
        self._subscription, self._name, self._tls = subscription, str(subscription), tls
        self._topics, self._inbox, self._troubles = topics, inbox, troubles
        self._ignored: set[str] = set()
        self._problem, self._lost_at, self._is_first_connection = "", 0.0, False

    def run(self, stopping: threading.Event) -> None:
        inbox, latest = self._inbox, f"{self._name} latest"
        self._stopping, self._arrived = stopping, queue.Queue[MqttArrival](HELD_MESSAGES)
        stored: list[int] = inbox.position(latest) or []
        client = self._client()
        client.connect_async(self._subscription.host, self._subscription.port, keepalive=30)
        client.loop_start()
        try:
            while not stopping.is_set():
                if inbox.is_full:
                    stopping.wait(0.2)
                elif arrivals := _all_of(self._arrived):
                    # One that was stored, and not acknowledged before a kill, comes again as `dup`.
                    new = [one for one in arrivals if not (one.is_again and one.mark in stored)]
                    stored = (stored + [one.mark for one in new])[-REMEMBERED_MESSAGES:]
                    messages = [one.message for one in new if one.message]
                    inbox.add(messages, position=(latest, stored))
                    for one in arrivals:
                        client.ack(one.number, one.qos)
                if time.time() - self._lost_at > LOSS_SECONDS:
                    self._troubles.clear(f"{self._name}, session")
        finally:
            client.on_message = client.on_disconnect = None
            _all_of(self._arrived)  # frees a callback that waits for room
            client.disconnect()
            client.loop_stop()

    def _client(self) -> Client:
        subscription, inbox = self._subscription, self._inbox
        if not (identity := inbox.position(self._name)):
            inbox.set_position(f"{self._name} is new", True)
            inbox.set_position(self._name, identity := f"sensorbench{secrets.token_hex(6)}")
        self._has_had_session = not inbox.position(f"{self._name} is new")
        client = Client(CallbackAPIVersion.VERSION2, identity, clean_session=False, manual_ack=True)
        client.reconnect_delay_set(1, 10)
        if subscription.user:
            client.username_pw_set(subscription.user, subscription.password)
        if subscription.is_secure:
            client.tls_set_context(self._tls)
        client.on_connect, client.on_subscribe = self._connected, self._subscribed
        client.on_disconnect = client.on_connect_fail = self._disconnected
        client.on_message, client.on_log = self._received, self._logged
        return client

    def _connected(self, client: Client, _: Any, flags: Any, reason: Any, properties: Any) -> None:
        if reason.is_failure:
            self._problem = f"it refused the connection ({reason}). Check the user and the password"
            return
        self._is_first_connection = not self._has_had_session
        if self._has_had_session and not flags.session_present:
            why = (
                "The broker has forgotten the watch's session, so what was published while the "
                "watch was not connected is lost. For Mosquitto, set `persistence true`."
            )
            self._lost_at = time.time()
            self._troubles.report(f"{self._name}, session", why)
            self._hold(MqttArrival(Message("loss", f"{self._name}: {why}".encode())))
        client.subscribe(self._subscription.topic, qos=1)

    def _subscribed(self, client: Client, _: Any, number: int, reasons: Any, __: Any) -> None:
        if reasons[0].is_failure:
            self._troubles.report(
                self._name, "The broker refused the topic. Check the user's rights."
            )
            return
        self._has_had_session = True
        with suppress(sqlite3.Error):  # An error in a callback would end the client's thread.
            self._inbox.set_position(f"{self._name} is new", False)
        self._troubles.clear(self._name)
        log.info("Subscribed to %s", self._name)

    def _logged(self, client: Client, _: Any, level: int, text: str) -> None:
        """Of an error on an open connection, paho tells only its log."""
        if level == MQTT_LOG_ERR:
            self._problem = text

    def _disconnected(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles a failure to connect.
        problem = described(error) if isinstance(error, Exception) else self._problem
        advice = next((text for sign, text in _ADVICE.items() if sign in problem.upper()), "")
        self._problem, problem = "", problem or "it hung up. Is this its port, with or without TLS"
        text = f"There is no connection to the broker: {problem}. {advice}It is tried again."
        self._troubles.report(self._name, text)

    def _received(self, client: Client, _: Any, received: MQTTMessage) -> None:
        try:
            message = self._message(received)
        except (UnicodeError, RecursionError):
            message = Message("records", b"")
        mark = zlib.crc32(received.payload) << 16 | received.mid
        self._hold(MqttArrival(message, received.mid, received.qos, mark, bool(received.dup)))

    def _hold(self, arrival: MqttArrival) -> None:
        while not self._stopping.is_set():
            with suppress(queue.Full):
                return self._arrived.put(arrival, timeout=0.2)
        return None

    def _message(self, received: MQTTMessage) -> Message | None:
        topic, payload = received.topic, bytes(received.payload)
        if len(payload) > MESSAGE_BYTES:
            return Message("too large", b"")
        if not self._topics:
            # The broker sends its retained message at each subscription, and not only at the first.
            is_old = received.retain and not self._is_first_connection
            machine = wildcard_in(self._subscription.topic, topic)
            return None if is_old or not payload else Message("records", payload, machine)
        machine, readings = self._topics.readings(topic, payload)
        if readings:
            content = json.dumps([time.time(), readings, not received.retain])
            return Message("readings", content.encode(), machine)
        if len(self._ignored) < MOST_IGNORED and topic not in self._ignored:
            self._ignored.add(topic)
            log.info("Ignored, as --topics finds no channel in it: %s", printable_line(topic[:200]))
        return None


def _all_of(arrived: "queue.Queue[MqttArrival]") -> list[MqttArrival]:
    try:
        arrivals = [arrived.get(timeout=0.2)]
    except queue.Empty:
        return []
    return arrivals + [arrived.get() for _ in range(arrived.qsize())]
