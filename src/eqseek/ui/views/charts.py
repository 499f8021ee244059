"""Plots as ECharts options. They are drawn on a canvas, so a name can never be markup."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
from nicegui import ui

from eqseek.data.dataset import Array
from eqseek.report.figures import ACCENT, INK, VECTOR_POINTS
from eqseek.ui.state.answer import Choice, Contenders
from eqseek.ui.state.plots import Layer, Plot
from eqseek.ui.views.elements import with_props

PALETTE = [ACCENT, "#ea580c", "#059669", "#db2777", "#7c3aed"]
PALETTE += ["#0891b2", "#ca8a04", "#dc2626", "#65a30d", "#78716c"]
MUTED, RULE = "#5b6472", "#eef0f3"
ROOM = 3.0  # heights of the rows' own range, that a curve may add before it is cut off
_FONT = {"fontFamily": "Roboto, system-ui, sans-serif"}
_NUMBER = "v => formatNumber(v)"


def chart(options: dict[str, Any], label: str, classes: str = "chart") -> ui.echart:
    return with_props(ui.echart(options).classes(classes), role="img", aria_label=label)


def redraw(made: ui.echart, options: dict[str, Any]) -> None:
    made.options.update(options)
    made.update()


def plotted(plot: Plot, classes: str = "chart") -> ui.echart:
    return chart(of_plot(plot), f"{plot.y_label} against {plot.x_label}", classes)


def _axis(name: str, is_logarithmic: bool, gap: int) -> dict[str, Any]:
    return {
        "type": "log" if is_logarithmic else "value",
        "name": name,
        "nameLocation": "middle",
        "nameGap": gap,
        "nameTextStyle": {"color": INK, "fontSize": 13},
        "scale": True,
        "min": None,
        "max": None,
        "axisLine": {"show": True, "onZero": False, "lineStyle": {"color": "#c7ccd4"}},
        "axisTick": {"show": False},
        "axisLabel": {"color": MUTED, "hideOverlap": True, ":formatter": _NUMBER},
        "splitLine": {"lineStyle": {"color": RULE}},
    }


def _base(has_legend: bool) -> dict[str, Any]:
    return {
        "animation": False,
        "textStyle": _FONT,
        "grid": {"left": 58, "right": 18, "top": 38 if has_legend else 14, "bottom": 46},
    }


def of_plot(plot: Plot) -> dict[str, Any]:
    names = list(dict.fromkeys(each.name for each in plot.series if each.name))
    x, y = _axis(plot.x_label, plot.is_logarithmic("x"), 28), _y_axis(plot)
    if plot.levels:
        x |= {"type": "category", "data": list(plot.levels), "axisLabel": {"color": MUTED}}
    series = [_series(each, y["type"] == "log", y["min"], y["max"]) for each in plot.series]
    if plot.fitted and (curves := [each for each in plot.series if each.kind == "line"]):
        ends = float(curves[0].x.min()), float(curves[0].x.max())
        x |= {"min": ends[0] if ends[0] > 0 or x["type"] != "log" else None, "max": ends[1]}
        x["axisLabel"] |= {"showMinLabel": False, "showMaxLabel": False}
        outside = [[{"xAxis": a}, {"xAxis": b}] for a, b in zip(ends, plot.fitted, strict=True)]
        shade = {"silent": True, "itemStyle": {"color": "rgba(100, 116, 139, 0.09)"}}
        series.append({"type": "line", "data": [], "markArea": shade | {"data": outside}})
    tip = "p => [p.seriesName.startsWith('series') ? '' : p.seriesName + '\\n', "
    tip += "p.value.map(formatNumber).join(', ')].join('')"
    return _base(bool(names)) | {
        "legend": {"show": bool(names), "data": names, "top": 4, "type": "scroll"}
        | {"icon": "roundRect", "itemWidth": 12, "itemHeight": 8, "itemGap": 16},
        "tooltip": {"renderMode": "richText", "confine": True, ":formatter": tip},
        "xAxis": x,
        "yAxis": y,
        "series": series,
    }


def _y_axis(plot: Plot) -> dict[str, Any]:
    """Neither a pole nor a flaring band may flatten what was fitted."""
    axis = _axis(plot.y_label, plot.is_logarithmic("y"), 44)
    own = [each.y for each in plot.series if each.kind == "points"]
    for each in plot.series if not own else ():
        low, high = plot.fitted or (-np.inf, np.inf)
        own += [each.y[(low <= each.x) & (each.x <= high)]] * (each.kind == "line")
    drawn = [line for each in plot.series for line in (each.y, each.top) if line is not None]
    seen, whole = (_finite(np.concatenate([[], *lines])) for lines in (own, drawn))
    if not len(seen):
        return axis
    if axis["type"] == "log":
        low, high = (
            10 ** np.floor(np.log10(seen.min()) - 1),
            10 ** np.ceil(np.log10(seen.max()) + 1),
        )
    else:
        room = (ROOM if plot.fitted else 0.5) * (np.ptp(seen) or abs(seen[0]) or 1)
        low, high = seen.min() - room, seen.max() + room
    is_low, is_high = bool(whole.min() < low), bool(whole.max() > high)
    axis["axisLabel"] |= {"showMinLabel": not is_low, "showMaxLabel": not is_high}
    return axis | {"min": float(low) if is_low else None, "max": float(high) if is_high else None}


def _finite(line: Array) -> Array:
    return np.asarray(line[np.isfinite(line)])


def _pairs(x: Array, y: Array) -> list[list[float | None]]:
    """To nine digits, and None where there is a gap."""
    lines = ([float(f"{v:.9g}") if abs(v) < 1e300 else None for v in z.tolist()] for z in (x, y))
    return list(map(list, zip(*lines, strict=True)))


def _series(each: Layer, is_log: bool, low: float | None, high: float | None) -> dict[str, Any]:
    plain = INK if each.kind == "points" else ACCENT
    colour = plain if each.colour is None else PALETTE[each.colour % len(PALETTE)]
    shared = {"name": each.name or None, "color": colour}
    if each.kind == "points":
        is_dense = len(each.x) > VECTOR_POINTS
        style = {"symbolSize": 4 if is_dense else 7, "itemStyle": {"opacity": 0.8 - 0.3 * is_dense}}
        return shared | style | {"type": "scatter", "data": _pairs(each.x, each.y), "z": 3}
    if each.top is None:
        y = np.where(each.y > 0, each.y, np.nan) if is_log else each.y
        stroke = {"width": 2.2, "type": "dashed" if each.kind == "dashed" else "solid"}
        line = {"type": "line", "showSymbol": False, "lineStyle": stroke, "z": 4, "silent": True}
        return shared | line | {"data": _pairs(each.x, y)}
    x, y = np.r_[each.x, each.x[::-1]], np.r_[each.y, each.top[::-1]]
    y = np.clip(y, -np.inf if low is None else low, np.inf if high is None else high)
    outline = _pairs(x[np.isfinite(y)], y[np.isfinite(y)])
    shape = f"{{points: {json.dumps(outline)}.map(p => api.coord(p))}}"  # numbers alone
    paint = f"{{fill: '{colour}', opacity: 0.16}}"
    render = (
        f"(at, api) => at.dataIndex ? null : ({{type: 'polygon', shape: {shape}, style: {paint}}})"
    )
    heights = sorted(outline, key=lambda point: point[1] or 0)
    ends = heights[:1] + heights[-1:]  # so that the axis has room for it
    return shared | {
        "type": "custom",
        ":renderItem": render,
        "data": ends,
        "silent": True,
        "clip": True,
    }


def of_front(front: Contenders, chosen: Choice | None) -> dict[str, Any]:
    """The points are the candidates in reverse, so no rival hides the pick. One has a ring."""
    errors = [each.error for each in front.candidates if 0 < each.error < np.inf] or [1.0]
    floor = min(errors)
    points = [
        [e.size, min(e.error, max(errors)) if e.error > 0 else floor] for e in front.candidates
    ]
    pairs = list(zip(front.candidates, points, strict=True))
    data = [
        {
            "value": point,
            "name": f"{each.choice.title}\n{each.score}",
            "symbol": "diamond" if each.choice.rival else "circle",
            "symbolSize": 14 if each.choice.is_pick or each.choice.rival else 11,
            "itemStyle": {"color": _colour(each.choice), "opacity": 1},
        }
        for each, point in reversed(pairs)
    ]
    ring = {"color": "transparent", "borderColor": ACCENT, "borderWidth": 2}
    x = _axis("size (simpler to the left)", False, 26) | {"min": 0, "minInterval": 1}
    y = _axis(front.measure, max(errors) > 10 * floor, 40)
    return _base(False) | {
        "tooltip": {"renderMode": "richText", "confine": True, ":formatter": "p => p.name"},
        "xAxis": x,
        "yAxis": y,
        "series": [
            {"type": "scatter", "data": data, "z": 3},
            {"type": "line", "data": [p for each, p in pairs if not each.choice.rival]}
            | {"showSymbol": False, "silent": True, "color": "#c7ccd4"},
            {"type": "scatter", "data": [p for each, p in pairs if each.choice == chosen]}
            | {"symbolSize": 24, "itemStyle": ring, "silent": True},
        ],
    }


def _colour(choice: Choice) -> str:
    return ACCENT if choice.is_pick else PALETTE[1] if choice.rival else "#64748b"
