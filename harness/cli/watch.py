"""`sensorbench watch`."""

import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from sensorbench.harness.errors import UsageError

if TYPE_CHECKING:
    from sensorbench.harness.schedule import Schedule


def command(
    name: Annotated[
        str, Argument(metavar="NAME", help="A registered detector, whose champion is followed.")
    ],
    http: Annotated[
        int | None,
        Option(
            metavar="PORT",
            min=0,
            max=65535,
            help="Take POST /rows, and serve the page. 8750 if there is no other source.",
        ),
    ] = None,
    mqtt: Annotated[
        list[str] | None,
        Option(
            metavar="URL", envvar="SENSORBENCH_MQTT", help="mqtt://host/topic. May be repeated."
        ),
    ] = None,
    topics: Annotated[
        Path | None, Option(metavar="FILE", help="Names the channels in devices' own messages.")
    ] = None,
    mqtt_ca: Annotated[
        Path | None, Option(metavar="FILE", help="The authority that signed the broker.")
    ] = None,
    mqtt_cert: Annotated[
        Path | None, Option(metavar="FILE", help="The watch's own certificate, for the broker.")
    ] = None,
    mqtt_key: Annotated[
        Path | None, Option(metavar="FILE", help="That certificate's key, if it is not in it.")
    ] = None,
    sql: Annotated[
        Path | None, Option(metavar="FILE", help="Settings with `sql` and `query`, to poll.")
    ] = None,
    follow: Annotated[
        Path | None, Option(metavar="FILE", help="A growing file of CSV or JSON lines.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        Option(
            metavar="URL",
            envvar="SENSORBENCH_NOTIFY",
            help="A webhook, or any address of Apprise. May be repeated.",
        ),
    ] = None,
    remind: Annotated[
        str, Option(metavar="TIME", help="Remind of an unacknowledged alarm after this. 0: never.")
    ] = "1h",
    url: Annotated[
        str | None,
        Option("--url", metavar="URL", help="The page's address in notices, as behind a proxy."),
    ] = None,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="For incidents and recent rows: watch-NAME.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="NAME", help="In a fleet: the machine of rows that name none.")
    ] = None,
    retrain: Annotated[
        str | None,
        Option(metavar="TIME|ROWS", help="Retrain this often, such as 30d, through the gate."),
    ] = None,
    keep: Annotated[str, Option(metavar="SIZE", help="The room for the state folder.")] = "1GB",
    silence: Annotated[
        str | None,
        Option(metavar="TIME", help="Tell of a machine with no row for this long, such as 2h."),
    ] = None,
    wait: Annotated[
        str | None,
        Option(metavar="TIME", help="How long rows wait for missing ones: by default up to 30s."),
    ] = None,
    expect: Annotated[
        list[str] | None,
        Option(metavar="PATTERN", help="The machines that must send, if not all. May be repeated."),
    ] = None,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond loopback it needs a token.")
    ] = "127.0.0.1",
    token_file: Annotated[
        Path | None, Option(metavar="FILE", help="Holds the token, in place of SENSORBENCH_TOKEN.")
    ] = None,
) -> None:
    """Follow live rows, and tell people of incidents."""
    from pydantic import ByteSize, Field

    from sensorbench.datasets.own.settings import Seconds
    from sensorbench.datasets.reading.settings import read_settings
    from sensorbench.harness.watch.options import DEFAULT_PORT, TOKEN_VARIABLE, Options
    from sensorbench.harness.watch.topics import Topics

    size = Annotated[ByteSize, Field(ge=10**5)]
    options = Options(
        name,
        state=state,
        unit=unit,
        port=DEFAULT_PORT if http is None and not (mqtt or follow or sql) else http,
        host=host,
        token=_token_in(token_file) if token_file else os.environ.get(TOKEN_VARIABLE) or None,
        mqtt=tuple(mqtt or ()),
        mqtt_ca=mqtt_ca,
        mqtt_cert=mqtt_cert,
        mqtt_key=mqtt_key,
        topics=read_settings(_file(topics, "--topics"), Topics) if topics else None,
        sql=sql and _file(sql, "--sql"),
        follow=follow,
        notify=tuple(notify or ()),
        url=url,
        remind_seconds=0 if remind == "0" else _parsed(Seconds, remind, "--remind", "a time"),
        silence_seconds=_parsed(Seconds | None, silence, "--silence", "a time such as 2h"),
        wait_seconds=0
        if wait == "0"
        else _parsed(Seconds | None, wait, "--wait", "a time such as 2min"),
        expect=tuple(expect or ()),
        retrain=None if retrain is None else _schedule(retrain),
        kept_bytes=int(_parsed(size, keep, "--keep", "a size such as 5GB, of at least 100kB")),
    )
    from sensorbench.harness.watch.service import watching

    log_to_terminal()
    # A request would otherwise wait 5 ms at each turn for the thread that scores.
    sys.setswitchinterval(0.0005)
    with watching(options), suppress(KeyboardInterrupt):
        while True:
            time.sleep(60)


def log_to_terminal() -> logging.Logger:
    from sensorbench.harness.watch.troubles import log

    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    return log


def _parsed(kind: Any, text: str | None, option: str, wanted: str) -> Any:
    from pydantic import TypeAdapter, ValidationError

    try:
        return TypeAdapter(kind).validate_python(text)
    except ValidationError:
        raise UsageError(f"{option} needs {wanted}, not {text!r}.") from None


def _schedule(text: str) -> "Schedule":
    from sensorbench.harness.schedule import Schedule

    try:
        return Schedule.parse(text)
    except ValueError as error:
        raise UsageError(f"--retrain {text}: {error}.") from None


def _file(path: Path, option: str) -> Path:
    if not path.is_file() or not os.access(path, os.R_OK):
        raise UsageError(f"{option} {path}: is no file that can be read. Name the YAML file.")
    return path


def _token_in(path: Path) -> str:
    try:
        return path.read_text("utf-8-sig", "replace").strip()
    except OSError as error:
        raise UsageError(f"--token-file {path}: {error.strerror}.") from None
