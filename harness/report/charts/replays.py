"""A machine's timeline in a replay, and the curve of faults caught against false calls."""

from collections.abc import Sequence
from math import dist

from markupsafe import Markup

from sensorbench.harness.evidence import BudgetPoint, Timeline
from sensorbench.harness.report import formats
from sensorbench.harness.report.charts import svg

_LEFT, _LANE, _HEIGHT, _RADIUS = 104, 17, 125, 8
_TURNS = {
    "retrained": ("▲", "good"),
    "kept": ("△", "other"),
    "accepted": ("✓", "ink"),
    "repaired": ("+", "ink"),
}


def timeline_chart(timeline: Timeline, width: float = svg.WIDE) -> Markup:
    """Draw a lane each for the faults, the alarms with and without retraining, and the turns."""
    room = width - _LEFT - 8

    def x(row: int) -> float:
        return _LEFT + room * row / max(timeline.rows, 1)

    parts = [svg.text(0, 9, svg.shortened(timeline.unit, 44), "bold")]
    lanes = (
        ("faults", timeline.faults, "other"),
        ("not retrained", timeline.unretrained_alarms, "faint"),
        ("alarms", timeline.alarms, "bad"),
        ("calls", [(row, row) for row in timeline.calls], "ink"),
        ("model", (), ""),
    )
    middle = 10
    for name, spans, kind in lanes:
        middle += _LANE
        parts += [
            svg.text(_LEFT - 8, middle, name, "end muted"),
            svg.line(_LEFT, middle + 7, _LEFT + room, middle + 7, "grid"),
            *(svg.box(x(a), middle - 5, max(x(b) - x(a), 1), 11, kind) for a, b in spans),
        ]
    for turn in timeline.turns:
        sign, kind = _TURNS[turn.kind]
        title = ": ".join(filter(None, [turn.kind.capitalize(), turn.remark]))
        parts.append(svg.titled(title, svg.text(x(turn.row), middle, sign, f"middle {kind}")))
    ticks = [formats.moment(each)[:16] for each in timeline.times]
    ticks = ticks[:: 1 if width == svg.WIDE else 2] or ["row 0", f"row {timeline.rows:,}"]
    for place, tick in enumerate(ticks):
        anchor = {0: "", len(ticks) - 1: "end "}.get(place, "middle ")
        at = _LEFT + room * place / (len(ticks) - 1)
        parts.append(svg.text(at, middle + 18, tick, anchor + "muted"))
    return svg.chart(width, _HEIGHT, f"Faults, alarms and retraining of {timeline.unit}", parts)


def stacked_timelines(timelines: Sequence[Timeline]) -> Markup:
    """Draw the machines' timelines one below the other."""
    parts = [
        svg.tag("g", timeline_chart(each), transform=f"translate(0 {place * _HEIGHT})")
        for place, each in enumerate(timelines)
    ]
    return svg.chart(svg.WIDE, len(parts) * _HEIGHT, "Each machine through the replay", parts)


def false_calls(point: BudgetPoint) -> float:
    """Return them per week or, where the rows have no times, per 1,000 rows."""
    return point.false_incidents if point.false_per_week is None else point.false_per_week


def false_calls_title(points: Sequence[BudgetPoint]) -> str:
    return "False calls " + ("per 1,000 rows" if points[0].false_per_week is None else "a week")


def budget_chart(points: Sequence[BudgetPoint]) -> Markup:
    """Draw a numbered dot for each budget. Calls are on a square-root axis."""
    left, top, width, height = 44, 26, svg.NARROW - 70, 150
    most = max(map(false_calls, points)) or 1
    parts = [svg.text(0, 8, "Faults caught", "muted")]
    for share in (0, 0.5, 1):
        y = top + height * (1 - share)
        parts += [
            svg.line(left, y, left + width, y, "grid"),
            svg.text(left - 12, y, f"{share:.0%}", "end muted"),
            svg.text(
                left + width * share, top + height + 18, formats.rounded(most * share**2), "middle"
            ),
        ]
    parts.append(
        svg.text(left + width / 2, top + height + 34, false_calls_title(points), "middle muted")
    )
    places = [
        (left + width * (false_calls(each) / most) ** 0.5, top + height * (1 - each.faults_caught))
        for each in points
    ]
    parts.append(
        svg.tag("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in places), kind="reading")
    )
    drawn: list[tuple[float, float]] = []
    for number, (point, (x, y)) in enumerate(zip(points, places, strict=True), 1):
        if all(dist((x, y), other) > 2 * _RADIUS for other in drawn):  # The table has them all.
            drawn.append((x, y))
            dot = svg.tag("circle", cx=x, cy=y, r=_RADIUS, kind="good")
            label = svg.text(x, y, str(number), "number middle")
            parts.append(svg.titled(point.budget, dot, label))
    return svg.chart(svg.NARROW, top + height + 44, "Faults caught against false calls", parts)
