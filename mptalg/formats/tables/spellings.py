"""Persons and conditions that a table spells in several ways."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping

import attrs
import numpy as np
from numpy.typing import NDArray

from mptalg.errors import listing
from mptalg.formats.tables.body import Body
from mptalg.formats.tables.cells import MISSING

_WHOLE = re.compile(r"\+?0*(\d+?)([.,]0{0,2})?", re.ASCII)
"""With three zeros, the mark may separate thousands."""
_EXAMPLES = 3
"""Enough to find the cells."""
_LONGEST_CODE = 2
"""In a name this short, case often tells the cells of a design apart, as in `Ab` and `aB`."""


def _plain(text: str) -> str:
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else " ".join(unicodedata.normalize("NFC", text).split())


def person_key(text: str) -> str:
    """Equal for `S1` and `s1`, and for 1, 01 and 1.0."""
    return _plain(text).casefold()


def level_key(text: str) -> str:
    """Equal for `Drug`, `drug` and `DRUG`, and for 1 and 1.0. `01` may be a pattern, and stays."""
    if re.match(r"0\d", text):
        return text
    plain = _plain(text)
    usual = plain in (plain.lower(), plain.upper(), plain.capitalize(), plain.title())
    return plain.casefold() if usual and len(plain) > _LONGEST_CODE else plain


def unified(body: Body, keys: Mapping[int, Callable[[str], str]]) -> tuple[Body, list[str]]:
    """With one spelling, the commonest, for the cells of a column that have one key; and notes."""
    notes = []
    for column, key in keys.items():
        codes, texts = body.codes(column), body.grid.texts
        uses = np.bincount(codes)
        kept: dict[str, int] = {}
        meant = np.arange(len(uses), dtype=np.int32)
        for code in sorted(np.flatnonzero(uses).tolist(), key=lambda code: -uses[code]):
            if texts[code] not in MISSING:
                meant[code] = kept.setdefault(key(texts[code]), code)
        if changed := np.flatnonzero(meant != np.arange(len(meant))).tolist():
            pairs = listing(
                (f"{texts[code]} -> {texts[meant[code]]}" for code in changed), _EXAMPLES
            )
            notes.append(
                f"spellings in the column `{body.title(column)}` are taken for one: {pairs}"
            )
            body = _recoded(body, column, meant[codes])
    return body, notes


def _recoded(body: Body, column: int, codes: NDArray[np.int32]) -> Body:
    grid, old = body.grid, body.codes(column)
    matrix = grid.codes.copy()
    matrix[body.start :, column] = codes
    originals = grid.originals
    if originals is not None:
        values = dict(zip(old.tolist(), originals[column]))
        changed = list(map(values.__getitem__, codes.tolist()))
        originals = [*originals[:column], changed, *originals[column + 1 :]]
    return attrs.evolve(body, grid=attrs.evolve(grid, codes=matrix, originals=originals))
