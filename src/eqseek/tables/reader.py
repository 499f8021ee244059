"""Reads a table from any kind of file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from eqseek.errors import InputError
from eqseek.tables.arrays import is_npz, read_numpy
from eqseek.tables.delimited import read_blocks
from eqseek.tables.formats import NUMPY, PARQUET, WORKBOOKS, ZIP
from eqseek.tables.json_tables import read_json
from eqseek.tables.layout import find_layout, tagged_rows
from eqseek.tables.lines import Line
from eqseek.tables.marks import find_doubts
from eqseek.tables.pages import Page, paginate
from eqseek.tables.shape import NoRowsError
from eqseek.tables.source import Source
from eqseek.tables.table import Table


@contextmanager
def open_table(source: Source, keep_empty: bool = False) -> Iterator[Table]:
    """As `read_table`. An error in using the table says what is known of its sheet."""
    table = read_table(source, keep_empty)
    with _blaming(table.origin):
        yield table


@contextmanager
def _blaming(origin: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{error} ({origin})" if origin else str(error)) from None


def read_table(source: Source, keep_empty: bool = False) -> Table:
    """With `keep_empty`, a row whose cells are all empty is still a row."""
    data = source.read()
    is_numpy = data.startswith(NUMPY) or (data.startswith(ZIP) and is_npz(data))
    if data.startswith(WORKBOOKS) and not is_numpy:
        return _from_workbook(data, source, keep_empty)
    if source.sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so has no sheets; leave out --sheet")
    if is_numpy:
        return read_numpy(data, source)
    if data.startswith(PARQUET):
        from eqseek.tables.parquet import read_parquet

        return read_parquet(data, source)
    text = _decoded(data)
    del data  # each copy of a long file is let go before the next is made
    if not text or text.isspace():
        raise InputError(f"{source.name} is empty; give a table with one column for each variable")
    if "\0" in text[:100].partition("\n")[0]:
        raise InputError(f"{source.name} is not a table; save it as CSV in UTF-8, Excel or Parquet")
    if (table := read_json(text, source)) is not None:
        return table
    pages, comments = paginate(text)
    del text
    return _from_pages(pages, comments, keep_empty)


def _from_pages(
    pages: list[Page], comments: list[Line], keep_empty: bool, is_sheet: bool = False
) -> Table:
    delimiter = "," if is_sheet else None
    # In a sheet, `% yield` is a name.
    rows = {number: text for number, text in comments if is_sheet and not text.startswith("#")}
    if rows := rows | dict(tagged_rows(pages, comments, delimiter)):
        pages = [page.restoring(rows) for page in pages]
        comments = [comment for comment in comments if comment[0] not in rows]
    layout = find_layout(pages, comments, delimiter)
    if end := layout.footer_line:
        pages = [page for page in pages if page.first_line < end]
        pages[-1] = pages[-1].ending_before(end)
    # Blank lines at the end are no rows, even of a single column.
    pages[-1] = pages[-1]._replace(text=pages[-1].text.rstrip("\n") + "\n")
    # A sheet's numbers were given their points here, so these say nothing of a text like `1,234`.
    if is_sheet and layout.mark == ".":
        layout = replace(layout, mark=None)
    blocks, notes = list(read_blocks(pages, layout, keep_empty)), layout.notes
    has_blank = (page.starting_at(layout.first_line).has_blank() for page in pages)
    if keep_empty and len(layout.header) > 1 and any(has_blank):
        notes += ("skipped the blank lines among the rows",)
    doubts: frozenset[int] = frozenset()
    if not layout.is_mark_proven and layout.delimiter != ",":
        mark = layout.mark or "."
        count = sum(page.starting_at(layout.first_line).text.count(mark) for page in pages)
        doubts = find_doubts(blocks, count, is_customary=(layout.delimiter == ";") == (mark == ","))
    return Table(layout.header, blocks, layout.mark, notes, doubts, is_sheet)


def _decoded(data: bytes) -> str | None:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        from bs4 import UnicodeDammit  # slow to import, and most files are UTF-8

        return UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup


def _from_workbook(data: bytes, source: Source, keep_empty: bool) -> Table:
    """The first sheet that has rows of numbers."""
    from eqseek.tables.workbook import read_sheets

    for sheet in read_sheets(data, source):
        facts = tuple(filter(None, [sheet.choice, sheet.uncalculated]))
        table, origin = None, "; ".join(facts)
        with suppress(NoRowsError), _blaming(origin):
            table = _from_pages(*paginate(sheet.text), keep_empty, is_sheet=True)
        # An empty column with no name would be passed over, and another taken as the target.
        if sheet.uncalculated and (table is None or _has_nameless_gap(table)):
            raise InputError(f"in {source.name}, {sheet.uncalculated}")
        if table is not None:
            notes, has_uncalculated = (*facts, *table.notes), bool(sheet.uncalculated)
            return replace(table, notes=notes, origin=origin, has_uncalculated=has_uncalculated)
    where = "any sheet" if source.sheet is None else f"sheet {source.sheet!r}"
    raise InputError(
        f"{source.name} has no rows of numbers in {where}; choose a sheet with --sheet, or give "
        "one row for each measurement"
    )


def _has_nameless_gap(table: Table) -> bool:
    return not any(table.header) or any(
        not name and table.is_blank(place) for place, name in enumerate(table.header)
    )
