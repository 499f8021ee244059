"""`eqseek models`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from eqseek.cli import options

if TYPE_CHECKING:
    from eqseek.catalogue.entries import Entry

_NAME = typer.Argument(metavar="[NAME]", help="A model to show, or a field to list.")


def models(
    name: Annotated[str | None, _NAME] = None, as_json: Annotated[bool, options.JSON] = False
) -> None:
    """List the standard models, or show one. `fit --template NAME` fits it."""
    from eqseek.catalogue.entries import all_entries, find_entry
    from eqseek.documents import as_ascii

    listed = [entry for entry in all_entries() if name is None or name.lower() == entry.field]
    if name is not None and not listed:
        entry = find_entry(name)
        print(as_ascii(_describe(entry)) if as_json else "\n".join(_details(entry)))
    elif as_json:
        print(as_ascii({entry.key: _describe(entry) for entry in listed}))
    else:
        print("\n".join(_listing(listed)).lstrip())


def _listing(entries: list[Entry]) -> Iterator[str]:
    width = max(len(entry.key) for entry in entries)
    for field in sorted({entry.field for entry in entries}):
        yield f"\n{field}"
        yield from (f"  {e.key:<{width}}  {e.text}" for e in entries if e.field == field)


def _details(entry: Entry) -> Iterator[str]:
    yield f"{entry.name} ({entry.field}; {entry.use})"
    if entry.aliases:
        yield f"Also: {'; '.join(entry.aliases)}"
    yield f"\n  y = {entry.text}\n"
    width = max(map(len, entry.described))
    yield from (f"  {name:<{width}}  {meaning}" for name, (_, meaning) in entry.described.items())
    if entry.derived:
        yield "\nDerived:"
        yield from (f"  {name} = {text}" for name, text in entry.derived)
    if entry.shifts:
        yield "\nAn input far from zero, such as a year, is counted from a round origin x0."
    yield f"\nFit it with: eqseek fit TABLE --template {entry.key}"


def _describe(entry: Entry) -> dict[str, Any]:
    return {
        "key": entry.key,
        "name": entry.name,
        "aliases": entry.aliases,
        "field": entry.field,
        "use": entry.use,
        "formula": entry.text,
        "constants": {n: {"role": r, "meaning": m} for n, (r, m) in entry.described.items()},
        "derived": dict(entry.derived),
    }
