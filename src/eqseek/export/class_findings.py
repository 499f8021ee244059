"""What is said of a fit to labels, or to counts that have trials or an exposure."""

from __future__ import annotations

import math
from collections.abc import Iterator

from eqseek.data.counts import NOISES_FOR, TRIALS
from eqseek.objectives.counted import Counted
from eqseek.result.record import ClassScores, Member, Result, Verdict

UNLIKELY = 1e-3
_VERDICTS: dict[Verdict, str] = {
    "noise-level": "the classes occur as often as the probabilities say",
    "approximate": "in places, the classes do not occur as often as the probabilities say",
    "nothing-found": "no formula beats the classes' plain shares by more than chance",
}


def described(scores: ClassScores) -> str:
    auc = "" if scores.auc is None else f"AUC {scores.auc:.4f}, "
    return f"{auc}log loss {scores.log_loss:.4g} and accuracy {scores.accuracy:.1%}"


def score_lines(result: Result, member: Member) -> Iterator[str]:
    if (scores := member.scores) and result.classes:
        others = ", against all other classes" * result.classes.is_joint
        yield f"{described(scores)} on {result.rows:,} rows{others}"
        if 0 < (rate := scores.rate) < 1:
            loss = -rate * math.log(rate) - (1 - rate) * math.log(1 - rate)
            yield (
                f"{result.classes.label!r} has {rate:.1%} of them; that alone gives a log loss of "
                f"{loss:.4g} and accuracy {max(rate, 1 - rate):.1%}"
            )


def overall_lines(result: Result) -> Iterator[str]:
    """Of all the classes together."""
    if (scores := result.front[result.pick].scores) and scores.overall:
        loss, accuracy = scores.overall
        yield f"log loss {loss:.4g} and accuracy {accuracy:.1%} on {result.rows:,} rows"
        yield "a class's probability is exp(its score), over the sum of that for every class"


def class_meaning(result: Result) -> str | None:
    return _VERDICTS.get(result.verdict) if result.classes else None


def class_cautions(result: Result) -> Iterator[str]:
    if result.is_separated:
        yield (
            "these terms can separate some classes perfectly, so the rows do not limit how steep "
            "the boundary is; a prior keeps the constants finite, and their errors rest on it"
        )
    if result.knowledge.class_weight:
        yield "the probabilities are for classes as they were weighted, and not as they occur"


def is_counted(member: Member) -> bool:
    return member.objective.is_linked or isinstance(member.objective, Counted)


def count_lines(member: Member) -> Iterator[str]:
    """The deviance of small counts is not chi-square, so the test of fit is another."""
    doubt, objective = member.uncertainty, member.objective
    if doubt is None or doubt.p_value is None:
        return
    yield (
        f"deviance {doubt.chi_square:.5g} on {doubt.freedom:,.10g} degrees of freedom; "
        f"the test of fit gives p = {doubt.p_value:.2g}"
    )
    if not isinstance(objective, Counted):
        return
    if objective.has_nuisance and objective.role == TRIALS:
        yield f"the trials of a row are correlated by {doubt.share**2:.3g}, which errors allow for"
    elif objective.has_nuisance:
        yield f"a count's variance is mean + {doubt.share**2:.3g}*mean**2, which errors allow for"
    elif doubt.p_value < UNLIKELY:
        yield "that is more than counting allows, so the constants' errors are too small"
        yield f"to allow for over-dispersion, give the noise as {NOISES_FOR[objective.role][1]}"
