"""The critical-difference diagram of Demšar (2006), for a page and for a paper."""

import io
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from markupsafe import Markup

from sensorbench.harness.metrics.ranks import RankTest
from sensorbench.harness.report.charts import svg
from sensorbench.harness.report.charts.svg import NARROW, WIDE
from sensorbench.harness.report.charts.theme import PAINT
from sensorbench.harness.text import printable_line

_AXIS, _LINE = 50, 19


@dataclass
class _Drawing:
    """Lines as (class, points) and labels as (x, y, words, class), with y growing downwards."""

    width: float
    height: float = 0
    lines: list[tuple[str, list[tuple[float, float]]]] = field(default_factory=list)
    labels: list[tuple[float, float, str, str]] = field(default_factory=list)


def difference_chart(mean_ranks: Mapping[str, float], test: RankTest, width: int = WIDE) -> Markup:
    """Draw the models' mean ranks, with a bar across those that the test cannot tell apart."""
    drawing = _lay_out(mean_ranks, test, width)
    lines = (
        svg.tag("polyline", points=" ".join(f"{x:.1f},{y:.1f}" for x, y in points), kind=kind)
        for kind, points in drawing.lines
    )
    parts = [*lines, *(svg.text(*label) for label in drawing.labels)]
    return svg.chart(drawing.width, drawing.height, "Critical-difference diagram", parts)


def difference_files(mean_ranks: Mapping[str, float], test: RankTest) -> dict[str, bytes]:
    """Return the diagram as files, by their suffixes: `svg` and `pdf`."""
    return {
        "svg": svg.standalone(difference_chart(mean_ranks, test)),
        "pdf": _pdf(_lay_out(mean_ranks, test, WIDE)),
    }


def _lay_out(mean_ranks: Mapping[str, float], test: RankTest, width: int) -> _Drawing:
    """A wide diagram names the worse half on its right; a narrow one names all on its left."""
    ranked = sorted(mean_ranks.items(), key=lambda each: each[1])
    count, is_wide = len(ranked), width > NARROW
    names = [svg.shortened(printable_line(name), 24 if is_wide else 18) for name, _ in ranked]
    left = max((max(map(len, names)) + 7) * svg.LETTER + 16, 90)
    right = width - (left if is_wide else 12)

    def x(rank: float) -> float:
        return left + (right - left) * (rank - 1) / (count - 1)

    drawing, reach = _Drawing(width), x(min(1 + test.critical_difference, count))
    drawing.lines += [
        ("axis", [(left, 16), (left, 12), (reach, 12), (reach, 16)]),
        ("axis", [(left, _AXIS), (right, _AXIS)]),
    ]
    drawing.labels += [
        (left - 12, 12, f"CD = {test.critical_difference:.2f}", "end muted"),
        (left - 12, _AXIS - 14, "mean rank", "end muted"),
    ]
    for tick in range(1, count + 1, math.ceil(24 * count / (right - left))):
        drawing.lines.append(("axis", [(x(tick), _AXIS - 5), (x(tick), _AXIS)]))
        drawing.labels.append((x(tick), _AXIS - 14, str(tick), "middle muted"))
    top, on_left = _AXIS + 22 + 9 * len(test.cliques), math.ceil(count / 2) if is_wide else count
    for place, (name, (_, rank)) in enumerate(zip(names, ranked, strict=True)):
        if place < on_left:
            edge, y = left - 8, top + _LINE * place
            drawing.labels.append((edge - 6, y, f"{name} ({rank:.1f})", "end"))
        else:
            edge, y = right + 8, top + _LINE * (count - 1 - place)
            drawing.labels.append((edge + 6, y, f"({rank:.1f}) {name}", ""))
        drawing.lines.append(("axis", [(x(rank), _AXIS), (x(rank), y), (edge, y)]))
    for place, (low, high) in enumerate(test.cliques):
        y = _AXIS + 12 + 9 * place
        drawing.lines.append(("clique", [(x(low) - 3, y), (x(high) + 3, y)]))
    drawing.height = top + _LINE * on_left
    return drawing


def _pdf(drawing: _Drawing) -> bytes:
    # Late, as importing matplotlib takes longer than writing the whole page.
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    figure = Figure((drawing.width / 96, drawing.height / 96))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
    axes.set_axis_off()
    for kind, points in drawing.lines:
        thickness = 0.75 * float(PAINT[kind].get("stroke-width", 1))
        axes.plot(*zip(*points, strict=True), color=PAINT[kind]["stroke"], linewidth=thickness)
    for x, y, words, kind in drawing.labels:
        side = "right" if "end" in kind else "center" if "middle" in kind else "left"
        axes.text(x, y, words, size=8, ha=side, va="center", parse_math=False)
    file = io.BytesIO()
    with rc_context({"pdf.fonttype": 42}):  # publishers refuse the default, Type 3
        figure.savefig(file, format="pdf", bbox_inches="tight", metadata={"CreationDate": None})
    return file.getvalue()
