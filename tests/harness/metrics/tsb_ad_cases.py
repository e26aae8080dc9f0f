"""Generated series, and TSB-AD 1.5's answers on them in `tsb_ad_answers.json`.

To write that file, run `python -m tests.harness.metrics.tsb_ad_cases` where TSB-AD and statsmodels
can be imported.
"""

import json
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).with_name("tsb_ad_answers.json")
THEIR_NAMES = {
    "vus_pr": "VUS-PR",
    "vus_roc": "VUS-ROC",
    "auc_pr": "AUC-PR",
    "auc_roc": "AUC-ROC",
    "oracle_f1": "Standard-F1",
    "oracle_event_f1": "Event-based-F1",
    "oracle_range_f1": "R-based-F1",
    "oracle_affiliation_f1": "Affiliation-F",
}
CASES = 48


def scored(number):
    """Return labels, scores and a buffer. Events may touch the ends, and scores may be tied."""
    random = np.random.RandomState(number)  # whose stream NumPy never changes
    rows = random.randint(30, 900)
    labels = np.zeros(rows, np.int64)
    for start in random.randint(rows, size=random.randint(1, 9)):
        labels[start : start + random.randint(1, max(2, rows // 12))] = 1
    labels[0] |= number % 5 == 0
    labels[-1] |= number % 7 == 0
    noise = random.normal(size=rows)
    scores = (
        noise + labels,
        np.convolve(noise + np.roll(labels, 9), np.ones(15), "same"),
        np.round(noise + 2 * labels),
        noise - labels,
        np.exp(3 * noise + labels),
        np.full(rows, 0.5) if number < 12 else labels * 1.0,
    )[number % 6]
    return labels, scores, random.randint(0, 40)


def channel(number):
    """Return readings: periodic, noisy, drifting, switching or constant, and of many lengths."""
    random = np.random.RandomState(number)
    rows = (5, 60, 390, 3000, 25_000)[number % 5]
    noise, period = random.normal(size=rows), (4, 5, 6, 24, 150, 303, 304, 380)[number % 8]
    wave = np.sin(2 * np.pi * np.arange(rows) / period)
    if number < 32:
        return wave + 0.01 * noise
    return (noise, noise.cumsum(), (wave > 0.9) * 1.0, np.full(rows, 0.1))[number % 4]


def write_answers():
    from TSB_AD.evaluation.metrics import get_metrics
    from TSB_AD.utils.slidingWindows import find_length_rank

    lines = []
    for number in range(CASES):
        labels, scores, buffer = scored(number)
        theirs = get_metrics(scores, labels, buffer)
        answer = {name: float(theirs[key]) for name, key in THEIR_NAMES.items()}
        answer = {name: round(value, 12) for name, value in answer.items() if not np.isnan(value)}
        lines.append(json.dumps(answer | {"buffer": int(find_length_rank(channel(number)))}))
    ANSWERS.write_text("[\n" + ",\n".join(lines) + "\n]\n")


if __name__ == "__main__":
    write_answers()
