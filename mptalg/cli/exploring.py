"""Commands about the space of trees: enumerate, survey and search."""

from pathlib import Path
from typing import Annotated

import attrs
from typer import Option

from mptalg import api
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.errors import MptError, plural, printable


@attrs.frozen
class Space:
    """Which trees."""

    leaves: Annotated[int, Option(help="The number of leaves.", show_default=False)]
    parameters: Annotated[int | None, Option(help="Only trees with this many parameters.")] = None
    categories: Annotated[
        int | None, Option(help="Fewer categories than leaves, so that some repeat.")
    ] = None
    permutations: Annotated[
        bool, Option("--permutations", help="Label the leaves in every order.")
    ] = False
    distinct: Annotated[
        bool, Option("--distinct", help="One tree for each class up to renaming and flipping.")
    ] = False


@command
def enumerate_(space: Space, report: o.Report) -> None:
    """List all binary trees with a number of leaves, as prefix strings."""
    report.emit(api.enumerate(**attrs.asdict(space)).rows())


@command
def survey(
    space: Space,
    *,
    n: Annotated[int | None, Option("--n", help="The size of each data set.")] = None,
    samples: Annotated[
        int | None, Option(help="Use this many random data sets, and not all.")
    ] = None,
    data: o.DataOption = None,
    measures: o.Measures,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    table: o.Table,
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
    with api.cluster(scheduler) as executor:
        rows = api.survey(
            **attrs.asdict(space),
            n=n,
            samples=samples,
            counts=data,
            measures=measures.names,
            seed=seed,
            output=out,
            executor=executor,
            lazy=True,
            **table.keywords,
        )
        if as_json or not out:
            o.Report(as_json).emit(rows)


@command
def search(
    source: o.DataFile,
    *,
    start: Annotated[Path | None, Option(help="A model file to start a local search from.")] = None,
    choice: o.Choice,
    criterion: Annotated[str, Option(help="nml or fia.")] = "nml",
    method: Annotated[str, Option(help="auto, exhaustive or local.")] = "auto",
    top: Annotated[int, Option(help="How many models to report.")] = 5,
    steps: Annotated[
        int, Option(help="A local search ends after this many steps without progress.")
    ] = 100,
    seed: o.Seed = 0,
    scheduler: o.Scheduler = None,
    table: o.Table,
    as_json: o.Json = False,
    out: Annotated[
        Path | None, Option("--output", "-o", help="A .mpt, .csv or .json file.")
    ] = None,
    force: o.Force = False,
) -> None:
    """Find the tree structures that NML or FIA prefers for the summed counts."""
    data = source.path
    if not start and choice != o.Choice():
        raise MptError("--model, --where and --restrictions apply to the model of --start")
    program = out if out and out.suffix.lower() == ".mpt" else None
    report = o.Report(as_json, None if program else out)
    with api.cluster(scheduler) as executor:
        found = api.search(
            data,
            choice.one(start) if start else None,
            criterion=criterion,
            method=method,
            top=top,
            steps=steps,
            seed=seed,
            output=program,
            overwrite=force,
            executor=executor,
            **table.keywords,
        )
    if not report.readable:
        output.note(
            f"{plural(found.tried, 'structure')} tried; "
            "a searched model needs fresh data to confirm it"
        )
    report.emit(
        found.rows(), show=lambda _: output.say("\n".join(map(printable, str(found).splitlines())))
    )
