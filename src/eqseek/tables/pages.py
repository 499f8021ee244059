"""Cuts a text into pages of whole rows, so that a long one is never held as lines."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from eqseek.tables.cells import SPREADSHEET_ERRORS
from eqseek.tables.lines import Line

# Characters. One odd line slows the reading of its whole page, and each page has an overhead.
PAGE_SIZE = 1 << 20
_TALLEST_CELL = 100  # lines that a page may grow by, so as not to end inside quotation marks

_ERRORS = "|".join(map(re.escape, SPREADSHEET_ERRORS))
# A comment; a Markdown fence; or a rule, such as `-----` or `|:--|--:|`.
_ASIDE = re.compile(
    rf"\n[^\S\n]*+(?:(?!{_ERRORS})((?:[#%!@]|//).*)|```.*|(?=.*(?:---|===|:-|-:))[-=+|:,; \t]++$)",
    re.IGNORECASE | re.MULTILINE,
)
# After a row of nothing but numbers, as NumPy and gnuplot allow.
_REMARK = re.compile(r"^([-+.,;\deE \t]*[\d.]) +# .*", re.MULTILINE)
# A quoted cell of several lines, none of which is an aside.
_TALL_CELL = r'"(?<=[\s,;|]")(?:[^"\n]|"")*+\n(?:[^"]|"")*+"(?![^\s,;|])'
_ASIDE_OR_CELL = re.compile(f"{_ASIDE.pattern}|{_TALL_CELL}", _ASIDE.flags)
_ASIDE_SIGNS = (*"#%!@`=|", "//", "---")  # far quicker to look for than the pattern


class Page(NamedTuple):
    first_line: int
    text: str  # with comments, fences and rules blanked
    asides: frozenset[int] = frozenset()  # the lines that were blanked

    def lines(self, with_blank: bool = False) -> Iterator[Line]:
        numbered = enumerate(self.text.removesuffix("\n").split("\n"), self.first_line)
        return ((number, text + "\n") for number, text in numbered if with_blank or text.strip())

    def lines_backwards(self) -> Iterator[Line]:
        end = len(self.text.removesuffix("\n"))
        for number in range(self.first_line + self.text.count("\n", 0, end), 0, -1):
            start = self.text.rfind("\n", 0, end) + 1
            if self.text[start:end].strip():
                yield number, self.text[start:end] + "\n"
            if (end := start - 1) < 0:
                return

    def has_blank(self) -> bool:
        return "\n\n" in f"\n{self.text}"

    def starting_at(self, line: int) -> Page:
        skipped = max(line - self.first_line, 0)
        text = "".join(self.text.split("\n", skipped)[skipped:])
        return Page(self.first_line + skipped, text, self.asides)

    def ending_before(self, line: int) -> Page:
        return self._replace(text=self.text.removesuffix(self.starting_at(line).text))

    def restoring(self, comments: Mapping[int, str]) -> Page:
        """With these lines, by their numbers, put back."""
        numbered = enumerate(self.text.split("\n"), self.first_line)
        return self._replace(text="\n".join(comments.get(k, text) for k, text in numbered))


def all_lines(pages: Sequence[Page]) -> Iterator[Line]:
    return (line for page in pages for line in page.lines())


def paginate(text: str) -> tuple[list[Page], list[Line]]:
    """The pages, and the comment lines."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    pages: list[Page] = []
    comments: list[Line] = []
    start, line = 0, 1
    while start < len(text):
        end = _page_end(text, start)
        pages.append(_without_asides(Page(line, text[start:end]), comments))
        start, line = end, line + text.count("\n", start, end)
    return pages, comments


def _page_end(text: str, start: int) -> int:
    first = end = text.find("\n", start + PAGE_SIZE) + 1 or len(text)
    quotes = text.count('"', start, end) if text.find('"', start, end) >= 0 else 0
    for _ in range(_TALLEST_CELL):
        if quotes % 2 == 0:
            return end
        start, end = end, text.find("\n", end) + 1 or len(text)
        quotes += text.count('"', start, end)
    return first


def _without_asides(page: Page, comments: list[Line]) -> Page:
    if not any(sign in page.text for sign in _ASIDE_SIGNS):
        return page
    if " # " in page.text:
        page = page._replace(text=_REMARK.sub(r"\1", page.text))
    text, seen, line = "\n" + page.text, 0, page.first_line
    asides = set()

    def blank(match: re.Match[str]) -> str:
        nonlocal seen, line
        if match[0].startswith('"'):
            return match[0]
        seen, line = match.start(), line + text.count("\n", seen, match.start())
        asides.add(line)
        if match[1]:
            comments.append((line, match[1]))
        return "\n"

    blanked = (_ASIDE_OR_CELL if '"' in text else _ASIDE).sub(blank, text)[1:]
    return Page(page.first_line, blanked, frozenset(asides))
