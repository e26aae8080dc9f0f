"""The charts that set models side by side."""

import math
from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from markupsafe import Markup

from sensorbench.harness.metrics.table import METRICS
from sensorbench.harness.records import RANKING_METRIC
from sensorbench.harness.report import formats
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


def quality_chart(contest: Contest) -> Markup:
    """Draw each model's quality with its interval, in a line of its own."""
    rows = [(row, row.result.quality) for row in contest.rows if row.result.quality is not None]
    names = [svg.shortened(formats.model(row.result), 36) for row, _ in rows]
    left, width, bottom = max(map(len, names)) * svg.LETTER + 16, 360, 20 * len(rows) + 4
    axis = f"Quality ({METRICS[contest.metric].title})"
    parts = [svg.text(left + width / 2, bottom + 28, axis, "middle muted")]
    for fifth in range(6):
        x = left + width * fifth / 5
        parts.append(svg.line(x, 0, x, bottom, "grid"))
        parts.append(svg.text(x, bottom + 10, f"{fifth / 5:g}", "middle muted"))
    for place, ((row, quality), name) in enumerate(zip(rows, names, strict=True)):
        y, wins = 12 + 20 * place, row is contest.winner
        if row.interval:
            low, high = left + width * row.interval.low, left + width * row.interval.high
            parts.append(svg.line(low, y, high, y, "range"))
        parts += [
            svg.text(left - 10, y, name, "end bold" if wins else "end"),
            svg.tag(
                "circle", cx=left + width * quality, cy=y, r=4, kind="good" if wins else "other"
            ),
            svg.text(left + width + 10, y, formats.decimal(quality), "bold" if wins else "muted"),
        ]
    return svg.chart(round(left + width + 50), bottom + 38, axis, parts)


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
    left, top, right, bottom = plot = (48.0, 4.0, 326.0, 226.0)
    across = (min(costs) - 0.3, max(costs) + 0.3)
    margin = max(0.07 * (max(qualities) - min(qualities)), 0.03)
    upward = (min(qualities) - margin, max(qualities) + margin)

    def at(cost: float, quality: float) -> tuple[float, float]:
        x, y = np.interp(cost, across, (left, right)), np.interp(quality, upward, (bottom, top))
        return float(x), float(y)

    axis = f"Quality ({METRICS[RANKING_METRIC[rows[0].result.task]].title})"
    parts = [
        svg.text((left + right) / 2, bottom + 30, f"{title} (log scale)", "middle muted"),
        svg.text(0, 0, axis, "middle muted", transform=f"translate(7 {bottom / 2}) rotate(-90)"),
    ]
    step = next(step for step in (2, 5, 10, 20) if 100 * (upward[1] - upward[0]) <= 6 * step)
    for hundredths in range(0, 101, step):
        if upward[0] <= hundredths / 100 <= upward[1]:
            y = at(0, hundredths / 100)[1]
            parts += [
                svg.line(left, y, right, y, "grid"),
                svg.text(left - 6, y, f"{hundredths / 100:g}", "end muted"),
            ]
    factors = (1,) if across[1] - across[0] > 1.8 else (1, 2, 5)
    written = 0.0
    for power, factor in product(range(math.floor(across[0]), math.ceil(across[1])), factors):
        if across[0] <= (tick := power + math.log10(factor)) <= across[1]:
            x = at(tick, 0)[0]
            words = write(factor * 10.0**power)
            half = len(words) * svg.LETTER / 2
            if written < x - half and x + half < svg.NARROW:
                written = x + half
                parts.append(svg.line(x, top, x, bottom, "grid"))
                parts.append(svg.text(x, bottom + 11, words, "middle muted"))

    spots = _spread([at(cost, quality) for _, cost, quality in points], plot)
    taken = [(x - 9, y - 9, x + 9, y + 9) for x, y in spots]
    dots, unnamed = [], []
    for (row, cost, quality), (x, y) in zip(points, spots, strict=True):
        unbeaten = not any(c < cost and q >= quality for _, c, q in points)
        weight, true = "bold" if unbeaten else "muted", at(cost, quality)
        if true != (x, y):
            parts.append(svg.line(*true, x, y, "axis"))
        circle = svg.tag("circle", cx=x, cy=y, r=8.5, kind="good" if unbeaten else "other")
        number = svg.text(x, y, str(row.rank), "middle number")
        about = f"{row.result.model}: quality {quality:.3f}, {write(10**cost)}"
        dots.append(svg.titled(about, circle, number))
        name = svg.shortened(row.result.model, 21)
        if area := _free_area(x, y, len(name) * svg.LETTER * 1.1, taken, plot):
            taken.append(area)
            start, kind = (area[2], "end") if area[2] < x else (area[0], "")
            parts.append(svg.text(start, area[1] + 7, name, f"{kind} {weight}"))
        else:
            unnamed.append((f"{row.rank} {name}", weight))
    for place, (words, weight) in enumerate(unnamed):
        parts.append(svg.text(4 + 170 * (place % 2), bottom + 52 + place // 2 * 16, words, weight))
    height = bottom + 46 + 16 * math.ceil(len(unnamed) / 2)
    return svg.chart(svg.NARROW, height, f"Quality against {title.lower()}", [*parts, *dots])


def _spread(spots: list[tuple[float, float]], plot: Area) -> list[tuple[float, float]]:
    """Move each dot that would cover an earlier one to the nearest free spot in the plot."""
    left, top, right, bottom = plot
    moves = sorted(product(range(-270, 271, 9), repeat=2), key=lambda move: math.hypot(*move))
    placed: list[tuple[float, float]] = []
    for x, y in spots:
        near = ((x + dx, y + dy) for dx, dy in moves)
        inside = (
            each for each in near if left <= each[0] <= right and top + 5 <= each[1] <= bottom
        )
        free = (each for each in inside if all(math.dist(each, other) >= 18 for other in placed))
        placed.append(next(free, (x, y)))
    return placed


def _free_area(x: float, y: float, width: float, taken: list[Area], plot: Area) -> Area | None:
    """Return room for a label beside its dot: right, left, above or below."""
    for dx, dy in ((11, -7), (-11 - width, -7), (-width / 2, -24), (-width / 2, 10)):
        left, top, right, bottom = x + dx, y + dy, x + dx + width, y + dy + 14
        inside = left >= plot[0] and top >= 0 and right <= plot[2] + 14 and bottom <= plot[3]
        if inside and not any(
            left < other[2] and other[0] < right and top < other[3] and other[1] < bottom
            for other in taken
        ):
            return left, top, right, bottom
    return None
