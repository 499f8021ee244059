"""Kills `eqseek fit` at random moments and resumes it; then gives it a disk that takes no more.

A resumed result must describe its rows as briefly as the best formula of the checkpoint does.
The full disk is a limit on the size of files, unless --full names a small file system to fill.
It needs a Unix.
"""

from __future__ import annotations

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from eqseek.export.model_file import load_result
from eqseek.run.checkpoint_file import decode
from eqseek.scoring.dataset import Dataset
from eqseek.scoring.noise import Noise
from eqseek.scoring.scorer import Scorer

SLACK = 0.5  # nats, for rounding the constants
X = np.random.default_rng(0).uniform(1, 5, (300, 3))
Y = np.sin(X[:, 0] * X[:, 1]) ** 3 / (X[:, 2] + np.cos(3 * X[:, 1])) + np.tanh(X[:, 0] - X[:, 2])


def command(folder: Path, checkpoint: Path, *options: str) -> list[str]:
    own = [
        folder / "table.csv",
        "--checkpoint",
        checkpoint,
        "--out",
        checkpoint.parent / "model.json",
    ]
    return [sys.executable, "-m", "eqseek", "fit", *map(str, own), "--resume", "--json", *options]


def kill_and_resume(folder: Path, delay: float) -> bool:
    """Each run goes on from the one before, so later kills meet a longer front."""
    checkpoint, quiet = folder / "run.json", subprocess.DEVNULL
    with subprocess.Popen(
        command(folder, checkpoint, "--time-limit", "600"), stdout=quiet, stderr=quiet
    ) as run:
        time.sleep(delay)
        run.kill()
    memory = decode(checkpoint.read_bytes(), "it")[2]
    again = command(folder, checkpoint, "--max-evaluations", "100")
    subprocess.run(again, check=True, capture_output=True)
    result = load_result(folder / "model.json")
    kept = np.delete(np.arange(len(Y)), result.outliers.rows if result.outliers else [])
    scorer = Scorer(Dataset.build(X[kept], Y[kept]))
    with np.errstate(all="ignore"):
        fits = [scorer.score(f, n) for f in memory.front for n in Noise.candidates(scorer.data)]
    before, after = min(f.length for f in fits if f), result.front[result.pick].description_length
    print(
        f"killed at {delay:4.1f} s, {memory.evaluations:>7} evaluations: "
        f"{before:8.1f} nats, then {after:8.1f}",
        flush=True,
    )
    return after <= before + SLACK and result.evaluations == memory.evaluations + 100


def fill_disk(folder: Path, full: Path | None) -> bool:
    checkpoint, old = (full or folder) / "run.json", (folder / "run.json").read_bytes()
    checkpoint.write_bytes(old)
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (100, 100))
    with tempfile.TemporaryFile(dir=full, buffering=0) as ballast:
        with suppress(OSError):
            while full:
                ballast.write(bytes(4096))
        own = command(folder, checkpoint, "--max-evaluations", "3000")
        run = subprocess.run(
            own, capture_output=True, text=True, preexec_fn=None if full else limit
        )
    print(run.stderr, end="")
    return checkpoint.read_bytes() == old and bool(json.loads(run.stdout)["formula"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--full", type=Path, help="a folder on a small file system of its own")
    options, rng = parser.parse_args(), random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "table.csv", np.column_stack([X, Y]), delimiter=",")
        for _ in range(2):  # the first may compile; the second shows how long starting takes
            began, first = (
                time.perf_counter(),
                command(folder, folder / "run.json", "--max-evaluations", "1"),
            )
            subprocess.run(first, check=True, capture_output=True)
        start = time.perf_counter() - began
        sound = sum(
            kill_and_resume(folder, rng.uniform(0.6 * start, start + 3))
            for _ in range(options.kills)
        )
        is_safe = fill_disk(folder, options.full)
    print(f"{sound} of {options.kills} resumed no worse than their checkpoints")
    print(f"a full disk {'kept' if is_safe else 'LOST'} the checkpoint and the printed result")
    sys.exit(sound < options.kills or not is_safe)


if __name__ == "__main__":
    main()
