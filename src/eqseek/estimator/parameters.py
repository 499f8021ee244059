"""What a user may tell an estimator of a table, or of time courses, beyond a run's limits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from eqseek.estimator.base import Estimator
from eqseek.result.record import DEFAULT_ENGINE


@dataclass(eq=False, repr=False, kw_only=True)
class TableParameters(Estimator):
    """Those that the regressor and the classifier share.

    Parameters
    ----------
    engine : str
        "search"; "selftrain", "selftrain:small" or "selftrain:FOLDER" for a network of the neural
        extra; or "ppo", "ppo:gpt2" or "ppo:FOLDER" for a language model of the llm extra. The
        networks train on the table.
    guide : bool
        Let a network suggest formulas to the search.
    template : str, optional
        A formula whose unknown names are constants to fit, and whose f, g and h are to be found.
        Or the name of a standard model, such as "hill".
    start, bounds : dict, optional
        For a template's constants: name -> value, and name -> (low, high).
    shared : list of str or "auto", optional
        The template's constants that every group shares. Others are fitted for each.
    guesses : list of str, optional
        Formulas for the search to start from.
    require, forbid : list of str, optional
        Inputs that the formula must, or must not, read.
    max_nesting : int or dict, optional
        The depth of functions within functions: for all, or by function.
    units : dict, optional
        Column -> unit, with "y" for the target. Names such as "v [m/s]" need no entry.
    pure_constants : bool
        Allow no constant to have a unit.
    increasing, decreasing, convex, concave : list of str, optional
        Inputs in which the formula must have that shape, over the working range.
    within : (low, high), optional
        Bounds on the formula's value over the working range. Either may be None.
    through : dict or list of dict, optional
        Points that it must pass through, such as {"T": 647.096, "y": 0}, with "y" for the target.
    asymptote : list of str or dict, optional
        Inputs with whose growth it must tend to a finite limit; or input -> that limit.
    odd, even : list of str, optional
        Inputs whose change of sign must negate it, or leave it as it is.
    symmetric : list of (str, str), optional
        Inputs that can be swapped without changing it.
    ranges : dict, optional
        Input -> (low, high): the working range, where that is not the data's.
    holdout : float
        The share of rows to keep unseen, and test on.
    bootstrap : int
        Resamples on which to search again, counting how often the form wins.
    warm_start : bool
        Start each `fit` from the formulas of the last. The rows may differ.
    catalogue : bool
        Let the standard models, which `eqseek models` lists, compete in the search.
    categories : list of str, "auto" or "none"
        The columns of numbers that are labels, such as a run's number. By default they are
        recognised. Text and categorical columns are always labels.
    derived : list of str or dict, optional
        Formulas in the constants to report with their errors, such as "t_half = log(2)/k".
    """

    engine: str = DEFAULT_ENGINE
    guide: bool = False
    template: str | None = None
    start: Mapping[str, float] | None = None
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    shared: str | Iterable[str] | None = None
    guesses: str | Iterable[str] | None = None
    require: str | Iterable[str] | None = None
    forbid: str | Iterable[str] | None = None
    max_nesting: int | Mapping[str, int] | None = None
    units: Mapping[str, str] | None = None
    pure_constants: bool = False
    increasing: str | Iterable[str] | None = None
    decreasing: str | Iterable[str] | None = None
    convex: str | Iterable[str] | None = None
    concave: str | Iterable[str] | None = None
    within: tuple[float | None, float | None] | None = None
    through: Mapping[str, float] | Iterable[Mapping[str, float]] | None = None
    asymptote: str | Iterable[str] | Mapping[str, float | None] | None = None
    odd: str | Iterable[str] | None = None
    even: str | Iterable[str] | None = None
    symmetric: Iterable[Iterable[str]] | None = None
    ranges: Mapping[str, tuple[float, float]] | None = None
    holdout: float = 0.0
    bootstrap: int = 0
    warm_start: bool = False
    catalogue: bool = True
    categories: str | Iterable[str] = "auto"
    derived: str | Iterable[str] | Mapping[str, str] | None = None


@dataclass(eq=False, repr=False, kw_only=True)
class SystemParameters(Estimator):
    """Those of a search for differential equations.

    Parameters
    ----------
    order : int
        2 finds accelerations from positions alone. A position x then has the velocity x_dot.
    inputs : list of str or int, optional
        The columns of X that drive the system, and have no equation of their own.
    template : str or list of str, optional
        Equations such as "S' = -b*S*I" and starts such as "S(0) = 762". Unknown names are
        constants to fit, and f, g and h are to be found. A state need not be a column.
    start, bounds : dict, optional
        For a template's constants: name -> value, and name -> (low, high).
    units : dict, optional
        Column -> unit, the time included. Names such as "v [m/s]" need no entry.
    pure_constants : bool
        Allow no constant to have a unit.
    noise : str
        "auto", "additive" or "relative".
    keep_outliers : bool
        Fit every value. By default, lone wild ones are set aside, and named.
    derived : list of str or dict, optional
        Formulas in the constants to report with their errors, such as "R0 = beta/gamma".
    """

    order: int = 1
    inputs: str | Iterable[str | int] | None = None
    template: str | Iterable[str] | None = None
    start: Mapping[str, float] | None = None
    bounds: Mapping[str, tuple[float | None, float | None]] | None = None
    units: Mapping[str, str] | None = None
    pure_constants: bool = False
    noise: str = "auto"
    keep_outliers: bool = False
    derived: str | Iterable[str] | Mapping[str, str] | None = None
