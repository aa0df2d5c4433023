"""The options that several commands share. A class is a group of them, with what they mean."""

import itertools
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, cast

import attrs
from typer import Argument, Option

from mptalg import api
from mptalg.api.reports import Row, check_report, is_for_print, json_lines, lengthened
from mptalg.cli import output
from mptalg.errors import MptError

_COUNTS = "Counts: .csv, .tsv, .txt, .xlsx, .mdt, .RData, .rds or a multiTree project."

File = Annotated[
    Path, Argument(help="A model file: .mpt, .eqn, .model, .txt or .bmpt.", show_default=False)
]
Files = Annotated[list[Path], Argument(help="Model files.", show_default=False)]
DataOption = Annotated[Path | None, Option("--data", help=_COUNTS)]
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
Alpha = Annotated[float, Option(help="The level of the test.")]
OfFit = Annotated[
    bool, Option("--fit", help="The power of the restricted model's test of fit, by G².")
]
Derive = Annotated[
    list[str] | None,
    Option(metavar="TEXT", help='A function of the parameters, as "diff = a - b"; repeatable.'),
]
Seed = Annotated[int, Option(help="The same seed gives the same output.")]
Tol = Annotated[float | None, Option(help="The standard error to reach (C_FIA 0.001, C_NML 0.01).")]
Budget = Annotated[
    float | None,
    Option(help="Nominal CPU seconds for each value (60; for an exact C_NML on request, 10,000)."),
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Force = Annotated[
    bool, Option("--force", help="Replace an existing model file, but never an input.")
]
Data = Annotated[Path, Option("--data", help=_COUNTS, show_default=False)]
Tries = Annotated[
    list[str] | None,
    Option(
        "--try", metavar="TEXT", help="Take the model with and without this constraint; repeatable."
    ),
]
Json = Annotated[bool, Option("--json", help="Print a JSON list of rows.")]


@attrs.frozen
class DataFile:
    """Counts as an argument, or with --data as in the commands that take several model files."""

    data: Annotated[Path | None, Argument(help=_COUNTS, show_default=False)] = None
    data_option: Annotated[Path | None, Option("--data", help="The same as the argument.")] = None

    @property
    def path(self) -> Path:
        if self.data and self.data_option:
            raise MptError("the counts are given twice", help="leave out --data")
        if (path := self.data or self.data_option) is None:
            raise MptError("the counts are missing", help="name their file, or give --data FILE")
        return path


@attrs.frozen
class Choice:
    """Which models of the files, and under which further constraints."""

    model: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar="NAME", help="Only this model; repeatable."),
    ] = None
    where: Annotated[
        list[str] | None,
        Option("--where", metavar="TEXT", help='Constraints, as "a = g, D1 < D2"; repeatable.'),
    ] = None
    restrictions: Annotated[
        list[Path] | None, Option("--restrictions", help="A file of constraints; repeatable.")
    ] = None

    def models(self, files: Path | list[Path], required: bool = True) -> dict[str, api.Model]:
        return api.load_all(
            files,
            names=self.model or (),
            where=self.where or (),
            restrictions=self.restrictions or (),
            required=required,
        )

    def models_for(
        self, files: Path | list[Path], data: Path | None, table: "Table"
    ) -> dict[str, api.Model]:
        """As `models`, but a constraint can also name the parameters of the table's conditions."""
        return api.load_all(
            files,
            names=self.model or (),
            where=self.where or (),
            restrictions=self.restrictions or (),
            counts=data,
            **table.keywords,
        )

    def one(self, file: Path) -> api.Model:
        return only(self.models(file), file)


def only(models: dict[str, api.Model], file: Path) -> api.Model:
    first, *others = models.values()
    if others:
        raise MptError(
            f"`{file}` defines several models",
            help=f"pick one with --model: {', '.join(models)}",
        )
    return first


def _column(name: str, role: str) -> object:
    return Option(name, metavar="COLUMN", help=f"The column {role}.")


@attrs.frozen
class Table:
    """How to read a table of counts, and which of its rows to use."""

    pool: Annotated[bool, Option("--pool", help="Use the sum of all rows.")] = False
    by: Annotated[
        list[str] | None,
        Option(
            "--by",
            metavar="COLUMN",
            help="Sum the rows within the groups of this column; repeatable.",
        ),
    ] = None
    select: Annotated[
        list[str] | None,
        Option(metavar="TEXT", help='Only some rows, as "group = old" or "id != 7"; repeatable.'),
    ] = None
    conditions: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Copy the model for each value of this column, and sum the persons; repeatable.",
        ),
    ] = None
    share: Annotated[
        list[str] | None,
        Option(metavar="A,B,...", help="The parameters that the conditions have in common."),
    ] = None
    unit: Annotated[
        str | None,
        Option(metavar="person|trial", help="The sampling unit of summed counts."),
    ] = None
    sheet: Annotated[
        str | None, Option(help="The sheet of a workbook, or the object of an R file.")
    ] = None
    columns: Annotated[
        str | None,
        Option(metavar="A,B,...", help="The columns of counts, in the order of the categories."),
    ] = None
    category: Annotated[str | None, _column("--category", "that names the category")] = None
    count: Annotated[str | None, _column("--count", "of counts in a long table")] = None
    tree: Annotated[str | None, _column("--tree", "that names the tree, or several: A,B")] = None
    id: Annotated[str | None, _column("--id", "that names the person, or several: A,B")] = None
    header: Annotated[
        bool | None,
        Option(
            "--header/--no-header",
            help="Whether the first row names the columns.",
            show_default=False,
        ),
    ] = None
    order: Annotated[
        str | None,
        Option(
            metavar="file|sorted",
            help="For counts without names: the order of the .eqn file, or MPTinR's.",
        ),
    ] = None

    @property
    def keywords(self) -> api.TableOptions:
        return cast(api.TableOptions, attrs.asdict(self))


@attrs.frozen
class Measures:
    fia: Annotated[bool, Option("--fia", help="Include C_FIA.")] = False
    nml: Annotated[bool, Option("--nml", help="Include C_NML.")] = False

    @property
    def names(self) -> list[str]:
        return [name for name, wanted in attrs.asdict(self).items() if wanted]


@attrs.frozen
class Resampling:
    bootstrap: Annotated[
        int | None,
        Option("--bootstrap", metavar="SAMPLES", help="Bootstrap with this many samples."),
    ] = None
    nonparametric: Annotated[
        bool,
        Option("--nonparametric", help="Take bootstrap intervals from the observed proportions."),
    ] = False
    seed: Seed = 0
    scheduler: Scheduler = None

    @property
    def kind(self) -> str:
        return "nonparametric" if self.nonparametric else "parametric"


@attrs.frozen
class Report:
    """Where the rows of a command go."""

    as_json: Json = False
    out: Annotated[
        Path | None, Option("--output", "-o", help="Write a .csv, .json, .md, .tex or .xlsx file.")
    ] = None
    long: Annotated[
        bool,
        Option("--long", help="A row for each parameter of a fit, or each category of counts."),
    ] = False

    def __attrs_post_init__(self) -> None:
        if self.out:
            check_report(self.out)

    @property
    def readable(self) -> bool:
        return not (self.as_json or self.out)

    @property
    def for_print(self) -> bool:
        return self.out is not None and is_for_print(self.out)

    def emit(
        self,
        *groups: Iterable[Row],
        show: Callable[[Iterable[Row]], None] = output.table,
        end: Iterable[Iterable[Row]] = (),
    ) -> None:
        """`show` prints a group for people. `end` has, for each group, rows for the file alone."""
        if self.long:
            groups = tuple(map(lengthened, groups))
        if self.out and self.as_json:
            groups = tuple(map(list, groups))
        if self.out:
            pairs = itertools.zip_longest(groups, end, fillvalue=())
            api.report(self.out, *itertools.starmap(itertools.chain, pairs))
        if self.as_json:
            for line in json_lines(itertools.chain(*groups)):
                output.say(line, end="")
        for k, rows in enumerate(groups if self.readable else ()):
            if k:
                output.say("")
            show(rows)
