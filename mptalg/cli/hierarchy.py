"""The command about individual differences: traits."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.hierarchy import check_figure
from mptalg.api.reports import Row
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.errors import plural, printable

_DEFAULT = api.TraitPrior()
_OF_PARAMETERS = "parameter", "mean", "sd", "interval", "sigma", "ess", "r_hat", "notes"


class Rows(StrEnum):
    parameters = "parameters"
    effects = "effects"
    correlations = "correlations"
    persons = "persons"
    checks = "checks"


@command
def traits(
    file: o.File,
    source: o.DataFile,
    *,
    choice: o.Choice,
    predict: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help='Predictors, as "D ~ age + group"; repeatable.'),
    ] = None,
    common: Annotated[
        list[str] | None,
        Option(metavar="NAMES", help="Parameters that do not vary between persons."),
    ] = None,
    derive: o.Derive = None,
    prior_mean: Annotated[
        float, Option(help="The prior's standard deviation of each mean, in probits.")
    ] = _DEFAULT.mean,
    prior_spread: Annotated[
        float, Option(help="The upper end of the uniform factor of each spread.")
    ] = _DEFAULT.spread,
    prior_effect: Annotated[
        float, Option(help="The scale of the Cauchy prior of the predictors' effects.")
    ] = _DEFAULT.effect,
    draws: Annotated[int | None, Option(help="The least number of draws in each chain.")] = None,
    budget: Annotated[float | None, Option(help="Nominal CPU seconds of sampling (60).")] = None,
    seed: o.Seed = 0,
    rows: Annotated[Rows | None, Option(help="Only this table; for files, the parameters.")] = None,
    target: Annotated[
        Path | None, Option("--plot", help="Draw the group and the persons: .svg, .png or .pdf.")
    ] = None,
    table: o.Table,
    report: o.Report,
) -> None:
    """Fit the hierarchical latent-trait model, in which persons differ."""
    data = source.path
    if target:
        check_figure(target)
    result = api.traits(
        o.only(choice.models_for(file, data, table), file),
        data,
        predict=predict or (),
        common=common or (),
        derive=derive or (),
        prior=api.TraitPrior(prior_mean, prior_spread, prior_effect),
        draws=draws,
        budget=budget,
        seed=seed,
        **table.keywords,
    )
    if rows is None:
        report.emit(result, show=lambda _: _show_all(result))
    elif rows == Rows.parameters:
        report.emit(result, show=lambda own: _show(own, _OF_PARAMETERS))
    else:
        report.emit(getattr(result, rows), show=_show)
    if target:
        api.plot_traits(result, target)
    if not result.converged:
        raise Exit(1)


def _show(rows: Iterable[Row], columns: Sequence[str] | None = None) -> None:
    whole = (row | {"ess": round(row["ess"])} if row.get("ess") else row for row in rows)
    output.table(whole, columns)


def _show_all(result: api.Traits) -> None:
    state = "converged" if result.converged else "NOT CONVERGED"
    sizes = f"{plural(len(result.data), 'person')}, {result.draws:,} draws"
    divergences = plural(result.divergences, "divergence")
    output.say(printable(f"{result.model.name}: {sizes}, {divergences}, {state}"))
    output.say("Group means with 95% intervals, and the spread of the persons in probits:")
    _show(result, _OF_PARAMETERS)
    for title, rows in (
        ("Effects, in probits", result.effects),
        ("Correlations", result.correlations),
        ("Predictive checks of the means (T1) and the covariances (T2)", result.checks),
    ):
        if rows:
            output.say(f"\n{title}:")
            _show(rows)
