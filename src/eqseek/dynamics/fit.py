"""A system fitted to time courses."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eqseek.dynamics.courses import Array
from eqseek.dynamics.system import System
from eqseek.fitting.gauss_newton import standard_errors


@dataclass(frozen=True, eq=False)
class SystemFit:
    system: System
    nll: float  # the negative log-likelihood, with the states integrated out
    values: Array  # the fitted states at every row
    levels: Array  # of each state's noise
    squares: Array  # of each state's weighted residuals, gaps included
    freedom: float  # the measurements, less the constants and the fitted starts
    slack: float  # the gaps that were allowed between segments, in units of the noise
    is_exact: bool  # whether every state is followed as closely as a solver would
    has_converged: bool
    steps: int  # how often the system was integrated
    precision_root: Array  # triangular; |R @ change| counts the standard errors in a change
    tops: Array = field(repr=False)  # the states' lines of R, by segment

    @cached_property
    def errors(self) -> Array:
        """The constants' standard errors; infinite where the data cannot fix one."""
        return standard_errors(self.precision_root) if len(self.precision_root) else np.zeros(0)


class Ranked(NamedTuple):
    fit: SystemFit
    length: float  # the whole description length, in nats
