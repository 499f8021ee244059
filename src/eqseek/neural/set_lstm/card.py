"""The model card, in English and Chinese."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence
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


def model_card(
    config: SymbolicRegressionConfig, sizes: Sequence[int], history: Sequence[str], standalone: bool
) -> bytes:
    """`sizes` are the encoder's and the decoder's counts of parameters."""
    rho = (2 * config.phi_widths[-1], *config.rho_widths, config.hidden_size)
    text = Template(_text("card.md")).substitute(
        asdict(config),
        phi=" → ".join(map(str, (config.input_size, *config.phi_widths))),
        rho=" → ".join(map(str, rho)),
        vocabulary=" ".join(config.tokens),
        token_count=len(config.tokens),
        encoder=f"{sizes[0]:,}",
        decoder=f"{sizes[1]:,}",
        total=f"{sum(sizes):,}",
        standalone=_text("standalone/card.md") + "\n" if standalone else "",
        history="\n".join(history) or "# not recorded / 未记录",
    )
    return _sealed(text).encode()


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
