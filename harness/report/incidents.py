"""The winners' faults and false incidents: in words for the leaderboard, and as pictures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import cast

import numpy as np
import pandas as pd

from sensorbench.adapters import saving
from sensorbench.adapters.detectors.base import Detector
from sensorbench.adapters.errors import ModelError
from sensorbench.datasets import Dataset, Recording
from sensorbench.harness.evaluation.scoring import judged_recordings
from sensorbench.harness.evidence import Episode
from sensorbench.harness.report import formats
from sensorbench.harness.report.contests import Contest, Placed
from sensorbench.harness.report.pictures.from_detector import picture
from sensorbench.harness.report.pictures.gallery import Gallery, Item, gallery_page
from sensorbench.harness.text import one_line
from sensorbench.harness.tracking.scores import read_scores
from sensorbench.harness.tracking.store import Store

INCIDENTS = "incidents.html"


@dataclass(frozen=True)
class Listed:
    """An episode in words."""

    episode: Episode
    anchor: str
    """Its place in `incidents.html`. It names the run, so no other run's picture answers to it."""
    title: str
    recording: str
    began: str
    lasted: str
    delay: str


def listed(row: Placed) -> list[Listed]:
    """Return a model's listed faults, and then its false incidents."""
    found, numbers = [], Counter[str]()
    for place, each in enumerate(row.tally.episodes if row.tally else (), 1):
        noun = "False incident" if each.outcome == "false" else "Fault"
        numbers[noun] += 1
        recording, rows = each.recording, each.stop - each.start
        if len(row.result.unit_metrics) > 1 and each.unit not in recording:
            recording = each.unit if recording in each.unit else f"{each.unit}: {recording}"
        found.append(
            Listed(
                each,
                f"{row.entry.run_id[:8]}-{place}",
                f"{noun} {numbers[noun]}",
                recording,
                f"row {each.start:,}" if each.time is None else formats.moment(each.time),
                formats.stretch(each.seconds or rows, bool(each.seconds)),
                _delay(each),
            )
        )
    return found


def coverage(row: Placed) -> str:
    """Say how many faults and false incidents there were, and whether all are listed."""
    if not (tally := row.tally):
        return ""
    faults = formats.counted(tally.faults, "injected fault" if row.result.injected else "fault")
    words = (
        f"{faults}, {tally.caught:,} caught, and {formats.counted(tally.false, 'false incident')}."
    )
    if len(tally.episodes) < tally.faults + tally.false:
        words += f" {len(tally.episodes):,} are listed, evenly spread."
    return words + (f" They are those of seed {row.result.seed}." if row.entry.deviations else "")


def incidents_page(store: Store, contests: Sequence[Contest], datasets: Sequence[Dataset]) -> str:
    """Return the page of pictures, or nothing where no detector has any."""
    loaded, galleries = {dataset.name: dataset for dataset in datasets}, []
    for contest in contests:
        row, dataset = contest.featured, loaded.get(contest.dataset.name)
        if row and dataset and row.tally and row.tally.episodes:
            title = f"{formats.model(row.result)} on {contest.title}"
            try:
                galleries.append(Gallery(title, coverage(row), _items(store, row, dataset)))
            except ModelError as error:
                galleries.append(Gallery(title, f"There are no pictures. {one_line(error)}", ()))
    return gallery_page(galleries) if galleries else ""


def _delay(episode: Episode) -> str:
    if episode.delay is None:
        return ""
    if episode.delay == 0:
        return "at once"
    in_time = episode.delay_seconds is not None
    words = formats.stretch(abs(episode.delay_seconds or episode.delay), in_time)
    return f"{words} early" if episode.delay < 0 else words


def _items(store: Store, row: Placed, dataset: Dataset) -> tuple[Item, ...]:
    result, files = row.result, {unit.name: unit.file for unit in row.result.units}
    units = {unit.name: unit for unit in dataset.units}
    judged = dict(zip(units, judged_recordings(dataset), strict=True))
    stored = _stored_answers(store, row, judged)

    @lru_cache(maxsize=1)
    def model(unit: str) -> Detector:
        if unit not in files:
            raise ModelError("The model could not be stored.")
        content = store.read_file(row.entry.run, files[unit])
        return cast(Detector, saving.loads(content, result.trusted_types))

    @lru_cache(maxsize=1)
    def recording(unit: str, place: int, is_untouched: bool) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = (units[unit].test if is_untouched else judged[unit])[place].timed_rows
        if is_untouched or not stored:
            return rows, model(unit).report(rows)
        return rows, stored[unit, place]

    def item(each: Listed) -> Item:
        episode, is_false = each.episode, each.episode.outcome == "false"
        # Where faults were injected, false incidents are counted on the rows without them.
        rows, answers = recording(episode.unit, episode.place, is_false and result.injected)
        span, sensors = (episode.start, episode.stop), episode.sensors
        labels = judged[episode.unit][episode.place].labels
        if labels is None or (is_false and result.injected):
            labels = np.zeros(len(rows))
        shown, faulty = sensors or episode.channels, labels > 0
        drawn = picture(model(episode.unit), rows, answers, span, shown, anomalous=faulty)
        begins = np.flatnonzero(faulty[episode.start : episode.stop])[: int(is_false)]
        facts = {
            "Recording": each.recording,
            "Began": each.began,
            "Lasted": each.lasted,
            "Delay": each.delay,
            "Named as the cause": ", ".join(sensors),
            "Labelled as": episode.kind,
            "Runs into": "".join(
                f"a labelled fault, {row:,} rows after it began" for row in begins
            ),
        }
        marked = "the false incident" if is_false else "the fault, as it is labelled"
        return Item(each.anchor, each.title, episode.outcome, facts, drawn, marked)

    episodes = listed(row)
    by_unit = sorted(episodes, key=lambda each: each.episode.unit)  # to hold one model at a time
    items = {each.anchor: item(each) for each in by_unit}
    return tuple(items[each.anchor] for each in episodes)


def _stored_answers(
    store: Store, row: Placed, judged: dict[str, list[Recording]]
) -> dict[tuple[str, int], pd.DataFrame]:
    """Return the run's scores and alarms for each recording, by its unit and its place there."""
    if (table := read_scores(store, row.entry)) is None:
        return {}
    lengths = {(u, n): len(each) for u, own in judged.items() for n, each in enumerate(own)}
    stops = np.cumsum(list(lengths.values())).tolist()
    return {
        key: table.iloc[stop - length : stop]
        for (key, length), stop in zip(lengths.items(), stops, strict=True)
    }
