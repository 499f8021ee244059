"""Reads a table from any kind of file."""

from __future__ import annotations

from dataclasses import replace
from itertools import chain

from bs4 import UnicodeDammit

from eqseek.errors import InputError
from eqseek.tables.delimited import read_blocks
from eqseek.tables.layout import NoRowsError, find_layout
from eqseek.tables.lines import Line
from eqseek.tables.pages import Page, paginate
from eqseek.tables.source import PARQUET, WORKBOOKS, Source
from eqseek.tables.table import Table


def read_table(source: Source) -> Table:
    data = source.read()
    if data.startswith(WORKBOOKS):
        return _from_workbook(data, source)
    if source.sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so has no sheets; leave out --sheet")
    if data.startswith(PARQUET):
        from eqseek.tables.parquet import read_parquet

        return read_parquet(data, source)
    text = data and UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup
    del data  # each copy of a long file is let go before the next is made
    if not text or text.isspace():
        raise InputError(f"{source.name} is empty; give a table with one column for each variable")
    if "\0" in text[:100].partition("\n")[0]:
        raise InputError(f"{source.name} is not a table; save it as CSV in UTF-8, Excel or Parquet")
    pages, comments = paginate(text)
    del text
    return _from_pages(pages, comments)


def _from_pages(pages: list[Page], comments: list[Line], is_sheet: bool = False) -> Table:
    lines = chain.from_iterable(page.lines() for page in pages)
    layout = find_layout(lines, comments, "," if is_sheet else None)
    # A sheet's numbers were given their points here, so these say nothing of a text like `1,234`.
    if is_sheet and layout.mark == ".":
        layout = replace(layout, mark=None)
    return Table(layout.header, list(read_blocks(pages, layout)), layout.mark, layout.notes)


def _from_workbook(data: bytes, source: Source) -> Table:
    """The first sheet that has rows of numbers."""
    from eqseek.tables.workbook import read_sheets

    for text, notes in read_sheets(data, source):
        try:
            table = _from_pages(*paginate(text), is_sheet=True)
        except NoRowsError:
            continue
        except InputError as error:
            raise InputError(" ".join([str(error), *(f"({note})" for note in notes)])) from None
        return replace(table, notes=(*notes, *table.notes))
    where = "any sheet" if source.sheet is None else f"sheet {source.sheet!r}"
    raise InputError(
        f"{source.name} has no rows of numbers in {where}; choose a sheet with --sheet, or give "
        "one row for each measurement"
    )
