"""How soon `eqseek ui` answers, as seen from Chromium. It needs the dev extra.

Each time runs from the click to the change in the page, by the page's own clock.
"""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from playwright.sync_api import Page, sync_playwright

# Click a button, and give the seconds until each of some elements has its text.
CLICK = """async ([label, wanted]) => {
    const has = ([selector, text]) =>
        [...document.querySelectorAll(selector)].some(e => (e.alt || e.textContent).includes(text));
    const began = performance.now(), seconds = [];
    const button = [...document.querySelectorAll("button")]
        .find(e => (e.ariaLabel || e.textContent).includes(label));
    if (!button) return seconds;
    button.click();
    for (const any of wanted) {
        while (!any.some(has)) await new Promise(go => setTimeout(go, 10));
        seconds.push((performance.now() - began) / 1000);
    }
    return seconds;
}"""
RESULT, TYPESET = ("h1", "Result"), (".maths img", "=")


@contextmanager
def served(**environment: str) -> Iterator[Page]:
    command = [sys.executable, "-m", "eqseek", "ui", "--no-browser"]
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=quiet, text=True, env=os.environ | environment
    ) as server:
        try:
            address = server.stdout.readline().strip()
            show("Start to the address", time.perf_counter() - began)
            with sync_playwright() as driver:
                program = shutil.which("chromium")
                browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
                page = browser.new_page()
                page.set_default_timeout(30_000)
                page.goto(address, wait_until="commit")
                page.get_by_text("Or try an example").wait_for()
                yield page
        finally:
            server.send_signal(signal.SIGINT)


def show(what: str, *seconds: float) -> None:
    spread = f"  (at most {max(seconds):.2f}, of {len(seconds)})" * (len(seconds) > 1)
    print(f"{what:<52}{statistics.median(seconds):6.2f} s{spread}", flush=True)


def click(page: Page, label: str, *wanted: list[tuple[str, str]]) -> list[float]:
    return page.evaluate(CLICK, [label, wanted])


def search_and_stop(page: Page, name: str, repeats: int, pause: float) -> None:
    firsts, stops = [], []
    for _ in range(repeats):
        click(page, "Data", [("button", "Find the")])
        page.locator("canvas").wait_for()
        page.wait_for_timeout(500)
        firsts += click(page, "Find the", [(".main .so-far", " = "), TYPESET])
        page.wait_for_timeout(1000 * pause)
        if seconds := click(page, "Stop", [("h1", "Stopping"), RESULT], [RESULT], [TYPESET]):
            stops.append(seconds)  # unless it has ended by itself
        page.locator("img.figure").first.wait_for()
    show(f"{name}: click to the first formula", *firsts)
    steps = ("its acknowledgement", "the result", "the typeset formula")
    for step, seconds in zip(steps, zip(*stops, strict=True), strict=False):
        show(f"{name}: Stop to {step}", *seconds)


def examples(page: Page) -> None:
    for name in ("Carbon dioxide", "Hares and lynxes"):
        click(page, "Open", [("h2", "example")])
        click(page, name, [("button", "Find the")])
        page.wait_for_timeout(3000)  # as a user would look at the table, while kernels load
        search_and_stop(page, name, 3, 0.2)


@contextmanager
def long_file(rows: int = 1_000_000) -> Iterator[Path]:
    import pyarrow.csv

    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(1, 5, (3, rows)).round(5)
    y = (a * np.sin(b * c**1.5) + np.log(b) + rng.normal(0, 0.01, rows)).round(5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        pyarrow.csv.write_csv(pyarrow.table({"a": a, "b": b, "c": c, "y": y}), path)
        yield path


def long_table(page: Page) -> None:
    with long_file() as path:
        began = time.perf_counter()
        page.locator("input[type=file]").set_input_files(path)
        page.locator(".grid td.number").first.wait_for()
        show("A million rows: the file to its cells", time.perf_counter() - began)
        page.locator("canvas").wait_for()
        show("A million rows: the file to its plot", time.perf_counter() - began)
    turns = [("Last rows", "1,000,000"), ("Earlier rows", "999,990")]
    turned = [click(page, label, [(".grid tr:last-child th.count", n)])[0] for label, n in turns]
    show("A million rows: turning a page", *turned)
    search_and_stop(page, "A million rows", 2, 1.0)


def first_run(page: Page) -> None:
    began, seen, banner = time.perf_counter(), set(), page.locator(".compiling .hint")
    banner.wait_for(state="attached")
    while texts := banner.all_text_contents():
        seen.add(texts[0].partition("%")[0])
        page.wait_for_timeout(200)
    show(f"Compiling, with {len(seen)} percentages shown", time.perf_counter() - began)


def server_alone() -> None:
    """With no browser, which on one core takes turns with the search."""
    from eqseek.ui.state.examples import EXAMPLES
    from eqseek.ui.state.session import Session
    from eqseek.ui.state.sheet import Named

    session = Session()
    session.kernels.load()
    for example in (EXAMPLES[2], EXAMPLES[4], EXAMPLES[5]):
        session.open_example(example).result()
        _time_session(session, example.title, (0.1, 0.3, 0.6))
    with long_file() as path:
        session.open(Named(path, None, path.name)).result()
        _time_session(session, "A million rows", (0.5,))
    session.close()


def _time_session(session, name: str, pauses: tuple[float, ...]) -> None:
    firsts, stops = [], []
    session.preview().result()
    session.searching.submit(lambda: None).result()  # the kernels have loaded
    for pause in pauses:
        began, ended = time.perf_counter(), session.search()
        while (run := session.run) and run.progress is None:
            time.sleep(0.005)
        firsts.append(time.perf_counter() - began)
        time.sleep(pause)
        began, is_running = time.perf_counter(), not ended.done()
        session.stop()
        ended.result()
        assert session.failure is None, session.failure
        stops += [time.perf_counter() - began] * is_running
    show(f"{name}: to the first formula", *firsts)
    if stops:
        show(f"{name}: Stop to the result", *stops)


def main() -> None:
    parts = {"examples": examples, "long": long_table, "first-run": first_run}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*parts, "server"])
    only = parser.parse_args().only
    if only in (None, "server"):
        server_alone()
    for name in (name for name in parts if only in (None, name)):
        with tempfile.TemporaryDirectory() as empty:
            cache = {"EQSEEK_CACHE_DIR": empty} if name == "first-run" else {}
            with served(**cache) as page:
                parts[name](page)


if __name__ == "__main__":
    main()
