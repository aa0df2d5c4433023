"""Commands that plan a study: simulate, power and recovery."""

from fractions import Fraction
from pathlib import Path
from typing import Annotated

import attrs
from typer import Option

from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.core.exact import Point
from mptalg.inference import fitting, planning, resampling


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
    null: o.Null = None,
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
    restricted, general = o.hypotheses_of(files, model, where, restrictions, null)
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
        Option(
            "--data",
            help="Take each model's values, and the default sizes, "
            "from its fit to the sum of these counts.",
        ),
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
    models = o.models_of(files, model, where, restrictions)
    fits = [fitting.fit(x, o.data_of(data, x, pool=True, sheet=sheet)) for x in models if data]
    at = {found.model.name: found.optimum.theta[0] for found in fits}
    sizes = fits[0].n[0].tolist() if fits and n is None else o.sizes_of(n)
    output.Report(as_json, out).emit(planning.recovery(models, sizes, samples, at, seed))
