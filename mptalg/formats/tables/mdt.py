"""multiTree's data files."""

from __future__ import annotations

import itertools
import re

from mptalg.core.counts import Data
from mptalg.errors import Source
from mptalg.formats.tables.grids import Grid, Line, is_number
from mptalg.formats.tables.matching import Matcher
from mptalg.formats.tables.tally import Tally


def read_mdt(source: Source, matcher: Matcher) -> Data:
    """Blocks of a title and `label count` lines, with a row of = between them."""
    grid = Grid(source.name, iter(()), source, decimal_point=False)
    tally, titles = Tally(grid, matcher), list[str]()
    numbered = ((k, text.strip(" \t;")) for k, text in enumerate(source.text.split("\n"), 1))
    texts = ((k, text) for k, text in numbered if text.strip())
    for is_rule, group in itertools.groupby(texts, lambda item: item[1].startswith("==")):
        block = list(group)
        lines = [Line(k, _label_and_count(text)) for k, text in block if not text.startswith("#")]
        if is_rule or not lines:
            continue
        # Titles come first. One that looks like a count is a title only if its label comes again.
        start = next(
            (
                k
                for k, line in enumerate(lines[:3])
                if matcher.meanings(line.cells[0])
                and len(line.cells) == 2
                and is_number(line.cells[1])
            ),
            1,
        )
        start += (
            not start
            and len(lines) == len(matcher.model.cells) + 1
            and any(x.cells[0] == lines[0].cells[0] for x in lines[1:])
        )
        titles.append(
            next((text for k, text in block if k == lines[0].number), "") if start else ""
        )
        tally.row(len(titles), lines[0], -1)
        for line in lines[start:]:
            tally.put(len(titles), line, tally.category(line, 0), 1)
    counts = tally.table("write 0 for a category that was never observed")
    return Data(
        matcher.model.categories,
        counts,
        range(1, len(counts) + 1),
        {"title": titles} if any(titles) else {},
    )


def _label_and_count(text: str) -> list[str]:
    match = re.fullmatch(r"(.*?[^\s;])[\s;]+([^\s;]+)", code := text.split("#")[0].strip())
    return [cell.strip('"') for cell in match.groups()] if match else [code]
