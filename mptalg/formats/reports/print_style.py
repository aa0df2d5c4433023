"""Titles and numbers as journals print them."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import attrs

from mptalg.core.exhibits import Exhibit, Interval, Small, cell_text, is_missing
from mptalg.core.results import Row
from mptalg.errors import printable
from mptalg.formats.reports import studies

DECIMALS = 3
_SMALLEST = 10**-DECIMALS
_TITLES = {
    "g2": "G²", "x2": "X²", "delta_g2": "ΔG²", "log_likelihood": "ln L", "se": "SE", "sd": "SD",
    "effect_size": "w", "chi_square_p": "p (χ²)", "dataset": "Data set", "datasets": "Data sets",
    "r_hat": "R-hat", "ess": "ESS", "sigma": "σ", "level_mean": "Level's mean",
    **{x: x.capitalize() for x in ("with", "predictor", "level")},
    **{x: x.upper() for x in ("aic", "bic", "fia", "nml")},
    **{f"delta_{x}": f"Δ{x.upper()}" for x in ("aic", "bic", "fia", "nml")},
    **{f"weight_{x}": f"{x.upper()} weight" for x in ("aic", "bic", "fia", "nml")},
    **{
        x: x.replace("_", " ").capitalize()
        for x in ("model", "against", "parameter", "estimate", "method", "design_effect", "mean")
    },
    **{x: x.capitalize() for x in ("criterion", "best", "low", "high", "constraint", "interval")},
}  # fmt: skip
_P_VALUES = ("p", "chi_square_p")


def number(value: float) -> str:
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    text = f"{value:.1e}" if 0 < abs(value) < _SMALLEST / 2 else f"{value + 0.0:.{DECIMALS}f}"
    return re.sub("^-", "−", text)


def _p(value: float) -> str:
    return f"< {number(_SMALLEST)}" if value < _SMALLEST else f"= {number(value)}"


def cell(value: Any) -> str:
    if is_missing(value):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, Small):
        return cell_text(value).replace("-", "−")
    if isinstance(value, Interval):
        return "–" if all(map(is_missing, value)) else f"[{', '.join(map(cell, value))}]"
    return number(value) if isinstance(value, float) else printable(str(value))


def holds_p(exhibit: Exhibit, column: str) -> bool:
    return column in _P_VALUES and column not in exhibit.own and "df" in exhibit.columns


def texts(exhibit: Exhibit, column: str) -> list[str]:
    """The column's cells."""
    bounded = holds_p(exhibit, column)
    return [
        _p(x) if bounded and isinstance(x, float) and x < _SMALLEST else cell(x)
        for x in exhibit.columns[column]
    ]


def title(exhibit: Exhibit, column: str) -> str:
    # In a table that has none of these, the columns may be called after users' categories.
    ours = column not in exhibit.own and exhibit.columns.keys() & {"model", "parameter", "df"}
    return _TITLES[column] if ours and column in _TITLES else printable(column)


def sentence(note: str) -> str:
    """Without the backticks that set names apart on a terminal."""
    text = re.sub("`([^`]+)`", r"\1", printable(note))
    # A name in backticks keeps its case.
    text = text[:1].upper() + text[1:] if re.match("[a-z]{2,}[ :]", note) else text
    return text if text.endswith(".") else f"{text}."


def printed(rows: Iterable[Row]) -> Iterator[Exhibit]:
    """The tables for a paper."""
    for exhibit in studies.exhibits(rows, studies.Style(number, _p, for_print=True)):
        shown = exhibit.condensed()
        yield attrs.evolve(shown if shown.columns else exhibit, caption=exhibit.caption.rstrip(":"))
