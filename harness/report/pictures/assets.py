"""The script and the style that draw pictures, for any page to inline or serve.

`drawPicture(element, picture)` fills an element with what `Picture.to_json` returned.
"""

import json
from importlib.resources import files

from sensorbench.harness.report.charts import theme


def _read(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


SCRIPT = "\n".join(
    [
        f"const PAINT = {json.dumps(theme.PAINT)}, CHART_FONT = {json.dumps(theme.FONT)};",
        *map(_read, ("axes.js", "lanes.js", "time_chart.js", "picture.js")),
    ]
)
STYLE = theme.STYLE + _read("time_chart.css")
