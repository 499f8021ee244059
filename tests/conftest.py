from importlib.util import find_spec

NEURAL = ["neural", "cli/test_push.py", "cli/test_selftrain.py", "cli/test_train.py"]
LLM = ["neural/gpt2", "cli/test_language_model.py"]
collect_ignore = ([] if find_spec("torch") else NEURAL) + ([] if find_spec("peft") else LLM)
collect_ignore += [] if find_spec("onnx") and find_spec("onnxruntime") else ["neural/guide"]


def pytest_terminal_summary(terminalreporter):
    if collect_ignore:
        terminalreporter.line('Some networks were not tested; for that: pip install ".[llm]"')
