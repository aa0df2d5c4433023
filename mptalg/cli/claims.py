"""The command that checks claims."""

from collections.abc import Iterable
from typing import Annotated

from typer import Exit, Option

from mptalg import api
from mptalg.api.claims import EXAMPLES
from mptalg.api.reports import Row
from mptalg.cli import options as o
from mptalg.cli import output
from mptalg.cli.program import command
from mptalg.errors import printable


@command
def verify(
    file: o.File,
    *,
    examples: Annotated[int, Option(help="Generated cases for each property.")] = EXAMPLES,
    seed: o.Seed = 0,
    report: o.Report,
) -> None:
    """Check each `assert` and `property` of a .mpt file."""
    results = api.verify(file, examples=examples, seed=seed)
    report.emit(results.rows(), show=_show)
    if not results:
        raise Exit(1)


def _show(rows: Iterable[Row]) -> None:
    for row in rows:
        verdict = f"{row['verdict']} ({row['evidence']})"
        output.say(printable(f"line {row['line']}: {verdict}: {row['claim']}"))
        lines = [row["detail"]]
        if row["counterexample"]:
            lines.append("the smallest counterexample found:")
            lines += (f"  {line}" for line in row["counterexample"].splitlines())
        for line in filter(None, lines):
            output.say(f"  {printable(line)}")
