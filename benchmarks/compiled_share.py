"""The share of a search's time that is outside the Python interpreter. It needs Linux's perf."""

import os
import re
import signal
import subprocess
import tempfile
from collections import Counter

import numpy as np

from eqseek import SymbolicRegressor

KINDS = {
    "interpreter": r"python3",
    "eqseek's kernels": r"\[JIT\]|perf-\d+\.map",
    "NumPy, BLAS and their C library": r"umath|blas|numpy|libm|libc\.|_generator|pocketfft",
}


def shares(X, y):
    with tempfile.NamedTemporaryFile() as file:
        command = [
            "perf",
            "record",
            "-q",
            "-e",
            "cpu-clock",
            "-o",
            file.name,
            "-p",
            str(os.getpid()),
        ]
        recorder = subprocess.Popen(command)
        SymbolicRegressor(n_jobs=1, random_state=0).fit(X, y)
        recorder.send_signal(signal.SIGINT)
        recorder.wait()
        command = ["perf", "report", "-q", "--stdio", "--sort", "dso", "-i", file.name]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    totals = Counter()
    for share, library in re.findall(r"([\d.]+)%\s+(.*)", report):
        kind = next((kind for kind, text in KINDS.items() if re.search(text, library)), "other")
        totals[kind] += float(share)
    return totals


def main():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 4, (1000, 4))
    a, b, c, d = X.T
    tangle = np.exp(np.sin(a * b / c)) / (d + np.tanh(a - d) ** 2) + np.log1p(b**c) / np.sqrt(a + d)
    SymbolicRegressor(time_limit=1).fit(X, tangle)
    for name, y in (("clean", tangle), ("noisy", tangle + rng.normal(0, 0.05, len(X)))):
        print(name, {kind: f"{share:.0f}%" for kind, share in shares(X, y).most_common()})


if __name__ == "__main__":
    main()
