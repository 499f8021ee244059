"""PPO against the same model with updates off, at equal samples, on the Nguyen problems.

python benchmarks/ppo_learning.py [--model compact] [--samples 4096] [--seeds 3]
"""

from __future__ import annotations

import argparse

import numpy as np

from eqseek.neural.gpt2 import PPO, load_model
from eqseek.neural.gpt2.nguyen import LAWS, trial
from eqseek.neural.gpt2.storage import ready_for_ppo
from eqseek.neural.rewards import MOST_NINES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="compact")
    parser.add_argument("--samples", type=int, default=4096)
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    model = ready_for_ppo(load_model(args.model))
    sides, found = (PPO.suiting(model), PPO.suiting(model).frozen), []
    print(
        "           mean reward     best R², in nines    best R²\n"
        + " " * 9
        + "     PPO  frozen" * 3
    )

    def show(title: str, scores: np.ndarray) -> None:
        reward, nines, r2 = scores.mean(0).T
        cells = [*(f"{x:8.3f}" for x in (*reward, *nines)), *(f" {x:.7f}" for x in r2)]
        print(f"{title:<9}", *cells, sep="", flush=True)

    for number in range(1, len(LAWS) + 1):
        for seed in range(args.seeds):
            trials = [trial(model, number, args.samples, side, seed) for side in sides]
            nines = [-np.log10(max(1 - each.best_r2, 10.0**-MOST_NINES)) for each in trials]
            found.append([(t.reward, n, t.best_r2) for t, n in zip(trials, nines, strict=True)])
        show(f"Nguyen-{number}", np.array(found[-args.seeds :]))
    show("All", scores := np.array(found))
    for name, lead in zip(
        ("mean reward", "best R²"), (scores[:, 0] - scores[:, 1]).T, strict=False
    ):
        print(
            f"{name}: PPO wins {(lead > 1e-3).sum()}, loses {(lead < -1e-3).sum()} of {len(lead)}"
        )


if __name__ == "__main__":
    main()
