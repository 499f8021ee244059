"""One seed and budget on one thread, on two Dask workers on loopback, and with one of them killed.

It also counts each process's CPU time for a task, which bounds how many workers can be kept busy.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from distributed import Client
from scaling import table

from eqseek.run.settings import Settings
from eqseek.run.study import study

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@contextmanager
def cluster() -> Iterator[tuple[str, list[psutil.Process]]]:
    """The address; and the scheduler's process, then the workers'."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        file, processes = Path(folder, "scheduler.json"), []
        worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
        for words in (["scheduler", "--port", "0"], worker, worker):
            command = [sys.executable, "-m", "dask", *words, *LOOPBACK, "--scheduler-file", file]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            processes.append(psutil.Process(process.pid))
        with Client(scheduler_file=str(file), timeout=60) as client:
            client.wait_for_workers(2)
        yield json.loads(file.read_text())["address"], processes


def cpu(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(each.cpu_times()[:2]) for each in [psutil.Process(), *processes]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=int, default=200_000, help="evaluations")
    work = parser.parse_args().work
    data = table()

    def run(name: str, address: str | None, processes: list, watch: Callable = id) -> tuple:
        settings, tasks = Settings(max_evaluations=work, seed=0, jobs=1, cluster=address), []
        study(data, replace(settings, max_evaluations=1))
        began, before = time.perf_counter(), cpu(processes)
        result = study(data, settings, lambda progress: tasks.append(watch(progress)))
        each = (cpu(processes) - before) / len(tasks) * 1000
        print(f"{name}: {time.perf_counter() - began:.1f} s, {len(tasks)} tasks", flush=True)
        return replace(result, seconds=0), each

    local, (alone,) = run("one thread", None, [])
    with cluster() as (address, processes):
        hosts = {c.laddr.ip for each in processes for c in each.net_connections()}
        remote, (driver, scheduler, *workers) = run("two workers", address, processes)
        living = [processes[-1]]

        def kill(progress) -> None:
            if living and progress.fraction > 0.4:
                living.pop().kill()

        survived, _ = run("one killed midway", address, [], kill)
    print(f"sockets are bound to: {' '.join(sorted(hosts))}")
    print(
        f"same answer: {remote == local}; with a worker killed: {survived == local and not living}"
    )
    print(
        f"CPU ms for a task: {alone:.1f} on one thread; {driver:.1f} in the driver, "
        f"{scheduler:.1f} in the scheduler, {sum(workers):.1f} in the workers"
    )
    print(f"overhead: {(driver + scheduler + sum(workers)) / alone - 1:.0%}")
    print(f"most speed-up, with the driver never idle: {alone / max(driver, scheduler):.1f}")
    sys.exit(not local == remote == survived)


if __name__ == "__main__":
    main()
