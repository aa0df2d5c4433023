"""Commands that write models: convert, fmt and examples."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from mptalg import api
from mptalg.api.reports import Row
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.errors import MptError, printable


@command
def convert(
    file: o.File,
    target: Annotated[
        Path,
        Argument(
            help="Its suffix picks .mpt, .eqn, .model or .txt (easy), .bmpt or .tex.",
            show_default=False,
        ),
    ],
    choice: o.Choice,
    force: o.Force = False,
) -> None:
    """Write a model in another format."""
    api.save(choice.models(file), target, overwrite=force)


@command
def fmt(
    files: o.Files,
    write: Annotated[
        bool, Option("--write", "-w", help="Rewrite the files, and print nothing.")
    ] = False,
    only_check: Annotated[
        bool, Option("--check", help="List the files that would change; exit 1 if any.")
    ] = False,
) -> None:
    """Print .mpt files with regular spacing and indentation. Comments stay."""
    results = api.fmt(files, write=write and not only_check)
    if only_check:
        for path in (changed := [one.path for one in results if one.changed]):
            output.say(printable(str(path)))
        raise Exit(1 if changed else 0)
    if not write:
        output.say("".join(one.text for one in results), end="")


@command
def examples(
    name: Annotated[str | None, Argument(help="Print this example.", show_default=False)] = None,
    *,
    report: o.Report,
) -> None:
    """List the example programs, or print one."""
    if name is None:
        report.emit(api.examples().rows(), show=_show_examples)
    elif report.readable:
        output.say(api.examples(name), end="")
    else:
        raise MptError(
            "--json and -o are for the list of examples",
            help=f"save an example with `mptalg examples {name} > {name}.mpt`",
        )


def _show_examples(rows: Iterable[Row]) -> None:
    output.table({"name": row["name"], "summary": row["summary"]} for row in rows)


@command
def counts(
    file: o.File, source: o.DataFile, *, choice: o.Choice, table: o.Table, report: o.Report
) -> None:
    """Show or write a table of counts as it is understood."""
    data = source.path
    model = next(iter(choice.models_for(file, data, table).values()))
    report.emit(api.counts(model, data, **table.keywords))
