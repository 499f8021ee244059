"""Self-training for a standalone network: eqseek's rounds, with torch to fit the formulas."""

from __future__ import annotations

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from random import Random
from typing import Any, NamedTuple

import torch
from torch import Tensor

from eqseek.errors import InputError, check_whole
from eqseek.language.skeletons.tokens import Skeleton, read
from eqseek.neural.elites import Elite
from eqseek.neural.rewards import FEW_ROWS, TRAINING_SHARE, familiar_units, reward
from eqseek.neural.set_lstm.model import SymbolicRegressionModel, point_sets
from eqseek.neural.set_lstm.policies import Line, SkeletonPolicy
from eqseek.neural.set_lstm.recombination import (
    LEADERS,
    LIBRARY_ROWS,
    TermLibrary,
    count_nodes,
    join_terms,
    split_terms,
)
from eqseek.neural.set_lstm.rounds import Grades, Round, RoundSettings, Trainer
from eqseek.neural.set_lstm.standalone.forms import (
    ScaledSum,
    calculate,
    design,
    fit_form,
    r_squared,
)
from eqseek.neural.set_lstm.standalone.skeleton_forms import skeleton_form

PRINTED_DIGITS = range(4, 17)  # the fewest of these that lose next to none of the fit
_NUMERAL = re.compile(r"(\^\(?-?|^(?=1/))?(?<![\w.])(\d+\.?\d*)")


@dataclass(frozen=True)
class SelfTraining(RoundSettings):
    """The settings of `self_train`."""


class Adapted(NamedTuple):
    formula: str  # over x0, x1, ..., in Python's syntax
    r2: float  # of that text, on all rows
    model: SymbolicRegressionModel
    rounds: list[Round]


def infix_form(text: str) -> ScaledSum:
    """Numerals are starting values, except that whole exponents are fixed."""
    numbers: list[float] = []

    def name(found: re.Match[str]) -> str:
        if found[1] is not None and found[2].isdigit():
            return f"{found[1]}{int(found[2])}"
        numbers.append(float(found[2]))
        return f"{found[1] or ''}c{len(numbers) - 1}"

    terms = [_NUMERAL.sub(name, join_terms([term])) for term in split_terms(text)]
    return ScaledSum(tuple(term.replace("^", "**") for term in terms), tuple(numbers))


class TorchTrainer(Trainer):
    """An elite's formula is a `ScaledSum`, over columns in `units`."""

    def __init__(
        self,
        model: SymbolicRegressionModel,
        X: Tensor,
        y: Tensor,
        settings: SelfTraining,
        seed: int,
    ) -> None:
        model.check_columns(X.shape[1])
        self.generator = torch.Generator().manual_seed(seed)
        rows = torch.randperm(len(y), generator=self.generator)[: settings.max_rows]
        cut = len(rows) if len(rows) < FEW_ROWS else round(TRAINING_SHARE * len(rows))
        self.units = torch.from_numpy(familiar_units(X.numpy()))
        self.X, self.y = X[rows[:cut]] / self.units, y[rows[:cut]]
        super().__init__(model, (self.X, self.y), len(rows), settings, seed)
        self._held_out = X[rows[cut:]] / self.units, y[rows[cut:]]
        self._library = TermLibrary(self.y[:LIBRARY_ROWS], torch.ones_like(self.y[:LIBRARY_ROWS]))
        self._fits: dict[Line, tuple[Any, float]] = {}
        self._validations: dict[Line, float] = {}

    def _random_tokens(self, count: int) -> list[Line]:
        """What the network writes from a random state, with no regard to the table."""
        code = self.policy.encode(self.generator).detach()
        codes = code.std() * torch.randn(count, code.shape[1], generator=self.generator)
        return [*map(tuple, self.policy.write(codes, self.generator).tolist())] if count else []

    def _recombine(self, written: list[Line], count: int) -> list[Line]:
        words, X = self.model.tokenizer, self.X[:LIBRARY_ROWS]

        def evaluate(texts: list[str]) -> Tensor:
            forms = map(infix_form, texts)
            return torch.stack(
                [design(f.terms, X, X.new_tensor([f.numbers]))[0, :, 0] for f in forms]
            )

        self._library.note(map(words.decode, written))
        leaders = (self._fits[elite.tokens][0] for elite in self.elites[:LEADERS])
        fitted = (words.decode(words.encode(form.text(2))) for form in leaders)
        sums = map(words.encode, self._library.best_sums(count, fitted, evaluate))
        return self.policy.writable(sums)

    def _form(self, line: Line) -> ScaledSum:
        """What the tokens spell, ready to fit."""
        return infix_form(self.model.tokenizer.decode(line))

    def _fit(self, lines: list[Line]) -> Grades:
        for line in (line for line in lines if line not in self._fits):
            form, r2 = self._form(line), -torch.inf
            # With a constant for nearly every row, anything fits.
            if len(form.terms) + len(form.numbers) < max(len(self.y) - 2, 2):
                form = fit_form(form, self.X, self.y)
                r2 = r_squared(form.predict(self.X), self.y)
            self._fits[line] = form, r2
        forms, scores = zip(*(self._fits[line] for line in lines), strict=True)
        rewards, sizes = _rewards(forms, scores)
        return Grades(rewards, sizes, lambda k: Elite(lines[k], forms[k], scores[k], rewards[k]))

    def _validate(self) -> tuple[list[float], list[float]]:
        lines = [elite.tokens for elite in self.elites]
        for line in (line for line in lines if line not in self._validations):
            self._validations[line] = self._held_out_r2(self._fits[line][0])
        scores = [self._validations[line] for line in lines]
        return scores, _rewards([self._fits[line][0] for line in lines], scores)[0]

    def _held_out_r2(self, form: ScaledSum) -> float:
        if len(self._held_out[1]):
            return r_squared(form.predict(self._held_out[0]), self._held_out[1])
        X, y, left_out = self.X, self.y, torch.eye(len(self.y), dtype=torch.bool)
        guesses = [fit_form(form, X[~row], y[~row]).predict(X[row]) for row in left_out]
        return r_squared(torch.cat(guesses), y)

    def conclude(self, X: Tensor, y: Tensor) -> tuple[str, float]:
        """The best by validation, refitted on all rows and written in their units; and its R²."""
        best, units = self.last.best, self.units.tolist()
        form = (
            self._fits[best.tokens][0]
            if best and self.last.validation_r2 > 0
            else ScaledSum((), ())
        )

        def in_units(column: re.Match[str]) -> str:
            unit = units[int(column[1])]
            return column[0] if unit == 1 else f"({column[0]}/{unit:g})"

        terms = tuple(re.sub(r"\bx(\d+)", in_units, term) for term in form.terms)
        form = fit_form(form._replace(terms=terms), X, y)
        left = 1 - r_squared(form.predict(X), y)
        for digits in PRINTED_DIGITS:
            r2 = r_squared(calculate(text := form.text(digits), X), y)
            if 1 - r2 <= 1.01 * left + 1e-12:
                break
        return text, r2


class TorchSkeletonTrainer(TorchTrainer):
    policy: SkeletonPolicy

    def _random_tokens(self, count: int) -> list[Line]:
        return self.policy.random_lines(count, Random(hash((self._seed, self.last.number))))

    def _recombine(self, written: list[Line], count: int) -> list[Line]:
        """Each adds a term of one elite to those of another."""
        terms = [self._outer_terms(elite.tokens) for elite in self.elites]
        pairs = (
            (whole, term) for k, own in enumerate(terms) for whole in terms[:k] for term in own
        )
        lines = self.policy.lines_of([*whole, term] for whole, term in pairs if term not in whole)
        return [line for line in dict.fromkeys(lines) if line not in self._fits][:count]

    def _outer_terms(self, line: Line) -> Skeleton:
        """A product's is given the monomial that was fitted for it."""
        skeleton, form = read(line, self.policy.order), self._fits[line][0]
        if len(skeleton) > 1 or not form.terms:
            return skeleton
        powers = re.findall(r"x(\d+)(?:\*\*(-?[\d.]+))?", form.terms[0].partition("(")[0])
        return [skeleton[0]._replace(exponents={int(j): float(p or 1) for j, p in powers})]

    def _form(self, line: Line) -> ScaledSum:
        return skeleton_form(read(line, self.policy.order), self.X, self.y, self.generator)


def _rewards(forms: Any, scores: Any) -> tuple[list[float], list[int]]:
    sizes = [count_nodes("+".join(form.terms).replace("**", "^")) for form in forms]
    arrays = (torch.tensor(each, dtype=torch.float64).numpy() for each in (scores, sizes))
    return reward(*arrays).tolist(), sizes


def self_train(
    X: Any,
    y: Any,
    settings: SelfTraining | None = None,
    *,
    model: SymbolicRegressionModel | None = None,
    seed: int | None = None,
    observe: Callable[[Round], None] | None = None,
) -> Adapted:
    """Train a copy of `model`, by default the one beside this code, on rows X and targets y."""
    check_whole("the seed", seed, 0, 2**63 - 1)
    seed = secrets.randbelow(10**6) if seed is None else int(seed)
    tables, targets, _ = point_sets(X, y, None)
    if len(targets) > 1 or targets.shape[1] < 3:
        raise InputError("give one table of at least 3 rows: X as (rows, columns), and y")
    inputs, values = torch.from_numpy(tables)[0], torch.from_numpy(targets)[0]
    network = model or SymbolicRegressionModel.from_pretrained()
    kind = TorchSkeletonTrainer if network.config.writes_skeletons else TorchTrainer
    trainer, rounds = kind(network, inputs, values, settings or SelfTraining(), seed), []
    for last in trainer:
        rounds.append(last)
        if observe:
            observe(last)
    trainer.model.history.append(f"# then {len(rounds)} rounds of self-training, with seed {seed}")
    return Adapted(*trainer.conclude(inputs, values), trainer.model, rounds)
