"""Mounting the commands, and turning users' mistakes into one line and an exit status."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from typing import NoReturn

import typer

from sensorbench.harness.cli import (
    benchmark,
    datasets,
    models,
    predict,
    prune,
    registry,
    report,
    review,
    sync,
    traffic,
    train,
    ui,
    watch,
)
from sensorbench.harness.errors import ClusterError, StoreError, UsageError
from sensorbench.harness.text import one_line

app = typer.Typer(
    help="Benchmark, register and run anomaly detectors and classifiers on sensor data.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command("benchmark")(benchmark.command)
app.command("report")(report.command)
app.command("ui")(ui.command)
app.command("train")(train.command)
app.command("predict")(predict.command)
app.command("watch")(watch.command)
app.command("review")(review.command)
app.command()(registry.promote)
app.command()(registry.rollback)
app.command()(registry.history)
app.command()(registry.versions)
app.command()(registry.register)
app.command()(registry.recalibrate)
app.command("prune")(prune.command)
app.command("sync")(sync.command)
app.command("label-traffic")(traffic.command)
app.add_typer(datasets.app, name="datasets")
app.add_typer(models.app, name="models")


def main() -> None:
    """Exit with 0 if all went well, 1 if work failed, 2 for a mistake and 130 if interrupted."""
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # MLflow's own setting would wait four minutes for a server that is gone.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
    gc.set_threshold(50_000)  # at the usual 700, sweeps take a sixth of the time of the imports
    atexit.register(gc.freeze)  # a last sweep through the libraries would add most of a second
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(app(prog_name="sensorbench", standalone_mode=False))
    except typer.Abort:
        sys.exit(130)
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except (StoreError, ClusterError) as error:
        _fail(one_line(error), 1)
    except MemoryError:
        _fail("There is too little memory for this. Give fewer rows or channels at a time.", 1)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        sys.stdout = io.StringIO()  # Python would try the rest of the output again as it exits.
        _fail(f"{error.filename or 'The output'}: the disk is full. Free some space.", 1)
    except ValueError as error:
        from sensorbench.adapters.errors import ModelError
        from sensorbench.datasets.errors import DataError

        if not isinstance(error, UsageError | DataError | ModelError):
            raise
        _fail(one_line(error), 2)


def _fail(message: str, status: int) -> NoReturn:
    print(message if message.startswith("Usage:") else f"Error: {message}", file=sys.stderr)
    sys.exit(status)
