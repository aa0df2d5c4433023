"""Commands about data: fit, compare and test."""

import math
from collections.abc import Iterable
from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.reports import Row, cell_text
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.errors import printable

# With more data sets, a table of estimates for each would no longer fit a screen.
_MOST_IN_DETAIL = 3


@command
def fit(
    file: o.File,
    data: o.DataFile,
    *,
    choice: o.Choice,
    intervals: Annotated[bool, Option(help="Compute 95% intervals where they are shown.")] = True,
    resampling: o.Resampling,
    table: o.Table,
    report: o.Report,
) -> None:
    """Fit each model to each row of counts by maximum likelihood."""
    models = choice.models(file).values()
    if resampling.bootstrap is None and not resampling.nonparametric:
        fits = [api.fit(model, data, **table.keywords) for model in models]
        shown = len(fits[0]) <= _MOST_IN_DETAIL or not report.readable
        groups = [one.rows(intervals=intervals and shown) for one in fits]
    else:
        with api.cluster(resampling.scheduler) as executor:
            results = [
                api.bootstrap(
                    model,
                    data,
                    resampling.bootstrap,
                    kind=resampling.kind,
                    seed=resampling.seed,
                    executor=executor,
                    **table.keywords,
                )
                for model in models
            ]
        fits, groups = [one.fits for one in results], [one.rows() for one in results]
    report.emit(*groups, show=_show_fits if len(fits[0]) <= _MOST_IN_DETAIL else _show_overview)


def _show_overview(rows: Iterable[Row]) -> None:
    output.table(rows, ("model", "dataset", "columns", "g2", "df", "p", "estimates", "notes"))
    output.note("standard errors and intervals come with --json, -o FILE or --pool")


def _show_fits(rows: Iterable[Row]) -> None:
    for k, row in enumerate(rows):
        if k:
            output.say("")
        _show_fit(row)


def _data_set(row: Row) -> str:
    columns = ", ".join(f"{key} {value}" for key, value in row.get("columns", {}).items() if value)
    return f"data set {row['dataset']} ({columns})" if columns else f"data set {row['dataset']}"


def _show_fit(row: Row) -> None:
    figures = (
        f"G² = {cell_text(row['g2'])}, df = {row['df']}, "
        f"p = {cell_text(row['p'])}, X² = {cell_text(row['x2'])}"
    )
    output.say(
        printable(
            f"{row['model']}, {_data_set(row)}: {figures}, "
            f"ln L = {cell_text(row['log_likelihood'])}"
        )
    )
    output.table(
        {
            "parameter": name,
            "estimate": value,
            "se": row["standard_errors"][name],
            **dict(zip(("2.5%", "97.5%"), row.get("intervals", {}).get(name, ()))),
        }
        for name, value in row["estimates"].items()
    )
    for note in row["notes"]:
        output.say(printable(note))


@command
def compare(
    files: o.Files,
    data: o.Data,
    *,
    choice: o.Choice,
    criterion: Annotated[
        str, Option(help="auto (FIA from N′ on, NML below), aic, bic, fia or nml.")
    ] = "auto",
    tol: o.Tol = None,
    seed: o.Seed = 0,
    table: o.Table,
    report: o.Report,
) -> None:
    """Choose between models, for each row of counts and for their sum."""
    models = choice.models(files)
    result = api.compare(models, data, criterion=criterion, tol=tol, seed=seed, **table.keywords)

    def show(rows: Iterable[Row]) -> None:
        if result.pooled:
            _show_persons(result)
        _show_choice(list(rows)[-len(models) :], float(result.fits[0].counts[-1].sum()), criterion)

    report.emit(result.rows(), show=show)
    if not all(result.best):
        raise Exit(1)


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


def _show_choice(rows: list[Row], size: float, asked: str) -> None:
    chooser, bound = rows[0]["criterion"], rows[0]["minimum_n"]
    output.say(printable(f"For {_data_set(rows[0])}:"))
    output.table(
        {
            **{
                key: None if key in ("fia", "nml") and math.isnan(row[key]) else row[key]
                for key in ("model", "g2", "df", "aic", "bic", "fia", "nml")
            },
            f"delta_{chooser}": row["delta"][chooser],
            f"weight_{chooser}": round(row["weight"][chooser], 4),
        }
        for row in rows
    )
    best = [row["model"] for row in rows if row["best"]]
    reason = (
        "as asked"
        if asked != "auto"
        else "as not all have a C_FIA"
        if math.isnan(bound)
        else f"as N = {size:.10g} is {'at least' if size >= bound else 'below'} N′ = {bound:.10g}"
    )
    verdict = (
        f"Best: {best[0]}"
        if len(best) == 1
        else f"A tie between {', '.join(best)}"
        if best
        else "No choice"
    )
    output.say(printable(f"{verdict}, by {chooser.upper()} ({reason})."))


@command
def test(
    files: o.Files,
    data: o.Data,
    *,
    null: o.Null = None,
    choice: o.Choice,
    resampling: o.Resampling,
    table: o.Table,
    report: o.Report,
) -> None:
    """Test a model against one that contains it, by ΔG²."""
    with api.cluster(resampling.scheduler) as executor:
        rows = api.test(
            choice.models(files),
            data,
            null=null or (),
            samples=resampling.bootstrap,
            kind=resampling.kind,
            seed=resampling.seed,
            executor=executor,
            **table.keywords,
        )
    report.emit(rows)
