"""Names of files for users' datasets and models."""

import re
from collections.abc import Iterable

LONGEST = 120


def file_stems(names: Iterable[str]) -> list[str]:
    """Return a different stem for each name, that any disk and LaTeX take: `uea-epilepsy`."""
    stems: dict[str, None] = {}
    for name in names:
        stem = plain = re.sub("[^a-z0-9]+", "-", name.lower())[:LONGEST].strip("-") or "unnamed"
        copies = 1
        while stem in stems:
            copies += 1
            stem = f"{plain}-{copies}"
        stems[stem] = None
    return list(stems)
