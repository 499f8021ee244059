"""Whole-process time and peak memory of eqseek, against importing Numba and SymPy.

The table is a clean power law of 1,000 rows. The first run starts with an empty kernel cache.
It needs a Unix, for the memory figure, which is that of the largest process.
"""

from __future__ import annotations

import argparse
import compileall
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO, MAX_MEGABYTES = 3, 300
SOURCE = Path(__file__).parents[1] / "src"
BASELINE, FIT = "import numba, sympy", "eqseek fit"
IN_PYTHON = """
import numpy, sys, eqseek
rows = numpy.loadtxt(sys.argv[1], delimiter=",", skiprows=1)
eqseek.SymbolicRegressor(random_state=0).fit(rows[:, :2], rows[:, 2])
"""

Run = tuple[float, float]  # seconds and peak megabytes


def write_table(path: Path) -> None:
    # No NumPy here: a child's peak memory starts from its parent's.
    rng = random.Random(0)
    inputs = [(rng.uniform(1, 5), rng.uniform(1, 5)) for _ in range(1000)]
    path.write_text("a,b,y\n" + "".join(f"{a},{b},{2.5 * a**1.5 / b}\n" for a, b in inputs))


def measure(arguments: list[str], source: Path, cache: Path) -> Run:
    command = [sys.executable, *arguments]
    environment = os.environ | {"EQSEEK_CACHE_DIR": str(cache), "PYTHONPATH": str(source)}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - start, usage.ru_maxrss * unit / 1e6


def summarize(name: str, runs: list[list[Run]]) -> Run:
    """A line with a column for each source. Return the first's figures."""
    figures = [(statistics.median(s for s, _ in own), max(mb for _, mb in own)) for own in runs]
    cells = [f"{seconds:7.2f} s{megabytes:5.0f} MB" for seconds, megabytes in figures]
    ratios = [f"  ratio {figures[0][0] / seconds:.2f}" for seconds, _ in figures[1:]]
    print(f"{name:<24}", *cells, *ratios, flush=True)
    return figures[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--against", type=Path, help="another version's src, for a second column")
    options = parser.parse_args()
    sources = [SOURCE, options.against] if options.against else [SOURCE]
    for source in sources:
        compileall.compile_dir(source, quiet=1)  # as installing does
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "power_law.csv")
        write_table(table)
        versions = [(source, Path(folder, f"kernels{k}")) for k, source in enumerate(sources)]
        commands = {
            BASELINE: ["-c", BASELINE],
            "eqseek --help": ["-m", "eqseek", "--help"],
            FIT: ["-m", "eqseek", "fit", str(table), "--seed", "0"],
            "a fit from Python": ["-c", IN_PYTHON, str(table)],
        }
        summarize(f"{FIT}, compiling", [[measure(commands[FIT], *each)] for each in versions])
        runs = {name: [[] for _ in versions] for name in commands}
        for _ in range(options.repeats):  # in turns, so that a busy machine slows all alike
            for name, arguments in commands.items():
                for own, version in zip(runs[name], versions, strict=True):
                    own.append(measure(arguments, *version))
    figures = {name: summarize(name, own) for name, own in runs.items()}
    seconds, megabytes = figures[FIT]
    print(f"ratio {seconds / figures[BASELINE][0]:.2f} (target: at most {MAX_RATIO})")
    print(f"memory {megabytes:.0f} MB (target: under {MAX_MEGABYTES})")


if __name__ == "__main__":
    main()
