"""tokenizer.json, in the format of the `tokenizers` library: a vocabulary's rules, as data."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from eqseek.documents import as_json
from eqseek.language.vocabulary import EOS, PAD, SOS, SPECIALS, UNK, VAR

Step = dict[str, Any]

# Marks that stand in a numeral while its point is moved. No formula holds them.
_BLANK, _EXPONENT, _POINT = "¤", "§", "·"
_EXPONENT_DIGITS = 3


class _Words(msgspec.Struct):
    vocab: dict[str, int]


class _File(msgspec.Struct):
    model: _Words


def read_tokens(data: bytes) -> tuple[str, ...]:
    ids = msgspec.json.decode(data, type=_File).model.vocab
    if sorted(ids.values()) != list(range(len(ids))):
        raise ValueError("its tokens are not numbered from 0")
    return tuple(sorted(ids, key=ids.__getitem__))


def infix_file(tokens: Sequence[str]) -> bytes:
    """For formulas that are spelt sign by sign, as `Vocabulary` spells them."""
    rewriting = [
        *_writing_out_exponents(),
        _replace(r"\bx\b", "x0"),
        _replace(r"\*\*", "^"),
        _replace(r"(?<![A-Za-z_])x(?![A-Za-z_])", SPECIALS[VAR]),
    ]
    pieces = {"Regex": rf"{SPECIALS[VAR]}|[A-Za-z_]\w*|\S"}
    texts = [_replace(SPECIALS[VAR], "x"), _replace(SPECIALS[UNK], "?"), {"type": "Fuse"}]
    return _file(
        tokens,
        normalizer={"type": "Sequence", "normalizers": rewriting},
        pre_tokenizer={"type": "Split", "pattern": pieces, "behavior": "Removed", "invert": True},
        decoder={"type": "Sequence", "decoders": texts},
    )


def spaced_file(tokens: Sequence[str]) -> bytes:
    """For skeletons, whose tokens have spaces between them."""
    return _file(tokens, pre_tokenizer={"type": "WhitespaceSplit"})


def _file(tokens: Sequence[str], **steps: Step | None) -> bytes:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    marks = [{"id": k, "content": tokens[k], **flags, "special": True} for k in (PAD, SOS, EOS)]
    start, end = ({"SpecialToken": {"id": tokens[k], "type_id": 0}} for k in (SOS, EOS))
    first, second = ([start, {"Sequence": {"id": name, "type_id": 0}}, end] for name in "AB")
    ends = {tokens[k]: {"id": tokens[k], "ids": [k], "tokens": [tokens[k]]} for k in (SOS, EOS)}
    ids = {token: k for k, token in enumerate(tokens)}
    return as_json({
        "version": "1.0",
        "model": {"type": "WordLevel", "vocab": ids, "unk_token": SPECIALS[UNK]},
        "added_tokens": marks,
        "padding": {
            "strategy": "BatchLongest", "direction": "Right", "pad_to_multiple_of": None,
            "pad_id": PAD, "pad_type_id": 0, "pad_token": tokens[PAD],
        },
        "post_processor": {
            "type": "TemplateProcessing", "single": first, "pair": first + second,
            "special_tokens": ends,
        },
        **steps,
    })  # fmt: skip


def _replace(pattern: str, content: str) -> Step:
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def _writing_out_exponents() -> Iterator[Step]:
    """Turns 2.5e-3 into 0.0025, though the library's replacements cannot quote what they match.

    The numeral gets blanks on both sides, its point moves once for each digit of the exponent,
    and the blanks that it has passed become zeros.
    """
    blanks, place = _BLANK * 10**_EXPONENT_DIGITS, rf"[\d{_BLANK}]"
    start, letter = r"(?<![\w.])\d+", rf"\K[eE](?=[-+]?\d{{1,{_EXPONENT_DIGITS}}}\b)"
    yield _replace(start + letter, ".e")
    yield _replace(rf"{start}\.\d*{letter}", blanks + _EXPONENT)
    yield _replace(rf"(?<!\d)(?=\d+\.{place}*{_EXPONENT})", blanks)
    for power in range(_EXPONENT_DIGITS):
        targets = []
        for digit in range(1, 10):
            passed, exponent = f"{place}{{{digit * 10**power}}}", rf"\d*{digit}\d{{{power}}}\b"
            targets.append(rf"(?={passed}\.{place}*+{_EXPONENT}-{exponent})")
            targets.append(rf"\.{passed}\K(?={place}*+{_EXPONENT}\+?{exponent})")
        yield _replace("|".join(targets), _POINT)
        yield _replace(rf"\.(?={place}*+{_POINT})|{_POINT}{place}*+\K\.", "")
        yield _replace(_POINT, ".")
    yield _replace(rf"(?<![\d.{_BLANK}]){_BLANK}[0{_BLANK}]*(?={place}+\.)", "")
    yield _replace(rf"\.?{_BLANK}*+{_EXPONENT}[-+]?\d+", "")
    yield _replace(_BLANK, "0")
