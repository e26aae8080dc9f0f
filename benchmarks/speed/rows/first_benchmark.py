"""`make benchmark` in a fresh clone after installing, on all cores, beside the first release."""

from collections.abc import Iterator

from benchmarks.speed.bench import Bench, Comparison
from benchmarks.speed.checkouts import RELEASE, fresh_checkouts, stored_bytes
from launch import PACKAGES

TARGET = "2x each"
COMMAND = ("mlflow", "run", ".", "-e", "benchmark")


def compare(bench: Bench) -> Iterator[Comparison]:
    ours, release = fresh_checkouts()
    # What launch.py does while pip works. The release's launcher did neither.
    ours.run("python", "-m", "compileall", "-q", *PACKAGES)
    compiling = ours.run("python", "-P", "-m", "sensorbench.adapters.precompile").seconds
    remark = f"; ours compiled for {compiling:.0f} s while installing"
    for shape in ("The first run", "The same again, unchanged"):
        new, old = (side.run(*COMMAND) for side in (ours, release))
        note = f"CPU {new.cpu_seconds:.0f} s against {old.cpu_seconds:.0f} s{remark}"
        yield Comparison(shape, new.seconds, {RELEASE: old.seconds}, note)
        if remark:
            sizes = stored_bytes(ours.root), {RELEASE: stored_bytes(release.root)}
            yield Comparison("What it writes", *sizes, is_size=True)
        remark = ""
