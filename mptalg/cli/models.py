"""Commands about a model alone: check, fia and nml."""

import textwrap
from collections.abc import Iterable
from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.reports import Row
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.cli.values import sizes_of
from mptalg.errors import plural, printable

_LINE = 100
# More sample sizes than this would crowd the values out of a line.
_MOST_SIZES_SHOWN = 10


@command
def check(file: o.File, choice: o.Choice, report: o.Report) -> None:
    """Validate a file, and say whether each model is identified."""
    models = choice.models(file, required=False)
    rows = list(api.check(models)) if models else []
    if report.out and report.out.suffix.lower() != ".json" and not report.as_json:
        rows = [row | {"trees": [tree["name"] for tree in row["trees"]]} for row in rows]
    report.emit(rows, show=_show_checks)


def _show_checks(rows: Iterable[Row]) -> None:
    if not (rows := list(rows)):
        output.say("no mistakes and no models; `mptalg verify` checks the claims")
    for row in rows:
        sizes = (
            plural(len(row["trees"]), "tree"),
            plural(sum(len(tree["categories"]) for tree in row["trees"]), "category", "categories"),
            plural(len(row["parameters"]), "parameter"),
        )
        output.say(printable(f"{row['model']}: {', '.join(sizes)}, rank {row['rank']}"))
        for line in [f"parameters: {', '.join(row['parameters']) or 'none'}", *row["notes"]]:
            output.say(
                textwrap.fill(printable(line), _LINE, initial_indent="  ", subsequent_indent="    ")
            )


@command
def fia(
    file: o.File,
    *,
    n: o.N = None,
    data: o.DataOption = None,
    choice: o.Choice,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    method: Annotated[str, Option(help="auto, or direct for no structural shortcut.")] = "auto",
    budget: o.Budget = None,
    table: o.Table,
    report: o.Report,
) -> None:
    """The complexity C_FIA, with its standard error."""
    models, sizes = choice.models_for(file, data, table), sizes_of(n)
    rows = api.fia(models, sizes, tol, seed, method, budget=budget, counts=data, **table.keywords)
    _report_complexities("C_FIA", rows, report)


@command
def nml(
    file: o.File,
    *,
    n: o.N = None,
    data: o.DataOption = None,
    choice: o.Choice,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    method: Annotated[
        str, Option(help="auto, exact, estimate, or direct for no structural shortcut.")
    ] = "auto",
    budget: o.Budget = None,
    scheduler: o.Scheduler = None,
    table: o.Table,
    report: o.Report,
) -> None:
    """The complexity C_NML: exact where that takes seconds, otherwise estimated."""
    models, sizes = choice.models_for(file, data, table), sizes_of(n)
    with api.cluster(scheduler) as executor:
        rows = api.nml(
            models,
            sizes,
            tol,
            seed,
            method,
            budget=budget,
            executor=executor,
            counts=data,
            **table.keywords,
        )
    _report_complexities("C_NML", rows, report)


def _report_complexities(name: str, found: api.Table, report: o.Report) -> None:
    def show(rows: Iterable[Row]) -> None:
        output.table(
            {
                "model": row["model"],
                "n": _short(row["n"]),
                name: row["value"],
                "error": row["error"],
                "method": row["method"],
            }
            for row in rows
        )
        for row in found:
            for remark in filter(None, [row["reason"], *row["notes"]]):
                output.say(printable(f"{row['model']}: {remark}"))

    report.emit(found, show=show)
    if any(row["value"] is None for row in found):
        raise Exit(1)


def _short(sizes: tuple[float, ...]) -> str:
    if len(sizes) > _MOST_SIZES_SHOWN:
        return f"{sum(sizes):.10g} in {len(sizes)} trees"
    return ",".join(map(str, sizes))
