"""Threads and worker processes: where tasks run, and what is left when things go wrong."""

import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import replace

import pytest
from laws import HARD, HARD_X, search
from threadpoolctl import threadpool_info, threadpool_limits

from eqseek.run.executors import choice, processes
from eqseek.run.executors.blas import one_blas_thread
from eqseek.run.executors.threads import Threads

psutil = pytest.importorskip("psutil")
DEADLINE = 180  # seconds, so that a hang is a failure
# Workers import a task's function, so these tests give them `eval`, with code for a context.
WHERE = "__import__('time').sleep(0.01) or __import__('os').getpid()"
SCRIPT = f"""
import os, sys
from eqseek.run.executors.threads import Threads

def find_a_worker():
    with Threads({WHERE!r}, 2, None, lambda: True) as pool:
        while not (others := {{wait() for wait in [pool.submit(eval) for _ in "ab"]}} - {{os.getpid()}}):
            pass
    print(*others, flush=True)
"""  # noqa: E501


def until(condition):
    end = time.monotonic() + DEADLINE
    while not (found := condition()):
        assert time.monotonic() < end
        time.sleep(0.02)
    return found


def places(pool):
    """The other processes in which a few tasks ran."""
    return {wait() for wait in [pool.submit(eval) for _ in range(4)]} - {os.getpid()}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture(autouse=True)
def no_idle_processes():
    for process in list(processes._idle):
        processes._retire(process)


def test_urgent_tasks_go_first_and_errors_reach_the_caller():
    order, gate = [], threading.Event()
    with Threads(order, 1, None, lambda: False) as pool:
        pool.submit(lambda _: gate.wait(DEADLINE))
        last = pool.submit(list.append, "plain")
        pool.submit(list.append, "urgent", is_urgent=True)
        gate.set()
        last()
        with pytest.raises(ValueError, match="not in list"):
            pool.submit(list.index, "absent")()
    assert order == ["urgent", "plain"]


def test_a_quick_fit_starts_no_process(monkeypatch):
    started = []
    monkeypatch.setattr(choice, "LONG_SECONDS", DEADLINE)
    monkeypatch.setattr(processes, "_start", lambda: started.append(True))
    search(HARD_X, HARD, jobs=2, max_evaluations=4000)
    assert not started


def test_a_process_serves_the_next_context_and_then_retires(monkeypatch):
    with Threads(WHERE, 2, None, lambda: True) as pool:
        (pid,) = until(lambda: places(pool))
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0)
    with Threads(f"-({WHERE})", 2, None, lambda: False) as pool:
        assert until(lambda: places(pool) - {-os.getpid()}) == {-pid}
    until(lambda: is_gone(pid))


def test_the_tasks_of_a_killed_process_are_done_here():
    with Threads(WHERE, 2, None, lambda: True) as pool:
        (pid,) = until(lambda: places(pool))
        psutil.Process(pid).kill()
        until(lambda: is_gone(pid))
        assert not places(pool)


def test_threads_do_the_work_where_no_process_can_start(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with Threads(WHERE, 3, None, lambda: True) as pool:
        assert not places(pool)


def test_processes_give_one_thread_s_answer(monkeypatch):
    answers, ask = [], processes.Process.ask

    def deliver_at_once(delay, function, *arguments, start=processes._in_background):
        return start(delay, function, *arguments) if delay else function(*arguments)

    def counted(*arguments):
        answers.append(answer := ask(*arguments))
        return answer

    monkeypatch.setattr(choice, "LONG_SECONDS", 0)
    monkeypatch.setattr(processes, "_in_background", deliver_at_once)
    monkeypatch.setattr(processes.Process, "ask", counted)
    one, two = (search(HARD_X, HARD, jobs=jobs, max_evaluations=16_000) for jobs in (1, 2))
    assert replace(one, seconds=0) == replace(two, seconds=0)
    assert sum(map(bool, answers)) > 2


@pytest.mark.parametrize("ending", ["exit", "SIGINT", "SIGKILL"])
def test_a_script_needs_no_main_guard_and_leaves_no_orphan(tmp_path, ending):
    if os.name != "posix" and ending != "exit":
        pytest.skip("signals")
    script = tmp_path / "script.py"
    script.write_text(f"{SCRIPT}\nfind_a_worker()\nsys.stdin.read()\n")
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, script], text=True, **pipes) as parent:
        pid = int(parent.stdout.readline())
        assert not is_gone(pid)
        if ending != "exit":
            parent.send_signal(getattr(signal, ending))
        assert parent.communicate(timeout=DEADLINE)[0] == ""  # the script ran only once
    until(lambda: is_gone(pid))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
def test_a_forked_daemonic_process_has_workers_of_its_own():
    lines = [
        "import multiprocessing",
        "find_a_worker()",
        "child = multiprocessing.get_context('fork').Process(target=find_a_worker, daemon=True)",
        "child.start(), child.join()",
        "find_a_worker()",
    ]
    command = [sys.executable, "-c", SCRIPT + "\n".join(lines)]
    before, child, after = map(int, subprocess.check_output(command, timeout=DEADLINE).split())
    assert before == after != child
    until(lambda: is_gone(before) and is_gone(child))


def test_the_blas_limit_lasts_until_its_last_holder_leaves():
    def most():
        return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")

    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert most() == 1
        second.__exit__(None, None, None)
        assert most() == 2
