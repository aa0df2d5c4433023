"""multiTree's data files."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from mptalg.errors import MptError, Source
from mptalg.formats.models.orders import has_labels
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import is_number
from mptalg.formats.tables.grids import Grid
from mptalg.formats.tables.layouts import Long
from mptalg.formats.tables.matching import Matcher

TITLE = "title"
BLOCK = "column 4"
"""The column that keeps blocks with equal titles apart. It is of no use in reports."""
_TITLE_LINES = 2
"""After more lines than this, one that is no count is a mistake and not a title."""


def mdt_layout(source: Source, matcher: Matcher) -> Long:
    """Blocks of a title and `label count` lines, with a row of = between them."""
    grid = Grid.of(source.name, _rows(source, matcher), source=source, decimal_point=False)
    return Long(Body(grid, 0, ["", "", TITLE, ""]), category=0, tree=(), count=1, keys=(2, 3))


def _rows(source: Source, matcher: Matcher) -> Iterator[tuple[int, list[str]]]:
    numbered = ((k, text.strip(" \t;,")) for k, text in enumerate(source.text.split("\n"), 1))
    lines = ((k, text) for k, text in numbered if text.strip() and not text.startswith("#"))
    blocks = (
        list(block)
        for is_rule, block in itertools.groupby(lines, lambda line: line[1].startswith("=="))
        if not is_rule
    )
    # MPTinR's make.mdt numbers the categories of a model that has no labels.
    model = matcher.model
    unlabelled = not has_labels(model) and not model.file_order
    by_number = {str(j): x for j, (_, x) in enumerate(model.cells, 1)} if unlabelled else {}
    for k, block in enumerate(blocks, 1):
        pairs = [_label_and_count(text) for _, text in block]
        pairs = [(by_number.get(label, label), count) for label, count in pairs]
        start = _title_lines(pairs, matcher)
        number, title = block[0] if start else (0, "")
        if start == len(block):
            raise MptError(f"{source.name}, row {number}: the data set `{title}` has no counts")
        for (number, _), pair in zip(block[start:], pairs[start:]):
            yield number, [*pair, title, str(k)]


def _title_lines(pairs: Sequence[tuple[str, str]], matcher: Matcher) -> int:
    counted = (
        k
        for k, (label, count) in enumerate(pairs[: _TITLE_LINES + 1])
        if matcher.meanings(label) and is_number(count)
    )
    start = next(counted, 1)
    # A line that looks like a count is a title only if its label comes again.
    surplus = len(pairs) == len(matcher.model.cells) + 1
    if start == 0 and surplus and any(label == pairs[0][0] for label, _ in pairs[1:]):
        return 1
    return start


def _label_and_count(text: str) -> tuple[str, str]:
    match = re.fullmatch(r"(.*?[^\s;])[\s;]+([^\s;]+)", code := text.split("#")[0].strip())
    return (match[1].strip('"'), match[2].strip('"')) if match else (code, "")
