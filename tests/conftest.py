from importlib.util import find_spec

NEURAL = ["neural", "cli/test_push.py", "cli/test_selftrain.py", "cli/test_train.py"]
collect_ignore = [] if find_spec("torch") else NEURAL


def pytest_terminal_summary(terminalreporter):
    if collect_ignore:
        terminalreporter.line('The networks were not tested; for that: pip install ".[neural]"')
