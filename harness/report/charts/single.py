"""The charts of one result. They stand in the report and among the run's artifacts."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np
from markupsafe import Markup

from sensorbench.harness.evidence import Confusion, Evidence, KindRecall, Trace
from sensorbench.harness.report.charts import svg
from sensorbench.harness.report.formats import duration

MAX_CLASSES, MAX_CHANNELS = 24, 6
_LEFT, _WIDTH, _TOP, _HEIGHT, _LANE = 84, 960, 18, 96, 15


def plot_files(evidence: Evidence) -> dict[str, bytes]:
    """Return the plots that the evidence allows, by their paths within the run."""
    plots = {
        "scores": evidence.trace and score_chart(evidence.trace),
        "causes": cause_chart(evidence),
        "kinds": kind_chart(evidence.kinds),
        "confusion": confusion_chart(evidence.confusion),
    }
    return {f"plots/{name}.svg": svg.standalone(plot) for name, plot in plots.items() if plot}


def score_chart(trace: Trace) -> Markup:
    """Draw the score over time against the threshold and the events, with the alarms below."""
    bins, bottom = len(trace.highs), _TOP + _HEIGHT
    # Scores run to thousands of thresholds; asinh keeps both them and the threshold in sight.
    lows, highs, limit = np.arcsinh(trace.lows), np.arcsinh(trace.highs), math.asinh(1)
    span = (min(lows.min(), 0), max(highs.max(), 1.25 * limit))
    threshold = float(np.interp(limit, span, (_HEIGHT, 0))) + _TOP
    outline = np.interp(np.concatenate([highs, lows[::-1]]), span, (_HEIGHT, 0)).round()
    steps = np.repeat([1, 0, -1], [bins - 1, 1, bins - 1])
    path = " ".join(f"{x} {y:.0f}" for x, y in zip(steps.tolist(), np.diff(outline), strict=True))

    def stretched(d: str, top: float, kind: str) -> Markup:
        place = f"translate({_LEFT} {top}) scale({_WIDTH / bins:.5f} 1)"
        return svg.tag("path", d=d, kind=kind, transform=place, vector_effect="non-scaling-stroke")

    parts = [
        stretched(_bars(np.ceil(trace.events).tolist(), _HEIGHT), bottom, "event"),
        *_recording_marks(trace),
        stretched(f"M.5 {outline[0]:.0f}l{path}z", _TOP, "score"),
        svg.line(_LEFT, threshold, _LEFT + _WIDTH, threshold, "threshold"),
        svg.text(_LEFT - 8, min(threshold, bottom - 5), "threshold", "end muted"),
    ]
    lanes = [
        ("true alarms", trace.true_alarms, "good"),
        ("false alarms", trace.false_alarms, "bad"),
    ]
    if any(trace.changed):
        lanes.append(("changed", trace.changed, "other"))
    for name, shares, kind in lanes:
        bottom += _LANE + 2
        parts += [
            svg.line(_LEFT, bottom, _LEFT + _WIDTH, bottom, "grid"),
            stretched(_bars(shares, _LANE - 4), bottom, kind),
            svg.text(_LEFT - 8, bottom - 6, name, "end muted"),
        ]
    marks = [duration(each) for each in trace.seconds] or [
        f"row {row:,.0f}" for row in np.linspace(0, trace.rows, 5)
    ]
    for place, mark in enumerate(marks):
        x = _LEFT + _WIDTH * place / (len(marks) - 1)
        anchor = "" if place == 0 else "end" if place == len(marks) - 1 else "middle"
        parts += [
            svg.line(x, bottom, x, bottom + 4, "axis"),
            svg.text(x, bottom + 13, mark, f"muted {anchor}"),
        ]
    about = "The score over time, with the threshold, the true events shaded, and the alarms"
    return svg.chart(_LEFT + _WIDTH + 4, bottom + 24, about, parts)


def _bars(shares: Sequence[float], height: int) -> str:
    """Return a path of bars that stand on 0, the smallest still high enough to see."""
    path, start = [], 0
    for tall, run in groupby(share and round(4 + share * (height - 4)) for share in shares):
        width = len(list(run))
        if tall:
            path.append(f"M{start} 0v-{tall}h{width}v{tall}z")
        start += width
    return "".join(path)


def _recording_marks(trace: Trace) -> Iterator[Markup]:
    for (name, first), (_, stop) in pairwise([*trace.recordings, ("", trace.rows)]):
        x = _LEFT + _WIDTH * first / trace.rows
        yield svg.line(x, 2, x, _TOP + _HEIGHT, "grid")
        if (room := int(_WIDTH * (stop - first) / trace.rows / svg.LETTER) - 1) >= 8:
            yield svg.text(x + 4, 8, svg.shortened(name, room), "muted")


def cause_chart(evidence: Evidence) -> Markup | None:
    """Draw which channels the sampled true and false alarms name."""
    groups = [
        (
            f"{name} alarms, {total} sampled",
            kind,
            [(channel, n / total, str(n)) for channel, n in list(causes.items())[:MAX_CHANNELS]],
        )
        for name, kind, causes in (
            ("True", "good", evidence.true_causes),
            ("False", "bad", evidence.false_causes),
        )
        if (total := sum(causes.values()))
    ]
    return _bar_chart("The channels behind the alarms", groups) if groups else None


def kind_chart(kinds: dict[str, KindRecall]) -> Markup | None:
    """Draw the recall on each kind of fault."""
    rows = [(name, kind.recall, f"{kind.recall:.0%}") for name, kind in kinds.items()]
    about = "Recall by kind of fault"
    return _bar_chart(about, [(about, "good", rows)]) if rows else None


def _bar_chart(
    about: str, groups: Sequence[tuple[str, str, Sequence[tuple[str, float, str]]]]
) -> Markup:
    """Each group is (heading, class, rows), and each row (name, share, the share in words)."""
    parts, y = [], 10
    for heading, kind, rows in groups:
        parts.append(svg.text(4, y, heading, "bold"))
        for name, share, words in rows:
            y += 20
            parts += [
                svg.tag(
                    "g", svg.tag("title", name), svg.text(154, y, svg.shortened(name, 22), "end")
                ),
                svg.box(162, y - 6, max(160 * share, 1), 12, kind, rx=2),
                svg.text(168 + 160 * share, y, words, "muted"),
            ]
        y += 30
    return svg.chart(364, y - 18, about, parts)


def confusion_chart(confusion: Confusion) -> Markup:
    """Draw the counts, shaded by their share of the true class; of many classes, the worst."""
    counts = np.array(confusion.counts)
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    shown = np.sort(np.argsort(-errors, kind="stable")[:MAX_CLASSES]).tolist()
    names = [svg.shortened(confusion.classes[each], 18) for each in shown]
    longest = max(map(len, names)) * svg.LETTER
    upright = (longest + 12) * len(names) <= 340
    width = max(len(f"{counts.max():,}") * 7 + 12, 30, longest + 12 if upright else 0)
    height = 36 if len(names) <= 5 else 24
    left, top = max(longest, 30) + 16, 44 if upright else 34 + 0.72 * longest
    part = f", {len(shown)} of {len(counts)} classes" if len(shown) < len(counts) else ""
    parts = [
        svg.text(left, 10, f"Predicted{part}", "bold"),
        svg.text(left - 8, top - 12, "True", "bold end"),
    ]
    for row, (true, name) in enumerate(zip(shown, names, strict=True)):
        y, x = top + height * row, left + width * (row + 0.5)
        turned = f"translate({x:.0f} {top - 10:.0f}) rotate({0 if upright else -45})"
        parts += [
            svg.text(left - 8, y + height / 2, name, "end"),
            svg.text(0, 0, name, "middle" if upright else "", transform=turned),
            svg.box(left, y, width * len(names), height, "grid"),
        ]
        for column, count in enumerate(counts[true, shown].tolist()):
            if count:
                x, shade = left + width * column, 0.08 + 0.72 * count / counts[true].sum()
                parts += [
                    svg.box(x, y, width, height, "heat", opacity=shade),
                    svg.text(x + width / 2, y + height / 2, f"{count:,}", "middle"),
                ]
    across = max(left + width * len(names) + (8 if upright else 0.72 * longest), left + 70)
    return svg.chart(round(across), round(top + height * len(names) + 6), "Confusion matrix", parts)
