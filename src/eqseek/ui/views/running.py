"""A search while it runs: the best formula so far, its fit, and the front."""

from __future__ import annotations

from functools import partial

from nicegui import ui

from eqseek.ui.state.answer import Choice, Contenders
from eqseek.ui.state.live import Live
from eqseek.ui.state.plots import Plot
from eqseek.ui.state.run import LiveRun
from eqseek.ui.views import charts
from eqseek.ui.views.elements import button, card, hint, row, tag, with_props
from eqseek.ui.views.following import Tab

LISTED = 6


def screen(tab: Tab, run: LiveRun) -> None:
    _bar(tab, run)
    with tag("div", classes="results"):
        with card("Accuracy against size", "rail"):
            front = charts.chart(charts.of_front(Contenders([], ""), None), "Error against size")
            listing = tag("div", classes="candidates")
        with tag("div", classes="main"):
            with card("The best so far"):
                best = tag("pre", "Looking…", "so-far waiting")
            with card("The fit so far"):
                fit = charts.chart(charts.of_plot(Plot("", "")), "The fit so far", "chart tall")

    def show(now: Live | None) -> None:
        if now is None:
            return
        best.set_text("\n".join(now.lines)).classes(remove="waiting")
        charts.redraw(front, charts.of_front(now.front, Choice()))
        charts.redraw(fit, charts.of_plot(now.plot))
        with listing.clear():
            listed = now.front.candidates
            pick = next((k for k, each in enumerate(listed) if each.choice.is_pick), 0)
            for each in listed[max(min(pick - 2, len(listed) - LISTED), 0) :][:LISTED]:
                with tag("div", classes="candidate" + " chosen" * each.choice.is_pick):
                    with row("spread"):
                        tag("strong", f"Size {each.size}")
                        tag("span", each.score)
                    tag("code", each.text)

    tab.follow(best, lambda: tab.session.frames.latest, show)


def _status(tab: Tab, run: LiveRun) -> tuple[str, str]:
    if run.stop.is_set():
        return "Stopping", "Fitting the best so far to every row"
    if tab.session.kernels.fraction is not None or run.began is None:
        return "Getting ready", "The search starts by itself"
    if (progress := run.progress) is None:
        return "Fitting" if run.launch.request.arguments["template"] else "Searching", ""
    if resamples := getattr(progress, "resamples", 0):
        return "Testing the pick", f"{resamples:,} resamples so far"
    return "Searching", f"{progress.evaluations:,} formulas tried in {run.seconds:.0f} s"


def _bar(tab: Tab, run: LiveRun) -> None:
    with card(classes="running"), row("spread"):
        with tag("div", classes="status"):
            with row():
                title, detail = (
                    tag("h1", aria_live="polite", tabindex="-1", data_focus="true"),
                    hint(""),
                )
            bar = ui.linear_progress(show_value=False, size="6px").props("rounded instant-feedback")
            with_props(bar, aria_label="The search's progress")
        stop = button("Stop", tab.session.stop, "stop").classes("large")
        with_props(stop, title="Stop now, and keep the best so far")

    def tell(now: tuple[str, str]) -> None:
        title.set_text(now[0])
        detail.set_text(now[1])

    def fill(fraction: float | None) -> None:
        bar.set_value(fraction or 0)  # not animated: the cores are for the search

    tab.follow(title, partial(_status, tab, run), tell)
    tab.follow(bar, lambda: (own := run.fraction) and round(own, 2), fill)
    tab.follow(stop, lambda: not run.stop.is_set(), stop.set_enabled)
