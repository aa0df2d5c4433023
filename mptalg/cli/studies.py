"""Commands about data: fit, compare and test."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.core.results import Row, cell_text
from mptalg.errors import printable
from mptalg.inference import comparison, fitting, resampling

_MOST_IN_DETAIL = 3


def _kind(nonparametric: bool) -> str:
    return resampling.KINDS[nonparametric]


def _data_set(row: Row) -> str:
    columns = ", ".join(f"{key} {value}" for key, value in row.get("columns", {}).items() if value)
    return f"data set {row['dataset']}" + f" ({columns})" * bool(columns)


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


def fit(
    file: o.File,
    data: o.DataFile,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    pool: o.Pool = False,
    by: o.By = None,
    sheet: o.Sheet = None,
    intervals: Annotated[bool, Option(help="Compute 95% intervals where they are shown.")] = True,
    bootstrap: o.Bootstrap = None,
    nonparametric: o.Nonparametric = False,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """Fit each model to each row of counts by maximum likelihood."""
    models = o.models_of([file], model, where, restrictions)
    tables = [o.data_of(data, one, by, pool, sheet) for one in models]
    report, in_detail = output.Report(as_json, out), len(tables[0]) <= _MOST_IN_DETAIL
    groups: list[Iterator[Row]] = []
    with o.executor_at(scheduler) as executor:
        for one, table in zip(models, tables):
            fits = fitting.fit(one, table)
            if bootstrap is not None or nonparametric:
                samples = resampling.SAMPLES if bootstrap is None else bootstrap
                groups.append(
                    resampling.bootstrap(
                        fits, samples, _kind(nonparametric), seed=seed, executor=executor
                    ).rows()
                )
            else:
                groups.append(fits.rows(intervals=intervals and (in_detail or not report.readable)))

    def show(rows: Iterable[Row]) -> None:
        if not in_detail:
            output.table(
                rows, ("model", "dataset", "columns", "g2", "df", "p", "estimates", "notes")
            )
            output.note("standard errors and intervals come with --json, -o FILE or --pool")
        for k, row in enumerate(rows if in_detail else ()):
            output.say("", end="\n" * bool(k))
            _show_fit(row)

    report.emit(*groups, show=show)


def compare(
    files: o.Files,
    data: Annotated[
        Path, Option("--data", help="Counts: .csv, .tsv, .txt, .xlsx or .mdt.", show_default=False)
    ],
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    criterion: Annotated[
        str, Option(help="auto (FIA from N′ on, NML below), aic, bic, fia or nml.")
    ] = "auto",
    pool: o.Pool = False,
    by: o.By = None,
    sheet: o.Sheet = None,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """Choose between models, for each row of counts and for their sum."""
    models = o.models_of(files, model, where, restrictions)
    table, report = o.data_of(data, models[0], by, pool, sheet), output.Report(as_json, out)
    result = comparison.compare(models, table, criterion, tol, seed)
    for note in result.notes:
        output.note(note)

    def show(rows: Iterable[Row]) -> None:
        if result.pooled:
            output.table(
                {
                    **about,
                    "N": f"{size:.10g}",
                    "N′": None if math.isnan(bound) else f"{bound:.10g}",
                    "by": by.upper(),
                    "best": " = ".join(best) or None,
                }
                for about, size, bound, by, best in zip(
                    table.descriptions(),
                    table.counts.sum(axis=1),
                    result.minimum_n,
                    result.criterion,
                    result.best,
                )
            )
            output.say("\nData sets won:")
            output.table(result.wins())
            output.say("")
        _show_choice(list(rows)[-len(models) :], float(result.fits[0].counts[-1].sum()), criterion)

    report.emit(result.rows(), show=show)
    if not all(result.best):
        raise Exit(1)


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


def test(
    files: o.Files,
    data: Annotated[
        Path, Option("--data", help="Counts: .csv, .tsv, .txt, .xlsx or .mdt.", show_default=False)
    ],
    model: o.Names = None,
    null: o.Null = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    pool: o.Pool = False,
    by: o.By = None,
    sheet: o.Sheet = None,
    bootstrap: o.Bootstrap = None,
    nonparametric: o.Nonparametric = False,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """Test a model against one that contains it, by ΔG²."""
    restricted, general = o.hypotheses_of(files, model, where, restrictions, null)
    table = o.data_of(data, general, by, pool, sheet).reordered(general, restricted)
    report = output.Report(as_json, out)
    with o.executor_at(scheduler) as executor:
        report.emit(
            resampling.likelihood_ratio(
                restricted, general, table, bootstrap, _kind(nonparametric), seed, executor
            )
        )
