"""Commands about the space of trees, and the figures: enumerate, survey, search and plot."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mptalg.algebra.enumeration import Space
from mptalg.analysis import curves
from mptalg.api import exploring, figures
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.core.checks import check_choice
from mptalg.errors import MptError, listing, plural, printable
from mptalg.formats.files import write_files
from mptalg.formats.reports import rows as reports
from mptalg.inference import fitting
from mptalg.language.prefix import prefix_text
from mptalg.plots import canvas, charts

Leaves = Annotated[int, Option(help="The number of leaves.", show_default=False)]
Parameters = Annotated[int | None, Option(help="Only trees with this many parameters.")]
Categories = Annotated[
    int | None, Option(help="Fewer categories than leaves, so that some repeat.")
]
Permutations = Annotated[bool, Option("--permutations", help="Label the leaves in every order.")]
Distinct = Annotated[
    bool, Option("--distinct", help="One tree for each class up to renaming and flipping.")
]


def enumerate_trees(
    leaves: Leaves,
    parameters: Parameters = None,
    categories: Categories = None,
    permutations: Permutations = False,
    distinct: Distinct = False,
    as_json: o.Json = False,
    out: o.Output = None,
) -> None:
    """List all binary trees with a number of leaves, as prefix strings."""
    space = Space(leaves, parameters, categories, permutations, distinct)
    texts = map(prefix_text, space)
    output.Report(as_json, out).emit(
        {"tree": text, "parameters": len(set(filter(str.isalpha, text)))} for text in texts
    )


def survey(
    leaves: Leaves,
    n: Annotated[int | None, Option("--n", help="The size of each data set.")] = None,
    samples: Annotated[
        int | None, Option(help="Use this many random data sets, and not all.")
    ] = None,
    data: o.DataOption = None,
    fia: o.Fia = False,
    nml: o.Nml = False,
    parameters: Parameters = None,
    categories: Categories = None,
    permutations: Permutations = False,
    distinct: Distinct = False,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    out: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="Stream the rows to a .csv or .json file; the same command resumes it.",
        ),
    ] = None,
) -> None:
    """Fit every tree to many data sets, and report its mean log-likelihood."""
    output.protect(*[data] if data else [])
    space = Space(leaves, parameters, categories, permutations, distinct)
    plan = exploring.plan_survey(space, n, samples, data, o.measures_of(fia, nml), seed)
    report = output.Report(as_json, out)
    output.note(f"the means are over {plan.description()}")
    with o.executor_at(scheduler) as executor:
        if out is None:
            report.emit(exploring.survey_rows(plan, executor=executor))
        elif kept := exploring.write_survey(plan, out, executor):
            output.note(f"resumed after {plural(kept, 'tree')}")
    if out and as_json:
        output.Report(True, None).emit(reports.read_rows(out))


def search(
    data: o.DataFile,
    start: Annotated[Path | None, Option(help="A model file to start a local search from.")] = None,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    criterion: Annotated[str, Option(help="nml or fia.")] = "nml",
    method: Annotated[str, Option(help="auto, exhaustive or local.")] = "auto",
    top: Annotated[int, Option(help="How many models to report.")] = 5,
    steps: Annotated[
        int, Option(help="A local search ends after this many steps without progress.")
    ] = 100,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    as_json: o.Json = False,
    out: Annotated[
        Path | None, Option("--output", "-o", help="A .mpt, .csv or .json file.")
    ] = None,
    force: o.Force = False,
) -> None:
    """Find the tree structures that NML or FIA prefers for the summed counts."""
    if not start and (model or where or restrictions):
        raise MptError("--model, --where and --restrictions apply to the model of --start")
    origin = o.one_model(o.models_of([start], model, where, restrictions), start) if start else None
    counts = o.data_of(data, origin or exploring.saturated_data(data)[0])
    if not origin:
        output.note(f"the categories are {listing(x.partition('.')[2] for x in counts.categories)}")
    program = output.check_target(out) if out and out.suffix.lower() == ".mpt" else None
    if program and program.exists() and program.stat().st_size and not force:
        raise MptError(
            f"`{program}` exists", help="choose another name, or replace it with --force"
        )
    report = output.Report(as_json, None if program else out)
    with o.executor_at(scheduler) as executor:
        found = exploring.search(
            counts if origin else data,
            origin,
            criterion=criterion,
            method=method,
            top=top,
            steps=steps,
            seed=seed,
            executor=executor,
        )
    if program:
        write_files({program: [str(found)]})
    if not report.readable:
        output.note(
            f"{plural(found.tried, 'structure')} tried; "
            "a searched model needs fresh data to confirm it"
        )
    report.emit(
        found.rows(), show=lambda _: output.say("\n".join(map(printable, str(found).splitlines())))
    )


def plot(
    kind: Annotated[
        str,
        Argument(
            help="size, design, fit or estimates for models; patterns, "
            "sorted, histogram or tradeoff for a survey.",
            show_default=False,
        ),
    ],
    files: Annotated[
        list[Path], Argument(help="Model files, or the file of a survey.", show_default=False)
    ],
    out: Annotated[
        Path, Option("--output", "-o", help="A .svg, .png or .pdf file.", show_default=False)
    ],
    n: o.N = None,
    vary: Annotated[
        str | None,
        Option(metavar="TREE", help="For design: the tree whose share of the sample varies."),
    ] = None,
    fia: o.Fia = False,
    nml: o.Nml = False,
    data: o.DataOption = None,
    model: o.Names = None,
    where: o.Where = None,
    restrictions: o.Restrictions = None,
    pool: o.Pool = False,
    by: o.By = None,
    sheet: o.Sheet = None,
    tol: o.Tol = None,
    seed: o.Seed = 0,
) -> None:
    """Plot complexity, a fit, estimates or a survey."""
    check_choice(
        kind, ("size", "design", "fit", "estimates", *charts.SURVEY_KINDS), "kind of figure"
    )
    canvas.format_of(output.check_target(out))
    if kind in charts.SURVEY_KINDS:
        figures.plot_survey([row for file in files for row in reports.read_rows(file)], kind, out)
        return
    models, measures = (
        o.models_of(files, model, where, restrictions),
        o.measures_of(fia or not nml, nml),
    )
    if kind in ("fit", "estimates"):
        if data is None:
            raise MptError(f"`plot {kind}` needs counts", help="give them with --data FILE")
        fits = [fitting.fit(one, o.data_of(data, one, by, pool, sheet)) for one in models]
        (figures.plot_fit if kind == "fit" else figures.plot_estimates)(fits, out)
        return
    if kind == "size":
        points = curves.by_size(models, o.sizes_of(n), measures, tol=tol, seed=seed)
    elif vary is None:
        raise MptError(
            "`plot design` needs the tree whose share varies",
            help=f"give --vary {list(models[0].layout)[-1]}",
        )
    else:
        points = curves.by_design(models, o.sizes_of(n), vary, measures, tol=tol, seed=seed)
    canvas.save(charts.curves(points, vary if kind == "design" else None), out)
    if crossings := curves.crossovers(points):
        output.say("The curves cross at:")
        output.table(crossings)
