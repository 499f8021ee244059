"""The scoreboard, with one part of the search taken out.

    python benchmarks/ablation.py Ratios classic --seconds 1

The part is a strategy's class, or `nothing`.
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("scoreboard")))
if __name__ == "__main__":
    os.environ["ABLATED"] = sys.argv.pop(1)  # the scoreboard's worker runs this file again

import score  # isort: skip

from eqseek.search import strategies
from eqseek.search.strategies import reduction

PART = os.environ["ABLATED"]
kept = tuple(each for each in strategies.STRATEGIES if each.__name__ != PART)
if kept == strategies.STRATEGIES and PART != "nothing":
    sys.exit(f"no strategy is named {PART}")
strategies.STRATEGIES = kept
reduction.SOLVERS = {each: shares for each, shares in reduction.SOLVERS.items() if each in kept}
if PART == "Ratios":
    reduction.find_ratios = lambda _: reduction.FoundRatios((), 0, False)

if __name__ == "__main__":
    score.main()
