"""`sensorbench predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sensorbench.harness.cli.benchmark import FalseAlarms
from sensorbench.harness.cli.train import SettingsFile, read_settings_file
from sensorbench.harness.errors import UsageError
from sensorbench.harness.text import without_credentials


def command(
    model_uri: Annotated[
        str,
        Argument(metavar="MODEL_URI", help="models:/NAME@champion, models:/NAME/3, or a folder."),
    ],
    files: Annotated[
        list[str], Argument(metavar="FILE...|-", help="Tables, or - for rows as they arrive.")
    ],
    unit: Annotated[
        str | None, Option(metavar="NAME", help="Which fitted model, where there are several.")
    ] = None,
    events: Annotated[
        bool, Option("--events", help="List incidents, or periods of one label, instead of rows.")
    ] = False,
    min_duration: Annotated[
        int, Option(metavar="ROWS", min=1, help="With --events: leave out shorter periods.")
    ] = 1,
    hold: Annotated[
        int,
        Option(metavar="ROWS", min=0, help="With --events: so many quiet rows end no incident."),
    ] = 10,
    pictures: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="With --events: also draw each incident's sensors."),
    ] = None,
    false_alarm_rate: Annotated[
        float | None, Option(metavar="R", help="For this call, in place of the model's own.")
    ] = None,
    false_alarms: FalseAlarms = None,
    settings: SettingsFile = None,
) -> None:
    """Write CSV: each row's score, alarm, cause, changed, ready and level, or labels."""
    from sensorbench.harness.false_alarms import rate_or_budget
    from sensorbench.harness.predict.csv_answers import Events, predict

    album = None
    if pictures:
        # Late, as the page's templates would slow every other call.
        from sensorbench.harness.predict.pictures import Album

        if not events:
            raise UsageError("--pictures draws incidents. Add --events.")
        album = Album(pictures, f"{without_credentials(model_uri)} on new data")
    joining = Events(min_duration, hold, album) if events else None
    reading = read_settings_file(settings)
    asked = rate_or_budget(false_alarm_rate, false_alarms)
    try:
        predict(model_uri, files, sys.stdout, reading, unit, asked, joining)
    finally:  # A pipe often ends by Ctrl-C.
        if album:
            album.write()
