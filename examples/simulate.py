"""Writes the three simulated tables, beside this file."""

import csv
from pathlib import Path

import numpy as np

rng = np.random.default_rng(1)


def write(name, header, *columns):
    with Path(__file__).with_name(name).open("w", newline="", encoding="utf-8") as file:
        rows = zip(*columns, strict=True)
        cells = ([c if isinstance(c, str) else f"{c:.7g}" for c in row] for row in rows)
        csv.writer(file, lineterminator="\n").writerows([header, *cells])


# A mass spectrum that falls through seven decades, down to an empty bin.
mass = np.linspace(1.1, 6.2, 35)
events = rng.poisson(1.1e8 * np.exp(-1.9 * mass) / mass**4.2)
write("background.csv", ["mass [TeV]", "events"], mass, events)

# Seven catalysts. Each has its own rate constant, but the same order and activation energy.
catalyst = np.repeat(np.arange(7), 18)
A, T = rng.uniform(0.1, 2, len(catalyst)), rng.uniform(300, 380, len(catalyst))
rate = rng.uniform(2e4, 9e4, 7)[catalyst] * A**1.5 * np.exp(-4200 / T)
rate *= 1 + 0.02 * rng.standard_normal(len(rate))
header = ["catalyst", "A [mol/L]", "T [K]", "rate [mol/(L*s)]"]
write("rates.csv", header, [f"cat-{k + 1}" for k in catalyst], A, T, rate)

# Stopwatch periods of pendulums, in seconds, with 0.5% noise.
rng = np.random.default_rng(1)
length = rng.uniform(0.1, 2.0, 60).round(3)  # metres
gravity = rng.choice([1.62, 3.71, 8.87, 9.81], 60)  # m/s² on the Moon, Mars, Venus and Earth
mass = rng.choice([0.05, 0.1, 0.2, 0.5], 60)  # kilograms; it plays no part
period = 2 * np.pi * np.sqrt(length / gravity) * rng.normal(1, 0.005, 60)
header = ["length", "gravity", "mass", "period"]
write("pendulum.csv", header, length, gravity, mass, period.round(3))
