"""The properties of some tasks' models only."""

import copy
from itertools import pairwise

import numpy as np

from sensorbench.adapters.contract.subject import (
    CHANNELS,
    KINDS,
    Subject,
    require,
    require_same,
    with_words,
)

RATE = 0.05


def causal(subject: Subject) -> None:
    """Later rows have no bearing on a row's answer."""
    rows = subject.test[0]
    for cut in (1, len(rows) // 2):
        changed = rows.copy()
        changed.iloc[cut:] = 5 * changed.iloc[cut:] + 20
        found = subject.ask(subject.model, [changed])[:cut]
        require_same(found, subject.answers[:cut], "when later rows change")


def streams(subject: Subject) -> None:
    """Row by row and in chunks, it answers as for the whole recording, gaps included."""
    rows = with_words(subject.test[0])
    rows.loc[[0, 5, 6, 40], "flow"] = np.nan
    model = subject.messy_model
    whole = subject.ask(model, [rows])
    # Single rows first, where windows are still padded, and last, where they are whole.
    edges = [*range(8), 7, 10, 23, len(rows) - 6, *range(len(rows) - 5, len(rows) + 1)]
    stream = model.stream()
    parts = [stream.update(rows[start:stop]) for start, stop in pairwise(edges)]
    require_same(np.concatenate(parts), whole, "when the rows are streamed")


def known_labels(subject: Subject) -> None:
    """It answers with the labels that it was given."""
    strange = set(subject.answers.tolist()) - set(KINDS)
    require(not strange, f"It answers {strange}, although the training labels were {KINDS}.")


def case_shapes(subject: Subject) -> None:
    """Cases may come as one (case, channel, time) array, and may differ in length."""
    stacked = np.stack([rows.to_numpy().T for rows in subject.test])
    require_same(subject.model.predict(stacked), subject.answers, "when the cases are one array")
    ragged = [rows[: len(rows) - 2 * (place % 4)] for place, rows in enumerate(subject.train)]
    model, test = subject.fit(ragged), [subject.test[0][:20], subject.recording(50)]
    alone = np.concatenate([subject.ask(model, [rows]) for rows in test])
    require_same(subject.ask(model, test), alone, "beside a case of another length")


def higher_is_anomalous(subject: Subject) -> None:
    """A gross fault raises the score."""
    if subject.model.notices_surprises:  # Chance, the one detector that does not, has no sign.
        rows = subject.test[0]
        noise = np.random.default_rng(0).normal(size=rows.shape)
        # An offline model may judge a row by the rest of its recording, which must stay normal.
        wild = slice(subject.reach, len(rows))
        if subject.model.offline:
            wild = slice(len(rows) * 7 // 8, len(rows))
            noise[: wild.start] = 0
        faulty = subject.ask(subject.model, [rows + 10 * rows.std().to_numpy() * noise])
        before, after = (np.median(scores[wild]) for scores in (subject.answers, faulty))
        if subject.model.offline:  # It may scale each recording's scores by their largest.
            before = min(before, np.median(faulty[: wild.start]))
        reason = f"Wild readings score {after:.4g} and normal ones {before:.4g}. Turn the sign."
        require(after > before, reason)


def threshold(subject: Subject) -> None:
    """A fixed model's alarms are the scores above a threshold that holds for new normal rows."""
    fixed = copy.copy(subject.model).set_params(adapt=False)
    is_above = subject.ask(fixed, subject.test) > fixed.threshold_
    require_same(fixed.predict(subject.test), is_above.astype(int), "as alarms")
    if getattr(subject.model, "threshold", None) == "rule":
        return
    model = fixed.set_params(false_alarm_rate=RATE)
    scores = subject.ask(model, [subject.recording(max(500, 10 * subject.reach))])
    require(not np.any(scores == model.threshold_), "A normal row scores exactly the threshold.")
    rate = np.mean(scores > model.threshold_)
    require(
        rate <= 5 * RATE,
        f"Asked for {RATE:.0%} false alarms, it raises {rate:.0%} on new normal rows. The "
        "threshold comes from fits on part of the rows, so the scale of the score must not follow "
        "their number.",
    )


def moved_constant(subject: Subject) -> None:
    """A channel that was constant in training and then moves raises the score."""
    if subject.model.notices_surprises:
        rows = with_words(subject.test[0])
        still, moved = (
            subject.ask(subject.messy_model, [r]) for r in (rows, rows.assign(setpoint=8))
        )
        require(np.all(moved > still), "The score does not rise when a constant channel moves.")


def explains(subject: Subject) -> None:
    """It gives each channel a part in each score, and names a channel for each alarm."""
    rows = subject.test[0][: None if subject.model.offline else subject.reach + 10].copy()
    rows.loc[subject.reach :, "level"] += 40
    parts, report = subject.model.explain(rows), subject.model.report(rows)
    require(list(parts) == CHANNELS and len(parts) == len(rows), "explain is not rows by channels.")
    require(np.isfinite(parts.to_numpy()).all(), "A part of a score is not finite.")
    require_same(report["score"].to_numpy(), subject.ask(subject.model, [rows]), "in report")
    named = report["cause"].isin(CHANNELS) == report["alarm"].astype(bool)
    require(named.all(), "Alarms, and only alarms, must have a channel as their cause.")


ROWS = (causal, streams)
LABELS = (known_labels,)
CASES = (case_shapes,)
DETECTORS = (higher_is_anomalous, threshold, moved_constant, explains)
