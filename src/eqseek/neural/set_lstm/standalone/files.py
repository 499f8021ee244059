"""The code files of a standalone network. They have the names that the published model's have."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from eqseek.errors import InputError
from eqseek.expression.operators import BY_NAME
from eqseek.neural.set_lstm.standalone.forms import FUNCTIONS
from eqseek.neural.set_lstm.standalone.gathering import Gatherer

_MODULE = "modeling_symbolic_regression"
_CLASSES = [f"SymbolicRegression{part}" for part in ("Config", "Model", "Tokenizer")]
_PUBLIC = [*_CLASSES, "SelfTraining", "self_train"]
_METHODS = ["from_pretrained", "save_pretrained", "generate", "encode", "decode", "formula"]
_HEADER = '''\
"""A DeepSets + LSTM network that writes formulas for points. It needs only PyTorch.

Generated from the source of eqseek, under the Apache License 2.0. See README.md for its use.
"""

from __future__ import annotations

try:
    import numpy as np
except ImportError:  # PyTorch has an implementation of its own
    import warnings

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Failed to initialize NumPy")
        import torch._numpy as np
'''
_SHORT_FILES = {
    "__init__.py": f"from .{_MODULE} import (\n    {', '.join(_PUBLIC)},\n)\n",
    "configuration_symbolic_regression.py": f"from {_MODULE} import {_CLASSES[0]}\n",
    "tokenization_symbolic_regression.py": f"from {_MODULE} import {_CLASSES[2]}\n",
    "run_hf_self_train.py": f"from {_MODULE} import main\n\nmain()\n",
}
CODE_FILES = (f"{_MODULE}.py", *_SHORT_FILES)


def has_code(folder: Path) -> bool:
    return all((folder / name).is_file() for name in CODE_FILES)


def code_files(tokens: Sequence[str]) -> dict[str, bytes]:
    """For a network with these tokens."""
    for name in tokens:
        if name in BY_NAME and BY_NAME[name].arity == 1 and name not in FUNCTIONS:
            raise InputError(f"PyTorch lacks this network's function {name}; use it with eqseek")
    texts = {f"{_MODULE}.py": _modeling(), **_SHORT_FILES}
    return {name: text.encode() for name, text in texts.items()}


@cache
def _modeling() -> str:
    gatherer = Gatherer(f"{__package__}.stand_ins", _METHODS)
    return _HEADER + gatherer.source(f"{__package__}.commands", [*_PUBLIC, "main"])
