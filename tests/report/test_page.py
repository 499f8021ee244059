import os
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from programs import run

from eqseek import InputError, SymbolicRegressor, load

NAMES = ["<script>document.title='run'</script>", "=1+1", "*/", "a_b% $x^$", "lambda", "温度"]
# The page allows no script, so the probe runs in a frame around it.
PROBE = """<iframe src="report.html" width=900 onload="const page = this.contentDocument;
document.body.textContent = [page.title, page.scripts.length,
  page.documentElement.scrollWidth <= 900, [...page.images].map(image => image.naturalWidth > 0),
  page.body.innerText].join('|')"></iframe>"""


@pytest.fixture(scope="module")
def model():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 2, (60, 6)), columns=NAMES)
    y = pd.Series(X.sum(axis=1) + rng.normal(0, 0.1, 60), name="</title><b>y")
    template = "k*(script_document_title_run_script + x_1_1 + x2) + a_b_x + abs(lambda) + c"
    return SymbolicRegressor(template=template).fit(X, y, groups=["<i>$", "_b"] * 30)


def test_the_page_in_a_browser(model, tmp_path):
    model.report(tmp_path / "report.html")
    assert not re.search(
        r"""(src|href)=["'](?!data:)""", (tmp_path / "report.html").read_text("utf-8")
    )
    (tmp_path / "probe.html").write_text(PROBE)
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--allow-file-access-from-files"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    probe = (tmp_path / "probe.html").as_uri()
    seen = run("chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", probe)
    title, scripts, fits, images, text = unescape(seen).split("|", 4)
    assert title.endswith("A formula for </title><b>y")
    assert (scripts, fits, images) == ("0", "true", "true,true,true,true")
    for wanted in (*NAMES[:5], "k[<i>$]", "Verdict", "Residuals", "effect", "eqseek fit"):
        assert wanted in text


def test_the_plot_and_the_notebook_show_the_same_figures(model, tmp_path):
    figure = model.plot()
    figure.savefig(tmp_path / "plot.png", dpi=30)
    view = model._repr_mimebundle_()["text/html"]
    assert [part.get_suptitle() for part in figure.subfigs] == re.findall(
        r'alt="([A-Z].*?)"', unescape(view)
    )
    assert "<script" not in view
    pyplot.close(figure)


def test_a_loaded_model_has_no_rows(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert "Constants" in load(tmp_path / "model.json")._repr_html_()
    assert "SymbolicRegressor" in SymbolicRegressor()._repr_html_()
    with pytest.raises(InputError, match="give both X and y"):
        load(tmp_path / "model.json").report(tmp_path / "report.html")
