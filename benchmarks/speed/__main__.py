"""Print Markdown tables of our times beside the fastest peer's, or the last release's."""

import argparse
import importlib
import os
import pkgutil
from statistics import geometric_mean

from benchmarks.speed import rows
from benchmarks.speed.bench import Bench

AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+avx,+bmi2",
    "OPENBLAS_CORETYPE": "Haswell",
    "ATEN_CPU_CAPABILITY": "avx2",
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
}
"""Keeps numba, OpenBLAS and torch from using AVX-512."""


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(rows.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(known)}; by default all")
    parser.add_argument("--threads", type=int, default=1, help="for both sides; by default 1")
    parser.add_argument("--avx2", action="store_true", help="keep both sides from using AVX-512")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(known):
        parser.error(f"no row is called {', '.join(unknown)}; there are {', '.join(known)}")

    # The libraries read these as they load, and the peers' process inherits them.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ[variable] = str(options.threads)
    os.environ["NUMBA_NUM_THREADS"] = str(max(options.threads, 2))
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    if options.avx2:
        os.environ.update(AVX2_ONLY)
    from sensorbench.adapters.kernels.compiling import use_cores

    use_cores(options.threads)
    bench = Bench(options.threads)
    for name in options.rows or known:
        print_row(name, bench)


def print_row(name: str, bench: Bench) -> None:
    row = importlib.import_module(f"{rows.__name__}.{name}")
    print(f"### {str(row.__doc__).splitlines()[0].rstrip('.')}\n")
    print("| Shape | Ours | Fastest peer | Ratio | Other peers | Note |\n|---|--:|--:|--:|---|---|")
    ratios = []
    for line in row.compare(bench):
        ranked = sorted(line.peers, key=line.peers.get)
        shown = size if line.is_size else duration
        fastest, *others = (f"{peer} {shown(line.peers[peer])}" for peer in ranked)
        cells = shown(line.ours), fastest, f"{line.ratio:.2f}x", ", ".join(others), line.note
        print(f"| {line.shape} | {' | '.join(cells)} |", flush=True)
        ratios.append(line.ratio)
    print(f"\nGeometric mean {geometric_mean(ratios):.2f}x, lowest {min(ratios):.2f}x.\n")


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"


def size(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"


if __name__ == "__main__":
    main()
