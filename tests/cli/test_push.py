"""`eqseek push` and hf:// models, through the real client, against a stand-in on loopback."""

import base64
import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
from tiny_gpt2 import save_tiny_gpt2

from eqseek.neural.gpt2 import load_base, load_model
from eqseek.neural.gpt2.model import Label, add_adapter
from eqseek.neural.gpt2.storage import save_model
from eqseek.neural.set_lstm import SymbolicRegressionModel
from eqseek.neural.set_lstm.model import FILES

PENDULUM = Path(__file__).parents[2] / "examples" / "pendulum.csv"
TOKEN, COMMIT = "hf_standin", "c" * 40
# The client reads its server's address on import, so commands run in a process of their own.
COMMANDS = """
import contextlib, io, json, os, sys
from eqseek.cli import main
for line in sys.stdin:
    os.environ["HF_TOKEN"], *arguments = json.loads(line)
    said = io.StringIO()
    with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
        status = main(arguments)
    print(json.dumps([status, said.getvalue()]), flush=True)
"""


class StandIn(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, body, **headers):
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(data)

    def do_POST(self):
        body, repositories = self.rfile.read(int(self.headers["Content-Length"])), self.server.held
        parts = self.path.strip("/").split("/")
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.reply(401, {"error": "Invalid credentials"})
        if parts[1:] == ["repos", "create"]:
            asked = json.loads(body)
            name = f"{asked['organization']}/{asked['name']}"
            status = 409 if name in repositories else 200
            private = asked.get("private") or asked.get("visibility") == "private"
            repositories.setdefault(name, {"private": private, "files": {}})
            return self.reply(status, {"url": f"{self.server.address}/{name}"})
        if "preupload" in parts:
            plain = {"uploadMode": "regular", "shouldIgnore": False}
            return self.reply(200, {"files": [file | plain for file in json.loads(body)["files"]]})
        if "commit" in parts:
            name = "/".join(parts[2:4])
            for file in (json.loads(line)["value"] for line in body.splitlines()[1:]):
                if "content" in file:
                    repositories[name]["files"][file["path"]] = base64.b64decode(file["content"])
                else:
                    del repositories[name]["files"][file["path"]]
            url = f"{self.server.address}/{name}/commit/{COMMIT}"
            return self.reply(200, {"commitUrl": url, "commitOid": COMMIT})
        return self.reply(200, {})  # the check of the model card

    def do_GET(self):
        parts = self.path.partition("?")[0].removeprefix("/api/models").strip("/").split("/")
        name = "/".join(parts[:2])
        if name not in self.server.held:
            return self.reply(404, {"error": "Not found"}, X_Error_Code="RepoNotFound")
        private, files = self.server.held[name].values()
        tags = {path: hashlib.sha1(data).hexdigest() for path, data in files.items()}
        if "resolve" in parts:
            return self.reply(200, files[parts[-1]], ETag=tags[parts[-1]], X_Repo_Commit=COMMIT)
        if "tree" in parts:
            listed = [
                {"type": "file", "path": p, "size": len(files[p]), "oid": tags[p]} for p in files
            ]
            return self.reply(200, listed)
        siblings = [{"rfilename": path} for path in files]
        return self.reply(
            200, {"id": name, "private": private, "sha": COMMIT, "siblings": siblings}
        )

    do_HEAD = do_GET


@pytest.fixture(scope="module")
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.held, server.address = {}, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def run(server, tmp_path_factory):
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("HF_", "HUGGING"))} | {
        "HF_ENDPOINT": server.address,
        "HF_HOME": str(tmp_path_factory.mktemp("home")),
        "HF_HUB_DISABLE_XET": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "no_proxy": "127.0.0.1",
    }
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", COMMANDS], env=environment, **pipes) as process:

        def run(*arguments, token=TOKEN):
            print(json.dumps([token, *map(str, arguments)]), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run


@pytest.fixture
def folder(tmp_path):
    SymbolicRegressionModel.from_pretrained().save_pretrained(tmp_path)
    return tmp_path


def test_only_the_models_files_go_up_and_privately(run, server, folder):
    (folder / "measurements.csv").write_text("x,y")
    assert run("push", folder, "me/plain") == [
        0,
        f"Uploaded to {server.address}/me/plain (private).\n",
    ]
    files = {name: (folder / name).read_bytes() for name in FILES}
    assert server.held["me/plain"] == {"private": True, "files": files}


def test_standalone_code_goes_along_and_is_not_left_behind(run, server, folder, tmp_path_factory):
    alone = tmp_path_factory.mktemp("alone")
    assert run("convert", "small", alone, "--standalone")[0] == 0
    (alone / "secrets.py").write_text("mine")
    assert run("push", alone, "me/alone")[0] == 0
    files = server.held["me/alone"]["files"]
    assert set(files) == {path.name for path in alone.iterdir()} - {"secrets.py"} > set(FILES)
    assert run("push", folder, "me/alone")[0] == 0 and set(files) == set(FILES)


def test_a_public_model_can_be_used_from_the_hub(run, server, folder):
    assert run("push", folder, "me/open", "--public")[0] == 0
    assert not server.held["me/open"]["private"]
    points = "--x", "1,2,3,4,5,6", "--y", "3,6,9,12,15,18", "--seed", 0
    status, said = run("selftrain", *points, "--model", "hf://me/open")
    assert status == 0 and "y = 3*x" in said
    status, said = run("selftrain", *points, "--model", "hf://me/absent")
    assert status == 2 and "cannot download hf://me/absent" in said


def test_nothing_goes_to_an_existing_public_repository_without_the_flag(run, server, folder):
    server.held["me/old"] = {"private": False, "files": {}}
    status, said = run("push", folder, "me/old")
    assert status == 2 and "is public; pass --public" in said
    assert not server.held["me/old"]["files"]


@pytest.mark.parametrize(
    "files",
    [
        {"config.json": b'{"model_type": "bert"}', "model.safetensors": b"weights"},
        {"config.json": b"[not json"},
        {"README.md": b"My thesis", ".gitattributes": b""},
    ],
)
def test_other_work_is_overwritten_only_on_request(run, server, folder, files):
    name = f"me/other{len(server.held)}"
    server.held[name] = {"private": True, "files": dict(files)}
    status, said = run("push", folder, name)
    assert status == 2 and "pass --overwrite" in said
    assert server.held[name]["files"] == files
    assert run("push", folder, name, "--overwrite")[0] == 0
    assert server.held[name]["files"]["README.md"] == (folder / "README.md").read_bytes()


def test_a_fresh_repository_and_an_earlier_network_are_replaced(run, server, folder):
    server.held["me/own"] = {"private": True, "files": {".gitattributes": b""}}
    assert run("push", folder, "me/own")[0] == 0
    server.held["me/own"]["files"]["model.safetensors"] = b"earlier"
    assert run("push", folder, "me/own")[0] == 0
    assert server.held["me/own"]["files"]["model.safetensors"] != b"earlier"


@pytest.mark.parametrize(
    ("name", "token", "message"),
    [("me/a", "", "no token"), ("me/a", "hf_wrong", "cannot upload"), ("a/b/c", TOKEN, "a/b/c")],
)
def test_a_refusal_gets_one_line(run, server, folder, name, token, message):
    status, said = run("push", folder, name, token=token)
    assert (status, said.count("\n")) == (2, 1) and message in said
    assert name not in server.held


def test_a_damaged_model_is_not_sent(run, server, folder):
    (folder / "model.safetensors").write_bytes(b"cut")
    status, said = run("push", folder, "me/damaged")
    assert status == 2 and "damaged" in said and "me/damaged" not in server.held


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny_gpt2(tmp_path_factory.mktemp("tiny"))


def save_adapter(tiny, folder, base):
    model = load_base(tiny)
    add_adapter(model.network, 2)
    for weight in model.trainable.values():
        torch.nn.init.normal_(weight, std=0.1)
    training = {"plan": {"base": base}, "validations": [{"samples": 8, "loss": 2.5}]}
    model.label = Label(base=base, rank=2, training=training)
    save_model(model, folder)
    return model


def fits_from(run, name):
    flags = "--engine", f"ppo:hf://{name}", "--max-evaluations", 20, "--seed", 0, "--jobs", 1
    status, said = run("fit", PENDULUM, *flags)
    return status == 0 and "period =" in said


def test_a_compact_gpt2_goes_up_with_a_card_and_without_its_checkpoint(run, server, tmp_path):
    save_model(load_model("compact"), tmp_path)
    (tmp_path / "checkpoint.safetensors").write_text("the optimiser")
    assert run("push", tmp_path, "me/compact")[0] == 0
    private, files = server.held["me/compact"].values()
    own = {path.name for path in tmp_path.iterdir()} - {"checkpoint.safetensors"}
    assert private and set(files) == own | {"README.md"}
    assert b"--engine ppo:hf://me/compact" in files["README.md"]
    assert fits_from(run, "me/compact")
    (tmp_path / "README.md").write_text("My own card")
    assert run("push", tmp_path, "me/compact")[0] == 0
    assert files["README.md"] == b"My own card"


def test_an_adapter_goes_alone_if_its_base_is_on_the_hub(run, server, tiny, tmp_path):
    base = {path.name: path.read_bytes() for path in tiny.iterdir()}
    server.held["me/base"] = {"private": True, "files": dict(base)}
    save_adapter(tiny, tmp_path, "hf://me/base")
    status, said = run("push", tmp_path, "me/base")
    assert status == 2 and "pass --overwrite" in said and server.held["me/base"]["files"] == base
    assert run("push", tmp_path, "me/adapter")[0] == 0
    files = server.held["me/adapter"]["files"]
    assert "model.safetensors" not in files and b'base_model: "me/base"' in files["README.md"]
    assert fits_from(run, "me/adapter")


def test_an_adapter_of_a_local_base_is_merged(run, server, tiny, tmp_path):
    earlier = {
        "eqseek.json": b'{"notation": "infix"}',
        "adapter_config.json": b"{}",
        "LICENSE": b"",
    }
    server.held["me/merged"] = {"private": True, "files": earlier}
    model = save_adapter(tiny, tmp_path / "adapter", str(tiny))
    status, said = run("push", tmp_path / "adapter", "me/merged")
    assert status == 0 and "merged and sent" in said
    assert "adapter_config.json" not in earlier and "LICENSE" in earlier
    for name, data in earlier.items():
        assert str(tiny.parent).encode() not in data
        (tmp_path / name).write_bytes(data)
    tokens = torch.arange(20)[None]
    logits = (each.network(tokens).logits for each in (load_model(tmp_path), model))
    torch.testing.assert_close(*logits, atol=1e-4, rtol=1e-4)
    (tmp_path / "model.safetensors").write_bytes(b"cut")
    assert run("push", tmp_path, "me/cut")[0] == 2 and "me/cut" not in server.held
