"""Runs the examples of the README and the docs, each page's in order, in a scratch folder.

An example is a block that is fenced as `python` or `sh`, or that starts with an eqseek command.
One that installs, trains a network, takes minutes, or needs a cluster, the Hub or the reader's own
files has `skip` after its language. Every page may use what the first example of python.md leaves:
`model`, `X`, `y` and model.json.

Searches are cut short, and the plain eqseek commands that a block starts with run in this process.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from eqseek.cli import main
from eqseek.run.driver import Run

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(.*)\n((?:.*\n)*?)```$", re.MULTILINE)
# Whatever is on the path, the commands are those of the Python that runs the tests.
SHELL = 'python() { "$PYTHON" "$@"; }; eqseek() { python -m eqseek "$@"; }\n'
QUOTED = re.compile(r""""[^"$`]*"|'[^']*'""")
EVALUATIONS = 3000


def examples(page):
    blocks = FENCED.findall(page.read_text("utf-8"))
    labelled = [(label or "sh" * code.startswith("eqseek "), code) for label, code in blocks]
    return [(label, code) for label, code in labelled if label in ("python", "sh")]


def needs_shell(line):
    return not line.startswith("eqseek ") or re.search(r"[|&;<>$`*?(){}~]", QUOTED.sub("", line))


def run_commands(code):
    lines = code.replace("\\\n", "").splitlines()
    while lines and not needs_shell(lines[0]):
        line = lines.pop(0)
        assert main(shlex.split(line, comments=True)[1:]) == 0, line
    if lines:
        run_shell("\n".join(lines))


def run_shell(code):
    if not (bash := shutil.which("bash")):
        pytest.skip("the shell examples need bash")
    command = [bash, "-e", "-o", "pipefail", "-c", SHELL + code]
    environment = os.environ | {"PYTHON": sys.executable}
    done = subprocess.run(command, env=environment, capture_output=True, timeout=600)
    assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pytest.fixture(scope="module", autouse=True)
def short_searches():
    """By work and not by the clock, so that a busy machine finds the same."""

    def begin(run, job, begin=Run.__init__):
        begin(run, job)
        run.budget = min(run.budget, EVALUATIONS)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Run, "__init__", begin)
        yield


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """The folder and the variables that each page begins with."""
    folder, variables = tmp_path_factory.mktemp("docs"), {}
    shutil.copytree(ROOT / "examples", folder / "examples")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        exec(examples(ROOT / "docs" / "python.md")[0][1], variables)
    return folder, variables


@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, start, tmp_path, monkeypatch):
    folder, variables = start[0], dict(start[1])
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "page"))
    for language, code in examples(page):
        if language == "sh":
            run_commands(code)
        else:
            exec(compile(code, page.name, "exec"), variables)


@pytest.mark.skipif(os.name != "posix", reason="the scoreboard sets an alarm signal")
def test_the_headline_figure_needs_only_a_clone(tmp_path):
    script = ROOT / "benchmarks" / "scoreboard" / "score.py"
    command = [sys.executable, script, "feynman", "--only", "I.12.1,I.14.4"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    totals = json.loads(done.stdout.splitlines()[-1])
    assert (totals["problems"], totals["recovered"]) == (2, 2)
