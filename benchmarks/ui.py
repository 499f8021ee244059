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
    [...document.querySelectorAll("button")]
        .find(e => (e.ariaLabel || e.textContent).includes(label)).click();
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
                page.set_default_timeout(300_000)
                page.goto(address)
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
        if page.get_by_role("button", name="Stop").count():
            stops.append(click(page, "Stop", [("h1", "Stopping"), RESULT], [RESULT], [TYPESET]))
        page.locator("img.figure").first.wait_for()
    show(f"{name}: click to the first formula", *firsts)
    steps = ("its acknowledgement", "the result", "the typeset formula")
    for step, seconds in zip(steps, zip(*stops, strict=True), strict=False):
        show(f"{name}: Stop to {step}", *seconds)


def examples(page: Page) -> None:
    for name in ("Carbon dioxide", "Hares and lynxes"):
        click(page, "Open", [("h2", "example")])
        click(page, name, [("button", "Find the")])
        page.wait_for_timeout(2000)  # as a user would look at the table, while kernels load
        search_and_stop(page, name, 3, 0.7)


def long_table(page: Page, rows: int = 1_000_000) -> None:
    import pyarrow.csv

    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(1, 5, (3, rows)).round(5)
    y = (a * np.sin(b * c**1.5) + np.log(b) + rng.normal(0, 0.01, rows)).round(5)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "long.csv")
        pyarrow.csv.write_csv(pyarrow.table({"a": a, "b": b, "c": c, "y": y}), path)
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
    banner.wait_for()
    while texts := banner.all_text_contents():
        seen.add(texts[0].partition("%")[0])
        page.wait_for_timeout(200)
    show(f"Compiling, with {len(seen)} percentages shown", time.perf_counter() - began)


def main() -> None:
    parts = {"examples": examples, "long": long_table, "first-run": first_run}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    only = parser.parse_args().only
    for name in [only] if only else parts:
        with tempfile.TemporaryDirectory() as empty:
            cache = {"EQSEEK_CACHE_DIR": empty} if name == "first-run" else {}
            with served(**cache) as page:
                parts[name](page)


if __name__ == "__main__":
    main()
