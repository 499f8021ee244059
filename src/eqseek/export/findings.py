"""A result in words, for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from eqseek.export import class_findings as counts
from eqseek.export.loss_findings import loss_lines, tolerance_lines, verdict_meaning
from eqseek.export.proofs import proof_lines, working_range
from eqseek.objectives.error_bars import Stated
from eqseek.result.derived import derived_lines
from eqseek.result.equations import Equation, EquationTable, format_r2
from eqseek.result.group_table import group_table
from eqseek.result.record import Evidence, Outliers, Result, Stop, Verdict
from eqseek.result.time_axes import time_section
from eqseek.selection.residual_tests import SIGNIFICANCE

Section = tuple[str, list[str]]

LISTED = 10
VERDICTS: dict[Verdict, str] = {
    "exact": "the residuals are within the data's own rounding",
    "noise-level": "the residuals look like noise",
    "approximate": "the formula is not shown to be the whole law",
    "nothing-found": "no formula beats a constant by more than chance",
}
STOPS: dict[Stop, str] = {
    "exact": "Stopped at an exact law",
    "noise-level": "Stopped at the noise level",
    "tolerance": "Stopped within the tolerance",
    "time-limit": "Reached the time limit",
    "max-evaluations": "Reached the evaluation limit",
    "exhausted": "Had nothing left to try",
    "interrupted": "Interrupted",
    "fitted": "Fitted the given form",
    "threshold": "Passed the threshold of validation R²",
    "plateau": "Stopped on a plateau",
    "rounds": "Reached the last round",
}
UNLIKELY = 1e-3  # a chi-square this far into either tail says that the error bars are off


def sections(result: Result) -> Iterator[Section]:
    """All that is known of the pick, under titles. A section may be empty."""
    front = EquationTable.of(result)
    pick = front.choose()
    yield "R²", [closeness(result, pick)] * (not result.classes)
    yield "Scores", list(counts.score_lines(result, pick.member))
    yield "Tolerance", list(tolerance_lines(result))
    yield "Verdict", [f"{result.verdict}: {meaning(result)}"]
    if constants := pick.constants:
        shared = [f"{name} = {each}" for name, each in constants.items() if each.group is None]
        assumed = [f"(standard errors, assuming {assumed_noise(pick)})"] * pick.has_errors
        table = group_table(pick.tabulated, result.roles.get("groups", "group"))
        yield "Form", [pick.form]
        yield "Constants", [*shared, *table, *assumed]
    yield "Derived", derived(result, pick)
    yield "Functions", [function.definition for function in pick.functions]
    yield "Model", str(pick.standard_model or "").splitlines()
    yield "Shape", list(shape(result, pick))
    yield "Beware", list(cautions(result, pick))
    yield "Residuals", list(goodness(pick))
    yield "Evidence", list(evidence(result, pick.member.evidence))
    yield "Held back", list(held_back(pick))
    yield "Rivals", [f"{k}. {rival(each, pick)}" for k, each in enumerate(front.rivals, 1)]
    yield "Bootstrap", list(stability(result))
    if result.outliers:
        yield "Set aside", list(set_aside(result.outliers, result.target))
        included = replace(pick, member=result.outliers.included)
        yield "With them", [f"{result.target} = {included.text}", f"R² {format_r2(included.r2)}"]
    yield time_section(result)
    pairs = zip(result.columns, pick.symbols, strict=True)
    yield "Symbols", [f"{symbol} is {name!r}" for name, symbol in pairs if name != symbol]
    yield "Search", [f"{STOPS[result.stop]} after {result.seconds:.2f} s"]


def derived(result: Result, pick: Equation) -> list[str]:
    faults: list[str] = []
    found = pick.deriver().derive_all(result.knowledge.derived, faults)
    return [*derived_lines(found, result.roles.get("groups", "group")), *faults]


def closeness(result: Result, pick: Equation) -> str:
    own = f"{format_r2(pick.r2)} on {result.rows:,} rows"
    if not result.outliers or result.outliers.r2 is None:
        return own
    count = result.rows + len(result.outliers.rows)
    return f"{own}, and {format_r2(result.outliers.r2)} on all {count:,}"


def meaning(result: Result) -> str:
    """Of the verdict, with its cause where that is not the formula's fit to the rows."""
    found = result.front[result.pick].evidence
    if found and found.others and result.outliers:
        aside = "one row is" if len(result.outliers.rows) == 1 else "some rows are"
        return f"{aside} set aside; on the others, {VERDICTS[found.others]}"
    if found and result.verdict == "approximate" and (found.serial or 0) >= SIGNIFICANCE:
        return "neighbouring rows miss alike, as from a drift or a missing term"
    doubt = result.front[result.pick].uncertainty
    if doubt and doubt.extra and doubt.p_value is not None and result.verdict == "approximate":
        return "the rows scatter by more than their error bars"
    if found and result.verdict == "noise-level" and result.front[result.pick].noise == "rounding":
        return "it matches the data's digits, but an approximation could do so too"
    return counts.class_meaning(result) or verdict_meaning(result) or VERDICTS[result.verdict]


def assumed_noise(equation: Equation) -> str:
    doubt = equation.member.uncertainty
    correlated = ", correlated from row to row" if doubt and doubt.is_correlated else ""
    correlated = " and a further scatter" * bool(doubt and doubt.extra) + correlated
    is_exact = equation.member.noise == "rounding"
    if equation.member.loss and not is_exact:  # they are sandwich estimates
        return "noise of any shape and size" + (correlated or ", independent between rows")
    return ("rounding alone" if is_exact else equation.member.objective.description) + correlated


def shape(result: Result, equation: Equation) -> Iterator[str]:
    if proofs := equation.member.proofs:
        yield from proof_lines(proofs)
        yield working_range(result.knowledge, len(result.columns))


def cautions(result: Result, equation: Equation) -> Iterator[str]:
    yield from result.conflicts
    yield from counts.class_cautions(result)
    if active := [repr(proof.claim) for proof in equation.member.proofs if proof.is_active]:
        yield f"the fit presses against {', '.join(active)}; the errors are those of a free fit"
    for names in equation.tangled[:LISTED]:
        listed = ", ".join(names[:LISTED][:-1]) + f" and {names[:LISTED][-1]}"
        yield (
            f"{listed} cannot be told apart by these data, which fix only a combination of them"
            if names[1:]
            else f"{names[0]} has no effect on these data, so its value means nothing"
        )
    for key, constant in equation.constants.items():
        low, high = result.knowledge.bounds.get(key.partition("[")[0], (None, None))
        ends = [end for end in (low, high) if end is not None]
        if any(
            abs(constant.value - end) <= 1e-4 * min(constant.stderr, abs(end) + 1) for end in ends
        ):
            yield f"{key} is at its bound; the errors are those of a fit with no bounds"


def goodness(equation: Equation) -> Iterator[str]:
    member, doubt = equation.member, equation.member.uncertainty
    yield from loss_lines(member)
    if counts.is_counted(member):
        yield from counts.count_lines(member)
        return
    if doubt is None or member.loss or member.noise == "rounding":
        return
    freedom = f"{doubt.freedom:,.10g} degrees of freedom"
    if doubt.p_value is None:
        size = f"{doubt.share:.3%} of the value" if doubt.share else f"{doubt.floor:.4g}"
        yield f"standard deviation {size}, on {freedom}"
        return
    name = member.objective.statistic
    yield f"{name} {doubt.chi_square:.5g} on {freedom}, p = {doubt.p_value:.2g}"
    if doubt.extra:
        yield f"the rows scatter by a further {doubt.extra:.3g}, which errors and bands allow for"
    elif doubt.p_value < UNLIKELY:
        yield "that is more than the noise allows, so the constants' errors are too small"
        if member.noise == Stated().kind:
            yield 'to allow for scatter beyond the bars, give --noise scatter or noise="scatter"'
    elif doubt.p_value > 1 - UNLIKELY and doubt.freedom > 0:
        yield "that is less than the noise implies, so the error bars look too large"


def evidence(result: Result, found: Evidence | None) -> Iterator[str]:
    if found is None or (result.knowledge.tolerance and result.verdict != "exact"):
        return
    if found.explained or found.cost:
        subject = "the best formula" if not result.front[result.pick].formula.columns else "it"
        tried = f", among {result.evaluations:,} tried" if result.evaluations else ""
        yield (
            f"{subject} explains {_compared(found.explained, 'nats ')} than a constant, and costs "
            f"{_compared(found.cost)} to write down{tried}"
        )
    if found.excess is not None and not result.front[result.pick].objective.is_known:
        yield (
            f"the strongest pattern in the residuals is {max(found.excess, 0):z.1f} sigma; "
            f"{SIGNIFICANCE} would count"
        )
    if found.serial is not None:
        yield f"in the order of the rows, the residuals are correlated by {found.serial:.1f} sigma"
    if found.discounted:
        yield f"the robust loss discounts {found.discounted:,} rows, which the verdict leaves out"


def _compared(difference: float, unit: str = "") -> str:
    return f"{abs(difference):,.1f} {unit}{'less' if round(difference, 1) < 0 else 'more'}"


def held_back(equation: Equation) -> Iterator[str]:
    if scores := equation.member.held_back:
        fit = f"R² {format_r2(scores.r2)} and RMSE {scores.rmse:.3g}"
        fit = counts.described(scores.scores) if scores.scores else fit
        found = [f"{fit} on {scores.rows:,} unseen rows"]
        found += [f"their {scores.loss.title} is {scores.loss}"] if scores.loss else []
        if scores.inside is not None:
            found.append(f"{scores.inside:.0%} lie in the 95% prediction band")
        yield "; ".join(found)


def rival(equation: Equation, pick: Equation) -> str:
    longer = equation.member.description_length - pick.member.description_length
    name = f"; {equation.standard_model.name}" if equation.standard_model else ""
    return f"{equation.text}   ({longer:+z.1f} nats{name})"


def stability(result: Result) -> Iterator[str]:
    if found := result.stability:
        yield f"this form won {found.wins} of {found.resamples} resamples"
        yield from (f"{form} won {wins}" for form, wins in found.others[:3])


def set_aside(outliers: Outliers, target: str) -> Iterator[str]:
    count = len(outliers.rows)
    rows = "1 isolated outlier" if count == 1 else f"{count:,} isolated outliers"
    yield f"{rows}, counting rows from 1 below the header; fit --keep-outliers keeps all"
    listed = zip(outliers.rows[:LISTED], outliers.measured, outliers.predicted, strict=False)
    for row, measured, predicted in listed:
        yield f"row {row + 1}: {target} is {measured:.6g}, where the formula gives {predicted:.6g}"
    if count > LISTED:
        yield f"and {count - LISTED:,} more, which --json lists"


def aligned(found: Iterator[Section]) -> Iterator[str]:
    """As lines, with the titles in a margin."""
    for title, lines in found:
        for k, line in enumerate(lines):
            yield f"{'' if k else title:<11}{line}"
