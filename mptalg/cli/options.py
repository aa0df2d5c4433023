"""The options that several commands share, and how their text is read."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Annotated

import attrs
from typer import Argument, Option

from mptalg.algebra import compose
from mptalg.analysis.equivalence import nested
from mptalg.api.files import read_data
from mptalg.cli import output
from mptalg.core.alignment import distinctly_named
from mptalg.core.counts import Data
from mptalg.core.model import Model, Sizes
from mptalg.errors import MptError, Source, Span
from mptalg.formats.files import source_of
from mptalg.formats.models.reader import Contents, Reader, constraints_in, read_restrictions

File = Annotated[
    Path, Argument(help="A model file: .mpt, .eqn, .model, .txt or .bmpt.", show_default=False)
]
Files = Annotated[list[Path], Argument(help="Model files.", show_default=False)]
DataFile = Annotated[
    Path, Argument(help="Counts: .csv, .tsv, .txt, .xlsx or .mdt.", show_default=False)
]
DataOption = Annotated[
    Path | None, Option("--data", help="Counts: .csv, .tsv, .txt, .xlsx or .mdt.")
]
Names = Annotated[
    list[str] | None, Option("--model", "-m", metavar="NAME", help="Only this model; repeatable.")
]
Where = Annotated[
    list[str] | None,
    Option("--where", metavar="TEXT", help='Constraints, as "a = g, D1 < D2"; repeatable.'),
]
Restrictions = Annotated[
    list[Path] | None, Option("--restrictions", help="A file of constraints; repeatable.")
]
N = Annotated[
    str | None,
    Option(
        "--n",
        metavar="SIZES",
        help="Sample sizes: 250,250,500 or fromA=250,... or one for every tree.",
    ),
]
At = Annotated[
    str | None, Option("--at", metavar="VALUES", help='Parameter values, as "D = 0.6, g = 1/2".')
]
Null = Annotated[
    list[str] | None,
    Option("--null", metavar="TEXT", help='The hypothesis to test, as constraints: "r1 = r2".'),
]
Json = Annotated[bool, Option("--json", help="Print a JSON list of rows.")]
Output = Annotated[
    Path | None, Option("--output", "-o", help="Write the rows to a .csv or .json file.")
]
Seed = Annotated[int, Option(help="The same seed gives the same output.")]
Tol = Annotated[float | None, Option(help="The standard error to reach (C_FIA 0.001, C_NML 0.01).")]
Budget = Annotated[
    float | None,
    Option(help="Nominal CPU seconds for each value (60; for an exact C_NML on request, 10,000)."),
]
Pool = Annotated[bool, Option("--pool", help="Use the sum of all rows.")]
By = Annotated[
    list[str] | None,
    Option(
        "--by", metavar="COLUMN", help="Sum the rows within the groups of this column; repeatable."
    ),
]
Sheet = Annotated[str | None, Option(help="The sheet of a workbook.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Bootstrap = Annotated[
    int | None, Option("--bootstrap", metavar="SAMPLES", help="Bootstrap with this many samples.")
]
Nonparametric = Annotated[
    bool, Option("--nonparametric", help="Take bootstrap intervals from the observed proportions.")
]
Force = Annotated[
    bool, Option("--force", help="Replace an existing model file, but never an input.")
]
Fia = Annotated[bool, Option("--fia", help="Include C_FIA.")]
Nml = Annotated[bool, Option("--nml", help="Include C_NML.")]


def contents_of(path: Path) -> Contents:
    reader = Reader()
    contents = reader.file(path)
    output.protect(*reader.read_so_far)
    for diagnostic in contents.module.warnings if contents.module else ():
        output.warn(str(diagnostic))
    return contents


def models_of(
    paths: Sequence[Path],
    names: Sequence[str] | None,
    where: Sequence[str] | None,
    restrictions: Sequence[Path] | None,
) -> list[Model]:
    files = [contents_of(path) for path in paths]
    everything = [model for contents in files for model in contents.pick()]
    if len(files) > 1:
        owners = [Path(contents.name) for contents in files for _ in contents.models]
        repeated = [
            sum(other.name == model.name for other in everything) > 1 for model in everything
        ]
        everything = [
            attrs.evolve(m, name=f"{path}:{m.name}") if twice else m
            for m, path, twice in zip(everything, owners, repeated)
        ]
    by_name = {model.name: model for model in distinctly_named(everything)}
    picked = Contents(", ".join(contents.name for contents in files), by_name).pick(names or ())
    output.protect(*restrictions or ())
    relations = [r for path in restrictions or () for r in read_restrictions(path)]
    relations += [r for text in where or () for r in constraints_in(source_of("--where", text))]
    constrained = []
    for model in picked:
        try:
            constrained.append(compose.where(model, relations) if relations else model)
        except MptError as error:
            if len(picked) == 1:
                raise
            raise MptError.of(
                [
                    attrs.evolve(d, message=f"in `{model.name}`: {d.message}")
                    for d in error.diagnostics
                ]
            ) from None
    return constrained


def one_model(models: Sequence[Model], path: Path) -> Model:
    if len(models) > 1:
        raise MptError(
            f"`{path}` defines several models",
            help=f"pick one with --model: {', '.join(m.name for m in models)}",
        )
    return models[0]


def hypotheses_of(
    files: list[Path],
    names: list[str] | None,
    where: list[str] | None,
    restrictions: list[Path] | None,
    null: list[str] | None,
) -> tuple[Model, Model]:
    """The restricted and the general model."""
    models = models_of(files, names, where, restrictions)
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


def data_of(
    path: Path,
    model: Model,
    by: Sequence[str] | None = None,
    pool: bool = False,
    sheet: str | None = None,
) -> Data:
    output.protect(path)
    data = read_data(path, model, by=by or (), pool=pool, sheet=sheet)
    for note in data.remarks():
        output.note(note)
    return data


def _items(text: str, option: str, example: str) -> list[tuple[str | None, Fraction]]:
    """Numbers, or `name=number` pairs, between commas."""
    items = []
    start = 0
    for piece in text.split(","):
        name, _, number = piece.rpartition("=")
        try:
            items.append(
                (
                    name.strip().strip("`") or None,
                    Fraction(number if "e" not in number.lower() else float(number)),
                )
            )
        except (ValueError, ZeroDivisionError, OverflowError):
            span = Span(
                Source(option, text), start + len(piece) - len(number.lstrip()), start + len(piece)
            )
            raise MptError(
                f"expected a number, found `{number.strip()}`", span, f"write {example}"
            ) from None
        start += len(piece) + 1
    names = [name for name, _ in items]
    if any(names) and (None in names or len(set(names)) < len(names)):
        raise MptError(
            f"{option} needs a different name for every number, or none", help=f"write {example}"
        )
    return items


def sizes_of(text: str | None) -> Sizes:
    if text is None:
        raise MptError(
            "sample sizes are needed", help="give --n 250,250,500, one size for each tree"
        )
    items = _items(text, "--n", "--n 250,250,500 or --n old=100,new=50")
    if items[0][0] is None and any(re.fullmatch(r"0\d\d", piece) for piece in text.split(",")[1:]):
        raise MptError(
            f"--n {text} looks like a number with a thousands separator",
            help="commas separate the trees: write 1000",
        )
    sizes = [(name, int(size) if size.denominator == 1 else float(size)) for name, size in items]
    return {name: size for name, size in sizes if name} or [size for _, size in sizes]


def point_of(text: str | None) -> dict[str, Fraction]:
    items = _items(text, "--at", '--at "D=0.6, g=1/2"') if text else []
    if items and items[0][0] is None:
        raise MptError("--at needs the name of each parameter", help='write --at "D=0.6, g=1/2"')
    return {name: value for name, value in items if name}


def measures_of(fia: bool, nml: bool) -> list[str]:
    return ["fia"] * fia + ["nml"] * nml


@contextmanager
def executor_at(address: str | None) -> Iterator[Executor | None]:
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise MptError("--scheduler needs Dask", help="pip install 'mptalg[dask]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise MptError(
            f"cannot reach the Dask scheduler at `{address}`: {error}",
            help="start one with `dask scheduler`",
        ) from None
    with client:
        yield client.get_executor(pure=False)
