"""Commands that plan a study: simulate, power and recovery."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mptalg import api
from mptalg.cli import options as o
from mptalg.cli.program import command
from mptalg.cli.values import point_of, sizes_of

Pilot = Annotated[
    Path | None,
    Option(
        "--data",
        help="Take the true values, and the default sizes, from a fit to the sum of these counts.",
    ),
]


@command
def simulate(
    file: o.File,
    *,
    at: o.At = None,
    n: o.N = None,
    rows: Annotated[int, Option(help="The number of data sets.")] = 1,
    choice: o.Choice,
    default: Annotated[
        float | None, Option(help="The value of each parameter that --at leaves out.")
    ] = None,
    seed: o.Seed = 0,
    report: o.Report,
) -> None:
    """Draw counts from a model. `fit` reads the .csv file that -o writes."""
    model = choice.one(file)
    counts = api.simulate(model, point_of(at), sizes_of(n), rows, seed, default=default)
    names = _column_names(model)
    report.emit(
        {"dataset": k, **dict(zip(names, row.tolist()))}
        for k, row in enumerate(counts.astype(int), 1)
    )


def _column_names(model: api.Model) -> list[str]:
    """Bare labels, unless a reader could take them for something else."""
    labels = [label for _, label in model.cells]
    clear = len(model.labels) == len(labels) and not any(
        x == "dataset" or x[0].isdigit() for x in labels
    )
    return labels if clear else list(model.categories)


@command
def power(
    files: o.Files,
    *,
    null: o.Null = None,
    at: o.At = None,
    data: Pilot = None,
    n: o.N = None,
    wanted: Annotated[
        float | None,
        Option("--power", help="Find the smallest N with this power; --n gives the proportions."),
    ] = None,
    trials: Annotated[
        str | None,
        Option(
            metavar="SIZES", help="Each person's trials in each tree; the answer is in persons."
        ),
    ] = None,
    persons: Annotated[
        int | None, Option(help="So many persons, with --trials each or like those of --data.")
    ] = None,
    split: Annotated[
        bool, Option("--split", help="Share the total between the trees as is best for the test.")
    ] = False,
    fit: o.OfFit = False,
    alpha: o.Alpha = 0.05,
    samples: Annotated[int | None, Option(help="The number of studies to simulate.")] = None,
    choice: o.Choice,
    seed: o.Seed = 0,
    table: o.Table,
    report: o.Report,
) -> None:
    """The power of the ΔG² test at given sample sizes, or the smallest sizes for a power."""
    models = choice.models_for(files, data, table)
    restricted, general = api.hypotheses(models, null or (), counts=data, **table.keywords)
    found = api.power(
        restricted,
        general,
        point_of(at),
        sizes_of(n),
        alpha,
        samples,
        seed,
        power=wanted,
        fit=fit,
        trials=sizes_of(trials, "--trials"),
        persons=persons,
        split=split,
        counts=data,
        **table.keywords,
    )
    names = {"model": restricted.name, "against": "saturated" if fit else general.name}
    report.emit([names | found.row()])


@command
def recovery(
    files: o.Files,
    *,
    at: o.At = None,
    n: o.N = None,
    data: Pilot = None,
    samples: Annotated[int, Option(help="Data sets from each model.")] = 200,
    choice: o.Choice,
    seed: o.Seed = 0,
    table: o.Table,
    report: o.Report,
) -> None:
    """How often each criterion picks each model, for data simulated from each."""
    models = choice.models_for(files, data, table)
    report.emit(
        api.recovery(
            models, sizes_of(n), samples, at=point_of(at), seed=seed, counts=data, **table.keywords
        )
    )
