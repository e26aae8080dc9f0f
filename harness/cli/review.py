"""`sensorbench review`."""

import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sensorbench.harness.cli.watch import log_to_terminal


def command(
    name: Annotated[str, Argument(metavar="NAME", help="A registered detector, or its folder.")],
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", exists=True, dir_okay=False, help="Tables of past rows."),
    ],
    http: Annotated[
        int, Option(metavar="PORT", min=0, max=65535, help="Where the page is served.")
    ] = 8750,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Keeps the rows and your marks: review-NAME.")
    ] = None,
    unit: Annotated[
        str | None, Option(metavar="NAME", help="In a fleet: the machine of rows that name none.")
    ] = None,
) -> None:
    """Open the watch's page on past rows, to mark their incidents and export them as periods."""
    from sensorbench.harness.watch.options import Options
    from sensorbench.harness.watch.review import score_files
    from sensorbench.harness.watch.service import watching
    from sensorbench.harness.watch.versions import Champion

    log = log_to_terminal()
    folder = state or Path("review-" + re.sub(r"[^\w.-]+", "-", Champion(name).name))
    options = Options(name, folder, unit, http, is_review=True, wait_seconds=0, kept_bytes=2**50)
    with watching(options) as watch, suppress(KeyboardInterrupt):
        count = score_files(watch.engine, files, unit)
        log.info("Incidents to review at %s/: %d. Ctrl-C ends this.", watch.address, count)
        while True:
            time.sleep(60)
