"""Writes the simulated tables of the three worked examples, beside this file."""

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

# A fan's pressure rise, measured again after a change of blades.
for name, rise, loss in (("fan.csv", 0.052, 310.0), ("fan_new.csv", 0.057, 285.0)):
    speed, flow = rng.uniform(80, 160, 120), rng.uniform(0.1, 0.9, 120)
    pressure = rise * speed**2 - loss * flow**2 + rng.normal(0, 2, 120)
    write(name, ["speed [rad/s]", "flow [m^3/s]", "pressure [Pa]"], speed, flow, pressure)
