"""Kills `eqseek fit` at random moments and resumes it; then gives it a disk that takes no more.

A resumed result must describe its rows as briefly as the checkpoint's best formula does, when
fitted to those rows: its own constants may have been fitted without some suspected outliers.
The full disk is a limit on the size of files, unless --full names a small file system to fill.
It needs a Unix.
"""

from __future__ import annotations

import argparse
import io
import json
import multiprocessing
import random
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from pathlib import Path

import numpy as np

from eqseek.cli import main as run_command
from eqseek.data.dataset import Dataset
from eqseek.objectives import objectives_for
from eqseek.result.model_file import load_result
from eqseek.run.checkpoint.file import decode
from eqseek.selection.scorer import Scorer

SLACK = 0.5  # nats, for rounding the constants
X = np.random.default_rng(0).uniform(1, 5, (300, 3))
Y = np.sin(X[:, 0] * X[:, 1]) ** 3 / (X[:, 2] + np.cos(3 * X[:, 1])) + np.tanh(X[:, 0] - X[:, 2])


def arguments(folder: Path, checkpoint: Path, *options: str) -> list[str]:
    files = [
        folder / "table.csv",
        "--checkpoint",
        checkpoint,
        "--out",
        checkpoint.parent / "model.json",
    ]
    return ["fit", *map(str, files), "--resume", "--json", *options]


def quietly(words: list[str]) -> None:
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        assert run_command(words) == 0


def kill_and_resume(folder: Path, delay: float) -> bool:
    """Each run goes on from the one before, so later kills meet a longer front."""
    checkpoint = folder / "run.json"
    words = arguments(folder, checkpoint, "--time-limit", "600", "--jobs", "1")
    # Forked, so that the kill falls in the run, and not while Python starts.
    run = multiprocessing.get_context("fork").Process(target=quietly, args=(words,))
    run.start()
    time.sleep(delay)
    run.kill()
    run.join()
    memory = decode(checkpoint.read_bytes(), "it")[2]
    quietly(arguments(folder, checkpoint, "--max-evaluations", "100", "--jobs", "1"))
    result = load_result(folder / "model.json")
    kept = np.delete(np.arange(len(Y)), result.outliers.rows if result.outliers else [])
    scorer = Scorer(Dataset.build(X[kept], Y[kept]))
    with np.errstate(all="ignore"):
        fits = [scorer.fit(f, n) for f in memory.front for n in objectives_for(scorer.data)]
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
        words = arguments(folder, checkpoint, "--max-evaluations", "3000")
        own = [sys.executable, "-m", "eqseek", *words]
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
        quietly(arguments(folder, folder / "run.json", "--max-evaluations", "1", "--jobs", "1"))
        sound = sum(kill_and_resume(folder, rng.uniform(0, 4)) for _ in range(options.kills))
        is_safe = fill_disk(folder, options.full)
    print(f"{sound} of {options.kills} resumed no worse than their checkpoints")
    print(f"a full disk {'kept' if is_safe else 'LOST'} the checkpoint and the printed result")
    sys.exit(sound < options.kills or not is_safe)


if __name__ == "__main__":
    main()
