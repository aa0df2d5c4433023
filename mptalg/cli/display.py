"""Fits, comparisons and tests on the terminal."""

import math
from collections.abc import Iterable

from mptalg import api
from mptalg.api.reports import Row, cell_text, studies
from mptalg.cli import output

MOST_IN_DETAIL = studies.MOST_IN_DETAIL
_STYLE = studies.Style(cell_text, lambda p: f"= {cell_text(p)}")


def results(rows: Iterable[Row]) -> None:
    """Rows of any kind."""
    for k, shown in enumerate(
        x for page in output.pages(rows) for x in studies.exhibits(page, _STYLE)
    ):
        if k:
            output.say("")
        output.show(shown)


def overview(rows: Iterable[Row]) -> None:
    """The fits of many data sets."""
    for page in output.pages(rows):
        output.show(studies.overview(page, _STYLE))
    output.note("standard errors and intervals come with --long, --json, -o FILE or --pool")


fits = tests = results


def comparison(result: api.Comparison, rows: Iterable[Row]) -> None:
    if result.pooled:
        _show_persons(result)
    output.show(studies.choice(list(rows)[-len(result.fits) :]))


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
