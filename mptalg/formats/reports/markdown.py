"""Rows as Markdown tables, as GitHub and Pandoc read them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from mptalg.core.exhibits import Exhibit, Interval
from mptalg.core.results import Row
from mptalg.errors import display_width, printable
from mptalg.formats.markup import markdown_text
from mptalg.formats.reports import print_style
from mptalg.formats.reports.print_style import printed, sentence, title

_SHORTEST_RULE = 3
"""Some readers take fewer characters for no rule."""


def write_markdown(rows: Iterable[Row], names: Sequence[str]) -> Iterator[str]:
    blocks = (x for k, one in enumerate(printed(rows), 1) for x in _blocks(one, f"t{k}"))
    yield "\n\n".join(blocks) + "\n"


def _blocks(exhibit: Exhibit, label: str) -> Iterator[str]:
    """`label` keeps the footnotes of several tables apart."""
    if exhibit.caption:
        yield f"**{markdown_text(printable(exhibit.caption).strip())}**"
    columns: list[list[str]] = []
    for name, cells in exhibit.columns.items():
        own = print_style.texts(exhibit, name)
        figures = (isinstance(x, float | Interval) for x in cells)
        texts = [markdown_text(title(exhibit, name))]
        texts += (text if figure else markdown_text(text) for text, figure in zip(own, figures))
        for k, letters in enumerate(() if columns else exhibit.marks, 1):
            texts[k] += "".join(f"[^{label}{x}]" for x in letters.split(",") if x)
        columns.append(_aligned(texts, exhibit.is_text(name)))
    yield "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns))
    if exhibit.remarks:
        yield f"*Note.* {' '.join(markdown_text(sentence(x)) for x in exhibit.remarks)}"
    for letter, text in exhibit.footnotes.items():
        yield f"[^{label}{letter}]: {markdown_text(sentence(text))}"


def _aligned(texts: Sequence[str], left: bool) -> list[str]:
    """The header, the rule below it, and the cells."""
    width = max(_SHORTEST_RULE, *map(display_width, texts))
    pads = (" " * (width - display_width(text)) for text in texts)
    header, *cells = (text + pad if left else pad + text for text, pad in zip(texts, pads))
    return [header, ":".ljust(width, "-") if left else ":".rjust(width, "-"), *cells]
