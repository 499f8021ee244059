"""Write pendulum.csv: simulated stopwatch periods, in seconds, with 0.5% noise."""

from pathlib import Path

import numpy as np

rng = np.random.default_rng(1)
length = rng.uniform(0.1, 2.0, 60).round(3)  # metres
gravity = rng.choice([1.62, 3.71, 8.87, 9.81], 60)  # m/s² on the Moon, Mars, Venus and Earth
mass = rng.choice([0.05, 0.1, 0.2, 0.5], 60)  # kilograms; it plays no part
period = 2 * np.pi * np.sqrt(length / gravity) * rng.normal(1, 0.005, 60)

table = np.column_stack([length, gravity, mass, period.round(3)])
path = Path(__file__).with_name("pendulum.csv")
np.savetxt(path, table, "%g", ",", header="length,gravity,mass,period", comments="")
