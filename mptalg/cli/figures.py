"""Commands that draw: draw and plot."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mptalg import api
from mptalg.api.figures import SURVEY_KINDS
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.cli.values import point_of, sizes_of
from mptalg.errors import printable


@command
def draw(
    file: o.File,
    choice: o.Choice,
    out: Annotated[
        Path | None, Option("--output", "-o", help="A .svg, .png, .pdf, .tex (TikZ) or .txt file.")
    ] = None,
) -> None:
    """Draw the trees of each model, in the terminal or in a file."""
    if out:
        api.draw(choice.one(file), out)
        return
    texts = {name: api.draw_text(model) for name, model in choice.models(file).items()}
    titled = [f"model {printable(name)}\n\n{text}" for name, text in texts.items()]
    output.say("\n".join(titled if len(texts) > 1 else texts.values()), end="")


@command
def plot(
    kind: Annotated[
        str,
        Argument(
            help="size, design, power, fit or estimates for models; patterns, "
            "sorted, histogram or tradeoff for a survey.",
            show_default=False,
        ),
    ],
    files: Annotated[
        list[Path], Argument(help="Model files, or the file of a survey.", show_default=False)
    ],
    out: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            help="A .svg, .png or .pdf file; for the numbers of a curve, .csv or .json.",
            show_default=False,
        ),
    ],
    *,
    n: o.N = None,
    vary: Annotated[
        str | None,
        Option(metavar="TREE", help="For design: the tree whose share of the sample varies."),
    ] = None,
    measures: o.Measures,
    null: o.Null = None,
    at: o.At = None,
    alpha: o.Alpha = 0.05,
    fit: o.OfFit = False,
    data: o.DataOption = None,
    choice: o.Choice,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    table: o.Table,
) -> None:
    """Plot complexity, power, a fit, estimates or a survey."""
    drawn = api.plot(
        kind,
        files if kind in SURVEY_KINDS else choice.models_for(files, data, table),
        out,
        n=sizes_of(n),
        vary=vary,
        measures=measures.names or "fia",
        null=null or (),
        at=point_of(at),
        alpha=alpha,
        fit=fit,
        tol=tol,
        seed=seed,
        counts=data,
        **table.keywords,
    )
    if drawn.crossovers:
        output.say("The curves cross at:")
        output.table(drawn.crossovers)
