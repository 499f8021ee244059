"""A neural engine against itself with learning switched off, on the scoreboard, at equal time.

    python benchmarks/learning.py selftrain textbook synthetic --seeds 3 -- --data DATA

Options after `--` go to scoreboard/score.py. Both sides get the same rows and the same seeds.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

SCORE = Path(__file__).with_name("scoreboard") / "score.py"


def recovered(engine: str, suite: str, seed: int, options: list[str]) -> dict[str, bool]:
    command = [sys.executable, str(SCORE), suite, "--seed", str(seed), *options]
    settings = os.environ | {"SOLVER_OPTIONS": json.dumps({"engine": engine})}
    lines = subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True).stdout
    rows = map(json.loads, lines.splitlines()[:-1])
    return {row["name"]: bool(row.get("recovered")) for row in rows}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", help="selftrain or ppo, perhaps with :MODEL")
    parser.add_argument("suites", nargs="+")
    parser.add_argument("--seeds", type=int, default=3)
    cut = [*sys.argv, "--"].index("--")
    args, options = parser.parse_args(sys.argv[1:cut]), sys.argv[cut + 1 :]
    name, colon, model = args.engine.partition(":")
    sides, lead = (args.engine, f"{name}-frozen{colon}{model}"), 0
    print("suite        seed  laws  learning  frozen  only learning  only frozen")
    for suite in args.suites:
        for seed in range(args.seeds):
            own, frozen = (recovered(side, suite, seed, options) for side in sides)
            wins = sum(own[law] > frozen[law] for law in own)
            losses = sum(own[law] < frozen[law] for law in own)
            counts = f"{len(own):6}{sum(own.values()):10}{sum(frozen.values()):8}"
            print(f"{suite:<12}{seed:5}{counts}{wins:15}{losses:13}", flush=True)
            lead += wins - losses
    print(f"Learning recovers {lead / args.seeds:+.1f} laws, as a mean over the seeds")


if __name__ == "__main__":
    main()
