"""Commands about data: fit, compare and test."""

from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.reports import MOST_IN_DETAIL
from mptalg.cli import display
from mptalg.cli import options as o
from mptalg.cli.program import command


@command
def fit(
    file: o.File,
    source: o.DataFile,
    *,
    choice: o.Choice,
    intervals: Annotated[bool, Option(help="Compute intervals where they are shown.")] = True,
    level: Annotated[float, Option(help="The level of the intervals.")] = 0.95,
    derive: o.Derive = None,
    covariance: Annotated[
        bool, Option("--covariance", help="Include the covariance of the estimates.")
    ] = False,
    starts: Annotated[
        int | None, Option(help="The least number of starts, where there can be several optima.")
    ] = None,
    resampling: o.Resampling,
    table: o.Table,
    report: o.Report,
) -> None:
    """Fit each model to each row of counts by maximum likelihood."""
    data = source.path
    models = choice.models_for(file, data, table).values()
    if resampling.bootstrap is None and not resampling.nonparametric:
        fits = [
            api.fit(model, data, derive=derive or (), level=level, starts=starts, **table.keywords)
            for model in models
        ]
        shown = not _is_brief(fits, covariance, report)
        groups = [one.rows(intervals=intervals and shown, covariance=covariance) for one in fits]
    else:
        with api.cluster(resampling.scheduler) as executor:
            results = [
                api.bootstrap(
                    model,
                    data,
                    resampling.bootstrap,
                    kind=resampling.kind,
                    derive=derive or (),
                    level=level,
                    seed=resampling.seed,
                    executor=executor,
                    starts=starts,
                    **table.keywords,
                )
                for model in models
            ]
        fits, groups = [one.fits for one in results], [one.rows(covariance) for one in results]
    pending, brief = iter(fits), _is_brief(fits, covariance, report)
    if report.for_print and len(fits[0]) > 1:
        closing = [one.summary().printed_rows() for one in fits]
    else:
        closing = []
    report.emit(*groups, show=lambda rows: display.fits(next(pending), rows, brief), end=closing)


def _is_brief(fits: list[api.Fits], covariance: bool, report: o.Report) -> bool:
    """Whether each data set gets only a line, without errors and intervals."""
    many = len(fits[0]) > MOST_IN_DETAIL
    return many and report.readable and not (covariance or report.long)


@command
def compare(
    files: o.Files,
    data: o.Data,
    *,
    choice: o.Choice,
    tries: o.Tries = None,
    criterion: Annotated[
        str, Option(help="auto (FIA where it leads clearly, else NML), aic, bic, fia or nml.")
    ] = "auto",
    tol: o.Tol = None,
    seed: o.Seed = 0,
    table: o.Table,
    report: o.Report,
) -> None:
    """Choose between models, for each row of counts and for their sum."""
    models = choice.models_for(files, data, table)
    result = api.compare(
        models, data, criterion=criterion, tries=tries or (), tol=tol, seed=seed, **table.keywords
    )
    report.emit(result.rows(), show=lambda rows: display.comparison(result, rows))
    if not all(result.best):
        raise Exit(1)


@command
def test(
    files: o.Files,
    data: o.Data,
    *,
    null: o.Null = None,
    each: Annotated[bool, Option("--each", help="Test each --null by itself.")] = False,
    choice: o.Choice,
    resampling: o.Resampling,
    table: o.Table,
    report: o.Report,
) -> None:
    """Test a model against one that contains it, by ΔG²."""
    with api.cluster(resampling.scheduler) as executor:
        rows = api.test(
            choice.models_for(files, data, table),
            data,
            null=null or (),
            each=each,
            samples=resampling.bootstrap,
            kind=resampling.kind,
            seed=resampling.seed,
            executor=executor,
            **table.keywords,
        )
    report.emit(rows, show=display.results)
