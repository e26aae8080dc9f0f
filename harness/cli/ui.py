"""`sensorbench ui`."""

import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

from typer import Option


def command(
    experiment: Annotated[
        str | None, Option(metavar="NAME", help="The latest benchmark's, unless given.")
    ] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="5000, or any free one.")
    ] = None,
    browser: Annotated[bool, Option(help="Open the link, when run in a terminal.")] = True,
) -> None:
    """Open MLflow's UI on the latest leaderboard. It serves this machine only, until Ctrl-C."""
    from sensorbench.harness.registry.ui_changes import take_in_changes
    from sensorbench.harness.report import mlflow_ui, mlflow_view
    from sensorbench.harness.text import without_credentials
    from sensorbench.harness.tracking import history
    from sensorbench.harness.tracking.store import existing_store

    with existing_store() as store:
        parent = next(history.benchmark_runs(store, experiment), None)
        shown = parent and store.client.get_experiment(parent.info.experiment_id)
        if store.uri.startswith(("http://", "https://")):
            server, address = None, without_credentials(store.uri).replace("***@", "").rstrip("/")
            link = f"{address}/{mlflow_view.table_link(shown)}" if shown else address
        else:
            listener = mlflow_ui.listen(port)
            server = mlflow_ui.make_server(store, lambda: take_in_changes(store))
            address = f"http://127.0.0.1:{listener.getsockname()[1]}"
            link = f"{address}{mlflow_ui.OPENING_PAGE}/{shown.experiment_id}" if shown else address
    print(f"Leaderboard: {link}\nChampions:   {address}/#/models", flush=True)
    if browser and sys.stdout.isatty():
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[link], daemon=bool(server)).start()
    if server:
        with suppress(KeyboardInterrupt):
            print("Press Ctrl-C to stop.", flush=True)
            server.run([listener])
