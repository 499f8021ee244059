"""The model card, in English and Chinese."""

# ruff: noqa: RUF001

from __future__ import annotations

import hashlib
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from string import Template

from eqseek.neural.set_lstm.config import SymbolicRegressionConfig

# A card ends with a checksum, so that saving can tell an edited one whatever the template was.
_SEAL = "\n<!-- Written by eqseek, which replaces this card only while it is unedited: {} -->\n"
# Those of format 1 have none. They are known by what is left without their network's particulars.
_PARTICULARS = re.compile(
    r"(?<=features: )[\w-]+|(?<=词元: ).*|\d[\d,]*( → \d+)*|(?<=得到.)[^`]*```[^`]*"
)
_FORMAT_1 = "b49ec9e9b6580755"

_INFIX_FORM = """\
A form's numbers are first guesses, and each outermost term
  still needs a fitted scale. / 其中的数字只是初值，最外层各项的系数仍需拟合。"""
_SKELETON_FORM = """\
A form is a skeleton: it has no coefficients, and a product
  lacks its outer monomial. `sin + x0 )` stands for `c*x0**a*sin(b*x0)`.
  / 输出的是骨架：不含系数，乘积最外层的单项式也留待拟合。"""


def model_card(
    config: SymbolicRegressionConfig,
    shapes: Mapping[str, Sequence[int]],
    history: Sequence[str],
    standalone: bool,
) -> bytes:
    """`shapes` are those of the weights, by name."""
    counts = {name: math.prod(shape) for name, shape in shapes.items()}
    halves = "encoder", "decoder"
    sizes = [sum(n for name, n in counts.items() if name.startswith(half)) for half in halves]
    rows = (f"| `{k}` | {' × '.join(map(str, shapes[k]))} | {n:,} |" for k, n in counts.items())
    text = Template(_text("card.md")).substitute(
        asdict(config),
        encoder_diagram=_encoder_diagram(config),
        form=_SKELETON_FORM if config.writes_skeletons else _INFIX_FORM,
        layers="\n".join(rows),
        vocabulary=" ".join(config.tokens),
        token_count=len(config.tokens),
        encoder=f"{sizes[0]:,}",
        decoder=f"{sizes[1]:,}",
        total=f"{sum(sizes):,}",
        standalone=_text("standalone/card.md") + "\n" if standalone else "",
        history="\n".join(history) or "# not recorded / 未记录",
    )
    return _sealed(text).encode()


def _encoder_diagram(config: SymbolicRegressionConfig) -> str:
    """The lines of the flowchart that lead to rho."""
    phi = " → ".join(map(str, (config.input_size, *config.phi_widths)))
    rho = " → ".join(map(str, (*config.rho_widths, config.hidden_size)))
    pooling = f'phi --> pool["mean and max / 均值与最大值"] --> rho["ρ<br>{rho}"]'
    if config.writes_skeletons:
        lines = [
            f'columns["columns / 各列"] --> phi["φ, on each column / 逐列<br>{phi}"]',
            pooling,
            'points["points / 数据点"] --> rows["a second set encoder / 另一个集合编码器"] --> rho',
            'phi -- "a vector for each column / 每列一个向量" --> lstm',
        ]
    else:
        points = f'points["points / 数据点<br>features: {config.features}"]'
        lines = [f'{points} --> phi["φ, on each point / 逐点<br>{phi}"]', pooling]
    return "\n    ".join(lines)


def is_unedited(card: bytes) -> bool:
    text = card.decode(errors="replace")
    body = text.rpartition(_SEAL.partition("{")[0])[0]
    return text == _sealed(body) or _checksum(_PARTICULARS.sub("", text)) == _FORMAT_1


def _text(name: str) -> str:
    return (Path(__file__).parent / name).read_text("utf-8")


def _sealed(text: str) -> str:
    return text + _SEAL.format(_checksum(text))


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
