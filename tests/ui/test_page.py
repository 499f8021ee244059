"""`eqseek ui` as a user meets it: one real server, and Chromium. Each wait is for a condition."""

import csv
import http.client
import io
import os
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from programs import find

pytest.importorskip("nicegui")
playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

PATIENCE = 240  # seconds. The server may have to compile, on a machine that is busy
RNG = np.random.default_rng(0)
HOSTILE = [
    '<img src=x onerror="window.hacked=1">',
    "</script><script>window.hacked=1</script>",
    "`${window.hacked=1}` {{7*7}} &amp;",
    "=1+1 $\\frac{$ {b|c}",
    "\" :onclick='window.hacked=1' y",
]


class Server:
    def __init__(self, folder):
        self.folder = folder
        environment = os.environ | {"TMPDIR": str(folder), "BROWSER": "no-such-browser"}
        environment |= {"LOKY_MAX_CPU_COUNT": "1"}
        environment.pop("PYTEST_CURRENT_TEST")  # NiceGUI would take itself to be under test
        self.process = subprocess.Popen(
            [sys.executable, "-m", "eqseek", "ui"], cwd=folder, env=environment, text=True,
            stdout=subprocess.PIPE, stderr=(folder / "errors.txt").open("w"),
        )  # fmt: skip
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.host, self.port, self.token = parts.netloc, parts.port, parts.query.partition("=")[2]

    def ask(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(
            method, path, headers={k.replace("_", "-"): v for k, v in headers.items()}
        )
        response = connection.getresponse()
        connection.close()
        return response


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    made = Server(tmp_path_factory.mktemp("ui"))
    yield made
    made.process.kill()
    made.process.wait()


@pytest.fixture(scope="module")
def context(server):
    """It also checks that no page erred, or asked anything of another server."""
    expect.set_options(timeout=1000 * PATIENCE)
    program, requests, errors = find("chromium"), [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
        made = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
        made.set_default_timeout(1000 * PATIENCE)
        made.on("request", lambda request: requests.append(request.url))
        made.on("page", lambda page: page.on("websocket", lambda ws: requests.append(ws.url)))
        made.on("weberror", lambda error: errors.append(error.error))
        made.on("console", lambda m: "Content Security" in m.text and errors.append(m.text))
        made.requests, made.errors = requests, errors
        made.new_page().goto(server.address)
        yield made
        browser.close()


@pytest.fixture
def page(context, server):
    button(context.pages[0], "Open").click()
    expect(context.pages[0].get_by_text("Or try an example")).to_be_visible()
    yield context.pages[0]
    assert not context.errors and not context.pages[0].evaluate("window.hacked")
    assert {urlsplit(url).netloc for url in context.requests} - {""} == {server.host}


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def tab(page, name):
    page.get_by_role("tab", name=name).click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, name, columns):
    text = io.StringIO()
    csv.writer(text).writerows([columns, *zip(*columns.values(), strict=True)])
    file = {"name": name, "mimeType": "text/csv", "buffer": text.getvalue().encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("heading", name=name)).to_be_visible()


def set_options(page, group, **values):
    if not page.get_by_role("region", name="Options").is_visible():
        page.get_by_role("button", name="Options").click()
    button(page, group).click()
    for label, value in values.items():
        page.get_by_role("textbox", name=label.replace("_", " ")).fill(value)


def search(page, evaluations="300"):
    set_options(page, "Search", Formulas_to_try=evaluations, Seed="0")
    page.get_by_role("button", name="Find the").click()
    return typeset(page)


def typeset(page):
    """The formula on show, once it has been set."""
    return page.locator(".typeset.maths img").first.get_attribute("alt")


def download(page, label):
    with page.expect_download() as started:
        button(page, label).click()
    return started.value


def test_from_a_dropped_file_to_a_formula_in_one_click(page):
    rows = "\n".join(f"{x},{3 * x * x}" for x in range(1, 21))
    files = page.evaluate_handle(
        """text => { const all = new DataTransfer();
        all.items.add(new File([text], "areas.csv")); return all; }""",
        f"radius,area\n{rows}\n",
    )
    page.dispatch_event("body", "drop", {"dataTransfer": files})
    expect(page.get_by_role("img", name="area against radius").locator("canvas")).to_be_visible()
    button(page, "Find the formula").click()
    assert typeset(page) == "area = 3*radius**2"
    expect(page.locator(".badge")).to_have_text("exact")
    expect(page.get_by_role("img", name="Residuals")).to_be_visible()

    tab(page, "Predict")
    page.get_by_role("textbox", name="radius").fill("100")
    expect(page.locator("output")).to_have_text("30000")
    expect(page.get_by_text("far outside the fitted range")).to_be_visible()
    page.reload()
    expect(page.locator("output")).to_have_text("30000")

    upload(page, "new.csv", {"radius": [2, 10]})
    predictions = download(page, "Download the predictions of the pick").path()
    assert np.genfromtxt(predictions, delimiter=",", skip_header=1)[:, 1].tolist() == [12, 300]
    expect(page.get_by_role("alert")).to_have_count(0)


def test_exploring_and_taking_away(page):
    page.get_by_role("button", name="Growing onions").press("Enter")
    expect(page.get_by_role("cell", name="16.08")).to_be_visible()
    choose(page, "Unit of time", "day")
    page.get_by_role("combobox", name="Unit of weight").fill("kg/ha")
    pick = search(page, "1500")

    front = page.locator(".chart.front")
    expect(front.locator("canvas")).to_be_visible()
    x, y = front.evaluate(
        """e => { const { chart } = getElement(e);
        return chart.convertToPixel("grid", chart.getOption().series[0].data.at(-1).value); }"""
    )
    front.click(position={"x": x, "y": y})
    expect(page.locator(".badge")).to_have_text("simpler")
    page.get_by_role("button", name="The pick").press("Space")
    expect(page.get_by_role("img", name=pick)).to_be_visible()
    tab(page, "Compare")
    button(page, "Far beyond").click()
    expect(page.get_by_role("img", name="against time").locator("canvas")).to_be_visible()

    tab(page, "Edit")
    page.get_by_role("textbox", name="Formula").fill("a + b*(time")
    button(page, "Refit").click()
    expect(page.get_by_role("alert")).to_contain_text("The refit failed")
    assert typeset(page) == pick
    page.get_by_role("textbox", name="Formula").fill("a + b*time")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Fitted the given form")).to_be_visible()
    tab(page, "Constants")
    expect(page.get_by_role("cell", name="kg/(ha*day)", exact=True)).to_be_visible()

    tab(page, "Export")
    button(page, "Excel").click()
    button(page, "Copy Excel").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    shown = page.get_by_role("region", name="The formula in Excel").text_content()
    assert page.evaluate("navigator.clipboard.readText()").strip() == shown.strip()
    expect(page.get_by_role("region", name="The command")).to_contain_text("'a + b*time'")
    assert "A formula for weight" in Path(download(page, "Report").path()).read_text("utf-8")
    table = np.genfromtxt(download(page, "Predictions").path(), delimiter=",", skip_header=1)
    assert table.shape == (15, 5) and np.diff(table[:, -1], 2) == pytest.approx(0, abs=1e-6)
    model = download(page, "Model").path()

    refitted = typeset(page)
    button(page, "Open").click()
    with page.expect_file_chooser() as chooser:
        button(page, "Open a saved model").click()
    chooser.value.set_files(model)
    expect(page.locator(".heading .hint")).to_contain_text("Opened")
    assert typeset(page) == refitted


def test_stop_a_second_tab_and_closing_the_last(page, context, server):
    x, z = RNG.uniform(1, 5, (2, 200))
    upload(page, "hard.csv", {"x": x, "z": z, "y": x + np.sin(x**z * z**x)})
    set_options(page, "Search", Time_limit="3000")
    set_options(page, "Noise and tests", Tolerance="1e-9")  # so it never ends by itself
    button(page, "Find the formula").click()
    expect(page.locator(".so-far")).to_contain_text("y = ")
    second = context.new_page()
    second.goto(server.address)
    page.close()
    button(second, "Stop").click()
    expect(second.get_by_text("Interrupted after")).to_be_visible()
    button(second, "Search longer").click()
    expect(second.locator(".so-far")).to_contain_text("y = ")
    second.close()

    # A visit counts as a tab, so each of these leaves the server alone for longer.
    last = context.new_page()
    for seconds in (5, 10, 20, 40, 80):
        last.goto("about:blank")
        last.wait_for_timeout(1000 * seconds)
        last.goto(server.address)
        last.wait_for_function("window.did_handshake")
        if not last.get_by_role("heading", name="Searching").count():
            break
    expect(last.get_by_text("Interrupted after")).to_be_visible()


def test_bad_files(page):
    choice = page.locator("input[type=file]")
    choice.set_input_files({"name": "a.png", "mimeType": "", "buffer": b"\x89PNG\r\n\x1a\n" * 9})
    expect(page.get_by_role("alert")).to_contain_text("'a.png' is not a table")

    button(page, "Paste cells").click()
    cells = "\n".join(f"{k}\t{'hot' if k == 23 else k % 7 + 0.5}\t{2 * k}" for k in range(1, 31))
    page.get_by_role("textbox", name="Cells").fill(f"a\ttemp\ty\n{cells}")
    button(page, "Use these cells").click()
    expect(page.locator("td[aria-invalid]")).to_have_text("hot")
    expect(button(page, "Find the formula")).to_be_disabled()
    button(page, "Leave out temp").click()
    expect(button(page, "Find the formula")).to_be_enabled()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_hostile_names_stay_text(page):
    a, b, c = RNG.uniform(1, 3, (3, 40))
    levels = np.array(HOSTILE[:2])[np.arange(40) % 2]
    values = levels, a, b, c, a * b + 5 * (levels == levels[0]) + RNG.normal(0, 0.01, 40)
    upload(page, "<b>&`${x}`.csv", dict(zip(HOSTILE, values, strict=True)))
    for visit in range(2):  # by the socket, and then within the page's own source
        expect(page.locator(".grid .name")).to_have_text(HOSTILE)
        expect(page.get_by_role("cell", name=HOSTILE[1]).first).to_be_visible()
        if not visit:
            page.reload()
    choose(page, f"Role of {HOSTILE[0]}", "Groups")
    expect(page.locator(".sentence")).not_to_contain_text("<img")
    search(page)
    for name in ("Fit", "Constants", "Compare", "Predict", "Edit", "Export"):
        tab(page, name)
        expect(page.get_by_role("tab", name=name)).to_have_attribute("aria-selected", "true")
        expect(page.locator(".panel .skeleton")).to_have_count(0)
        expect(page.locator(".panel .notice.warning, .page script, .page b")).to_have_count(0)
    file = download(page, "Predictions")
    assert re.fullmatch(r"\w+\.csv", file.suggested_filename)
    header = next(csv.reader(io.StringIO(Path(file.path()).read_text("utf-8-sig"))))
    assert header[:5] == [f"'{name}" if name[0] == "=" else name for name in HOSTILE]


def test_classes_on_a_tablet(page):
    page.set_viewport_size({"width": 768, "height": 1024})
    page.get_by_role("button", name="Penguins").click()
    expect(page.locator(".sentence")).to_contain_text("classes of species")
    set_options(page, "Model", Template="a + b*bill_length_mm + c*flipper_length_mm")
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    button(page, "Find the formula").click()
    tab(page, "Predict")
    page.get_by_role("textbox", name="flipper_length_mm").fill("225")
    expect(page.locator("output").first).to_have_text("Gentoo")
    assert page.evaluate("document.documentElement.scrollWidth") <= 768
    page.set_viewport_size({"width": 1280, "height": 720})


def test_a_time_course(page):
    t = np.linspace(0, 10, 30)
    upload(page, "decay.csv", {"time": t, "c": 4 * np.exp(-0.3 * t) + RNG.normal(0, 0.002, 30)})
    button(page, "Time course").click()
    expect(button(page, "Find the equations")).to_be_visible()
    assert search(page).startswith("c' = ")
    tab(page, "Fit")
    expect(page.get_by_role("img", name="The trajectories")).to_be_visible()


def test_only_its_own_page_may_reach_it(server):
    own, socket_path = f"/{server.token}", "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
    shake = {"Connection": "Upgrade", "Upgrade": "websocket", "Sec_WebSocket_Version": "13"}
    shake["Sec_WebSocket_Key"] = "dGhlIHNhbXBsZSBub25jZQ=="
    for path, method, headers, status in (
        ("/static/style.css", "GET", {}, 200),
        ("/download/0", "GET", {}, 404),
        ("/upload", "PUT", {"Content_Length": str(10**12)}, 413),  # with no body sent
        (socket_path, "GET", shake, 101),
    ):
        assert server.ask(own + path, method, **headers).status == status
        for prefix, more in (
            ("", {}),
            (own[:-1], {}),
            (own, {"Origin": "http://elsewhere.invalid"}),
            (own, {"Origin": f"http://127.0.0.1:{server.port + 1}"}),
            (own, {"Origin": "null"}),
            (own, {"Host": f"elsewhere.invalid:{server.port}"}),
        ):
            assert server.ask(prefix + path, method, **headers, **more).status == 403
    assert {server.ask(path).status for path in ("/", "/?token=", "/?token=%C3%A9")} == {403}
    assert server.ask(f"{own}/static/../web/guard.py").status == 404
    policy = server.ask(f"/?token={server.token}").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and server.host.startswith("127.0.0.1:")


def test_a_port_that_is_taken():
    from eqseek.cli import main

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert main(["ui", "--port", str(taken.getsockname()[1])]) == 2


@pytest.mark.skipif(os.name != "posix", reason="it sends a signal")
def test_ctrl_c_ends_it_cleanly(server):
    assert server.ask(f"/?token={server.token}").status == 200
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(PATIENCE) == 0
    assert "Traceback" not in (server.folder / "errors.txt").read_text()
    assert not list(server.folder.glob("eqseek-ui-*")) and not (server.folder / ".nicegui").exists()
