"""A watch: its folder, and a thread for each part."""

import os
import re
import shutil
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import uvicorn
from filelock import FileLock, Timeout

from sensorbench.adapters.errors import ModelError
from sensorbench.harness.errors import UsageError
from sensorbench.harness.schedule import Schedule
from sensorbench.harness.watch.blind_machines import check_patterns
from sensorbench.harness.watch.dispatch import ADDRESS
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.file_source import FileFollower
from sensorbench.harness.watch.inbox import Inbox
from sensorbench.harness.watch.ledger import Ledger
from sensorbench.harness.watch.machine import Context
from sensorbench.harness.watch.mqtt_source import Subscriber, Subscription, tls_context
from sensorbench.harness.watch.notifier import Recipient
from sensorbench.harness.watch.options import Options
from sensorbench.harness.watch.recent_rows import RecentRows
from sensorbench.harness.watch.troubles import Troubles, described, log
from sensorbench.harness.watch.versions import Champion, Version
from sensorbench.harness.watch.views import Views
from sensorbench.harness.watch.web import Api

if TYPE_CHECKING:
    from sensorbench.harness.watch.retrainer import Retrainer
    from sensorbench.harness.watch.sql_source import SqlPoller

OWN_FOLDER = ".watch"
"""Hidden, so that the rest of the state folder reads as a dataset."""
_WRITTEN = ("dataset.yaml", "train", "test")
REGISTRY = "registry"
FIRST_LOOK_SECONDS = 15.0
"""After a restart, rows wait this long for the registry, as the champion may have changed."""
STOPPING_SECONDS = 20.0


@dataclass(frozen=True)
class Watch:
    engine: Engine
    address: str | None


@contextmanager
def watching(options: Options) -> Iterator[Watch]:
    """Run a watch in threads of its own, until the block ends."""
    champion, troubles = Champion(options.model), Troubles()
    if options.retrain and not champion.is_registered_champion:
        raise UsageError(
            "--retrain promotes new versions, so watch a registered model by its name."
        )
    subscriptions = [Subscription.parse(url) for url in dict.fromkeys(options.mqtt)]
    tls = tls_context(options, subscriptions)
    recipients = [Recipient.of_log()]
    for place, url in enumerate(dict.fromkeys(options.notify), 1):
        recipients += Recipient.all_at(url, place)
    folder = options.state or Path("watch-" + re.sub(r"[^\w.-]+", "-", champion.name))
    own = folder / OWN_FOLDER
    with ExitStack() as stack:
        listener = None if options.port is None else stack.enter_context(_listen(options))
        stack.enter_context(_claimed(folder))
        ledger, reader = (stack.enter_context(closing(Ledger(own / "ledger.db"))) for _ in "wr")
        inbox = stack.enter_context(closing(Inbox(own / "inbox.db", ledger.fact("done", 0))))
        version, is_current = _first_version(champion, ledger, folder)
        context = Context(champion.name, version, ledger, RecentRows(folder, ledger))
        check_patterns(context, options)
        engine = Engine(context, options, inbox, troubles)
        if options.topics:
            engine.intake.check_topics()
        poller = options.sql and _poller(options.sql, version, inbox)
        retrainer = options.retrain and _retrainer(engine, options.retrain, troubles)
        views = Views(engine, inbox, reader, troubles, recipients)
        ledger.set_fact(ADDRESS, _public_address(options, listener))
        log.info("Watching with %s. The state is in %s", engine.context.model, folder)

        def start(name: str, work: Callable[[threading.Event], None], patience: float = 5) -> None:
            """Parts stop in the opposite order: sources first, and the recipients last."""
            stack.enter_context(_running(name, work, troubles, patience))

        for recipient in recipients:
            recipient.begin(inbox, reader)
            start(recipient.name, partial(recipient.run, inbox, reader, troubles))
        has_looked = threading.Event()
        if is_current:
            has_looked.set()
        start("engine", partial(_score, engine, has_looked), patience=3 * STOPPING_SECONDS)
        follow = partial(_follow_registry, champion, engine, troubles, options, has_looked)
        start(REGISTRY, follow, patience=1)
        if retrainer:
            start("--retrain", partial(retrainer.run, options.registry_seconds), patience=1)
        for each in subscriptions:
            start(
                f"the thread of {each}", Subscriber(each, tls, options.topics, inbox, troubles).run
            )
        if poller:
            start("--sql", partial(poller.run, troubles))
        if options.follow:
            start("--follow", partial(FileFollower(options.follow, inbox).run, troubles))
        address = None
        if listener:
            host = f"[{options.host}]" if ":" in options.host else options.host
            address = f"http://{host}:{listener.getsockname()[1]}"
            stack.enter_context(_serving(Api(engine, inbox, views), options.token, listener))
            log.info("The page is at %s/ and rows go to POST %s/rows", address, address)
        yield Watch(engine, address)


def _retrainer(engine: Engine, schedule: Schedule, troubles: Troubles) -> "Retrainer":
    from sensorbench.harness.watch.retrainer import Retrainer

    return Retrainer(engine, schedule, troubles)


def _poller(settings: Path, version: Version, inbox: Inbox) -> "SqlPoller":
    # Imported here, as SQLAlchemy would slow every other watch's start.
    from sensorbench.datasets.reading.formats.sql import Query
    from sensorbench.harness.watch.sql_source import SqlPoller

    return SqlPoller(Query(settings), version.schema.roles.time if version.schema else None, inbox)


def _public_address(options: Options, listener: socket.socket | None) -> str:
    """Return where the links in notices lead."""
    if options.url or not listener:
        return (options.url or "").rstrip("/")
    host = socket.gethostname() if options.host in ("0.0.0.0", "::") else options.host
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def _listen(options: Options) -> socket.socket:
    family = socket.AF_INET6 if ":" in options.host else socket.AF_INET
    try:
        listener = socket.create_server((options.host, options.port), family=family)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        place = f"--host {options.host} --http {options.port}"
        raise UsageError(f"{place}: {reason}. Choose another.") from None
    # Connections inherit it. Without it, an answer's body waits 40 ms for its head's receipt.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    """Take the state folder. It must be a watch's own, as old files in it are deleted."""
    own = folder / OWN_FOLDER
    try:
        if not own.is_dir() and any((folder / name).exists() for name in _WRITTEN):
            raise UsageError(f"--state {folder} holds a dataset of yours. Name an empty folder.")
        folder.mkdir(0o700, parents=True, exist_ok=True)
        (own / "versions").mkdir(parents=True, exist_ok=True)
        with FileLock(own / "lock", timeout=0):
            yield
    except Timeout:
        raise UsageError(f"Another watch is using {folder}. Give each its own --state.") from None
    except (PermissionError, FileExistsError, NotADirectoryError) as error:
        raise UsageError(f"--state {folder}: {error.strerror}. Name another folder.") from None


def _first_version(champion: Champion, ledger: Ledger, folder: Path) -> tuple[Version, bool]:
    """Return the version that last ran here, else the registry's, and whether it is that."""
    copies, last = folder / OWN_FOLDER / "versions", ledger.fact("version")
    if last and (owner := ledger.fact("name")) != champion.name:
        raise UsageError(f"{folder} holds the state of {owner!r}. Name another --state.")
    if last:
        with suppress(ModelError):  # A power cut may have damaged the copy.
            (copy := Version(copies / last)).check(every_unit=False)
            return copy, False
    version = champion.fetch(copies, None)
    assert version is not None
    ledger.set_fact("name", champion.name)
    return version, True


def _score(engine: Engine, has_looked: threading.Event, stopping: threading.Event) -> None:
    has_looked.wait(FIRST_LOOK_SECONDS)
    engine.run(stopping)
    engine.step()
    engine.store_all(STOPPING_SECONDS)


def _follow_registry(
    champion: Champion,
    engine: Engine,
    troubles: Troubles,
    options: Options,
    has_looked: threading.Event,
    stopping: threading.Event,
) -> None:
    wait = options.registry_seconds if has_looked.is_set() else 0
    while not stopping.wait(wait):
        present = engine.context.version.folder
        try:
            version = champion.fetch(present.parent, present.name)
            if version and not stopping.is_set():
                engine.switch(version)
                log.info("Now watching with %s", engine.context.model)
                for other in set(present.parent.iterdir()) - {version.folder}:
                    shutil.rmtree(other)
            troubles.clear(REGISTRY)
            wait = options.registry_seconds
        except Exception as error:  # Whatever is wrong there, the present version works.
            troubles.report(REGISTRY, f"Going on with {engine.context.model}. {described(error)}")
            wait = min(2 * wait or options.registry_seconds, 10 * options.registry_seconds)
        has_looked.set()


@contextmanager
def _running(
    name: str, work: Callable[[threading.Event], None], troubles: Troubles, patience: float
) -> Iterator[None]:
    """Keep a part running. One that fails, as on a full disk, is reported and started again."""
    stopping = threading.Event()

    def run() -> None:
        while True:
            try:
                return work(stopping)
            except Exception as error:
                troubles.report(name, error)
            if stopping.wait(5):
                return None
            troubles.clear(name)

    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(patience)


@contextmanager
def _serving(api: Api, token: str | None, listener: socket.socket) -> Iterator[None]:
    settings = uvicorn.Config(
        api.app(token),
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=2,
    )
    server = uvicorn.Server(settings)
    thread = threading.Thread(target=server.run, args=[[listener]], name="HTTP", daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join(5)
