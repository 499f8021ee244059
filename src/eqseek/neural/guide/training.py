"""Trains the guide on random laws. A step's batch depends only on the seed and the step."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import msgspec
import torch
from torch import Tensor
from torch.nn import functional

from eqseek.errors import check_whole
from eqseek.files import prepare
from eqseek.language.guide.problems import Laws
from eqseek.neural.checkpoints import (
    Moments,
    another_run,
    check_step,
    restore_state_dicts,
    unpack,
    write_torch_file,
)
from eqseek.neural.descent import descend, set_rate
from eqseek.neural.folders import blaming, check_free, read_file, write_files
from eqseek.neural.guide.network import FILES, GuideNetwork
from eqseek.neural.seeding import seeded
from eqseek.neural.threads import torch_threads

BATCH, SETS_A_LAW = 192, 25
LEARNING_RATE, WARM_STEPS, DECAY = 2e-3, 200, 0.6  # the rate falls over this last share of the run
CHECKPOINT_FILE, CHECKPOINT_STEPS = "guide-checkpoint.pt", 1000


class _Adam(msgspec.Struct):
    state: Moments


class _Checkpoint(msgspec.Struct):
    plan: tuple[int, int]  # the sets and the seed
    done: int
    states: tuple[dict[str, Tensor], _Adam]


def train_guide(folder: Path, sets: int, seed: int) -> Iterator[tuple[float, float]]:
    """Yield the share that is done, and the loss. It resumes from a checkpoint in the folder."""
    check_whole("the number of sets", sets, 1)
    check_whole("the seed", seed, 0, 2**32)
    with seeded(seed):
        network = GuideNetwork()
    optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
    steps, done = -(-sets // BATCH), 0
    if (path := prepare(folder, CHECKPOINT_FILE) / CHECKPOINT_FILE).exists():
        done = _resume(path, (sets, seed), steps, network, optimiser)
        write_files(folder, network.to_onnx())  # the run may have stopped before its export
    else:
        check_free(folder, FILES)
    laws = Laws(sets // SETS_A_LAW, seed)
    while done < steps:
        set_rate(optimiser, LEARNING_RATE, done / steps, DECAY, (done + 1) / WARM_STEPS)
        points, tokens = map(torch.from_numpy, laws.draw(BATCH, seed << 32 | done))
        with torch_threads(1):
            logits, answers, *_ = network.decoder.follow(tokens, network(points))
            descend(optimiser, loss := functional.cross_entropy(logits, answers))
        done += 1
        if done % CHECKPOINT_STEPS == 0 or done == steps:
            states = [network.state_dict(), optimiser.state_dict()]
            # First, since it is what marks the exports as this run's.
            write_torch_file(path, {"plan": [sets, seed], "done": done, "states": states})
            write_files(folder, network.to_onnx())
        yield done / steps, loss.item()


def _resume(
    path: Path,
    plan: tuple[int, int],
    steps: int,
    network: GuideNetwork,
    optimiser: torch.optim.Optimizer,
) -> int:
    stored = read_file(path, lambda data: msgspec.convert(unpack(data), _Checkpoint))
    if stored.plan != plan:
        raise another_run(path, "eqseek train guide --sets {} --seed {}".format(*stored.plan))
    weights, adam = stored.states
    with blaming(path):
        check_step(stored.done, steps)
        if stored.done:  # before its first step Adam has no moments, and the seed gives the weights
            restore_state_dicts(network, optimiser, weights, adam.state)
    return stored.done
