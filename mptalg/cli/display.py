"""Fits, comparisons and tests on the terminal."""

import math
from collections.abc import Iterable

from mptalg import api
from mptalg.api.reports import Exhibit, Row, cell_text, studies
from mptalg.cli import output

_STYLE = studies.Style(cell_text, lambda p: f"= {cell_text(p)}")


def results(rows: Iterable[Row]) -> None:
    """Rows of any kind."""
    _show(shown for page in output.pages(rows) for shown in studies.exhibits(page, _STYLE))


def _show(exhibits: Iterable[Exhibit]) -> None:
    for k, shown in enumerate(exhibits):
        if k:
            output.say("")
        output.show(shown)


def fits(fitted: api.Fits, rows: Iterable[Row], brief: bool) -> None:
    """`brief` gives each data set one line."""
    if brief:
        _show(studies.overview(page, _STYLE) for page in output.pages(rows))
        output.note("standard errors and intervals come with --long, --json, -o FILE.csv or --pool")
    else:
        results(rows)
    if len(fitted) > 1:
        output.say("")
        results(fitted.summary().printed_rows())


def comparison(result: api.Comparison, rows: Iterable[Row]) -> None:
    if result.pooled:
        _show_persons(result)
    _show(studies.choice(list(rows)[-len(result.fits) :], _STYLE))


def _show_persons(result: api.Comparison) -> None:
    data = result.fits[0].data
    output.table(
        {
            **about,
            "N": f"{size:.10g}",
            "N′": None if math.isnan(bound) else f"{bound:.10g}",
            "by": by.upper(),
            "best": " = ".join(best) or None,
        }
        for about, size, bound, by, best in zip(
            data.descriptions(),
            data.counts[:-1].sum(axis=1),
            result.minimum_n,
            result.criterion,
            result.best,
        )
    )
    output.say("\nData sets won:")
    output.table(result.wins())
    output.say("")
