"""What a run returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from eqseek.data.categories import Category
from eqseek.data.classes import Classes
from eqseek.data.counts import SIZE_ROLES
from eqseek.data.knowledge import Knowledge
from eqseek.data.time_axis import TimeAxis
from eqseek.expression.formula import Formula
from eqseek.expression.user_functions import NO_FUNCTIONS, Functions
from eqseek.fitting.uncertainty import Uncertainty
from eqseek.model.model import Model
from eqseek.objectives import KINDS
from eqseek.objectives.objective import NoiseKind, Objective
from eqseek.result.discrepancy import Discrepancy
from eqseek.result.loss_score import LossScore
from eqseek.result.proofs import Proof

Verdict = Literal["exact", "noise-level", "approximate", "nothing-found"]
RoundsStop = Literal["threshold", "plateau", "rounds"]  # of self-training on its own
Stop = Literal[
    "exact", "noise-level", "time-limit", "max-evaluations", "exhausted", "interrupted", "fitted",
    "tolerance", RoundsStop,
]  # fmt: skip

DEFAULT_ENGINE = "search"
# Of the columns that describe rows.
ROW_ROLES = ("sigma", "weights", "sample_weight", "groups", *SIZE_ROLES)


@dataclass(frozen=True)
class Evidence:
    """Why the pick has its verdict."""

    explained: float  # nats beyond a constant, by the best formula that reads a column
    cost: float  # nats to send that formula, beyond those for the constant
    excess: float | None = None  # standard deviations by which the residuals are not noise
    discounted: int = 0  # rows that a robust loss all but ignored
    rivals: tuple[Member, ...] = ()  # other formulas that the data cannot rule out
    serial: float | None = None  # as `excess`, between neighbouring rows, if that is suspicious
    others: Verdict | None = None  # if rows were set aside, the verdict on the rest
    alternatives: tuple[Member, ...] = ()  # further formulas, which only the bands use


@dataclass(frozen=True)
class ClassScores:
    """How well some probabilities of a class tell its rows from the rest."""

    log_loss: float  # in nats a row
    auc: float | None  # the area under the ROC curve; None unless the rows are of both kinds
    accuracy: float  # of calling each row by the likelier side
    rate: float  # the share of the rows that are of the class
    overall: tuple[float, float] | None = (
        None  # the log loss and accuracy over three classes or more
    )


@dataclass(frozen=True)
class HeldBack:
    """Scores on rows that neither the search nor the fit saw."""

    rows: int
    r2: float
    rmse: float
    inside: float | None  # the share of them within the 95% prediction band, if there is one
    loss: LossScore | None = None
    scores: ClassScores | None = None


@dataclass(frozen=True)
class Stability:
    """Which form won when the search was repeated on resampled rows."""

    wins: int  # of the pick's form
    others: tuple[tuple[str, int], ...]  # each other winner's form and wins, from the most

    @property
    def resamples(self) -> int:
        return self.wins + sum(wins for _, wins in self.others)


@dataclass(frozen=True)
class Member:
    """A fitted formula and its scores, which are those of the formula as printed."""

    formula: Formula
    stderrs: tuple[float, ...]  # one for each of `model.parameters`; inf if the data cannot say
    r2: float
    rmse: float
    description_length: float  # in nats
    noise: NoiseKind  # the noise model that it was fitted under
    uncertainty: Uncertainty | None = None  # optional in a model file
    by_group: tuple[tuple[float, ...], ...] = ()  # see `Model`
    names: tuple[str, ...] = ()  # of the constants, if the user named any; others are empty
    units: tuple[str, ...] = ()  # of the parameters, if the columns have any
    held_back: HeldBack | None = None
    evidence: Evidence | None = None  # the pick's alone
    loss: LossScore | None = None  # under a loss that is no likelihood
    scores: ClassScores | None = None  # if it gives log-odds
    functions: Functions = NO_FUNCTIONS  # the user's own, whose calls are printed by name
    proofs: tuple[Proof, ...] = ()  # of the shape constraints, if there are any

    @cached_property
    def model(self) -> Model:
        return Model(self.formula, self.by_group)

    @property
    def objective(self) -> Objective:
        """One of the kind that it was fitted under. The scale is in `uncertainty`."""
        doubt, kind = self.uncertainty, KINDS[self.noise]
        return kind.as_fitted(doubt.floor, doubt.share) if doubt else kind

    @property
    def has_prediction_band(self) -> bool:
        if self.objective.is_linked:
            return False
        return self.loss is None or self.noise == "rounding" or self.loss.has_prediction_band

    @property
    def size(self) -> int:
        return self.functions.size(self.formula)


class Outcome(NamedTuple):
    front: tuple[Member, ...]  # by growing size
    pick: int  # a place in `front`
    verdict: Verdict


@dataclass(frozen=True)
class Outliers:
    """Isolated rows that the pick misses grossly. The front is fitted without them."""

    rows: tuple[int, ...]  # places in the table, from zero
    measured: tuple[float, ...]
    predicted: tuple[float, ...]
    included: Member  # the pick's form, fitted and scored with them
    r2: float | None = None  # the pick's, on all rows; optional in a model file


@dataclass(frozen=True)
class Ensemble:
    """What the pick's bands need, besides the other formulas, to average over forms."""

    temperature: float  # a form's weight is exp(-description length / temperature)
    target_range: tuple[float, float]
    discrepancy: Discrepancy | None = None


@dataclass(frozen=True)
class Reading:
    """The options with which a command read the table, besides those that name the roles."""

    sheet: str | None = None
    inputs: tuple[str, ...] = ()
    drop_missing: bool = False
    missing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Result:
    """The front, the pick, and what is needed to replay the run."""

    columns: tuple[str, ...]  # the inputs' names, as given
    target: str
    front: tuple[Member, ...]  # by growing size
    pick: int  # a place in `front`
    verdict: Verdict
    rows: int
    seed: int
    evaluations: int
    seconds: float
    stop: Stop
    operators: frozenset[str]
    max_size: int
    engine: str = DEFAULT_ENGINE
    outliers: Outliers | None = None
    keep_outliers: bool = False
    guide: bool = False
    knowledge: Knowledge = field(default_factory=Knowledge)
    roles: Mapping[str, str] = field(default_factory=dict)  # the columns behind sigma and the like
    labels: tuple[str, ...] = ()  # of the groups
    ranges: tuple[tuple[float, float], ...] = ()  # of each input
    medians: tuple[float, ...] = ()  # likewise; optional in a model file
    times: Mapping[str, TimeAxis] = field(default_factory=dict)  # of the inputs that are times
    categories: Mapping[str, Category] = field(default_factory=dict)  # of those with levels
    units: tuple[str, ...] = ()  # of each input and then the target, if any has one
    stability: Stability | None = None
    ensemble: Ensemble | None = None  # None if the form was given, or is exact
    conflicts: tuple[str, ...] = ()  # where the data contradict a shape constraint
    reading: Reading = Reading()
    replayable: bool = True  # whether `fit` repeats it, given its seed and evaluations
    classes: Classes | None = None  # if the target is of labels
    size_role: str | None = None  # "trials" or "exposure", if the formulas give counts over those
    is_separated: bool = False  # whether only a prior keeps the pick's log-odds finite
    # Of several classes: the pick's lines of a root of the covariance of all their parameters.
    joint_root: tuple[tuple[float, ...], ...] = ()

    @property
    def is_within_tolerance(self) -> bool | None:
        """Whether the pick is, on every row that it was fitted to. None if none was given."""
        goal, score = self.knowledge.tolerance, self.front[self.pick].loss
        return None if goal is None or score is None else score.value <= goal

    def with_pick(self, member: Member) -> Result:
        return replace(self, front=(*self.front[: self.pick], member, *self.front[self.pick + 1 :]))

    @property
    def measured(self) -> str:
        """The table's column for the target."""
        return self.classes.column if self.classes else self.target

    @property
    def subject(self) -> str:
        """What a formula gives, as the left side of its equation."""
        if not self.classes:
            role = self.size_role
            return f"{self.target}/{self.roles.get(role, role)}" if role else self.target
        return f"{'score' if self.classes.is_joint else 'log-odds'}({self.classes.event})"
