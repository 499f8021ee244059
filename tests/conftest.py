import gc
from importlib.util import find_spec

NEURAL = ["neural", "cli/test_push.py", "cli/test_selftrain.py", "cli/test_train.py"]
LLM = ["neural/gpt2", "cli/test_language_model.py"]
collect_ignore = ([] if find_spec("torch") else NEURAL) + ([] if find_spec("peft") else LLM)

# Workers take the files in order, so the long ones go first, and no core idles at the end.
SLOW = ("test_gate.py", "ui", "neural", "dynamics", "test_docs.py", "run", "search", "cli")


def pytest_collection_modifyitems(items):
    def place(item):
        top = item.nodeid.split("::")[0].removeprefix("tests/").split("/")[0]
        return SLOW.index(top) if top in SLOW else len(SLOW)

    items.sort(key=place)
    gc.freeze()  # by now torch, JAX and the rest are imported, and each collection would visit them


def pytest_terminal_summary(terminalreporter):
    if collect_ignore:
        terminalreporter.line('Some networks were not tested; for that: pip install ".[llm]"')
