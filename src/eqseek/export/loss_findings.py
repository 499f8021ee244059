"""In words: how a result does by its loss or its tolerance, and what does not apply under it."""

from __future__ import annotations

from collections.abc import Iterator

from eqseek.data.losses import ABSOLUTE, read_loss
from eqseek.result.record import Member, Result

ROWS_TO_A_CONSTANT = 4  # with fewer, meeting the rows says little of what lies between them


def tolerance_notice(result: Result) -> str | None:
    """What to tell a user whose tolerance is not met."""
    goal, score = result.knowledge.tolerance, result.front[result.pick].loss
    if goal is None or score is None or result.is_within_tolerance:
        return None
    if result.stop == "fitted":
        return f"the best constants miss by {score}, beyond the tolerance of {score.written(goal)}"
    return (
        f"no formula was found within {score.written(goal)} of every row; this is the closest, "
        f"within {score}. Allow more time, a larger size or a wider tolerance"
    )


def tolerance_lines(result: Result) -> Iterator[str]:
    pick, goal = result.front[result.pick], result.knowledge.tolerance
    if goal is None or pick.loss is None:
        return
    if notice := tolerance_notice(result):
        yield f"NOT MET: {notice}"
    else:
        shortest = "" if result.stop == "fitted" else ", and no shorter formula was found to be"
        yield f"met: it is within {pick.loss.written(goal)} of every row{shortest}"
    if result.verdict != "exact" and result.rows < ROWS_TO_A_CONSTANT * len(pick.stderrs):
        yield f"with {len(pick.stderrs)} constants, it may stray between {result.rows} rows"


def loss_lines(member: Member) -> Iterator[str]:
    if (score := member.loss) is None:
        return
    unit = " error bars" if member.noise in ("stated", "weighted") else ""
    if score.is_largest:
        yield f"the largest error is {score}{unit}"
        if member.uncertainty is None:
            yield "a minimax fit rests on a few rows, so it has no standard errors and no bands"
    elif score.loss == ABSOLUTE:
        yield f"the mean absolute error is {score}{unit}; the curve is the median"
    elif isinstance(share := read_loss(score.loss), float):
        yield (
            f"{score.below:.1%} of the rows lie below the curve, for the quantile {share:g}; "
            f"the mean pinball loss is {score}{unit}"
        )
    else:
        yield f"{score.loss} is {score.value:.5g} on average"
    if not (score.is_largest or member.has_prediction_band):
        yield "the curve has errors and a confidence band, but no prediction band"


def verdict_meaning(result: Result) -> str | None:
    """Where it is not the usual one, since the loss does not centre the residuals."""
    pick = result.front[result.pick]
    if pick.loss is None or pick.has_prediction_band:
        return None
    if pick.loss.is_largest and result.verdict == "approximate":
        return "it is no exact law, and the residuals of a minimax fit are not tested for noise"
    if result.verdict != "noise-level":
        return None
    if isinstance(read_loss(pick.loss.loss), float):
        return "the rows above the curve, and those below it, show no pattern"
    return "the loss's slopes on the rows show no pattern"
