"""The optional libraries, and what to say when they are absent."""

from __future__ import annotations

from importlib.util import find_spec

from eqseek.errors import InputError

EXTRAS: dict[str, tuple[str, ...]] = {"neural": ("torch", "safetensors", "huggingface_hub")}
EXTRAS["llm"] = ("transformers", "peft", *EXTRAS["neural"])
EXTRAS["ui"] = ("nicegui",)
EXTRAS["cluster"] = ("distributed",)


def require(extra: str) -> None:
    if missing := [name for name in EXTRAS[extra] if find_spec(name) is None]:
        raise InputError(
            f"this needs the {extra} extra, and {missing[0]} is not installed; "
            f'in the source folder of eqseek, run: pip install ".[{extra}]"'
        )
