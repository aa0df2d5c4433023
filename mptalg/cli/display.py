"""Fits, comparisons and tests on the terminal."""

import math
from collections.abc import Iterable
from fractions import Fraction

from mptalg import api
from mptalg.api.reports import Exhibit, Row, cell_text, studies
from mptalg.cli import output

MOST_IN_DETAIL = studies.MOST_IN_DETAIL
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
        output.note("standard errors and intervals come with --long, --json, -o FILE or --pool")
    else:
        results(rows)
    if len(fitted) > 1:
        output.say("")
        output.show(_summary(fitted))


def _summary(fitted: api.Fits) -> Exhibit:
    total, bound = fitted.summary(), fitted.model.constraints.bound_names
    caption = (
        f"Summed over {total.datasets:,} data sets: G² = {cell_text(total.g2)}, df = {total.df}"
    )
    if total.method:
        caption += f", p = {cell_text(total.p)} ({total.method})"
    rows = (
        row for row in total.rows() if not isinstance(bound.get(row["parameter"]), str | Fraction)
    )
    return Exhibit.of(rows, caption, total.notes)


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
