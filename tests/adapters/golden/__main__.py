"""Write the golden files that the current format lacks:

    python -m tests.adapters.golden [detection] [classification] [labelling]

No file is ever overwritten. Until a format is released, delete its files to have them made again.
"""

import sys
from pathlib import Path

import pandas as pd

from sensorbench.adapters.storage.archive import FORMAT_VERSION
from tests.adapters.golden import cases


def write_missing(root, wanted):
    """Write `NAME.save` and its answers, `NAME.csv`, for each wanted case that has none."""
    if (root / f"format-{FORMAT_VERSION + 1}").exists():
        raise SystemExit(f"Format {FORMAT_VERSION} is an older one: its files stay as they are.")
    folder = root / f"format-{FORMAT_VERSION}"
    (folder / "requests").mkdir(parents=True, exist_ok=True)
    for case in wanted:
        path = folder / f"{case.name}.save"
        if path.exists():
            continue
        request = folder / "requests" / f"{case.task}-{case.data}.csv"
        if not request.exists():
            cases.request(case).to_csv(request, index=False, float_format="%.6g")
        model = case.create().fit(*cases.training(case))
        answers = cases.answers(model, pd.read_csv(request))
        about = f"# request={request.name} threshold={getattr(model, 'threshold_', 'nan')}\n"
        table = answers.to_csv(index=False, float_format="%.7g", lineterminator="\n")
        path.with_suffix(".csv").write_text(about + table, "utf-8")
        model.save(path)
        print(f"{path.name}: {path.stat().st_size:,} bytes")


if __name__ == "__main__":
    tasks = sys.argv[1:]
    wanted = [case for case in cases.CASES if not tasks or case.task in tasks]
    write_missing(Path(__file__).parent, wanted)
