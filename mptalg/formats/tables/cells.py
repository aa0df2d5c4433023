"""What the text of a cell means: a count, a number or a word."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from typing import Any

from mptalg.core import limits
from mptalg.core.counts import MISSING as MISSING

UNCOMPUTED = "=(formula)"
"""Stands for a formula whose value the workbook does not store."""

_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d{1,3})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,\s'’])\d{3}(\1\d{3})*(?!\1)([.,]\d+)?")
# No leading zero, which marks a code; and no more digits than a spreadsheet keeps.
_WHOLE = re.compile(r"0|-?[1-9]\d{0,14}")
_DECIMAL = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]?\d{1,2})?")


def is_number(cell: str) -> bool:
    return cell.isdecimal() or bool(_NUMBER.fullmatch(cell) or _GROUPED.fullmatch(cell))


def _ungrouped(cell: str) -> str:
    grouped = _GROUPED.fullmatch(cell)
    return cell.replace(grouped[1], "") if grouped and not _NUMBER.fullmatch(cell) else cell


def number(cell: str) -> float | None:
    """The number, with a single comma or point taken for a decimal mark."""
    if cell.isdecimal():
        return float(cell)
    text = _ungrouped(cell)
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def doubtful_mark(cell: str) -> str | None:
    """The mark in a cell such as 1,234, which may stand before decimals or thousands."""
    grouped = _GROUPED.fullmatch(cell)
    return grouped[1] if grouped and _NUMBER.fullmatch(cell) else None


def shows_decimal_mark(cell: str, mark: str) -> bool:
    return is_number(cell) and not doubtful_mark(cell) and mark in _ungrouped(cell)


def count(cell: str) -> float | None:
    value = number(cell)
    return value if value is not None and 0 <= value <= limits.SAMPLE_SIZE.most else None


def why_no_count(cell: str) -> tuple[str, str]:
    """The cause and its remedy."""
    if cell == UNCOMPUTED:
        return (
            "the workbook stores no value for this formula",
            "open it in a spreadsheet program and save it, which computes the formulas",
        )
    remedy = "counts are numbers from 0 up; write 0 for a category that was never observed"
    if (value := number(cell)) is not None:
        return f"`{cell}` is {'negative' if value < 0 else 'too large'}", remedy
    return f"`{cell}` is not a count" if cell else "the cell is empty", remedy


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        if math.isnan(value):
            return ""
        text = str(int(value)) if value.is_integer() else repr(float(value))
        # A real number must not look like text with a thousands separator.
        return f"{text}0" if _GROUPED.fullmatch(text) else text
    return "" if value is None else str(value)


def typed(cells: Sequence[str], decimal_point: bool) -> list[Any]:
    """A column as whole or real numbers, if that loses nothing; otherwise as text."""
    present = set(cells) - MISSING
    values: dict[str, float] = {}
    if all(map(_WHOLE.fullmatch, present)):
        values = {cell: int(cell) for cell in present}
    elif all(map(_DECIMAL.fullmatch, present)):
        marks = set(filter(None, map(doubtful_mark, present))) - ({"."} if decimal_point else set())
        if all(any(shows_decimal_mark(cell, mark) for cell in present) for mark in marks):
            values = {cell: float(cell.replace(",", ".")) for cell in present}
    if present and len(set(values.values())) == len(present):
        return [values.get(cell) for cell in cells]
    return list(cells)
