"""The command that prints formulas."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mptalg import api
from mptalg.api.explaining import check_explanations, write_explanations
from mptalg.api.reports import json_lines
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.cli.values import sizes_of
from mptalg.errors import MptError, concerning, suggestion


@command
def explain(
    file: o.File,
    *,
    n: o.N = None,
    choice: o.Choice,
    against: Annotated[
        str | None,
        Option(
            metavar="OTHER",
            help="Also whether the model is nested in this one, and the reverse: "
            "a model of the same file, another file, or FILE:NAME.",
        ),
    ] = None,
    as_json: o.Json = False,
    out: Annotated[
        Path | None, Option("--output", "-o", help="Write a .tex, .md, .json or .txt file.")
    ] = None,
) -> None:
    """A model's formulas: its inverse, predictions, Fisher information and C_FIA."""
    models, sizes = choice.models(file), sizes_of(n)
    other = None if against is None else _other(against, file)
    if out:
        check_explanations(out)
    explanations = []
    for model in models.values():
        with concerning(model.name if len(models) > 1 else None):
            explanations.append(api.explain(model, sizes, against=other))
    if out:
        write_explanations(out, explanations)
    if as_json:
        for line in json_lines(row for found in explanations for row in found.rows()):
            output.say(line, end="")
    elif not out:
        for k, found in enumerate(explanations):
            output.say(f"\n{found}" if k else str(found))


def _other(text: str, file: Path) -> api.Model:
    own = api.load_all(file)
    if text in own:
        return own[text]
    path, colon, name = text.rpartition(":")
    if colon and Path(path).is_file():
        return api.load(path, name)
    if not Path(text).suffix:
        raise MptError(f"`{file}` has no model `{text}`", help=suggestion(text, own, "models"))
    first, *others = (models := api.load_all(text)).values()
    if others:
        raise MptError(
            f"`{text}` defines several models", help=f"pick one as {text}:NAME: {', '.join(models)}"
        )
    return first
