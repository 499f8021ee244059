"""Makes a corpus: draws, cleans, splits, and writes it with a summary."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict
from itertools import islice
from os import PathLike
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import msgspec

from eqseek.documents import as_json
from eqseek.errors import InputError
from eqseek.files import prepare, write_atomically
from eqseek.language.corpus.drawing import Drawer
from eqseek.language.corpus.identity import family, identity
from eqseek.language.corpus.leaves import LeafRecipe, draw_records
from eqseek.language.corpus.recipe import Recipe
from eqseek.language.corpus.records import SPLITS, SUMMARY_FILE, Record, split_file
from eqseek.language.corpus.validation import valid_among
from eqseek.language.notation import ARITIES, from_prefix, offered_as, to_infix
from eqseek.language.prompts import CONSTANT_NAME, Prompt

CHUNK = 2000  # expressions between reports of progress
PATIENCE = 20_000  # draws in a row with nothing new, after which the recipe counts as exhausted
COMMON = 20  # a family of skeletons with more members is trained on: no prior can do without it


class _Drawn(NamedTuple):
    words: list[str]
    infix: str
    prompt: Prompt


def build_corpus(
    folder: str | PathLike[str],
    recipe: Recipe | LeafRecipe | None = None,
    observe: Callable[[int], None] | None = None,
) -> dict[str, Any]:
    """Write a corpus, and return its summary. `observe` is told how many are made so far."""
    recipe, summary_path = recipe or Recipe(), Path(folder) / SUMMARY_FILE
    for path in (summary_path, *(split_file(folder, name) for name in SPLITS)):
        if path.exists():
            raise InputError(f"{str(path)!r} exists; remove it or choose another folder")
    prepare(folder, SUMMARY_FILE)
    families: dict[object, list[bytes]] = defaultdict(list)
    tallies: dict[str, Counter[Any]] = defaultdict(Counter)
    if isinstance(recipe, LeafRecipe):
        records, common = draw_records(recipe, tallies), COMMON
    else:
        records, common = _expressions(recipe, tallies), recipe.size
    for made, (kin, line) in enumerate(islice(records, recipe.size), 1):
        families[kin].append(line)
        if observe and (made % CHUNK == 0 or made == recipe.size):
            observe(made)
    splits = _split(list(families.values()), common, Random(recipe.seed))
    for name, lines in splits.items():
        write_atomically(split_file(folder, name), b"".join(lines))
    summary = {
        "recipe": asdict(recipe),
        "splits": {name: len(lines) for name, lines in splits.items()},
        "families": len(families),
        **{name: dict(sorted(counts.items())) for name, counts in tallies.items()},
    }
    write_atomically(summary_path, as_json(summary))
    return summary


def _expressions(
    recipe: Recipe, tallies: dict[str, Counter[Any]]
) -> Iterator[tuple[object, bytes]]:
    """Each line of a corpus in the published notations, after its family."""
    fresh, made = _distinct(recipe, tallies["rejected"]), 0
    while made < recipe.size:
        chunk = list(islice(fresh, min(CHUNK, recipe.size - made)))
        for drawn, is_valid in zip(chunk, valid_among([d.infix for d in chunk]), strict=True):
            tallies["rejected"]["by_sympy"] += not is_valid
            if is_valid:
                _tally(drawn, tallies)
                made += 1
                yield family(drawn.words), _line(drawn)


def _distinct(recipe: Recipe, rejected: Counter[str]) -> Iterator[_Drawn]:
    drawer, seen, misses = Drawer(recipe), set[str](), 0
    while misses < PATIENCE:
        words = drawer.expression(variables := drawer.variables())
        misses += 1
        if len(words) > recipe.max_length:
            rejected["too_long"] += 1
        elif (key := identity(words)) is None or key in seen:
            rejected["duplicate" if key else "degenerate"] += 1
        else:
            seen.add(key)
            misses = 0
            yield _Drawn(words, to_infix(from_prefix(words)), drawer.prompt(variables, words))
    raise InputError(
        f"these limits gave only {len(seen):,} distinct expressions; ask for fewer, or widen them"
    )


def _line(drawn: _Drawn) -> bytes:
    prompt, infix, prefix = drawn.prompt.text, drawn.infix, " ".join(drawn.words)
    record = Record(prompt, infix, prefix, f"{prompt} {infix}", f"{prompt} {prefix}")
    return msgspec.json.encode(record) + b"\n"


def _tally(drawn: _Drawn, tallies: dict[str, Counter[Any]]) -> None:
    words, prompt = drawn.words, drawn.prompt
    operators = [word for word in words if word in ARITIES]
    variables = {int(word[2:]) for word in words if word[:2] == "x_"}
    tallies["operator_uses"].update(operators)
    tallies["variable_uses"].update(variables)
    tallies["length"][len(words)] += 1
    tallies["constants"][words.count(CONSTANT_NAME)] += 1
    tallies["variables"][len(variables)] += 1
    tallies["extra_variables"][len(prompt.variables) - len(variables)] += 1
    tallies["extra_operators"][len(prompt.operators) - len(set(map(offered_as, operators)))] += 1


def _split(families: list[list[bytes]], common: int, chance: Random) -> dict[str, list[bytes]]:
    """Whole families, from the largest, each to a split that is drawn by the room left in it."""
    total, splits = sum(map(len, families)), {name: list[bytes]() for name in SPLITS}
    for members in sorted(families, key=len, reverse=True):
        room = [max(share * total - len(splits[name]), 0) for name, share in SPLITS.items()]
        fitting = [left * (left > len(members) - 0.5) for left in room]
        drawn = chance.choices(list(SPLITS), fitting if any(fitting) else room)[0]
        splits["train" if len(members) > common else drawn] += members
    if not all(splits.values()):
        raise InputError("the expressions are too alike to fill three splits; widen the limits")
    for lines in splits.values():
        chance.shuffle(lines)
    return splits
