"""Typeset formulas, by the report's own typesetter."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from eqseek.report.images import typeset

LINE = 62  # printed letters, roughly. Longer lines would be scaled down until they were unreadable
_TOKEN = re.compile(r"\\left|\\right|\\begin|\\end|\\.|[{}]| [+-] ")
_TIMES_WORD = re.compile(
    r"(?<=[\w})\]]) (?=\\(?:exp|ln|log|a?r?c?(?:sin|cos|tan)|min|max|operator|text))"
)
_UNPRINTED = re.compile(r"\\[a-zA-Z]+|[{}^_ ,\\]")


def typeset_lines(equations: Sequence[str]) -> list[str]:
    """Images of their lines; or none, if any cannot be typeset and so all are better as text."""
    images = [typeset(line) for each in equations for line in _lines(each)]
    return [image for image in images if image] if all(images) else []


def _lines(equation: str) -> Iterator[str]:
    line = ""
    for term in _terms(_TIMES_WORD.sub(r" \\, ", equation)):  # Matplotlib leaves no gap
        if line and len(_UNPRINTED.sub("", line + term)) > LINE:
            yield line
            line = r"\qquad{}"
        line += term
    yield line


def _terms(equation: str) -> Iterator[str]:
    """Each begins at a sign that is outside all brackets."""
    depth = start = 0
    for token in _TOKEN.finditer(equation):
        depth += (token[0] in ("{", r"\left", r"\begin")) - (token[0] in ("}", r"\right", r"\end"))
        if token[0] in (" + ", " - ") and not depth:
            yield equation[start : token.start()]
            start = token.start()
    yield equation[start:]
