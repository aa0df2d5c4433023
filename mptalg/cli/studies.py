"""Commands about data: fit, compare, test, simulate, power and recovery."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import attrs
from typer import Exit, Option

from mptalg.algebra import compose
from mptalg.analysis import comparison, fitting, planning, resampling
from mptalg.analysis.equivalence import nested
from mptalg.analysis.tables import Row, cell_text
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.core.exact import Point
from mptalg.core.model import Model
from mptalg.errors import MptError, printable
from mptalg.formats.files import source_of
from mptalg.formats.models import constraints_in

Null = Annotated[
    list[str] | None,
    Option("--null", metavar="TEXT", help='The hypothesis to test, as constraints: "r1 = r2".'),
]
_MOST_IN_DETAIL = 3


def _kind(nonparametric: bool) -> str:
    return resampling.KINDS[nonparametric]


def _show_fit(row: Row) -> None:
    figures = (
        f"G² = {cell_text(row['g2'])}, df = {row['df']}, "
        f"p = {cell_text(row['p'])}, X² = {cell_text(row['x2'])}"
    )
    output.say(
        printable(
            f"{row['model']}, data set {row['dataset']}: {figures}, "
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
                    "N′": f"{bound:.10g}",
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
    output.say(printable(f"Data set {rows[0]['dataset']}:"))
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


def _hypotheses(
    files: list[Path],
    names: list[str] | None,
    where: list[str] | None,
    restrictions: list[Path] | None,
    null: list[str] | None,
) -> tuple[Model, Model]:
    """The restricted and the general model."""
    models = o.models_of(files, names, where, restrictions)
    if len(models) != (1 if null else 2):
        raise MptError(
            f"a test needs two models, or one and --null, but there are {len(models)}",
            help='pick them with --model NAME, or state the hypothesis as --null "a = b"',
        )
    if null:
        restricted = compose.where(
            models[0], [r for text in null for r in constraints_in(source_of("--null", text))]
        )
        return attrs.evolve(restricted, name=", ".join(null)), models[0]
    return (models[0], models[1]) if nested(models[0], models[1]) else (models[1], models[0])


def test(
    files: o.Files,
    data: Annotated[
        Path, Option("--data", help="Counts: .csv, .tsv, .txt, .xlsx or .mdt.", show_default=False)
    ],
    model: o.Names = None,
    null: Null = None,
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
    restricted, general = _hypotheses(files, model, where, restrictions, null)
    table = o.data_of(data, general, by, pool, sheet).reordered(general, restricted)
    report = output.Report(as_json, out)
    with o.executor_at(scheduler) as executor:
        report.emit(
            resampling.likelihood_ratio(
                restricted, general, table, bootstrap, _kind(nonparametric), seed, executor
            )
        )


def simulate(
    file: o.File,
    at: o.At = None,
    n: o.N = None,
    rows: Annotated[int, Option(help="The number of data sets.")] = 1,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    default: Annotated[
        float | None, Option(help="The value of each parameter that --at leaves out.")
    ] = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """Draw counts from a model. `fit` reads the .csv file that -o writes."""
    one = o.one_model(o.models_of([file], model, where, restrictions), file)
    report, point = output.Report(as_json, out), dict[str, float | Fraction]()
    if default is not None:
        given = set(map(one.constraints.meaning, o.point_of(at)))
        point = {name: default for name in one.parameters if name not in given}
    counts = resampling.simulate(one, point | o.point_of(at), o.sizes_of(n), rows, seed).astype(int)
    labels = [label for _, label in one.cells]
    plain = (
        len(one.labels) == len(labels)
        and "dataset" not in labels
        and not any(x[0].isdigit() for x in labels)
    )
    names = labels if plain else one.categories
    report.emit({"dataset": k, **dict(zip(names, row.tolist()))} for k, row in enumerate(counts, 1))


def power(
    files: o.Files,
    model: o.Names = None,
    null: Null = None,
    at: o.At = None,
    data: Annotated[
        Path | None,
        Option(
            "--data",
            help="Take the true values, and the default sizes, "
            "from a fit to the sum of these counts.",
        ),
    ] = None,
    n: o.N = None,
    target: Annotated[
        float | None,
        Option("--power", help="Find the smallest N with this power; --n gives the proportions."),
    ] = None,
    alpha: Annotated[float, Option(help="The level of the test.")] = 0.05,
    samples: Annotated[
        int | None, Option(help="Simulate this many samples, even where the chi-square is valid.")
    ] = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """The power of the ΔG² test at given sample sizes, or the smallest sizes for a power."""
    restricted, general = _hypotheses(files, model, where, restrictions, null)
    point: Point = o.point_of(at)
    if data:
        fits = fitting.fit(general, o.data_of(data, general, pool=True, sheet=sheet))
        given = set(map(general.constraints.meaning, o.point_of(at)))
        fitted = zip(general.parameters, fits.optimum.theta[0].tolist())
        point = {**{name: value for name, value in fitted if name not in given}, **o.point_of(at)}
    sizes = (
        fits.n[0].tolist()
        if data and n is None
        else 1
        if target is not None and n is None
        else o.sizes_of(n)
    )
    report = output.Report(as_json, out)
    if target is None:
        found = planning.power(restricted, general, point, sizes, alpha, samples, seed)
    else:
        found = planning.sample_size(
            restricted, general, point, target, sizes, alpha, samples, seed
        )
    report.emit(
        [
            {
                "model": restricted.name,
                "against": general.name,
                "total": sum(found.n),
                **attrs.asdict(found),
            }
        ]
    )


def recovery(
    files: o.Files,
    n: o.N = None,
    data: Annotated[
        Path | None,
        Option("--data", help="Take each model's values from its fit to the sum of these counts."),
    ] = None,
    samples: Annotated[int, Option(help="Data sets from each model.")] = 200,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    sheet: o.Sheet = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """How often each criterion picks each model, for data simulated from each."""
    models, sizes = o.models_of(files, model, where, restrictions), o.sizes_of(n)
    at = (
        {
            one.name: fitting.fit(one, o.data_of(data, one, pool=True, sheet=sheet)).optimum.theta[
                0
            ]
            for one in models
        }
        if data
        else None
    )
    output.Report(as_json, out).emit(planning.recovery(models, sizes, samples, at, seed))
