"""Trains the guide on random laws. A step's batch depends only on the seed and the step."""

from __future__ import annotations

import io
from collections.abc import Iterator
from pathlib import Path

import torch
from torch.nn import functional

from eqseek.errors import InputError, check_whole
from eqseek.language.guide.problems import Laws
from eqseek.neural.descent import descend
from eqseek.neural.folders import read_file, write_files
from eqseek.neural.guide.network import GuideNetwork
from eqseek.neural.set_lstm.checkpoint import unpack
from eqseek.neural.threads import torch_threads

BATCH, SETS_A_LAW = 192, 25
LEARNING_RATE, WARM_STEPS, DECAY = 2e-3, 200, 0.6  # the rate falls over this last share of the run
CHECKPOINT_FILE, CHECKPOINT_STEPS = "guide-checkpoint.pt", 1000


def train_guide(folder: Path, sets: int, seed: int) -> Iterator[tuple[float, float]]:
    """Yield the share that is done, and the loss. It resumes from a checkpoint in the folder."""
    check_whole("the number of sets", sets, 1)
    check_whole("the seed", seed, 0, 2**32)
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        network = GuideNetwork()
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    plan, steps, done = [sets, seed], -(-sets // BATCH), 0

    def save() -> None:
        file, states = io.BytesIO(), [network.state_dict(), optimiser.state_dict()]
        torch.save({"plan": plan, "done": done, "states": states}, file)
        write_files(folder, {CHECKPOINT_FILE: file.getvalue(), **network.to_onnx()})

    if (path := folder / CHECKPOINT_FILE).exists():
        done = _resume(path, plan, network, optimiser)
    save()
    laws = Laws(sets // SETS_A_LAW, seed)
    while done < steps:
        rate = min((done + 1) / WARM_STEPS, 1, (1 - done / steps) / DECAY)
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * rate
        points, tokens = map(torch.from_numpy, laws.draw(BATCH, seed << 32 | done))
        with torch_threads(1):
            logits, answers, *_ = network.decoder.follow(tokens, network(points))
            descend(optimiser, loss := functional.cross_entropy(logits, answers))
        done += 1
        if done % CHECKPOINT_STEPS == 0 or done == steps:
            save()
        yield done / steps, loss.item()


def _resume(
    path: Path, plan: list[int], network: GuideNetwork, optimiser: torch.optim.Optimizer
) -> int:
    stored = read_file(path, unpack)
    if stored.get("plan") != plan:
        raise InputError(
            f"{str(path)!r} is from another run; repeat its options, or choose another folder"
        )
    network.load_state_dict(stored["states"][0])
    optimiser.load_state_dict(stored["states"][1])
    return int(stored["done"])
