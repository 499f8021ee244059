"""A fitted system in words, for the terminal and the report alike; and as JSON, for scripts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from eqseek.documents import as_ascii
from eqseek.dynamics.record import Equations, SystemResult
from eqseek.export import findings
from eqseek.export.findings import LISTED, STOPS, VERDICTS, Section
from eqseek.result.constants import Constant, describe_constants
from eqseek.result.derived import derived_lines
from eqseek.result.equations import format_r2
from eqseek.result.time_axes import describe_times, time_section
from eqseek.selection.residual_tests import SIGNIFICANCE

_EVIDENCE = ("explained", "cost", "excess", "serial")
_MEANINGS = VERDICTS | {
    "exact": "the trajectories match the data's own digits, or a solver's",
    "noise-level": "the trajectories' residuals look like noise",
    "approximate": "the equations are not shown to be the whole law",
    "nothing-found": "no equations beat standing still by more than chance",
}


def sections(result: SystemResult) -> Iterator[Section]:
    """All that is known of the pick, under titles. A section may be empty."""
    record, pick = result.record, result.front.choose()
    yield "R²", closeness(pick)
    yield "Verdict", [f"{record.verdict}: {meaning(result)}"]
    if constants := pick.constants:
        assumed = f"(standard errors, assuming {findings.assumed_noise(pick.summed)})"
        yield "Form", pick.forms
        yield "Constants", [*(f"{name} = {each}" for name, each in constants.items()), assumed]
    faults: list[str] = []
    yield "Derived", [*derived_lines(pick.derived(faults)), *faults]
    yield "Functions", [each.definition for each in pick.summed.functions]
    yield "Starts", list(starts(pick))
    yield "Conserved", pick.conserved
    yield "Beware", cautions(pick)
    yield "Residuals", list(noise(pick))
    yield "Evidence", list(evidence(result))
    rivals = (
        f"{each.text}   ({each.length - pick.length:+z.1f} nats)" for each in result.front.rivals
    )
    yield "Rivals", [f"{k}. {text}" for k, text in enumerate(rivals, 1)]
    yield time_section(record)
    pairs = zip(record.columns, pick.symbols, strict=True)
    yield "Symbols", [f"{symbol} is {name!r}" for name, symbol in pairs if name != symbol]
    yield "Search", [f"{STOPS[record.stop]} after {record.seconds:.2f} s"]


def summary(result: SystemResult) -> str:
    return "\n".join([*result.front.choose().lines, "", *findings.aligned(sections(result))])


def closeness(equations: Equations) -> list[str]:
    pairs = zip(equations.symbols, equations.trajectories.r2_by_state, strict=False)
    each = [f"{symbol} {format_r2(r2)}" for symbol, r2 in pairs if r2 is not None]
    whole = f"{format_r2(equations.r2)} on {equations.result.record.rows:,} rows"
    return [whole + f": {', '.join(each)}" * (len(each) > 1)]


def meaning(result: SystemResult) -> str:
    found, verdict = result.record.front[result.record.pick].evidence, result.record.verdict
    if verdict == "approximate" and found and (found.serial or 0) >= SIGNIFICANCE:
        return "successive rows miss alike, as from a drift or a missing term"
    return _MEANINGS[verdict]


def cautions(equations: Equations) -> list[str]:
    return [
        *equations.result.cautions,
        *findings.cautions(equations.result.record, equations.summed),
    ]


def short(constant: Constant) -> str:
    """To the second digit of its error."""
    if not 0 < constant.stderr < math.inf:
        return f"{constant.value:.15g}" + f" {constant.unit}" * (constant.unit not in ("", "1"))
    return str(
        replace(
            constant, value=round(constant.value, 1 - math.floor(math.log10(constant.stderr))) + 0.0
        )
    )


def starts(equations: Equations) -> Iterator[str]:
    result, runs = equations.result, equations.trajectories.runs
    axis = result.record.times.get(result.time)
    for label, run in list(zip(result.record.labels or [None], runs, strict=False))[:LISTED]:
        pairs = zip(equations.symbols, equations.starts(label).values(), strict=False)
        when = axis.spell(run.span[0]) if axis else f"{run.span[0]:.10g}"
        listed = ", ".join(f"{symbol} = {short(each)}" for symbol, each in pairs)
        yield f"{label}: " * (label is not None) + f"{listed}, at {equations.symbols[-1]} = {when}"
    if len(runs) > LISTED:
        yield f"and {len(runs) - LISTED:,} more, which --json lists"


def noise(equations: Equations) -> Iterator[str]:
    own, doubt = equations.trajectories, equations.summed.member.uncertainty
    if doubt is None or equations.summed.member.noise == "rounding":
        return
    sizes: dict[str, str] = {}
    lines = zip(
        equations.symbols,
        own.floors,
        own.shares,
        own.r2_by_state,
        equations.result.record.ranges,
        strict=False,
    )
    for symbol, floor, share, r2, (low, high) in lines:
        parts = [f"{share:.3%} of the value"] * bool(share)
        parts += [f"{floor:.4g}"] * (floor > 0.2 * share * max(abs(low), abs(high)) / 2)
        sizes |= {} if r2 is None else {symbol: " and ".join(parts)}
    listed = ", ".join(f"{size} in {symbol}" for symbol, size in sizes.items())
    listed = listed if len({*sizes.values()}) > 1 else min(sizes.values())
    yield f"standard deviation {listed}, on {doubt.freedom:,.10g} degrees of freedom"


def evidence(result: SystemResult) -> Iterator[str]:
    record = result.record
    for line in findings.evidence(record, record.front[record.pick].evidence):
        yield line.replace("than a constant", "than standing still").replace(
            "best formula", "system"
        )


def to_json(result: SystemResult) -> str:
    record, pick = result.record, result.front.choose()
    doubt, found = pick.summed.member.uncertainty, pick.summed.member.evidence
    runs = zip(record.labels or [None], pick.trajectories.runs, strict=False)
    return as_ascii({
        **_describe(pick),
        "latex": dict(zip(result.states, pick.latex(), strict=True)),
        "verdict": record.verdict,
        "rows": record.rows,
        "time": result.time,
        "inputs": result.inputs,
        "symbols": dict(zip(record.columns, pick.symbols, strict=True)),
        "times": describe_times(record),
        "starts": [
            {"group": label, "time": run.span[0], "states": describe_constants(pick.starts(label))}
            for label, run in runs
        ],
        "derived": describe_constants(pick.derived()),
        "cautions": cautions(pick),
        "covariance": doubt and doubt.covariance.tolist(),
        "tangled": pick.summed.tangled,
        "evidence": found and {name: getattr(found, name) for name in _EVIDENCE},
        "seed": record.seed,
        "evaluations": record.evaluations,
        "seconds": round(record.seconds, 3),
        "stop": record.stop,
        "rivals": list(map(_describe, result.front.rivals)),
        "front": list(map(_describe, result.front)),
    })  # fmt: skip


def _describe(equations: Equations) -> dict[str, Any]:
    states = equations.result.states
    return {
        "equations": equations.texts,
        "size": equations.size,
        "r2": equations.r2,
        "r2_by_state": dict(zip(states, equations.trajectories.r2_by_state, strict=True)),
        "noise": equations.summed.member.noise,
        "forms": dict(zip(states, equations.named(), strict=False)),
        "constants": describe_constants(equations.constants),
        "conserved": equations.conserved,
    }
