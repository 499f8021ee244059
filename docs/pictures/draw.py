"""Fits the tables of the README and the docs, and draws their pictures beside this file."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from eqseek import SymbolicDynamics, SymbolicRegressor

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples"
PICK, RIVALS = "#1f5fa8", ("#c8501e", "#3c8a4e")
POINTS = {"color": "black", "linestyle": "none", "marker": "o"}
CO2 = "CO₂ (ppm)"


def fit(name, **budget):
    table = pd.read_csv(EXAMPLES / name)
    X, y = table.iloc[:, :1], table.iloc[:, 1]
    return SymbolicRegressor(random_state=0, n_jobs=1, **budget).fit(X, y), X, y


def canvas(height, **layout):
    figure = Figure(figsize=(7, height), dpi=110, layout="constrained")
    axes = figure.subplots(**layout)
    for each in figure.axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def draw_curve(axes, model, grid, *bands):
    """Each band is a kind, an opacity and a label."""
    for kind, alpha, label in bands:
        edges = model.band(grid, kind)
        axes.fill_between(grid.iloc[:, 0], *edges, color=PICK, alpha=alpha, lw=0, label=label)
    axes.plot(grid, model.predict(grid), color=PICK, lw=1.3, label="The pick")


def onion():
    model, X, y = fit("onion.csv", max_evaluations=20_000)
    figure, axes = canvas(3)
    bands = (
        ("prediction", 0.12, "95% band of a new measurement"),
        ("confidence", 0.25, "95% band of the curve"),
    )
    draw_curve(axes, model, pd.DataFrame({"time": np.linspace(0.5, 17, 200)}), *bands)
    axes.plot(X, y, **POINTS, ms=4, label="Measured")
    axes.set(xlabel="Growing time", ylabel="Dry weight", ylim=(0, None), xticks=range(0, 17, 2))
    axes.legend(frameon=False, reverse=True, loc="lower right")
    figure.savefig(HERE / "onion.png")


def front(model):
    figure, axes = canvas(3)
    pick = model.equation()
    sizes, errors = zip(*((member.size, member.rmse) for member in model.front_), strict=True)
    axes.step(sizes, errors, "o-", where="post", color="grey", ms=4, label="The best of each size")
    axes.plot(pick.size, pick.rmse, "o", color=PICK, ms=9, label="The pick")
    axes.set(xlabel="Size of the formula", ylabel="RMSE (ppm)", yscale="log")
    axes.set_yticks([0.5, 1, 2, 5, 10], ["0.5", "1", "2", "5", "10"])
    axes.legend(frameon=False)
    figure.savefig(HERE / "co2_front.png")


def residuals(model, X, y):
    figure, (upper, lower) = canvas(4.4, nrows=2, sharex=True, height_ratios=(5, 2))
    draw_curve(upper, model, pd.DataFrame({"year": np.linspace(1958, 1990, 2000)}))
    upper.plot(X, y, **POINTS, ms=1.6, label="Measured")
    upper.set(ylabel=CO2)
    upper.legend(frameon=False, reverse=True)
    lower.axhline(0, color=PICK, lw=1)
    lower.plot(X, y - model.predict(X), **POINTS, ms=1.6)
    lower.set(xlabel="Year", ylabel="Residual (ppm)")
    figure.savefig(HERE / "co2_fit.png")


def beyond(model, X, y):
    figure, axes = canvas(3.6)
    grid, is_late = pd.DataFrame({"year": np.linspace(1984, 2005, 1500)}), X["year"] > 1984
    draw_curve(axes, model, grid, ("confidence", 0.2, "95% band of the curve"))
    for number, (rival, colour) in enumerate(zip(model.rivals_, RIVALS, strict=False), 1):
        values = rival.predict(grid.to_numpy())
        axes.plot(grid, values, color=colour, lw=0.9, zorder=1.5, label=f"Rival {number}")
    axes.plot(X[is_late], y[is_late], **POINTS, ms=2, label="Measured")
    axes.set(xlabel="Year", ylabel=CO2, xticks=range(1985, 2006, 5))
    axes.legend(frameon=False)
    figure.savefig(HERE / "co2_beyond.png")


def hare_lynx():
    pelts = pd.read_csv(EXAMPLES / "hare_lynx.csv")
    system = SymbolicDynamics(random_state=0, n_jobs=1, max_evaluations=3000).fit(pelts, "year")
    years = np.linspace(1900, 1920, 400)
    path = system.simulate(None, years)
    figure, (left, right) = canvas(2.9, ncols=2, width_ratios=[1.7, 1])
    for name, line, colour in zip(system.states_, path.T, (PICK, RIVALS[0]), strict=True):
        left.plot(years, line, color=colour, label=name)
        left.plot(pelts["year"], pelts[name], **POINTS | {"color": colour}, ms=3.5)
    left.set(xlabel="Year", ylabel="Thousands of pelts", xticks=range(1900, 1921, 5))
    left.legend(frameon=False, loc="upper right", borderaxespad=0)
    right.plot(*path.T, color=PICK)
    right.plot(pelts["hare"], pelts["lynx"], **POINTS, ms=3.5)
    right.set(xlabel="hare", ylabel="lynx")
    figure.savefig(HERE / "hare_lynx.png")


if __name__ == "__main__":
    hare_lynx()
    onion()
    model, X, y = fit("co2.csv", max_evaluations=40_000)
    front(model)
    residuals(model, X, y)
    beyond(model, X, y)
