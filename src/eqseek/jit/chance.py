"""Random numbers and hashes for kernels. The state is explicit, so threads cannot disturb it."""

from __future__ import annotations

import math

import numpy as np

from eqseek.jit.blocks import Array
from eqseek.jit.compiler import subroutine


def make_state(seed: int) -> Array:
    return np.array([seed], np.int64)


@subroutine
def mix(key: int, value: int) -> int:
    """Fold a value into a 64-bit hash, with SplitMix64's finaliser."""
    z = np.uint64(key) + np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(z ^ (z >> np.uint64(31)))  # type: ignore[return-value]


@subroutine
def uniform(state: Array) -> float:
    """A number in [0, 1)."""
    state[0] += 1
    return (mix(0, state[0]) & (2**53 - 1)) / 2.0**53


@subroutine
def below(state: Array, count: int) -> int:
    return int(uniform(state) * count)


@subroutine
def coin(state: Array) -> float:
    """Plus or minus one."""
    return 1.0 if uniform(state) < 0.5 else -1.0


@subroutine
def scatter(state: Array, centre: float, spread: float) -> float:
    """A positive number whose logarithm is bell-shaped, with this mean and deviation."""
    return math.exp(centre + 2 * spread * (uniform(state) + uniform(state) + uniform(state) - 1.5))
