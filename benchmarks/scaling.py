"""How the search scales with cores, on a table that no formula in reach fits.

replay  Records the CPU time of every task and of the driver in one search, and replays them
        for several numbers of workers. The tasks and their order are the same at any number.
driver  The driver's share of the CPU in a real 10 s run. This and `replay` suit a busy machine.
clock   Fits a second by the clock, on one core and on several. It needs an idle machine.
"""

from __future__ import annotations

import argparse
import heapq
import pickle
import subprocess
import sys
import time
from dataclasses import dataclass, replace
from unittest import mock

import numpy as np

from eqseek.data.dataset import Dataset
from eqseek.run import driver
from eqseek.run.executors import processes, threads
from eqseek.run.executors.base import Executor, perform
from eqseek.run.executors.choice import LONG_SECONDS
from eqseek.run.settings import Settings
from eqseek.run.study import study

WORKERS = (2, 4, 8, 16, 32)


def table() -> Dataset:
    X = np.random.default_rng(0).uniform(1, 5, (1000, 3))
    a, b, c = X.T
    return Dataset.build(X, np.sin(a * b) ** 3 / (c + np.cos(3 * b)) + np.tanh(a - c) * np.floor(b))


@dataclass
class Task:
    is_urgent: bool
    seconds: float | None = None  # None if it was never awaited
    travel: float = 0.0  # the worker's seconds to unpickle it and to pickle its result


class Recorder(Executor):
    """Works in place. The trace holds the driver's seconds before each submit, wait and exit."""

    def __init__(self) -> None:
        self.trace: list[tuple[float, str, Task | None]] = []
        self.pickling, self._since = 0.0, time.thread_time()

    def make_executor(self, _settings, context, *_) -> Recorder:
        self.context = context
        return self

    def note(self, action: str, task: Task | None = None) -> None:
        self.trace.append((self._lap(), action, task))

    def _lap(self) -> float:
        before, self._since = self._since, time.thread_time()
        return self._since - before

    def __exit__(self, *_) -> None:
        self.note("exit")

    def submit(self, function, *arguments, is_urgent=False):
        task, began = Task(is_urgent), time.thread_time()
        message = pickle.dumps((function, arguments))
        self.pickling += time.thread_time() - began
        self.note("submit", task)

        def wait():
            self.note("wait", task)
            unpickled = pickle.loads(message)
            task.travel = self._lap()
            result = perform(self.context, *unpickled)
            task.seconds = self._lap()
            answer = pickle.dumps(result)
            task.travel += self._lap()
            result = pickle.loads(answer)
            self.pickling += time.thread_time() - self._since
            return result

        return wait


def replay(trace: list, workers: int, ready: float) -> float:
    """The run's seconds. All workers but one begin at `ready`; threads are given no credit."""
    typical = np.mean([task.seconds for _, action, task in trace if action == "wait"])
    free, queue, ends, now = [0.0] + [ready] * (workers - 1), [], {}, 0.0

    def start_next() -> None:
        *_, submitted, task = heapq.heappop(queue)
        seconds = typical if task.seconds is None else task.seconds + task.travel
        ends[id(task)] = max(free[0], submitted) + seconds
        heapq.heapreplace(free, ends[id(task)])

    for order, (seconds, action, task) in enumerate(trace):
        now += seconds
        while queue and free[0] <= now:
            start_next()
        if action == "submit":
            heapq.heappush(queue, (not task.is_urgent, order, now, task))
        elif action == "wait":
            while id(task) not in ends:
                start_next()
            now = max(now, ends[id(task)])
        else:
            queue.clear()
    return now


def start_up_seconds() -> float:
    """A process's CPU time to import eqseek and load the kernels."""
    code = (
        "import time, eqseek.run.driver as d; d.load_kernels('search'); print(time.thread_time())"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


def record(work: int) -> Recorder:
    recorder = Recorder()
    with mock.patch.object(driver, "make_executor", recorder.make_executor):
        study(table(), Settings(max_evaluations=work, seed=0))
    recorder.note("exit")
    return recorder


def show_replay(recorder: Recorder) -> None:
    trace, ready = recorder.trace, LONG_SECONDS + start_up_seconds()
    tasks = [task.seconds for _, action, task in trace if action == "wait"]
    own = sum(seconds for seconds, *_ in trace)
    alone = sum(tasks) + own - recorder.pickling
    print(f"one core: {alone:.1f} s, {len(tasks)} tasks; the driver {own / alone:.1%} of that")
    print(f"workers, and their speed-up: all ready at once; and starting after {ready:.1f} s")
    for count in WORKERS:
        warm, cold = (alone / replay(trace, count, delay) for delay in (0, ready))
        print(f"{count:7} {warm:6.2f} {cold:6.2f}")


def show_driver(jobs: int) -> None:
    """The driver is all that this process does but tasks, so it includes the talk with workers."""
    import psutil

    spent = []

    def timed(*task):
        began = time.thread_time()
        result = perform(*task)
        spent.append(time.thread_time() - began)
        return result

    began = time.process_time()
    with mock.patch.object(threads, "perform", timed):
        result = study(table(), Settings(seed=0, jobs=jobs))
    here = time.process_time() - began
    total = here + sum(sum(each.cpu_times()[:2]) for each in psutil.Process().children())
    share = (here - sum(spent)) / total
    print(f"{result.evaluations} evaluations, {total:.1f} CPU s; the driver's share {share:.1%}")


def show_clock(jobs: int) -> None:
    """One core does the very evaluations that several did in 10 s."""
    settings = Settings(seed=0, jobs=jobs)
    cold = study(table(), settings)
    settings = replace(settings, max_evaluations=cold.evaluations)
    warm = study(table(), settings)
    with mock.patch.object(processes.Lease, "ask", lambda *_, **__: None):
        threaded = study(table(), settings)
    one = study(table(), replace(settings, jobs=1))
    print(f"one core: {one.evaluations / one.seconds:.0f} evaluations a second")
    runs = {"starting processes": cold, "with processes ready": warm, "on threads alone": threaded}
    for name, run in runs.items():
        is_same = run.front == one.front
        print(
            f"{jobs} cores, {name}: {one.seconds / run.seconds:.2f} times; same answer: {is_same}"
        )


def main() -> None:
    formatter = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=formatter)
    parser.add_argument("measure", choices=["replay", "driver", "clock"])
    parser.add_argument("--work", type=int, default=1_200_000, help="evaluations to record")
    parser.add_argument("--jobs", type=int, default=2)
    arguments = parser.parse_args()
    driver.load_kernels("search")
    if arguments.measure == "replay":
        show_replay(record(arguments.work))
    else:
        {"driver": show_driver, "clock": show_clock}[arguments.measure](arguments.jobs)


if __name__ == "__main__":
    main()
