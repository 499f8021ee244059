"""Figures and typeset formulas as data URLs, which need no network, script or font."""

from __future__ import annotations

import base64
import io
import warnings
from typing import Any

import matplotlib
import numpy as np
from matplotlib import mathtext
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from eqseek.report.figures import WIDTH, Panel

DEEPEST = 12  # braces and brackets within one another; Matplotlib's parser recurses on each
# What Matplotlib has in place of amsmath's cases, and of the short names of relations.
_SPELLINGS = {
    r"\begin{cases}": r"\left\{\,\substack{",
    r"\end{cases}": r"}\right.",
    r" & \mathrm{if }": r"\quad\mathrm{if}\;",
    " & ": r"\quad ",
    r"\le ": r"\leq ",
    r"\ge ": r"\geq ",
}


def _url(file: io.BytesIO) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


def draw(panel: Panel, scene: Any) -> str:
    """Text stays text, so that the browser can show any script."""
    style: Any = {"svg.fonttype": "none", "svg.hashsalt": "eqseek", "text.usetex": False}
    with matplotlib.rc_context(style), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure, file = Figure((WIDTH, panel.height), layout="constrained"), io.BytesIO()
        panel.draw(figure, scene)
        figure.savefig(file, format="svg", dpi=150, metadata=dict.fromkeys(_METADATA))
    return _url(file)


_METADATA = ("Date", "Creator", "Format", "Type")


def typeset(latex: str) -> str | None:
    """None if it is nested too deeply, or has letters that Matplotlib's fonts lack."""
    font = FontProperties(family="STIXGeneral", size=19, math_fontfamily="stix")
    letters = get_font(findfont(font)).get_charmap()
    marks = np.array(list(latex.replace(r"\left", "{").replace(r"\right", "}")))
    if np.cumsum((marks == "{") * 1 - (marks == "}")).max() > DEEPEST:
        return None
    if not all(ord(letter) in letters for letter in latex):
        return None
    shown = latex.replace(r"\text{", r"\mathrm{")
    parts, depth = [], 0  # outermost fractions are set large, as in a displayed equation
    for k, letter in enumerate(shown):
        depth += (letter == "{") - (letter == "}")
        parts.append("\\d" if not depth and shown.startswith(r"\frac", k) else letter)
    shown = "".join(parts)
    for own, known in _SPELLINGS.items():
        shown = shown.replace(own, known)
    file = io.BytesIO()
    style: Any = {"svg.fonttype": "path", "svg.hashsalt": "eqseek", "savefig.transparent": True}
    with matplotlib.rc_context(style | {"savefig.bbox": "tight", "savefig.pad_inches": 0.06}):
        try:
            mathtext.math_to_image(f"${shown}$", file, font, format="svg")
        except (ValueError, RecursionError):  # it knows only a part of LaTeX
            return None
    return _url(file)
