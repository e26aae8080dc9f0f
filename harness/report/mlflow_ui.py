"""Serving MLflow's UI."""

import errno
import logging
import os
import socket
import warnings
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING

from mlflow.exceptions import MlflowException
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from sensorbench.harness.errors import UsageError
from sensorbench.harness.report.mlflow_view import opening_page
from sensorbench.harness.tracking.mlflow_internals import server_app
from sensorbench.harness.tracking.store import Store, registry_uri

if TYPE_CHECKING:
    import uvicorn

DEFAULT_PORT = 5000
OPENING_PAGE = "/leaderboard"
_ASSISTANT = "/ajax-api/3.0/mlflow/assistant"
_REGISTRY_CHANGES = ("/registered-models/alias", "/model-versions/create", "/model-versions/delete")


def listen(port: int | None) -> socket.socket:
    """Take a port on loopback: the given one, else MLflow's usual one, else any."""
    try:
        return socket.create_server(("127.0.0.1", DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        reason = os.strerror(error.errno or 0)
        raise UsageError(f"--port {port}: {reason}. Choose another, or leave it out.") from None


def make_server(store: Store, on_change: Callable[[], None]) -> "uvicorn.Server":
    """Return MLflow's server, to run in this very process so that nothing can outlive it.

    `on_change` is called whenever a user has changed a version or an alias.
    """
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""  # or it would be fetched from the internet
    # Neither is a fault: the UI tries a presigned download before every ordinary one.
    warnings.filterwarnings("ignore", "starlette.middleware.wsgi")
    log = logging.getLogger("mlflow.server.handlers")
    log.addFilter(lambda record: "Presigned download" not in record.getMessage())
    # MLflow checks each request's host and origin only if uvicorn is imported first.
    import uvicorn

    app = server_app(store.uri, registry_uri(store.uri), Path("mlruns").absolute())

    def leaderboard(request: Request) -> Response:
        try:
            experiment = store.client.get_experiment(str(request.path_params["experiment"]))
        except MlflowException as error:
            return JSONResponse({"detail": error.message}, error.get_http_status_code())
        return HTMLResponse(opening_page(experiment))

    async def watch(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request)
        if request.method != "GET" and request.url.path.endswith(_REGISTRY_CHANGES):
            await run_in_threadpool(on_change)
        return response

    app.router.routes[:0] = [
        Route(f"{OPENING_PAGE}/{{experiment:int}}", leaderboard),
        Route(
            f"{_ASSISTANT}/{{rest:path}}", _no_assistant, methods=["GET", "POST", "PUT", "PATCH"]
        ),
    ]
    app.user_middleware.append(Middleware(BaseHTTPMiddleware, watch))  # within MLflow's checks
    settings = uvicorn.Config(app, lifespan="off", log_level="error", timeout_graceful_shutdown=2)
    return uvicorn.Server(settings)


def _no_assistant(request: Request) -> Response:
    """It would run commands for whoever reaches the port, and its failures fill the terminal."""
    return JSONResponse({"detail": "`sensorbench ui` has no assistant."}, 404)
