"""Where tasks run: in place, on threads, or on a cluster. The answer is the same."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

from eqseek.run.dimensionless import with_twins
from eqseek.run.engines import find_engine
from eqseek.run.scheduler import Submit, work
from eqseek.run.settings import Settings
from eqseek.selection.proposer import Problem, Proposer


def make_proposers(engine: str, problem: Problem) -> Sequence[Proposer]:
    return with_twins(find_engine(engine).proposers, problem)


@contextmanager
def hire(
    settings: Settings, problem: Problem, proposers: Sequence[Proposer], left: Callable[[], float]
) -> Iterator[Submit | None]:
    """`left` gives the seconds for which a task may be awaited."""
    if settings.cluster is not None:
        from eqseek.run.executors.cluster import Remote

        with Remote(settings.cluster, settings.engine, problem, proposers, left) as remote:
            yield remote.submit
    elif settings.threads == 1:
        yield None
    else:
        pool = ThreadPoolExecutor(settings.threads)
        try:
            yield lambda k, task: pool.submit(work, proposers[k], task).result
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def one_blas_thread() -> AbstractContextManager[object]:
    """The matrices are small, so BLAS threads would only spin, and could reorder sums."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
