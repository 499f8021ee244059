"""Whole-process time and peak memory of `eqseek fit`, against importing Numba and SymPy.

The table is a clean power law of 1,000 rows. The first run starts with an empty kernel cache.
It needs a Unix, for the memory figure.
"""

from __future__ import annotations

import argparse
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO, MAX_MEGABYTES = 3, 300


def write_table(path: Path) -> None:
    # No NumPy here: a child's peak memory starts from its parent's.
    rng = random.Random(0)
    inputs = [(rng.uniform(1, 5), rng.uniform(1, 5)) for _ in range(1000)]
    path.write_text("a,b,y\n" + "".join(f"{a},{b},{2.5 * a**1.5 / b}\n" for a, b in inputs))


def measure(command: list[str], cache: Path) -> tuple[float, float]:
    """Seconds and peak megabytes of one process."""
    environment = os.environ | {"EQSEEK_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e6


def summarize(name: str, runs: list[tuple[float, float]]) -> tuple[float, float]:
    seconds, megabytes = statistics.median(run[0] for run in runs), max(run[1] for run in runs)
    print(f"{name:<28}{seconds:7.2f} s{megabytes:7.0f} MB")
    return seconds, megabytes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as folder:
        table, cache = Path(folder, "power_law.csv"), Path(folder, "kernels")
        write_table(table)
        fit = [sys.executable, "-m", "eqseek", "fit", str(table), "--seed", "0"]
        baseline = [sys.executable, "-c", "import numba, sympy"]
        summarize("eqseek fit, compiling", [measure(fit, cache)])
        # In turns, so that a busy machine slows both alike.
        pairs = [(measure(baseline, cache), measure(fit, cache)) for _ in range(repeats)]
    reference, _ = summarize("import numba, sympy", [pair[0] for pair in pairs])
    seconds, megabytes = summarize("eqseek fit", [pair[1] for pair in pairs])
    print(f"ratio {seconds / reference:.2f} (target: at most {MAX_RATIO})")
    print(f"memory {megabytes:.0f} MB (target: under {MAX_MEGABYTES})")


if __name__ == "__main__":
    main()
