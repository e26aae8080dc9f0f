"""The charts of one result. They stand in the report and among the run's artifacts."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
from markupsafe import Markup

from sensorbench.harness.evidence import Confusion, Evidence, KindRecall, Trace
from sensorbench.harness.records import Result
from sensorbench.harness.report.charts import svg
from sensorbench.harness.report.charts.replays import budget_chart, stacked_timelines
from sensorbench.harness.report.charts.timeline import RecordingBins, sections
from sensorbench.harness.report.formats import moment

MAX_CHANNELS = 6
_LEFT, _WIDTH, _TOP, _HEIGHT, _LANE = 84, 600, 24, 110, 15


def plot_files(evidence: Evidence, result: Result) -> dict[str, bytes]:
    """Return the plots that the evidence allows, by their paths within the run."""
    plots = {
        "scores": ("Score over time", evidence.trace and score_chart(evidence.trace)),
        "causes": ("Sensors behind the alarms", cause_chart(evidence)),
        "kinds": ("Faulty rows in alarm", kind_chart(evidence.kinds)),
        "confusion": ("Confusion matrix", confusion_chart(evidence.confusion)),
    }
    if evidence.budgets:
        plots["budgets"] = "Faults caught against false calls", budget_chart(evidence.budgets)
    if evidence.timelines:
        plots["replay"] = "Replay", stacked_timelines(evidence.timelines)
    return {
        f"plots/{name}.svg": svg.standalone(plot, f"{title}: {result.model} on {result.dataset}")
        for name, (title, plot) in plots.items()
        if plot
    }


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
        svg.text(_LEFT - 8, 10, "Score", "end bold"),
        svg.text(_LEFT, 10, "compressed far above the threshold; faults are shaded", "muted"),
        stretched(_bars(np.ceil(trace.events).tolist(), _HEIGHT), bottom, "event"),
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
    recordings = sections(trace)
    parts += (_time_marks if len(recordings) == 1 else _recording_marks)(recordings, bottom)
    axis = f"The {len(recordings):,} test recordings, side by side"
    if len(recordings) == 1:
        axis = "Row" if recordings[0].clock == "rows" else "Time"
    parts.append(svg.text(_LEFT + _WIDTH / 2, bottom + 44, axis, "middle bold"))
    about = "The score over time, with the threshold, the true events shaded, and the alarms"
    return svg.chart(_LEFT + _WIDTH + 4, bottom + 54, about, parts)


def _bars(shares: Sequence[float], height: int) -> str:
    """Return a path of bars that stand on 0, the smallest still high enough to see."""
    path, start = [], 0
    for tall, run in groupby(share and round(4 + share * (height - 4)) for share in shares):
        width = len(list(run))
        if tall:
            path.append(f"M{start} 0v-{tall}h{width}v{tall}z")
        start += width
    return "".join(path)


def _time_marks(recordings: list[RecordingBins], bottom: float) -> Iterator[Markup]:
    """Give the time at four of the only recording's bins."""
    (only,) = recordings
    places = dict.fromkeys(np.linspace(0, only.stop - 1, 4).astype(int).tolist())
    for place, anchor in zip(places, ("", "middle", "middle", "end"), strict=False):
        x, time = _LEFT + _WIDTH * place / only.stop, only.times[place]
        words = f"row {time:,}" if only.clock == "rows" else moment(time)
        yield svg.line(x, bottom, x, bottom + 4, "axis")
        yield svg.text(x, bottom + 13, words, f"muted {anchor}")


def _recording_marks(recordings: list[RecordingBins], bottom: float) -> Iterator[Markup]:
    """Give each recording its name and its start, where there is room. They share no clock."""
    scale = _WIDTH / recordings[-1].stop
    for each in recordings:
        x, room = _LEFT + scale * each.start, int(scale * (each.stop - each.start) / svg.LETTER) - 1
        yield svg.line(x, _TOP, x, bottom + 4, "grid")
        if room >= 6:
            yield svg.text(x + 3, bottom + 13, svg.shortened(each.name, room), "muted")
        if each.clock == "seconds" and len(start := moment(each.times[0])) <= room:
            yield svg.text(x + 3, bottom + 28, start, "muted")


def cause_chart(evidence: Evidence) -> Markup | None:
    """Draw which channels the listed true and false incidents name first."""
    tally, groups = evidence.tally, []
    for name, kind, causes, whole in (
        ("Faults caught", "good", evidence.true_causes, tally and tally.caught),
        ("False incidents", "bad", evidence.false_causes, tally and tally.false),
    ):
        if total := sum(causes.values()):
            sample = f"a sample of {total:,}" + (f", out of {whole:,}" if whole else "")
            rows = [(channel, n / total, str(n)) for channel, n in causes.items()][:MAX_CHANNELS]
            groups.append((f"{name}: {total if total == whole else sample}", kind, rows))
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
                svg.titled(
                    f"{name}: {words}",
                    svg.text(140, y, svg.shortened(name, 20), "end"),
                    svg.box(148, y - 6, max(150 * share, 1), 12, kind, rx=2),
                    svg.text(154 + 150 * share, y, words, "muted"),
                ),
            ]
        y += 30
    return svg.chart(svg.NARROW, y - 18, about, parts)


def confusion_chart(confusion: Confusion, widest: int = svg.WIDE) -> Markup:
    """Draw the counts, shaded by their share of the true class.

    Of more classes than fit, those with the most errors are drawn.
    """
    counts = np.array(confusion.counts)
    errors = counts.sum(axis=0) + counts.sum(axis=1) - 2 * counts.diagonal()
    letters = 18 if widest > svg.NARROW else 11
    longest = min(max(map(len, confusion.classes)), letters) * svg.LETTER
    left, width = max(longest, 30) + 16, max(len(f"{counts.max():,}") * 7 + 10.0, 26)
    upright = left + max(longest + 12, width) * len(counts) + 8 <= svg.NARROW
    width, margin = (max(longest + 12, width), 8) if upright else (width, 0.72 * longest)
    fitting = int((widest - left - margin) / width)
    shown = np.sort(np.argsort(-errors, kind="stable")[:fitting]).tolist()
    names = [svg.shortened(confusion.classes[each], letters) for each in shown]
    height, top = 36 if len(names) <= 5 else 24, 44 if upright else 34 + 0.72 * longest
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
        for column, told in enumerate(shown):
            if count := int(counts[true, told]):
                x, share = left + width * column, count / counts[true].sum()
                cell = svg.titled(
                    f"{share:.0%} of {confusion.classes[true]} taken for {confusion.classes[told]}",
                    svg.box(x, y, width, height, "heat", opacity=0.08 + 0.72 * share),
                    svg.text(x + width / 2, y + height / 2, f"{count:,}", "middle"),
                )
                parts.append(cell)
    across = max(left + width * len(names) + margin, left + (180 if part else 70))
    return svg.chart(round(across), round(top + height * len(names) + 6), "Confusion matrix", parts)
