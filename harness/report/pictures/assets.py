"""The script and the style that draw pictures, for any page to inline or serve.

`drawPicture(element, picture)` fills an element with what `Picture.to_json` returned.
"""

import json

from sensorbench.harness.report.charts import theme
from sensorbench.harness.text import package_text

SCRIPT = "\n".join(
    [
        f"const PAINT = {json.dumps(theme.PAINT)}, CHART_FONT = {json.dumps(theme.FONT)};",
        package_text(__package__, "axes.js", "lanes.js", "time_chart.js", "picture.js"),
    ]
)
STYLE = theme.STYLE + package_text(__package__, "time_chart.css")
