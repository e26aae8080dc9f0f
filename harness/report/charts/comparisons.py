"""The charts that set models side by side."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from markupsafe import Markup

from sensorbench.harness.report.charts import svg
from sensorbench.harness.report.contests import Contest, Placed

Area = tuple[float, float, float, float]
"""Left, top, right and bottom."""


def field_chart(contest: Contest) -> Markup:
    """Draw the models on the scale from 0 to 1, with the winner's interval. A triangle guesses."""

    def x(quality: float) -> float:
        return 16 + 168 * quality

    parts = [
        svg.line(x(0), 11, x(1), 11, "grid"),
        svg.text(0, 11, "0", "muted"),
        svg.text(200, 11, "1", "muted end"),
    ]
    for row in reversed(contest.rows):
        if row.result.quality is None or row.result.offline:
            continue
        place = x(row.result.quality)
        name = svg.tag("title", f"{row.result.model}: {row.result.quality:.3f}")
        if row is contest.winner:
            if row.interval:
                parts.append(svg.line(x(row.interval.low), 11, x(row.interval.high), 11, "range"))
            parts.append(svg.tag("circle", name, cx=place, cy=11, r=5, kind="good"))
        elif row.guesses:
            parts.append(svg.tag("path", name, d=f"M{place:.1f} 14l4.5 8h-9z", kind="other"))
        else:
            parts.append(svg.tag("circle", name, cx=place, cy=11, r=2.5, kind="faint"))
    return svg.chart(200, 23, "All models on the scale from 0 to 1", parts)


def cost_chart(
    rows: Sequence[Placed],
    cost_of: Callable[[Placed], float],
    title: str,
    write: Callable[[float], str],
) -> Markup | None:
    """Draw quality against a cost, on a log scale. Dots carry their rank among the live models."""
    points = [
        (row, math.log10(cost), row.result.quality)
        for row in rows
        if row.result.quality is not None and not row.result.offline and (cost := cost_of(row)) > 0
    ]
    if len(points) < 2:
        return None
    _, costs, qualities = zip(*points, strict=True)
    left, top, right, bottom = plot = (36.0, 4.0, 326.0, 226.0)
    across = (min(costs) - 0.3, max(costs) + 0.3)
    margin = max(0.07 * (max(qualities) - min(qualities)), 0.03)
    upward = (min(qualities) - margin, max(qualities) + margin)

    def at(cost: float, quality: float) -> tuple[float, float]:
        x, y = np.interp(cost, across, (left, right)), np.interp(quality, upward, (bottom, top))
        return float(x), float(y)

    parts = [svg.text((left + right) / 2, bottom + 30, title, "middle muted")]
    step = next(step for step in (2, 5, 10, 20) if 100 * (upward[1] - upward[0]) <= 6 * step)
    for hundredths in range(0, 101, step):
        if upward[0] <= hundredths / 100 <= upward[1]:
            y = at(0, hundredths / 100)[1]
            parts += [
                svg.line(left, y, right, y, "grid"),
                svg.text(left - 6, y, f"{hundredths / 100:g}", "end muted"),
            ]
    factors = (1,) if across[1] - across[0] > 1.8 else (1, 3)
    for power, factor in product(range(math.floor(across[0]), math.ceil(across[1])), factors):
        if across[0] <= (tick := power + math.log10(factor)) <= across[1]:
            x = at(tick, 0)[0]
            parts += [
                svg.line(x, top, x, bottom, "grid"),
                svg.text(x, bottom + 11, write(factor * 10.0**power), "middle muted"),
            ]

    spots = [at(cost, quality) for _, cost, quality in points]
    taken = [(x - 7, y - 7, x + 7, y + 7) for x, y in spots]
    dots = []
    for (row, cost, quality), (x, y) in zip(points, spots, strict=True):
        unbeaten = not any(c < cost and q >= quality for _, c, q in points)
        circle = svg.tag("circle", cx=x, cy=y, r=8.5, kind="good" if unbeaten else "other")
        number = svg.text(x, y, str(row.rank), "middle number")
        about = f"{row.result.model}: quality {quality:.3f}, {write(10**cost)}"
        dots.append(svg.titled(about, circle, number))
        name = svg.shortened(row.result.model, 22)
        if area := _free_area(x, y, len(name) * svg.LETTER, taken, plot):
            taken.append(area)
            start, kind = (area[2], "end") if area[2] < x else (area[0], "")
            parts.append(
                svg.text(start, area[1] + 6, name, f"{kind} {'bold' if unbeaten else 'muted'}")
            )
    about = f"Quality against {title.lower()}"
    return svg.chart(svg.NARROW, bottom + 40, about, [*parts, *dots[::-1]])


def _free_area(x: float, y: float, width: float, taken: list[Area], plot: Area) -> Area | None:
    """Return room for a label beside its dot: right, left, above or below."""
    for dx, dy in ((11, -6), (-11 - width, -6), (-width / 2, -21), (-width / 2, 9)):
        left, top, right, bottom = x + dx, y + dy, x + dx + width, y + dy + 12
        inside = left >= plot[0] and top >= 0 and right <= plot[2] + 14 and bottom <= plot[3]
        if inside and not any(
            left < other[2] and other[0] < right and top < other[3] and other[1] < bottom
            for other in taken
        ):
            return left, top, right, bottom
    return None
