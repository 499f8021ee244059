"""The model card, in English and Chinese."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from string import Template

from eqseek.neural.set_lstm.config import SymbolicRegressionConfig


def model_card(
    config: SymbolicRegressionConfig, sizes: Sequence[int], history: Sequence[str]
) -> str:
    """`sizes` are the encoder's and the decoder's counts of parameters."""
    rho = (2 * config.phi_widths[-1], *config.rho_widths, config.hidden_size)
    return Template(Path(__file__).with_name("card.md").read_text("utf-8")).substitute(
        asdict(config),
        phi=" → ".join(map(str, (config.input_size, *config.phi_widths))),
        rho=" → ".join(map(str, rho)),
        vocabulary=" ".join(config.tokens),
        token_count=len(config.tokens),
        encoder=f"{sizes[0]:,}",
        decoder=f"{sizes[1]:,}",
        total=f"{sum(sizes):,}",
        history="\n".join(history) or "# not recorded / 未记录",
    )
