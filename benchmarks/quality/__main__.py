"""Print Markdown tables of the results in docs/results.md and docs/retraining.md."""

import argparse

from threadpoolctl import threadpool_limits

from benchmarks.quality import field, protocols, published, retraining, thresholds, tuning
from benchmarks.quality.common import Settings
from sensorbench.datasets.errors import DataError

SECTIONS = {
    "field": field,
    "protocols": protocols,
    "published": published,
    "retraining": retraining,
    "thresholds": thresholds,
    "tuning": tuning,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.quality", description=__doc__)
    parser.add_argument(
        "sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all but the last"
    )
    parser.add_argument("--seeds", type=int, default=3, help="by default 3")
    parser.add_argument("--networks", action="store_true", help="add the LSTMs, which are slow")
    parser.add_argument("--data-dir", help="by default SENSORBENCH_DATA, else ./data")
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no section is called {', '.join(unknown)}")
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")

    settings = Settings(range(options.seeds), options.networks, options.data_dir)
    try:
        with threadpool_limits(1):  # as in a benchmark's workers
            for name in options.sections or list(SECTIONS)[:-1]:
                SECTIONS[name].report(settings)
    except DataError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
