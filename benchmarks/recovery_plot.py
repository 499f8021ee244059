"""Plots laws recovered against time, from the scoreboard's output.

    python benchmarks/recovery_plot.py docs/recovery.svg feynman=feynman.jsonl Operon=1:44,10:67

A file gives a curve. A peer that never stops early is given as seconds:recovered, for each run.
"""

import json
import sys
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure


def main(out, *series):
    figure = Figure(figsize=(6.5, 3.8), layout="constrained")
    axes = figure.subplots()
    for label, source in (each.split("=", 1) for each in series):
        if Path(source).is_file():
            *rows, _ = map(json.loads, Path(source).read_text().splitlines())
            times = sorted(row["seconds"] for row in rows if row.get("recovered"))
            counts = [*range(1, len(times) + 1), len(times)]
            axes.step([*times, max(10, *times)], counts, where="post", label=label)
        else:
            points = [map(float, point.split(":")) for point in source.split(",")]
            axes.plot(*zip(*points, strict=True), "o:", label=label)
    axes.set(xscale="log", xlabel="Seconds on one core", ylabel="Laws recovered", ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(out, metadata={"Date": None})


if __name__ == "__main__":
    main(*sys.argv[1:])
