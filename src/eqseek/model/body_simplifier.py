"""The canonical form of a template's unknown functions. The template stays as it was written."""

from __future__ import annotations

from eqseek.data.dataset import Array
from eqseek.expression.canonical import PASSES
from eqseek.expression.formula import Formula
from eqseek.model.simplifier import Simplifier
from eqseek.model.templates import Template


class BodySimplifier(Simplifier):
    def __init__(self, template: Template, X: Array, operators: frozenset[str]) -> None:
        super().__init__(X, operators)
        self._template = template
        self.bodies = {
            name: Simplifier(template.arguments(name, X), operators) for name in template.functions
        }

    def __call__(self, formula: Formula, passes: int = PASSES) -> Formula:
        if (found := self._template.split(formula)) is None:
            return formula
        bodies = {name: self.bodies[name](body, passes) for name, body in found[0].items()}
        return self._template.fill(bodies, found[1]).formula
