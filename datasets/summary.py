"""What a dataset holds, in words and as a picture."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from sensorbench.datasets.errors import DataError
from sensorbench.datasets.reading.inference.time_format import FIRST_DATE, LAST_DATE
from sensorbench.datasets.reading.names import counted, listed
from sensorbench.datasets.records import Dataset, Recording, Task, Unit, periods

NAMES_SHOWN = 60
PLOTTED_CHANNELS, PLOTTED_RECORDINGS = 16, 12
PAUSE_STEPS = 10
ROWS_SHOWN, COLUMNS_SHOWN = 5, 10
MARKS = (36, 16)
"""How wide the plots of a channel's training and test rows are, in characters."""
_BARS = "▁▂▃▄▅▆▇█"


def describe(dataset: Dataset) -> list[tuple[str, str]]:
    """Return the facts about a dataset as (heading, text) lines."""
    sides = {
        side: [recording for unit in dataset.units for recording in getattr(unit, side)]
        for side in ("train", "validation", "test")
    }
    everything = [recording for recordings in sides.values() for recording in recordings]
    kinds = Counter(fault.kind for recording in sides["test"] for fault in recording.faults)
    lines = [
        ("Dataset", dataset.name + " (simulated)" * dataset.simulated),
        ("Task", dataset.task + f", {dataset.horizon} rows ahead" * bool(dataset.horizon)),
        ("Units", _names([unit.name for unit in dataset.units])),
        ("Channels", _names(dataset.channels)),
        *((side.title(), _size(dataset, part)) for side, part in sides.items() if part),
        ("Times", _span(everything)),
        ("Faults", ", ".join(f"{kind} ({count})" for kind, count in sorted(kinds.items()))),
        ("Gaps", _gaps(everything)),
        ("Digest", dataset.digest),
        ("Credit", dataset.credit),
        ("Terms", dataset.terms),
        *(("Note", note) for note in dataset.notes),
    ]
    return [(heading, text) for heading, text in lines if text]


def first_rows(dataset: Dataset, unit_name: str | None = None) -> list[str]:
    """Return the first rows as they were read, and then a line of plot for each channel."""
    unit = _unit(dataset, unit_name)
    first = unit.train[0]
    head = first.rows.iloc[:ROWS_SHOWN, :COLUMNS_SHOWN].copy()
    if first.times is not None:
        head.index = pd.Index([_moment(time) for time in first.times[:ROWS_SHOWN]])
    if first.labels is not None:
        head.insert(head.shape[1], "label", first.labels[:ROWS_SHOWN], allow_duplicates=True)
    table = head.to_string(float_format="{:.8g}".format, na_rep="gap")
    lines = ["", f"First rows of {first.name}", *table.splitlines(), ""]
    names = first.rows.columns[:NAMES_SHOWN]
    lines.append(f"Training | test rows of {unit.name}, each mark the most extreme of its stretch")
    width = min(40, max(map(len, names)))
    for name in names:
        sides = [[one.rows[name] for one in side] for side in (unit.train, unit.test) if side]
        lines.append(f"{name[:width]:<{width}}  {_sparkline([pd.concat(one) for one in sides])}")
    return ["".join(c if c.isprintable() else " " for c in line) for line in lines]


def _sparkline(sides: list[pd.Series]) -> str:
    column = pd.concat(sides, ignore_index=True)
    if pd.api.types.is_numeric_dtype(column):
        values = column.astype(float).replace([np.inf, -np.inf], np.nan)
        about = f"{values.min():.6g} to {values.max():.6g}"
    else:
        values = pd.Series(pd.factorize(column)[0]).replace(-1, np.nan)
        about = listed(map(str, column.dropna().unique()), 4)
    if values.isna().all():
        return "no reading"
    heights = ((values - values.min()) / (values.max() - values.min() or 1)).to_numpy()
    middle, marks = np.nanmedian(heights), []
    for side, most in zip(np.split(heights, [len(sides[0])]), MARKS, strict=True):
        stretches = [one[~np.isnan(one)] for one in np.array_split(side, most) if len(one)]
        peaks = [one[np.abs(one - middle).argmax()] if len(one) else None for one in stretches]
        marks.append("".join(" " if peak is None else _BARS[round(7 * peak)] for peak in peaks))
    return f"{marks[0]}|{marks[1]}  {about}"


def _moment(seconds: float) -> str:
    is_date = FIRST_DATE < seconds < LAST_DATE
    return str(pd.Timestamp(seconds, unit="s").round("us")) if is_date else f"{seconds:.10g} s"


def _names(names: Sequence[str]) -> str:
    return f"{len(names)}: " + ", ".join(names[:NAMES_SHOWN]) + ", ..." * (len(names) > NAMES_SHOWN)


def _size(dataset: Dataset, recordings: list[Recording]) -> str:
    rows = sum(map(len, recordings))
    size = f"{counted(rows, 'row')} in {counted(len(recordings), 'recording')}"
    if dataset.task == Task.CLASSIFICATION:
        labels = [np.array([r.label]) for r in recordings if r.label is not None]
    else:
        labels = [r.labels for r in recordings if r.labels is not None]
    if not labels:
        return f"{size}; no labels"
    if dataset.task == Task.DETECTION:
        events = sum(len(periods(part)) for part in labels)
        return (
            f"{size}; {np.concatenate(labels).mean():.1%} anomalous, in {counted(events, 'event')}"
        )
    shares = pd.Series(np.concatenate(labels)).value_counts(normalize=True).sort_index()
    return f"{size}; classes " + _names([f"{name} ({share:.1%})" for name, share in shares.items()])


def _span(recordings: list[Recording]) -> str:
    times = [one.times for one in recordings if one.times is not None and len(one)]
    if not times:
        return ""
    first, last = min(one.min() for one in times), max(one.max() for one in times)
    if FIRST_DATE < first <= last < LAST_DATE:
        return " to ".join(str(pd.Timestamp(end, unit="s").round("ms")) for end in (first, last))
    return f"{first:.10g} s to {last:.10g} s"


def _gaps(recordings: list[Recording]) -> str:
    empty: Counter[str] = Counter()
    pauses = 0
    for recording in recordings:
        counts = recording.rows.isna().to_numpy().sum(axis=0)
        empty.update(
            {name: int(n) for name, n in zip(recording.rows.columns, counts, strict=True) if n}
        )
        steps = np.diff(recording.times) if recording.times is not None else np.empty(0)
        if (steps > 0).any():
            pauses += int((steps > PAUSE_STEPS * np.median(steps[steps > 0])).sum())
    found = []
    if empty:
        worst = ", ".join(f"{name} ({count:,})" for name, count in empty.most_common(5))
        found.append(f"{counted(empty.total(), 'empty cell')}, most in {worst}")
    if pauses:
        found.append(f"{counted(pauses, 'pause')} of over {PAUSE_STEPS} times the usual step")
    return "; ".join(found) or "none"


def plot(dataset: Dataset, file: Path, unit_name: str | None = None) -> None:
    """Draw a unit's training and test rows end to end, a channel a line, with their labels."""
    import matplotlib
    from matplotlib.figure import Figure

    unit = _unit(dataset, unit_name)
    train, test = _spread(unit.train), _spread(unit.test)
    rows = pd.concat([recording.rows for recording in (*train, *test)], ignore_index=True)
    channels = rows.columns[:: -(-rows.shape[1] // PLOTTED_CHANNELS)]
    # Users' names are text, whatever dollar signs they hold.
    with matplotlib.rc_context({"text.parse_math": False}):
        figure = Figure(figsize=(13, 1.5 + 0.55 * len(channels)), layout="constrained")
        axes = figure.subplots()
        for place, channel in enumerate(channels):
            axes.plot(_fit_to_line(rows[channel]) - place, linewidth=0.6, color="#1f4e79")
        axes.set_yticks(-np.arange(len(channels)), labels=channels)
        colours: dict[str, str] = {}
        offset = 0
        for recording in (*train, *test):
            for start, stop, name in _labelled_spans(dataset, recording):
                legend = None if name in colours else name
                colour = colours.setdefault(name, f"C{len(colours) + 1}")
                span = offset + start, offset + stop
                axes.axvspan(*span, color=colour, alpha=0.25, linewidth=0, label=legend)
            offset += len(recording)
            axes.axvline(offset, color="0.6", linewidth=0.5)
        axes.axvline(sum(map(len, train)), color="black")
        axes.set(xlim=(0, offset), xlabel="Row: training left of the black line, test right of it")
        axes.set_title(
            f"{dataset.name}{' (simulated)' * dataset.simulated}, unit {unit.name}: "
            f"{len(channels)} of {rows.shape[1]} channels, "
            f"{len(train) + len(test)} of {len(unit.train) + len(unit.test)} recordings"
        )
        if colours:
            figure.legend(loc="outside lower center", ncols=6, frameon=False)
        try:
            figure.savefig(file, format=file.suffix[1:] or "png", dpi=110)
        except (OSError, ValueError) as error:
            raise DataError(f"{file}: the plot cannot be saved there ({error}).") from error


def _unit(dataset: Dataset, name: str | None) -> Unit:
    for unit in dataset.units:
        if name is None or unit.name.lower() == name.lower():
            return unit
    names = _names([unit.name for unit in dataset.units])
    raise DataError(f"{dataset.name} has no unit {name!r}. It has {names}.")


def _spread(recordings: tuple[Recording, ...]) -> tuple[Recording, ...]:
    return recordings[:: max(-(-len(recordings) // PLOTTED_RECORDINGS), 1)]


def _fit_to_line(column: pd.Series) -> pd.Series:
    if not pd.api.types.is_numeric_dtype(column):
        column = column.astype("category").cat.codes
    values = column.astype(float).replace([np.inf, -np.inf], np.nan)
    low, high = values.min(), values.max()
    return 0.85 * (values - (low + high) / 2) / ((high - low) or 1)


def _labelled_spans(dataset: Dataset, recording: Recording) -> list[tuple[int, int, str]]:
    if recording.faults:
        return [(fault.start, fault.stop, fault.kind) for fault in recording.faults]
    if recording.label is not None:
        return [(0, len(recording), recording.label)]
    labels = recording.labels
    if labels is None:
        return []
    names = (
        {1: "anomalous"} if dataset.task == Task.DETECTION else {n: n for n in np.unique(labels)}
    )
    return [(a, b, name) for value, name in names.items() for a, b in periods(labels == value)]
