"""The HTTP interface: rows in, and incidents, health, metrics and the page out."""

import json
import sqlite3
from typing import Annotated, Any, TypeVar

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StrictBool, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from sensorbench.harness.report.pictures import assets
from sensorbench.harness.text import package_text
from sensorbench.harness.watch import actions
from sensorbench.harness.watch.access import Guard, refusal
from sensorbench.harness.watch.actions import NotFound, Refused
from sensorbench.harness.watch.engine import Engine
from sensorbench.harness.watch.inbox import MESSAGE_BYTES, Inbox, Message, parse_json
from sensorbench.harness.watch.incident_lists import IncidentFilter
from sensorbench.harness.watch.troubles import described
from sensorbench.harness.watch.views import Views

MOST_RECORDS = 100_000
COMMAND_BYTES = 8192
LONGEST_SHELF_HOURS, MOST_GLANCES = 24 * 90, 100
SCRIPTS = "page_parts.js", "page_chart.js", "page_views.js", "page.js"
PATIENCE, GLANCE = 60.0, 0.5
"""Seconds for which an answer waits for the rows that were acknowledged before its request."""
_Name = Annotated[str, BeforeValidator(lambda name: str(name) if type(name) is int else name)]


def _verdict(given: object) -> object:
    if given not in (True, False, None, "true", "false", "null"):
        raise ValueError("it must be true, false or null")
    return None if given == "null" else given


class _Command(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Mark(_Command):
    mark: Annotated[bool | None, BeforeValidator(_verdict)]
    kind: str | None = Field(None, max_length=100)
    remark: str | None = Field(None, max_length=1000)


class _Acknowledgement(_Command):
    acknowledged: StrictBool = True


class _Acceptance(_Command):
    accepted: StrictBool
    level: int | None = None


class _OfUnit(_Command):
    unit: _Name


class _Repair(_OfUnit):
    remark: str = Field("", max_length=1000)


class _Shelf(_OfUnit):
    sensor: str = Field("", max_length=1000)
    hours: float = Field(ge=0, le=LONGEST_SHELF_HOURS)


class _Chart(_Command):
    unit: str | None = None
    incident: int | None = Field(None, ge=1)
    sensor: str | None = None
    last: float | None = Field(None, gt=0)


_M = TypeVar("_M", bound=BaseModel)


class Api:
    def __init__(self, engine: Engine, inbox: Inbox, views: Views) -> None:
        self._engine, self._inbox, self._views = engine, inbox, views

    def app(self, token: str | None) -> ASGIApp:
        script = package_text(__package__, *SCRIPTS)
        routes = [
            Route("/rows", self.rows, methods=["POST"]),
            Route("/incidents", self.incidents),
            Route("/incidents/{id:int}", self.incident),
            Route("/incidents/{id:int}/picture", self.picture),
            Route("/incidents/{id:int}/mark", self.mark, methods=["POST"]),
            Route("/incidents/{id:int}/acknowledge", self.acknowledge, methods=["POST"]),
            Route("/incidents/{id:int}/accept", self.accept, methods=["POST"]),
            Route("/changes/{id:int}/accept", self.accept, methods=["POST"]),
            Route("/machines", self.machines),
            Route("/machines/details", self.machine),
            Route("/machines/glances", self.glances),
            Route("/chart", self.chart),
            Route("/machines/restart", self.restart, methods=["POST"]),
            Route("/machines/repair", self.repair, methods=["POST"]),
            Route("/machines/shelve", self.shelve, methods=["POST"]),
            Route("/periods.csv", self.periods),
            Route("/health", self.health),
            Route("/metrics", self.metrics),
            _file("/", "text/html", package_text(__package__, "page.jinja")),
            _file("/page.js", "text/javascript", f"{assets.SCRIPT}\n{script}"),
            _file("/page.css", "text/css", assets.STYLE + package_text(__package__, "page.css")),
        ]
        errors = HTTPException, ClientDisconnect, NotFound, Refused, OSError, sqlite3.Error
        return Guard(
            Starlette(routes=routes, exception_handlers=dict.fromkeys(errors, _failure)), token
        )

    async def rows(self, request: Request) -> Response:
        if self._inbox.is_full:
            reason = "Rows come faster than they are scored. Send these again in a while."
            return refusal(503, reason, {"retry-after": "5"})
        body, records = await _body(request, MESSAGE_BYTES)
        if not isinstance(records, list | dict):
            raise HTTPException(400, 'Send a list of records, as in [{"time": ..., "flow": 1.5}].')
        count = len(records) if isinstance(records, list) else 1
        if count > MOST_RECORDS:
            raise HTTPException(413, f"Send at most {MOST_RECORDS:,} records in one request.")
        key = request.headers.get("idempotency-key", "")[:200] or None
        is_new = await self._inbox.add_in_loop([Message("records", body)], key)
        answer: dict[str, Any] = {"accepted": count if is_new else 0}
        if request.query_params.get("wait", "false").lower() not in ("false", "0"):
            await run_in_threadpool(self._engine.score_all, PATIENCE)
            answer |= self._views.health()
        return _json(answer)

    def incidents(self, request: Request) -> Response:
        wanted = _query(request, IncidentFilter)
        if wanted.limit is None:
            self._engine.score_all(PATIENCE)
        else:
            self._engine.catch_up(GLANCE)
        return _json(self._views.incidents(wanted))

    def incident(self, request: Request) -> Response:
        return _json(self._views.details.incident(request.path_params["id"]))

    def machine(self, request: Request) -> Response:
        return _json(self._views.details.machine(_query(request, _OfUnit).unit))

    def glances(self, request: Request) -> Response:
        if len(names := request.query_params.getlist("unit")) > MOST_GLANCES:
            raise HTTPException(400, f"Name at most {MOST_GLANCES} machines in one request.")
        return _json(self._views.details.glances(names))

    def chart(self, request: Request) -> Response:
        given = _query(request, _Chart)
        return _json(
            self._views.details.chart(given.unit, given.incident, given.sensor, given.last)
        )

    def picture(self, request: Request) -> Response:
        return _json(actions.incident_picture(self._engine, request.path_params["id"]))

    async def mark(self, request: Request) -> Response:
        given = await _command(request, _Mark)
        verdict = given.mark
        texts = given.model_dump(exclude_unset=True, exclude={"mark"})
        cells = {name: (text or "").strip() or None for name, text in texts.items()}
        spelt = None if verdict is None else json.dumps(verdict)
        number = request.path_params["id"]
        await run_in_threadpool(actions.mark, self._engine, number, mark=spelt, **cells)
        return _json({"mark": verdict, **cells})

    async def acknowledge(self, request: Request) -> Response:
        given, number = await _command(request, _Acknowledgement), request.path_params["id"]
        await run_in_threadpool(actions.acknowledge, self._engine, number, given.acknowledged)
        return _json(given.model_dump())

    async def accept(self, request: Request) -> Response:
        given, number = await _command(request, _Acceptance), request.path_params["id"]
        await run_in_threadpool(actions.accept, self._engine, number, given.accepted, given.level)
        return _json({"accepted": given.accepted})

    def machines(self, request: Request) -> Response:
        self._engine.catch_up(GLANCE)
        return _json(self._views.machines())

    async def restart(self, request: Request) -> Response:
        given = await _command(request, _OfUnit)
        await run_in_threadpool(actions.restart, self._engine, given.unit)
        return _json(given.model_dump())

    async def repair(self, request: Request) -> Response:
        given = await _command(request, _Repair)
        await run_in_threadpool(actions.repair, self._engine, given.unit, given.remark)
        return _json(given.model_dump())

    async def shelve(self, request: Request) -> Response:
        given = await _command(request, _Shelf)
        shelf = given.unit, given.sensor, 3600 * given.hours
        await run_in_threadpool(actions.shelve, self._engine, *shelf)
        return _json(given.model_dump())

    def periods(self, request: Request) -> Response:
        return Response(self._views.periods(), media_type="text/csv")

    def health(self, request: Request) -> Response:
        self._engine.catch_up(GLANCE)
        health = self._views.health()
        return _json(health, 503 if health["status"] == "failing" else 200)

    def metrics(self, request: Request) -> Response:
        self._engine.catch_up(GLANCE)
        return Response(self._views.metrics(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


async def _body(request: Request, most_bytes: int) -> tuple[bytes, Any]:
    """Return a request's bytes and its JSON. One that is too large is refused before it ends."""
    too_large = HTTPException(413, f"Send at most {most_bytes:,} bytes in one request.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            raise too_large
    try:
        return (content := bytes(body)), parse_json(content)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The body is not JSON: {str(error)[:200]}.") from None


async def _command(request: Request, kind: type[_M]) -> _M:
    return _checked(kind, (await _body(request, COMMAND_BYTES))[1])


def _query(request: Request, kind: type[_M]) -> _M:
    """An empty value counts as none. A name that is unknown is refused, as it would not filter."""
    pairs = request.query_params.items()
    return _checked(
        kind, {key: text for key, text in pairs if text or key not in kind.model_fields}
    )


def _checked(kind: type[_M], content: Any) -> _M:
    try:
        return kind.model_validate(content)
    except ValidationError as error:
        problem, known = error.errors()[0], ", ".join(f"`{name}`" for name in kind.model_fields)
        place = f"`{str(problem['loc'][0])[:60]}`: {problem['msg']}. " if problem["loc"] else ""
        raise HTTPException(400, f"{place}This request takes {known}.") from None


def _json(content: Any, status: int = 200) -> Response:
    """Starlette's own would raise for a name that is not valid Unicode."""
    return Response(json.dumps(content), status, media_type="application/json")


def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail)
    if isinstance(error, NotFound | Refused):
        return refusal(404 if isinstance(error, NotFound) else 409, str(error))
    return refusal(503, f"Nothing was stored: {described(error)}", {"retry-after": "5"})


def _file(path: str, kind: str, content: str) -> Route:
    return Route(path, lambda request: Response(content, media_type=kind))
