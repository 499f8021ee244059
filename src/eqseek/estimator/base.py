"""What every estimator shares: the parameters of a run, cloning, pickling and documentation."""

from __future__ import annotations

import copy
import re
import threading
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from os import PathLike
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_random_state

from eqseek.data.knowledge import Knowledge, pick_fields
from eqseek.errors import InputError
from eqseek.result.record import Result
from eqseek.run.progress import Progress
from eqseek.run.settings import Settings

P = TypeVar("P")
Callback = Callable[[Progress], object]

_HEADING = re.compile(r"\n\n *(\w+)\n *-+\n")


@dataclass(eq=False, repr=False)
class Estimator(BaseEstimator):  # type: ignore[misc]
    """A subclass adds its parameters as fields, and documents only those.

    Parameters
    ----------
    time_limit : float, optional
        Seconds to search. The default is 10, or no limit if `max_evaluations` is given.
    max_evaluations : int, optional
        Candidates to fit. With `random_state`, it gives one answer at any `n_jobs`.
    n_jobs : int, optional
        Cores to use. The default, and -1, is all of them.
    random_state : int or RandomState, optional
        The seed. By default a fresh one is drawn, and kept in `result_.seed`.
    operators : str or list of str, optional
        What formulas may use, such as "+ - * / exp", "default erf -trig", or a function of your
        own: ["default", "softplus(x) = log(1 + exp(x))"].
    max_size : int, optional
        The most numbers, variables and operators in a formula.
    checkpoint : path, optional
        A file in which to keep what the search has found, as it runs.
    resume : bool
        Go on from the checkpoint, if there is one yet.
    cluster : str, Client or cluster, optional
        A Dask scheduler to search on, with the cluster extra.
    """

    time_limit: float | None = None
    max_evaluations: int | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    operators: str | Iterable[str] | None = None
    max_size: int | None = None
    _: KW_ONLY
    checkpoint: str | PathLike[str] | None = None
    resume: bool = False
    cluster: Any = None

    def __sklearn_clone__(self) -> Self:
        """Clones share a Dask client, which cannot be copied."""
        bare = copy.copy(self).set_params(cluster=None)
        return BaseEstimator.__sklearn_clone__(bare).set_params(cluster=self.cluster)  # type: ignore[no-any-return]

    def __getstate__(self) -> dict[str, Any]:
        """A client or a cluster is pickled as its address."""
        state = dict(super().__getstate__())
        if not isinstance(self.cluster, str | None):
            address = getattr(getattr(self.cluster, "scheduler", None), "address", None)
            state["cluster"] = getattr(self.cluster, "scheduler_address", address)
        return state

    @classmethod
    def _replaying(cls, result: Result, **further: Any) -> Self:
        """Not fitted, and with the parameters that repeat this run."""
        given = {
            "max_evaluations": result.evaluations or None,
            "random_state": result.seed,
            "operators": sorted(result.operators),
            "max_size": result.max_size,
            "engine": result.engine,
            "keep_outliers": result.keep_outliers,
            "guide": result.guide,
        }
        return cls(**pick_fields(cls, given | further | result.knowledge.given()))

    def _settings(self, **known: Any) -> Settings:
        """The parameters, checked. `known` adds to what they say of the data."""
        renamed = {"seed": _seed(self.random_state), "jobs": self.n_jobs}
        return Settings.of(vars(self) | renamed | {"knowledge": Knowledge.of(vars(self) | known)})


def publish(estimator: type[Estimator]) -> None:
    """Give a class the name that its pickles hold, and its bases' sections of documentation."""
    own = [base for base in estimator.__mro__ if issubclass(base, Estimator)]
    sections: dict[str, list[str]] = {}
    for base in reversed(own):
        summary, *parts = _HEADING.split(base.__doc__ or "")
        for heading, entries in zip(parts[::2], parts[1::2], strict=True):
            sections.setdefault(heading, []).append(entries.rstrip())
    indent = "    " * ("\n    Parameters" in (Estimator.__doc__ or ""))  # Python 3.13 strips it
    estimator.__doc__ = summary + "".join(
        "\n".join(["\n", indent + heading, indent + "-" * len(heading), *entries])
        for heading, entries in sections.items()
    )
    estimator.__module__ = "eqseek.estimator"


def observer(
    callback: Callable[[P], object] | None, stop: threading.Event
) -> Callable[[P], None] | None:
    """A user's callback, which ends the run by returning True."""
    if callback is None:
        return None
    if not callable(callback):
        raise InputError(f"the callback is {callback!r}; give a function that takes the progress")
    return lambda progress: stop.set() if callback(progress) else None


def _seed(random_state: Any) -> int | None:
    if random_state is None:
        return None
    if isinstance(random_state, Integral):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))
