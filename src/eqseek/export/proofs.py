"""Proofs and counter-examples in words."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from eqseek.data.knowledge import Knowledge
from eqseek.result.proofs import Proof

LEAST_DIGITS = 6


def proof_lines(proofs: Sequence[Proof]) -> Iterator[str]:
    if proved := [proof.claim for proof in proofs if proof.status == "proved"]:
        yield f"proved: {'; '.join(proved)}"
    if undecided := [proof.claim for proof in proofs if proof.status == "undecided"]:
        yield f"not proved, though no counter-example was found: {'; '.join(undecided)}"
    for proof in proofs:
        if proof.status == "refuted":
            yield f"refuted: {proof.claim}, since {counter_example(proof)}"


def working_range(known: Knowledge, columns: int) -> str:
    spans = [f"{name} from {low:g} to {high:g}" for name, (low, high) in known.ranges.items()]
    rest = "the data's range" + " of the other inputs" * bool(spans)
    rest += ", out to any given point" * bool(known.through)
    return (
        f"(over {', and '.join(filter(None, [', '.join(spans), rest * (len(spans) < columns)]))})"
    )


def counter_example(proof: Proof) -> str:
    """An input is named again only if it changes."""
    lines = {name: _distinct([p[name] for p in proof.points]) for name in proof.points[0]}
    values, steps = _distinct([value or 0.0 for value in proof.values]), []
    for k, value in enumerate(proof.values):
        own = [f"{name} = {xs[k]}" for name, xs in lines.items() if not k or xs[k] != xs[k - 1]]
        place = f" at {', '.join(own)}" * bool(own)
        steps.append(("not finite" if value is None else values[k]) + place)
    group = "" if proof.group is None else f", in group {proof.group!r}"
    return f"it is {', then '.join(steps)}{group}"


def _distinct(numbers: list[float]) -> list[str]:
    """With enough digits to tell them apart."""
    ways = ([f"{x:z.{digits}g}" for x in numbers] for digits in range(LEAST_DIGITS, 18))
    return next(texts for texts in ways if len(set(texts)) == len(set(numbers)))
