"""Rows as LaTeX tables. The file compiles by itself, and can be `\\input` into a paper."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from mptalg.core.exhibits import Exhibit
from mptalg.core.results import Row
from mptalg.errors import display_width
from mptalg.formats.markup import latex_text
from mptalg.formats.reports import print_style
from mptalg.formats.reports.print_style import printed, sentence, title

_LINE = 70
"""Digits that fit the text of an article in small type, less some room for wide letters."""
_PAGE = 36
"""Lines that fit a page, beside a caption and notes."""
_ITALIC = {"p": "$p$", "df": r"\textit{df}", "w": "$w$", "G²": "$G^2$", "ΔG²": r"$\Delta G^2$"}
_OPENING = r"""% This compiles by itself, and can be \input into a paper. It needs no package.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\mptalgend{}\else
  \documentclass{article}\def\mptalgend{\end{document}}\begin{document}\fi
"""
_RULES = "".join(rf"\providecommand{{\{x}rule}}{{\hline}}" for x in ("top", "mid", "bottom"))
"""Those of booktabs, if the paper loads it."""


def write_latex(rows: Iterable[Row], names: Sequence[str]) -> Iterator[str]:
    yield _OPENING
    for exhibit in printed(rows):
        yield from (f"{line}\n" for line in _tables(exhibit))
    yield "\n\\mptalgend\n"


def _tables(exhibit: Exhibit) -> Iterator[str]:
    """As many as it takes for each to fit a page."""
    texts = {name: print_style.texts(exhibit, name) for name in exhibit.columns}
    widths = {x: max(map(display_width, [title(exhibit, x), *own])) for x, own in texts.items()}
    blocks = exhibit.blocks(widths, _LINE) if widths else []
    pages = [(block, rows) for block in blocks for rows in _pages(texts, block)]
    for k, (block, rows) in enumerate(pages):
        yield f"\n\\begin{{table}}[htbp]\\small\\centering\\tabcolsep=0.5em\n{_RULES}"
        if k:
            yield r"(continued)\par\smallskip"
        elif exhibit.caption:
            yield rf"\caption[]{{{latex_text(exhibit.caption)}}}\smallskip"
        kinds = (_column(exhibit, name, width, widths[name]) for name, width in block.items())
        yield rf"\begin{{tabular}}{{{''.join(kinds)}}}"
        yield r"\toprule"
        yield _line(_title(exhibit, name) for name in block)
        yield r"\midrule"
        for row in rows:
            first, *others = (latex_text(texts[name][row]) for name in block)
            mark = rf"\textsuperscript{{{exhibit.marks[row]}}}" if exhibit.marks[row] else ""
            yield _line([first + mark, *others])
        yield "\\bottomrule\n\\end{tabular}"
        yield from _notes(exhibit, rows, last=k + 1 == len(pages))
        # LaTeX holds only a few dozen tables that wait for a place.
        yield r"\end{table}" if k + 1 == len(pages) or k % 2 == 0 else r"\end{table}\clearpage"


def _pages(texts: Mapping[str, Sequence[str]], block: Mapping[str, int]) -> Iterator[range]:
    start = lines = 0
    for row, cells in enumerate(zip(*map(texts.__getitem__, block))):
        height = max(
            -(-display_width(x) // max(width, 1)) for x, width in zip(cells, block.values())
        )
        if (lines := lines + max(height, 1)) > _PAGE and row > start:
            yield range(start, row)
            start, lines = row, height
    yield range(start, len(next(iter(texts.values()))))


def _column(exhibit: Exhibit, name: str, width: int, needed: int) -> str:
    if width < needed:
        # A digit is half an em wide.
        return f"p{{{width / 2:g}em}}"
    return "l" if exhibit.is_text(name) else "r"


def _title(exhibit: Exhibit, name: str) -> str:
    text = title(exhibit, name)
    return _ITALIC.get(text) or latex_text(text)


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _notes(exhibit: Exhibit, rows: range, last: bool) -> Iterator[str]:
    used = {letter for row in rows for letter in exhibit.marks[row].split(",")}
    notes = [latex_text(sentence(text)) for text in exhibit.remarks if last]
    notes[:0] = [r"\textit{Note.}"] if notes else []
    notes += (
        rf"\textsuperscript{{{letter}}}{latex_text(sentence(text))}"
        for letter, text in exhibit.footnotes.items()
        if letter in used
    )
    if notes:
        yield r"\par\smallskip\begin{minipage}{\linewidth}\footnotesize\raggedright"
        yield from notes
        yield r"\end{minipage}"
