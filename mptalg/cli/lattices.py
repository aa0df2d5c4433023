"""The command about the order among many models."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.reports import Row
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.cli.values import sizes_of
from mptalg.errors import printable

_DIAGRAMS = (".svg", ".png", ".pdf")


@command
def lattice(
    files: o.Files,
    *,
    tries: o.Tries = None,
    n: o.N = None,
    choice: o.Choice,
    tol: o.Tol = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
    out: Annotated[
        Path | None,
        Option(
            "--output", "-o", help="The diagram as .svg, .png or .pdf, or a file for the table."
        ),
    ] = None,
) -> None:
    """Which models are equivalent, what is nested in what, and with --n their C_FIA."""
    diagram = out if out and out.suffix.lower() in _DIAGRAMS else None
    report = o.Report(as_json, None if diagram else out)
    found = api.lattice(
        choice.models(files), sizes_of(n), tries=tries or (), tol=tol, seed=seed, path=diagram
    )
    report.emit(found.rows(), show=_show)
    if not found.complete:
        raise Exit(1)


def _show(rows: Iterable[Row]) -> None:
    """Names such as `a = b, c = d` are long, so the relations refer to the numbers of the rows."""
    rows = list(rows)
    number = {row["model"]: str(k) for k, row in enumerate(rows, 1)}
    output.table(
        {
            "#": k,
            **{key: value for key, value in row.items() if key != "notes"},
            **{
                key: " ".join(map(number.__getitem__, row[key])) for key in ("equivalent", "covers")
            },
        }
        for k, row in enumerate(rows, 1)
    )
    output.say("\n`covers` gives the largest models properly inside each, by their #.")
    for row in rows:
        for note in row["notes"]:
            output.say(printable(f"{row['model']}: {note}"))
