"""How often a fault is named rightly, on `skab` and `wells3w`, leaving out one fault at a time.

    python -m benchmarks.watch.naming

Each fault's first incident is compared with all the others', as if those had been marked with their
kinds. Then it is compared with those of the other kinds alone, where the right answer is "none".
"""

import re
from collections.abc import Iterator

import pandas as pd

from sensorbench.adapters import detector
from sensorbench.datasets import load
from sensorbench.harness.watch import similar_faults
from sensorbench.harness.watch.similar_faults import Signature, SimilarFault


def faults(family: str) -> Iterator[tuple[str, Signature | None]]:
    """Yield each fault's kind, with which its unit's name begins, and its signature if caught."""
    for unit in load(family).units:
        model, [test] = detector("auto").fit([each.rows for each in unit.train]), unit.test
        rows, kind = pd.DataFrame(test.rows), re.split("[-/_]", unit.name)[0]
        incidents = model.incidents(rows.reset_index(drop=True))
        found = None
        for start, end in zip(incidents["start"], incidents["end"], strict=True):
            if test.labels is not None and test.labels[start] and not found:
                first = max(start - similar_faults.ROWS_BEFORE, 0)
                stop = min(end + 1, start + similar_faults.MOST_ROWS)
                found = similar_faults.signature(model, rows[first:stop], start - first)
        yield kind, found


def measure(family: str) -> str:
    found = list(faults(family))
    known = [(SimilarFault(at, kind), own) for at, (kind, own) in enumerate(found) if own]
    answers, unknown = [], 0
    for fault, own in known:
        others = [each for each in known if each[0] != fault]
        strangers = [each for each in others if each[0].kind != fault.kind]
        unknown += similar_faults.nearest(own, strangers).kind is None
        if len(strangers) < len(others):
            answers.append((fault.kind, similar_faults.nearest(own, others).kind))
    right = sum(kind == named for kind, named in answers)
    wrong = [f"{kind} as {named}" for kind, named in answers if kind != named]
    return (
        f"{family}: {len(known)} of {len(found)} faults opened an incident. {right} of the "
        f"{len(answers)} with another of their kind were named rightly. With their kind left out, "
        f"{unknown} of {len(known)} were like none. Wrong: {', '.join(wrong) or 'none'}."
    )


if __name__ == "__main__":
    for name in ("skab", "wells3w"):
        print(measure(name))
